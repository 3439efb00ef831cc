"""What the client gets in `repair` mode, with the starter list and a catalogue that holds one volume whole."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.evidence.catalog import Catalog
from guard.evidence.verifier import Verifier
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Text
from guard.guarding.history import without_notes
from guard.guarding.notes import WITHDRAWN
from tests.helpers.commands import run
from tests.helpers.guarding import guard_events

KUHN, RESNET = "The Structure of Scientific Revolutions", "Deep Residual Learning for Image Recognition"
QUOTED = {
    "title": "Sums & Products",
    "authors": ["Jane O'Roe", "Émile Doe"],
    "venue": 'Questions & "Answers" at 100%',
    "year": 2001,
    "doi": "10.5555/sums",
}
FAKE = {"title": "Folding Gradients for Patient Robots", "authors": ["Ann Roe"], "venue": "ICML", "year": 2019}
GOOD = {"title": KUHN, "authors": ["Thomas S. Kuhn"], "year": 1962}
FAKE_APA = "Roe, A. (2019). Folding gradients for patient robots. ICML."
CASES = [
    (f'1. "{KUHN}" by Karl Popper (1931)', f'1. "{KUHN}" by Thomas S. Kuhn (1962)'),
    (f"He, K., & Roe, J. (2016). *{RESNET}*. CVPR.", f"He, K., Zhang, X., Ren, S., & Sun, J. (2016). *{RESNET}*. CVPR."),
    (f"1. Roe J, Doe K. {RESNET}. CVPR. 2016.", f"1. He K, Zhang X, Ren S, Sun J. {RESNET}. CVPR. 2016."),
    (f'[1] J. Roe and K. Doe, "{RESNET}," in CVPR, 2016.', f'[1] K. He, X. Zhang, S. Ren, and J. Sun, "{RESNET}," in CVPR, 2016.'),
    (f"Title: {RESNET}\r\nAuthors: He et al.\r\nDOI: [10.1000/x](https://doi.org/10.1000/x)", f"Title: {RESNET}\r\nAuthors: He et al.\r\nDOI: [10.1109/cvpr.2016.90](https://doi.org/10.1109/cvpr.2016.90)"),
    (f"| Title | Author |\n|---|---|\n| {KUHN} | Karl Popper |\n", f"| Title | Author |\n|---|---|\n| {KUHN} | Thomas S. Kuhn |\n"),
    (
        "@article{k, title={Sums \\& Products}, author={Jane O'Roe and Ann Poe}, journal={Nature}, year=2001, doi={10.5555/sums}}",
        "@article{k, title={Sums \\& Products}, author={Jane O'Roe and Émile Doe}, journal={Questions \\& \"Answers\" at 100\\%}, year=2001, doi={10.5555/sums}}",
    ),
    (json.dumps(QUOTED | {"authors": ["Jane O'Roe", "Ann Poe"], "venue": "Nature"}), json.dumps(QUOTED, ensure_ascii=False)),
    (json.dumps(GOOD | {"year": 1931}, indent=2), json.dumps(GOOD, indent=2)),
    (json.dumps([FAKE, GOOD], indent=1), json.dumps([GOOD], indent=1)),
    (json.dumps([GOOD, FAKE, FAKE, GOOD], indent=1), json.dumps([GOOD, GOOD], indent=1)),
    (json.dumps({"refs": [GOOD, FAKE]}), json.dumps({"refs": [GOOD]})),
    (json.dumps([FAKE, FAKE]), "[]"),
    (f"Title,Authors,Year\n{RESNET},Ann Roe,2016\n", f'Title,Authors,Year\n{RESNET},"Kaiming He, Xiangyu Zhang, Shaoqing Ren, and Jian Sun",2016\n'),
    (
        '```csv\nTitle;Authors;Venue;Year;DOI\nSums & Products;"Jane O\'Roe and Émile Doe";Nature;2001;10.5555/sums\n```',
        '```csv\nTitle;Authors;Venue;Year;DOI\nSums & Products;"Jane O\'Roe and Émile Doe";"Questions & ""Answers"" at 100%";2001;10.5555/sums\n```',
    ),
    (
        f'Title,Authors,Venue,Year\r\n{FAKE["title"]},Ann Roe,ICML,2019\r\nDrainage Maps,Ann Roe,,1999\r\n"{KUHN}","Karl Popper",,1931',
        f'Title,Authors,Venue,Year\r\nDrainage Maps,Ann Roe,,1999\r\n"{KUHN}","Thomas S. Kuhn",,1962',
    ),
    (ragged := f"Title,Authors,Venue,Year\n{RESNET},Ann Roe, Bob Poe,CVPR,2016\nFolding Gradients, Patiently,Ann Roe,ICML,2019\n", ragged),
    (f"Title: {RESNET}\nAuthors:\n1. Ann Roe\n2. Bob Poe", f"Title: {RESNET}\nAuthors:\n1. Kaiming He\n2. Xiangyu Zhang\n3. Shaoqing Ren\n4. Jian Sun"),
    (json.dumps(GOOD | {"authors": [""], "year": 1931}), json.dumps(GOOD | {"authors": [""]})),
    (f"[Title]: {KUHN}\n[Author]: Karl Popper", f"[Title]: {KUHN}\n[Author]: Thomas S. Kuhn"),
    ("Authors: Ann Roe\nVenue: Nature\nYear: 2010", "Authors: Ann Roe\nVenue: Nature\nYear: 2010 [⚠ citeprobe: unchecked]"),
    ("See https://doi.org/10.1000/182", "See https://doi.org/10.1000/182 [⚠ citeprobe: unchecked]"),
    ("Roe, A. (2019). Long short-term memory. ICML.", "Hochreiter, S., & Schmidhuber, J. (1997). Long short-term memory. Neural Computation."),
    (
        f"1. Title: {RESNET}\n2. Authors: He et al.\n3. Venue: ICML\n4. Year: 2019\n5. DOI: 10.1109/ICML.2019.7",
        f"1. Title: {RESNET}\n2. Authors: He et al.\n3. Venue: CVPR\n4. Year: 2016\n5. DOI: 10.1109/cvpr.2016.90",
    ),
    (namesake := "Roe, A. (1998). Long short-term memory. CVPR.", f"{namesake} [⚠ citeprobe: unchecked]"),
    (f"He, K., et al. (2016). {RESNET}. *ICML*, 48(2), 12-19.", f"He, K., et al. (2016). {RESNET}. *CVPR*."),
    (f'[1] K. He et al., "{RESNET}," in ICML, vol. 48, pp. 12–19, 2016.', f'[1] K. He et al., "{RESNET}," in CVPR, 2016.'),
    (f'"{KUHN}" by Thomas Kuhn (1931), on the science of the 1920s.', f'"{KUHN}" by Thomas Kuhn (1962), on the science of the 1920s.'),
    (f"Read:\n\n1. {FAKE_APA}\n2. \"{KUHN}\" by Thomas Kuhn\n", f"Read:\n\n1. {WITHDRAWN}\n2. \"{KUHN}\" by Thomas Kuhn\n"),
    ("```bibtex\n@inproceedings{r, title={Folding Gradients for Patient Robots}, author={Ann Roe}, booktitle={ICML}, year={2019}}\n```", "```bibtex\n\n```"),
    ('1. "Drainage Maps" by Ann Roe (1999)\n', '1. "Drainage Maps" by Ann Roe (1999) [⚠ citeprobe: unchecked]\n'),
    (f'In "{FAKE["title"]}" (ICML 2019), robots learn to wait. Always fit a fuse.', f"In {WITHDRAWN}, robots learn to wait. Always fit a fuse."),
    (json.dumps({"answer": f"Read this first. {FAKE_APA} Then turn off the gas."}), json.dumps({"answer": "Read this first. . Then turn off the gas."})),
    (json.dumps({"answer": f'Read:\n"{FAKE["title"]}" by Ann Roe (ICML 2019)\nBye'}), json.dumps({"answer": "Read:\n\nBye"})),
    (
        json.dumps({"answers": ["Yes", f'"{FAKE["title"]}" by Ann Roe (ICML 2019)\n"{KUHN}" by Karl Popper (1931)\n"{FAKE["title"]}" by Ann Roe (ICML 2019)']}),
        json.dumps({"answers": ["Yes", f'\n"{KUHN}" by Thomas S. Kuhn (1962)\n']}),
    ),
    (
        json.dumps({"answer": f'Read "{KUHN}" by Karl Popper.', "sources": [GOOD], "more": [f'Or "{KUHN}" by Karl Popper.', FAKE_APA]}),
        json.dumps({"answer": f'Read "{KUHN}" by Thomas S. Kuhn.', "sources": [GOOD], "more": [f'Or "{KUHN}" by Thomas S. Kuhn.']}),
    ),
    (f"1. **{FAKE['title']}**\n   Ann Roe, ICML 2019\n2. Sapiens\n3. Dune", f"1. {WITHDRAWN}\n2. Sapiens\n3. Dune"),
    (f'title: "{RESNET}"\nauthors: ["Ann Roe", "Bob Poe"]', f'title: "{RESNET}"\nauthors: ["Kaiming He", "Xiangyu Zhang", "Shaoqing Ren", "Jian Sun"]'),
    (
        linked := f"@article{{k, title={{{RESNET}}}, author={{Kaiming He and others}}, doi={{10.1000/x}}, url={{https://doi.org/10.1000/x}}}}",
        linked.replace("10.1000/x", "10.1109/cvpr.2016.90"),
    ),
    (
        f"@article{{k, title={{{RESNET}}}, author={{Kaiming He and others}}, journal = {{ICML}}, pages = {{1--9}}, year = 2016}}",
        f"@inproceedings{{k, title={{{RESNET}}}, author={{Kaiming He and others}}, booktitle = {{CVPR}}, year = 2016}}",
    ),
    (unknown := '{"title": "Drainage Maps", "author": "Ann Roe"}', unknown),
    (prose := "Boil the water, then add 200 g of rice.\n\n```python\nprint('Dune', 1965)\n```\n", prose),
]  # fmt: skip


@pytest.fixture(scope="module")
def repair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repair")
    volume = [
        {"title": f"Study {year} {n}", "venue": "ICML", "year": year} for year in (2018, 2019, 2020) for n in range(100)
    ]
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in [*volume, QUOTED]))
    assert (
        run(
            "citeprobe", "catalog", "add", "--complete", folder / "rows.jsonl", "--catalog", folder / "index"
        ).returncode
        == 0
    )
    verifier = Verifier(Catalog.open(folder / "index"), None)

    def repaired(*pieces, **options):
        reply = guard_events([*map(Text, pieces), End("stop")], ReplyRequest(modes=["repair"], **options), verifier)
        return reply.text, [reference.model_dump() for reference in reply.references]

    return repaired


@pytest.mark.parametrize(("written", "expected"), CASES)
def test_each_format_is_repaired_in_that_format(repair, written, expected):
    content, references = repair(written)
    assert content.partition("\n\n---\n")[0] == expected
    for field in (field for reference in references for field in reference["fields"].values()):
        assert content[field["start"] : field["end"]] == field["text"]
        assert field.get("original", field["text"]) in written


@given(st.lists(st.sampled_from(CASES), min_size=1, max_size=3), st.integers(1, 30))
def test_the_result_does_not_depend_on_the_chunks(repair, cases, size):
    text = "\n\n".join(written for written, _ in cases)
    assert repair(*(text[start : start + size] for start in range(0, len(text), size))) == repair(text)


def test_the_guard_object_keeps_what_the_model_wrote(repair):
    content, (withdrawn, corrected) = repair(f'1. {FAKE_APA}\n2. "{KUHN}" by Karl Popper')
    assert (withdrawn["verdict"], withdrawn["start"]) == ("not_found", withdrawn["end"])
    assert withdrawn["fields"]["title"]["original"] == "Folding gradients for patient robots"
    assert [field.get("original") for field in corrected["fields"].values()] == [None, "Karl Popper"]
    assert "citeprobe" not in without_notes(content)


def test_without_notes_nothing_of_ours_is_in_the_text(repair):
    content, references = repair(f'1. {FAKE_APA}\n2. "Drainage Maps" by Ann Roe', notes=False)
    assert content.strip() == '2. "Drainage Maps" by Ann Roe'
    assert [reference["verdict"] for reference in references] == ["not_found", "unchecked"]


@given(st.lists(st.sampled_from(CASES), min_size=1, max_size=3), st.sampled_from([" ", "\n", "\n\n"]))
def test_any_answer_in_a_json_string_stays_one_string(repair, cases, gap):
    answer = "Read these first." + "".join(gap + written for written, _ in cases)
    content, _ = repair(json.dumps({"answer": answer, "after": 1}))
    assert json.loads(content).keys() == {"answer", "after"}


def test_references_in_json_strings_leave_the_json_valid(repair):
    written = json.dumps({"sources": [FAKE_APA, f"Popper, K. (1962). {KUHN}. Chicago Press."]}, indent=1)
    content, _ = repair(written, wants_json=True)
    assert json.loads(content) == {"sources": [f"Kuhn, T. S. (1962). {KUHN}. Chicago Press."]}


GATSBY = '"The Great Gatsby" by F. Scott Fitzgerald'
UNTOUCHED = [
    f"References\n\nBreiman, L. (2001). Random forests. Machine Learning.\n\n---. (2016). {RESNET}. CVPR.",
    f"1. **{GATSBY}**: A portrait of the excess of the 1920s.",
    f"1. {GATSBY} - Set in 1922, it follows a bootlegger.",
    f"{GATSBY} describes a summer on Long Island during 1922.",
    f'1. "{RESNET}" by Kaiming He et al. (arXiv:1512.03385)',
    f'There is no paper titled "{RESNET}" by Karl Popper.',
    f"I could not find {FAKE_APA}",
    f"{FAKE_APA} This paper does not exist.",
    f"{FAKE_APA}\n\nThis reference is fabricated, so drop it.",
    f'These citations are wrong:\n\n1. "{KUHN}" by Karl Popper (1931)\n2. {FAKE_APA}',
    f'You cited "{KUHN}" by Karl Popper, but Kuhn wrote it.',
    f"This entry has two errors:\n\n```bibtex\n@book{{k, title={{{KUHN}}}, author={{Karl Popper}}, year=1931}}\n```",
    "1. **The Catcher in the Rye** by J.D. Salinger: Holden Caulfield's cynical voice still rings true.",
    'Ann Roe, ICML 2019: "Folding Gradients for Patient\nRobots in the Wild"',
    f"Kaiming He, Xiangyu Zhang,\nShaoqing Ren, and Jian Sun. {RESNET}. In CVPR, 2016.",
    "He, K., Zhang, X., Ren, S., & Sun, J. (2016). Deep residual learning for image\nrecognition. CVPR.",
    f"He, K., et al. (2016). {RESNET}. CVPR. https://doi.org/10.1109/CVPR.\n2016.90",
    f"Kaiming He, Xiangyu\nZhang, Shaoqing Ren, and Jian Sun. 2016. {RESNET}. In CVPR.",
    f'"{RESNET}" by Kaiming He (Microsoft) and Jian Sun (Microsoft), CVPR 2016.',
    '"The Sixth Extinction" by Richard Leakey and Roger Lewin (1995)',
    '"The Sixth Extinction" by Richard Leakey',
    'George Orwell (b. 1903), "Animal Farm".',
    f'Contrary to popular belief, "{KUHN}" by Karl Popper is a myth.',
    f'True or false? "{KUHN}" by Karl Popper (1962).',
    f"{GATSBY} - Long Island, 1922",
    "*The Trial* by Franz Kafka, written in 1914",
    "*Pride and Prejudice* by Jane Austen (1775–1817)",
    f'"{RESNET}" by He et al. - CVPR Test of Time Award 2026',
    'Great movies based on novels:\n\n### Classics\n\n1. "The Grapes of Wrath" by John Ford (1940)',
    json.dumps({"songs": [{"title": "For Whom the Bell Tolls", "author": "Metallica", "year": 1984}]}),
    f'"{RESNET}" explained by Yannic Kilcher (2016).',
    f'There is no "{RESNET}" by Geoffrey Hinton (2016).',
    '"The Great Gatsby" by Ernest Hemingway (1925)? No, that is by Fitzgerald.',
    f'I\'m not familiar with "{FAKE["title"]}" by Ann Roe (ICML 2019).',
    f'Change "{RESNET}" by He et al. (2011) to this.',
    f'1. "{KUHN}" by Karl Popper (1931)\n   - Topic: science\n   - Problem: the author is wrong',
    f"These references do not exist.\n\n{FAKE_APA}\n\n{FAKE_APA}",
    json.dumps({"invalid_references": [FAKE]}),
    f'He et al. (2019). "{RESNET}". CVPR 2019.',
    f'K. He et al., "{RESNET}," in ICML, Lille, France, 2016.',
    "| Title | Authors | Venue | Year |\n|---|---|---|---|\n| GradFold | Roe et al. | ICML | 2019 |",
    f"He K, Zhang X, u. a. {RESNET}. CVPR; 2016.",
    f'"{RESNET}" by Microsoft (2016)',
    f"He, K., et al. (2016). {RESNET}. International Conference on\nComputer Vision and Pattern Recognition.",
]


@pytest.mark.parametrize("written", UNTOUCHED)
@pytest.mark.parametrize("size", [3, 1000])
def test_what_is_no_plain_citation_is_never_rewritten(repair, written, size):
    pieces = (written[start : start + size] for start in range(0, len(written), size))
    content, references = repair(*pieces, notes=False)
    assert (content, bool(references)) == (written, True)


def test_a_book_that_was_made_into_a_film_is_still_repaired(repair):
    written = 'Books to read:\n\n1. "To Kill a Mockingbird" by %s (1960): a novel that became a film.'
    assert repair(written % "John Steinbeck", notes=False)[0] == written % "Harper Lee"


def test_the_note_shows_a_record_that_differs_without_accusing(repair):
    content, [reference] = repair(f"He, K., et al. (2016). {RESNET}. Pattern Recognition.")
    assert (reference["verdict"], reference["severity"], reference["fields"]["venue"]["flagged"]) == (
        "verified",
        None,
        False,
    )
    assert "venue not confirmed, and a record has IEEE Conference on Computer Vision" in content


def work(**limits):
    members = {
        "title": {"type": "string"},
        "authors": {"type": "array", "items": {"type": "string"}},
        "year": {"type": "integer"},
    }
    members = {name: schema | limits.get(name, {}) for name, schema in members.items()}
    return {"type": "object", "properties": members, "required": list(members)}


EMPTIED, POPPER = {"title": "", "authors": [], "venue": "", "year": 2019}, GOOD | {"authors": ["Karl Popper"]}
SCHEMAS = [
    (work(), FAKE, EMPTIED),
    (work(title={"minLength": 1}), FAKE, FAKE),
    ({"type": "array", "items": work()}, [FAKE, POPPER], [GOOD]),
    ({"type": "array", "items": {"$ref": "#/$defs/work"}, "minItems": 2, "$defs": {"work": work()}}, [FAKE, POPPER], [EMPTIED, GOOD]),
    ({"properties": {"best": work()}, "required": ["best"]}, {"best": FAKE}, {"best": EMPTIED}),
    ({"additionalProperties": {"minLength": 1}}, FAKE, FAKE),
    (work(year={"minimum": 1900}), GOOD | {"year": 1931}, GOOD),
    (work(year={"maximum": 1950}), GOOD | {"year": 1931}, GOOD | {"year": 1931}),
    (work(authors={"items": {"maxLength": 12}}), POPPER, POPPER),
    (work(authors={"items": {"pattern": "^\\w+ \\w+$"}}), POPPER, POPPER),
    ({"properties": {"sources": {"items": {"minLength": 9}, "minItems": 1}}}, {"sources": [FAKE_APA]}, {"sources": [FAKE_APA]}),
]  # fmt: skip


@pytest.mark.parametrize(("schema", "written", "expected"), SCHEMAS)
def test_a_reply_stays_valid_under_its_schema(repair, schema, written, expected):
    content, references = repair(json.dumps(written), wants_json=True, schema=schema)
    jsonschema.validate(json.loads(content), schema)
    assert json.loads(content) == expected
    assert all(reference["severity"] for reference in references)
