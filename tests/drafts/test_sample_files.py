"""Whole files that cite by key, and one with planted faults. They are model-written and model-labelled."""

import json

import pytest

from tests.helpers.paths import DATA
from tests.helpers.reports import wrong_fields

EXPECTED = json.loads((DATA / "formats/expected.json").read_text())
# Each planted fault that the records below can show, with the fields that it makes wrong.
PLANTED = {
    "doi_of_other_work": ["doi"],
    "doi_invented": ["doi"],
    "doi_in_url_wrong": ["doi"],
    "arxiv_id_of_other_work": ["venue"],
    "arxiv_month_13": [],
    "arxiv_placeholder": ["venue"],
    "other_authors": ["authors"],
    "other_given_names": ["authors"],
    "blended_title": ["title"],
    "invented_subtitle": ["title"],
    "retracted": [],
}
# No record settles these, so they must at least not pass.
UNSETTLED = ["other_authors_title_only_record", "invented_book", "invented_medicine", "invented_journal", "venue_before_it_existed"]  # fmt: skip
RECORDS = [
    {"title": "Ileal-lymphoid-nodular hyperplasia, non-specific colitis, and pervasive developmental disorder in children", "authors": ["A. J. Wakefield", "S. H. Murch"], "venue": "The Lancet", "year": 1998, "doi": "10.1016/S0140-6736(97)11096-0", "notice": "retraction"},
    {"title": "Mining knowledge-sharing sites for viral marketing", "venue": "KDD", "year": 2002},
    {"title": "Convolutional Neural Networks for Sentence Classification", "authors": ["Yoon Kim"], "venue": "EMNLP", "year": 2014, "doi": "10.3115/v1/D14-1181"},
    *({"title": f"Study {number} of herons", "authors": ["Ada Marlowe"], "venue": "CVPR", "year": 2018} for number in range(60)),
]  # fmt: skip


@pytest.mark.parametrize("name", ["quarto.qmd", "typst.typ"])
def test_a_document_with_its_bibliography(check, add_records, name):
    catalogs = ("catalog.jsonl", "more-catalog.jsonl", "formats/catalog.jsonl")
    add_records(json.loads(line) for catalog in catalogs for line in (DATA / catalog).read_text().splitlines())
    result = check(None, DATA / "formats" / name)
    assert (result.verdicts, result.problems) == (EXPECTED[name], [])


def test_pandoc_keys(check):
    result = check(None, DATA / "files/pandoc_keys.md")
    assert [(row["label"], row["verdict"]) for row in result.references] == [("other_authors", "mismatch")]
    assert [(problem["label"], problem["line"]) for problem in result.problems] == [("nosuchkey", 4)]


def test_planted_faults(check, add_records):
    add_records(RECORDS, "records.jsonl", "--complete")
    rows = {row["label"]: row for row in check(None, DATA / "files/planted.bib").references}
    assert {key: wrong_fields(rows[key]) for key in PLANTED if rows[key]["severity"]} == PLANTED
    assert [key for key in UNSETTLED if rows[key]["verdict"] == "verified"] == []
    right = [rows["ok_resnet"], rows["duplicate_of_ok_resnet"]]
    assert [(row["verdict"], row["severity"]) for row in right] == [("verified", None)] * 2
