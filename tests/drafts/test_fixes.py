"""What `--fix` writes, and what it leaves. The two bibliographies are model-written and model-labelled."""

import gzip
import json
import re

import pytest

from guard.references import Reference
from guard.references.bibtex.library import read_bibtex
from guard.references.editing.correction import Correction
from guard.references.editing.corrector import changes
from tests.helpers.drafts import ERROR, FOREST, WRONG
from tests.helpers.paths import DATA

HERONS = {
    "title": "Counting Herons from a Moving Train",
    "authors": ["Ada Marlowe", "Émile Prado", "Philip Wadler"],
    "venue": "Journal of Field Ornithology",
    "year": 2019,
    "doi": "10.5555/herons",
    "volume": 90,
    "pages": "1-12",
}
# What the shared catalogue has in place of some of the works in the two bibliographies.
MISLEADING = [
    {"title": "Computing Machinery and Intelligence", "authors": ["A. Turing"], "year": 1980},
    {"title": "Deep Learning", "authors": ["Ian Goodfellow", "Yoshua Bengio", "Aaron Courville"], "year": 2015},
    {"title": "Distinctive Image Features from Scale-Invariant Keypoints", "authors": ["G. LoweDavid"], "venue": "IJCV", "year": 2004},
    {"title": "Convex Optimization", "authors": ["Stephen Boyd", "Lieven Vandenberghe"], "venue": "IEEE Transactions on Automatic Control", "year": 2006},
    {"title": "A Neural Probabilistic Language Model", "authors": ["Yoshua Bengio", "Réjean Ducharme", "Pascal Vincent"], "venue": "NeurIPS", "year": 2000},
    {"title": "WordNet: A Lexical Database for English", "authors": ["George A. Miller"], "venue": "Workshop on Speech and Natural Language", "year": 1992},
    {"title": "Algorithmic Mechanism Design (Extended Abstract)", "authors": ["Noam Nisan", "Amir Ronen"], "venue": "STOC", "year": 1999, "doi": "10.1145/301250.301287"},
]  # fmt: skip


@pytest.mark.parametrize("name", ["correct_but_accused.bib", "journal_versions.bib"])
@pytest.mark.parametrize("has_shared_records", [False, True])
def test_right_entries_are_neither_accused_nor_changed(request, check, add_records, tmp_path, name, has_shared_records):
    text = (DATA / name).read_text()
    add_records(request.getfixturevalue("shared_records") if has_shared_records else MISLEADING)
    result = check(text, name, "--fix")
    assert [reference["label"] for reference in result.references if reference["severity"]] == []
    assert "verified" in result.verdicts and (tmp_path / name).read_text() == text


@pytest.fixture(scope="module")
def shared_records(shared):
    """Those whose title starts like one in the two bibliographies."""
    text = "".join(path.read_text() for path in DATA.glob("*.bib"))
    starts = {title.replace("{", "").replace("}", "").lower()[:13] for title in re.findall(r"\btitle=\{(.*)", text)}
    rows = []
    for path in (shared / "data/catalog").glob("*.gz"):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            rows += (json.loads(line) for line in lines if line[10:23].lower() in starts)
    return rows


@pytest.fixture
def fixed(check, add_records, tmp_path):
    def fix(entry, record=HERONS):
        add_records([record])
        assert check(entry, "a.bib", "--fix").verdicts == ["verified"]
        return (tmp_path / "a.bib").read_text()

    return fix


def test_a_changed_venue_takes_its_type_volume_and_pages_with_it(fixed):
    entry = """@%s{k,
  title = {Counting {H}erons from a Moving Train}, author = {Marlowe, Ada and others},
  %s,
  volume = %s,%s
  pages = {%s},
  year = 2019, doi = {10.5555/herons}
}"""
    written = entry % (
        "inproceedings",
        "booktitle = {ICML}",
        "97",
        "\n  number = {2},\n  publisher = {PMLR},",
        "770--778",
    )
    assert fixed(written) == entry % ("article", "journal = {Journal of Field Ornithology}", "{90}", "", "1--12")


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("https://doi.org/10.5555/egrets", "https://doi.org/10.5555/herons"),
        ("https://example.org/doi/full/10.5555/egrets", "https://doi.org/10.5555/herons"),
        ("https://example.org/document/17", "https://doi.org/10.5555/herons"),
        ("https://arxiv.org/a/marlowe_a_1", "https://arxiv.org/a/marlowe_a_1"),
    ],
)
def test_a_changed_doi_takes_its_link_with_it(fixed, link, expected):
    entry = "@article{k, title={Counting Herons from a Moving Train}, author={Ada Marlowe and others}, year=2019, doi={%s}, url={%s}}"
    assert fixed(entry % ("10.5555/egrets", link)) == entry % ("10.5555/herons", expected)


def test_the_names_and_words_that_were_right_stay_as_they_were_written(fixed):
    entry = "@article{k, title={Counting {Herons} from\n  a %s train}, author={Marlowe, A. and\n  Prado, {\\'E}mile%s}, doi={10.5555/herons}}"
    assert fixed(entry % ("speeding", "")) == entry % ("moving", " and Wadler, Philip")


