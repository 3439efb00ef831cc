"""Small input has a small cost. Work is counted, or is so large when quadratic that the test would not end."""

import io
import tracemalloc
import zipfile

import docx
import pytest

from guard.drafts.readers.word.text import word_text
from guard.drafts.reading import read_uploads
from guard.errors import TooLarge
from guard.references import Tagger
from guard.references.bibtex.library import read_bibtex


def test_macros_and_crossrefs_expand_only_so_far(check):
    doubling = '@string{m="ab"}\n' + "@string{m=m#m}\n" * 22
    result = check(doubling + "@article{a, title={Random Forests}, author={Leo Breiman}}", "a.bib")
    assert (result.verdicts[-1], "too much text" in result.problems[0]["message"]) == ("verified", True)
    for use in ("title=long", "crossref={p}"):
        text = f'@string{{long="{"a" * 10_000}"}}@book{{p, title=long}}'
        entries = read_bibtex(text + "".join(f"@book{{k{number}, {use}}}\n" for number in range(500)))
        assert sum(len(written.value) for entry in entries for written in entry.fields.values()) < 500_000


def word_file(body, prologue=b""):
    docx.Document().save(blank := io.BytesIO())
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive, zipfile.ZipFile(blank) as parts:
        archive.writestr("_rels/.rels", parts.read("_rels/.rels"))
        xml = parts.read("word/document.xml").replace(b"<w:document", prologue + b"<w:document")
        archive.writestr("word/document.xml", xml.replace(b"<w:body>", b"<w:body>" + body))
    return file.getvalue()


def test_a_word_files_markup_is_not_kept():
    content = word_file(b"<w:r/>" * 40_000 + b"<w:p><w:t>End</w:t></w:p>")
    tracemalloc.start()
    try:
        assert word_text(content).text == "End\u2029"
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("limit", "body"),
    [
        ("text.MOST_LINES", b"<w:p/>"),
        ("text.MOST_CHARACTERS", b"<w:p><w:t>a</w:t></w:p>"),
        ("package.LARGEST_XML", b"<w:r/>"),
    ],
)
def test_a_word_file_past_a_limit_is_refused(monkeypatch, limit, body):
    monkeypatch.setattr(f"guard.drafts.readers.word.{limit}", 5_000)
    with pytest.raises(TooLarge):
        read_uploads({"a.docx": word_file(body * 6_000)})


@pytest.mark.parametrize(
    "parts",
    [(b"<a>" * 300 + b"</a>" * 300,), (b'<a b="%s"/>' % (b"c" * 5_000_000),), (b"", b'<!DOCTYPE a [<!ENTITY b "c">]>')],
    ids=["deep", "long tag", "entities"],
)
def test_xml_that_word_never_writes_is_unreadable(parts):
    [draft] = read_uploads({"a.docx": word_file(*parts)})
    assert [problem.severity for problem in draft.problems] == ["unreadable"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.bbl", "\\bibitem[" * 9_000), ("a.tex", "\\" + "cite" * 100_000), ("a.tex", "\\" + "a" * 100_000)],
    ids=["bibitem", "cite", "command"],
)
def test_latex_that_is_never_closed(name, text):
    assert not read_uploads({name: text.encode()})[0].entries


def test_prose_is_tagged_only_a_few_times(monkeypatch):
    tagged, tag = [], Tagger.tag
    monkeypatch.setattr(Tagger, "tag", lambda self, line, offset: tagged.append(line) or tag(self, line, offset))
    prose = "The herons were counted, and it took all day.\n" * 120
    read_uploads({"a.txt": prose.encode()})
    assert sum(map(len, tagged)) < 8 * len(prose)


def test_one_very_long_paragraph_is_refused():
    with pytest.raises(TooLarge):
        word_text(word_file(b"<w:p><w:t>%s</w:t></w:p>" % (b"|" * 100_001)))
