import json

from guard.references import Tagger
from guard.references.prose.segmenter import Segmenter, learned
from tests.helpers.commands import run
from tests.helpers.drafts import FOREST_LINE, MEMORY_LINE

WRAPPED = [FOREST_LINE.replace(" Learning", "\nLearning"), MEMORY_LINE.replace(" memory", "\nmemory")]


def test_the_segmenter_can_be_retrained(tmp_path):
    text = "References\n" + "\n".join(WRAPPED)
    entries = [[text.index(entry), text.index(entry) + len(entry)] for entry in WRAPPED]
    (path := tmp_path / "lists.jsonl").write_text(json.dumps({"id": "b", "text": text, "entries": entries}))
    assert run("citeprobe-train", "segmenter", "--segmented", path, "--output", tmp_path).returncode == 0

    segmenter, offset, blocks = Segmenter(learned(tmp_path), Tagger.shipped().lexicon), 0, []
    for line in text.splitlines(keepends=True):
        blocks += segmenter.read(line, offset)
        offset += len(line)
    assert [block.text for block in (*blocks, *segmenter.close())] == ["References", FOREST_LINE, MEMORY_LINE]


def test_without_its_lists_the_command_says_what_to_give():
    result = run("citeprobe-train", "segmenter")
    assert (result.returncode, "--segmented" in result.stderr) == (2, True)