def test_a_wrong_arxiv_id_is_replaced_wherever_it_stands(fixed):
    entry = "@article{k, title={Counting Herons from a Moving Train}, author={Ada Marlowe and others}, journal={arXiv:ID}, url={https://arxiv.org/abs/ID}}"
    preprint = HERONS | {"venue": "arXiv", "doi": None, "arxiv": "1901.00001"}
    assert fixed(entry.replace("ID", "1901.00002"), preprint) == entry.replace("ID", "1901.00001")


@pytest.mark.parametrize(
    ("details", "is_fixed"),
    [("", True), ("volume=90,", True), ("volume=82,", False), ("series={JFO'11},", False)],
)
def test_a_year_is_changed_only_where_the_rest_fits_the_new_one(check, add_records, tmp_path, details, is_fixed):
    add_records([HERONS])
    entry = f"@article{{k, title={{{HERONS['title']}}}, author={{Ada Marlowe and others}}, journal={{{HERONS['venue']}}}, {details} year=2011}}"
    assert check(entry, "a.bib", "--fix").verdicts == ["verified" if is_fixed else "mismatch"]
    assert (tmp_path / "a.bib").read_text() == (entry.replace("2011", "2019") if is_fixed else entry)


def test_fix_changes_the_wrong_values_and_no_other_byte(citeprobe, draft):
    draft.chmod(0o600)
    result = citeprobe("check", "--offline", "--fix", draft)
    expected = WRONG.replace("= v,", "= {Machine Learning},")
    assert draft.read_bytes().decode() == expected.replace("1999", "2001").replace("10.5555/x", FOREST["doi"])
    assert (draft.stat().st_mode & 0o777, result.code, "1 verified, 1 mismatch" in result.out) == (0o600, 1, True)


def test_diff_shows_the_fix_and_leaves_the_file(citeprobe, draft):
    lines = citeprobe("check", "--offline", "--diff", draft).out.splitlines()
    assert [line for line in lines if line.startswith("+\t")] == [
        "+\tauthor={Breiman, Leo},journal = {Machine Learning},",
        f"+\tdate = {{2001-10}}, doi = {{https://doi.org/{FOREST['doi']}}}}}",
    ]
    assert draft.read_bytes().decode() == WRONG


def test_a_records_text_is_escaped_when_written_in(citeprobe, check, add_records, tmp_path):
    add_records(
        [
            FOREST
            | {
                "title": "R&D at 50% in GPU Random Forests",
                "authors": ["Ada Marlowe", "Food and Agriculture Organization"],
                "doi": "10.5555/a_b",
            }
        ]
    )
    (tmp_path / "a.bib").write_text(
        "@article{a, title={R\\&D at 60\\% in GPU Random Forests}, author={Ada Marlowe and {Food and Agriculture Organization}}, doi={10.5555/a\\_b}}"
    )
    assert citeprobe("check", "--offline", "--fix", "a.bib").code == 0
    (tmp_path / "b.bib").write_text(
        '@article{b, title={R\\&D at 50\\% in GPU Random Forests}, author="Leo Breiman", year=2001}'
    )
    assert citeprobe("check", "--offline", "--fix", "b.bib").code == 0
    assert 'author="Ada Marlowe and {Food and Agriculture Organization}"' in (tmp_path / "b.bib").read_text()
    assert "title={R\\&D at 50\\% in GPU Random Forests}" in (tmp_path / "a.bib").read_text()


def test_a_title_that_is_spread_over_two_fields_is_not_rewritten(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text(
        "@article{a, title={Adam}, subtitle={A Method for Convex Optimization}, author={Kingma, D. and Ba, J.}, booktitle={ICLR}, year=2015}"
    )
    result = citeprobe("check", "--offline", "--diff", "a.bib")
    assert (result.out, "another title" in result.err) == ("", True)


def test_an_invented_subtitle_goes_with_its_colon():
    text = "@article{a, title={Random Forests: A Survey in Medicine}}"
    [entry] = read_bibtex(text)
    correction = Correction({"title": "Random Forests"}, {"title": "dblp"})
    [change] = changes(Reference(entry.start, entry.end, entry.fields, "bibtex"), correction, text)
    assert change.edit.text == "{Random Forests}"


def test_a_diff_keeps_the_byte_order_mark(citeprobe, tmp_path):
    line = "\ufeff@article{rf, author={Breiman, Leo}, title={Random Forests}, journal={Machine Learning}, year=%d}\n"
    (tmp_path / "a.bib").write_bytes((line % 1991).encode())
    assert citeprobe("check", "--offline", "--diff", "a.bib").out.endswith(f"-{line % 1991}+{line % 2001}")


def test_fix_lists_each_change_with_its_source(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text(ERROR)
    listed = citeprobe("check", "--offline", "--fix", "a.bib").err
    assert listed.startswith("a.bib:1  error  year  from the starter list\n    was: 1991\n    now: 2001\n")
