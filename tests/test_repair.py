"""What the client gets in `repair` mode, with the starter list and a catalogue that holds one volume whole."""

import asyncio
import json

import pytest
from conftest import run
from hypothesis import given
from hypothesis import strategies as st

from guard.evidence.catalog import Catalog
from guard.evidence.verifier import Verifier
from guard.proxy.backend import Reply
from guard.proxy.chunks import as_whole, chunk
from guard.proxy.notes import WITHDRAWN, without_notes
from guard.proxy.relay import Relay
from guard.proxy.schema import Envelope

KUHN, RESNET = "The Structure of Scientific Revolutions", "Deep Residual Learning for Image Recognition"
QUOTED = {"title": "Sums & Products", "authors": ["Jane O'Roe", "Émile Doe"], "venue": 'Q&A "Live" 100%', "year": 2001}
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
        "@article{k, title={Sums \\& Products}, author={Jane O'Roe and Ann Poe}, journal={Nature}, year=2001}",
        "@article{k, title={Sums \\& Products}, author={Jane O'Roe and Émile Doe}, journal={Q\\&A ''Live'' 100\\%}, year=2001}",
    ),
    (json.dumps(QUOTED | {"authors": ["Jane O'Roe", "Ann Poe"], "venue": "Nature"}), json.dumps(QUOTED, ensure_ascii=False)),
    (json.dumps(GOOD | {"year": 1931}, indent=2), json.dumps(GOOD, indent=2)),
    (json.dumps([FAKE, GOOD], indent=1), json.dumps([GOOD], indent=1)),
    (json.dumps([GOOD, FAKE, FAKE, GOOD], indent=1), json.dumps([GOOD, GOOD], indent=1)),
    (json.dumps({"refs": [GOOD, FAKE]}), json.dumps({"refs": [GOOD]})),
    (json.dumps([FAKE, FAKE]), "[]"),
    (f"Title: {RESNET}\nAuthors:\n1. Ann Roe\n2. Bob Poe", f"Title: {RESNET}\nAuthors:\n1. Kaiming He\n2. Xiangyu Zhang\n3. Shaoqing Ren\n4. Jian Sun"),
    (json.dumps(GOOD | {"authors": [""], "year": 1931}), json.dumps(GOOD | {"authors": [""]})),
    (f"[Title]: {KUHN}\n[Author]: Karl Popper", f"[Title]: {KUHN}\n[Author]: Thomas S. Kuhn"),
    ("Authors: Ann Roe\nVenue: Nature\nYear: 2010", "Authors: Ann Roe\nVenue: Nature\nYear: 2010 [⚠ citeprobe: unchecked]"),
    ("See https://doi.org/10.1000/182", "See https://doi.org/10.1000/182 [⚠ citeprobe: unchecked]"),
    ("Roe, A. (2019). Long short-term memory. ICML.", "Hochreiter, S., & Schmidhuber, J. (1997). Long short-term memory. Neural Computation."),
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
        macro := f"@article{{k, title={{{RESNET}}}, author={{Kaiming He and others}}, journal = nature, year = 2016}}",
        macro.replace("nature", "{IEEE Conference on Computer Vision and Pattern Recognition}"),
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
    assert run("citeprobe", "catalog", "add", folder / "rows.jsonl", "--catalog", folder / "index").returncode == 0
    verifier = Verifier(Catalog.open(folder / "index"), None)

    async def model(pieces):
        for piece in pieces:
            yield chunk({}, 0, {"content": piece})
            await asyncio.sleep(0)
        yield chunk({}, 0, {}, finish_reason="stop")

    async def relay(pieces, options):
        envelope = Envelope(model="m", messages=[{}], **options)
        whole = as_whole(
            [own async for own in Relay(Reply(model(pieces)), envelope, ["repair"], verifier, 60).chunks()]
        )
        return whole["choices"][0]["message"]["content"], whole["guard"]["references"]

    return lambda *pieces, **options: asyncio.run(relay(pieces, options))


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
    content, references = repair(f'1. {FAKE_APA}\n2. "Drainage Maps" by Ann Roe', guard={"notes": False})
    assert content.strip() == '2. "Drainage Maps" by Ann Roe'
    assert [own["verdict"] for own in references] == ["not_found", "unchecked"]


@given(st.lists(st.sampled_from(CASES), min_size=1, max_size=3), st.sampled_from([" ", "\n", "\n\n"]))
def test_any_answer_in_a_json_string_stays_one_string(repair, cases, gap):
    answer = "Read these first." + "".join(gap + written for written, _ in cases)
    content, _ = repair(json.dumps({"answer": answer, "after": 1}))
    assert json.loads(content).keys() == {"answer", "after"}


def test_references_in_json_strings_leave_the_json_valid(repair):
    written = json.dumps({"sources": [FAKE_APA, f"Popper, K. (1962). {KUHN}. Chicago Press."]}, indent=1)
    content, _ = repair(written, response_format={"type": "json_object"})
    assert json.loads(content) == {"sources": [f"Kuhn, T. S. (1962). {KUHN}. Chicago Press."]}
