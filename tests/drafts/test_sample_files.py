"""Whole files that cite by key, and one with planted faults. They are model-written and model-labelled."""

import json

import pytest

from tests.helpers.paths import DATA
from tests.helpers.reports import wrong_details, wrong_fields

EXPECTED = json.loads((DATA / "formats/expected.json").read_text())
# What is found wrong with each entry that is accused.
PLANTED = {
    "wrong_volume_pages": ["volume", "issue", "pages"],
    "wrong_pages": ["pages"],
    "doi_of_other_work": ["doi"],
    "doi_invented": ["doi"],
    "doi_in_url_wrong": ["doi"],
    "anthology_url_of_other_work": ["url"],
    "wrong_pmid": ["pmid"],
    "isbn_bad_checksum": ["isbn"],
    "wrong_publisher": ["publisher"],
    "arxiv_id_of_other_work": ["venue", "arxiv"],
    "arxiv_month_13": ["arxiv"],
    "arxiv_placeholder": ["venue", "arxiv"],
    "other_authors": ["authors"],
    "other_authors_title_only_record": ["authors"],
    "other_given_names": ["authors"],
    "first_author_swapped": ["authors"],
    "blended_title": ["title"],
    "invented_subtitle": ["title"],
    "invented_medicine": ["title"],
    "venue_before_it_existed": ["year"],
    "retracted": [],
}
# No source holds every book or every journal, so these can only fail to pass.
UNSETTLED = ["invented_book", "invented_journal"]
RESNETS = ["ok_resnet", "duplicate_of_ok_resnet"]
RECORDS = [
    {"title": "Ileal-lymphoid-nodular hyperplasia, non-specific colitis, and pervasive developmental disorder in children", "authors": ["A. J. Wakefield", "S. H. Murch"], "venue": "The Lancet", "year": 1998, "doi": "10.1016/S0140-6736(97)11096-0", "notice": "retraction"},
    {"title": "Mining knowledge-sharing sites for viral marketing", "authors": ["Matthew Richardson", "Pedro Domingos"], "venue": "KDD", "year": 2002},
    {"title": "Convolutional Neural Networks for Sentence Classification", "authors": ["Yoon Kim"], "venue": "EMNLP", "year": 2014, "doi": "10.3115/v1/D14-1181"},
    {"title": "Long Short-Term Memory", "authors": ["Sepp Hochreiter", "Jürgen Schmidhuber"], "venue": "Neural Computation", "year": 1997, "volume": 9, "issue": 8, "pages": "1735-1780"},
    {"title": "Deep Residual Learning for Image Recognition", "authors": ["Kaiming He", "Xiangyu Zhang", "Shaoqing Ren", "Jian Sun"], "venue": "CVPR", "year": 2016, "pages": "770-778"},
    {"title": "Deep learning", "authors": ["Yann LeCun", "Yoshua Bengio", "Geoffrey Hinton"], "venue": "Nature", "year": 2015, "pmid": 26017442},
    {"title": "The Structure of Scientific Revolutions", "authors": ["Thomas S. Kuhn"], "year": 1962, "type": "book", "publisher": "University of Chicago Press"},
    *({"title": f"Study {number} of herons", "authors": ["Ada Marlowe"], "venue": "CVPR", "year": 2018} for number in range(60)),
    *({"title": f"Herons in {year}", "authors": ["Ada Marlowe"], "venue": "The Lancet", "year": year} for year in range(2018, 2022)),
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
    result = check(None, DATA / "files/planted.bib")
    rows = {row["label"]: row for row in result.references}
    assert {key: wrong_fields(row) + wrong_details(row) for key, row in rows.items() if row["severity"]} == PLANTED
    verdicts = {key: row["verdict"] for key, row in rows.items() if key not in PLANTED}
    assert verdicts == dict.fromkeys(UNSETTLED, "unchecked") | dict.fromkeys(RESNETS, "verified")
    assert rows["first_author_swapped"]["reason"] == "The record's first author is: Ashish Vaswani."
    assert [(problem["label"], problem["severity"], problem["message"]) for problem in result.problems] == [
        ("duplicate_of_ok_resnet", "notice", "The same work is also listed as ok_resnet (line 2).")
    ]
