import json

import pytest

from guard.drafts.reading import read_uploads
from guard.errors import TooLarge
from tests.helpers.paths import DATA
from tests.helpers.reports import values, wrong_fields


def test_an_ris_record_may_have_any_unknown_tags(check):
    [reference] = check(
        "TY  - BOOK\nUK  - a\nZZ  - b\nBT  - Dune\nAU  - Herbert, Frank\nER  - \n", "refs.ris"
    ).references
    assert values(reference)["title"] == "Dune"


@pytest.mark.parametrize(("note", "verdict"), [("Beaten by arXiv:1706.03762", "verified"), ("arXiv:1706.03762 [cs]", "mismatch")])  # fmt: skip
def test_an_arxiv_id_that_a_note_mentions_is_not_the_entrys_own(check, note, verdict):
    ris = f"TY  - JOUR\nTI  - Random Forests\nAU  - Breiman, Leo\nN1  - {note}\nER  - \n"
    csl = json.dumps([{"title": "Random Forests", "author": [{"given": "Leo", "family": "Breiman"}], "note": note}])
    assert check(ris, "a.ris").verdicts == check(csl, "a.json").verdicts == [verdict]


@pytest.mark.parametrize(
    ("name", "saved_as"),
    [*((name, name) for name in ("endnote.xml", "pubmed.nbib", "scopus.csv", "zotero-fields.docx")), ("pubmed.nbib", "pubmed.txt")],
)  # fmt: skip
def test_the_sample_of_each_format(check, add_records, name, saved_as):
    catalogs = [DATA / "catalog.jsonl", DATA / "more-catalog.jsonl", DATA / "formats/catalog.jsonl"]
    add_records(json.loads(line) for path in catalogs for line in path.read_text().splitlines())
    result = check((DATA / "formats" / name).read_bytes(), saved_as)
    assert (result.verdicts, result.problems) == (json.loads((DATA / "formats/expected.json").read_text())[name], [])
    assert all(wrong_fields(reference) in ([], ["year"]) for reference in result.references)


def test_what_follows_a_doi_in_its_field_is_no_part_of_it(check, add_records):
    add_records([{"title": "Deep learning", "authors": ["Yann LeCun"], "year": 2015, "doi": "10.1038/nature14539"}])
    [reference] = check((DATA / "files/rayyan_doi_with_link.ris").read_bytes(), "a.ris").references
    assert (values(reference)["doi"], reference["fields"]["doi"]["status"]) == ("10.1038/nature14539", "correct")


def citations(name, text):
    [draft] = read_uploads({name: text.encode()})
    return [entry.citation for entry in draft.entries]


@pytest.mark.parametrize(
    ("name", "text", "venue"),
    [
        ("a.ris", "TY  - CONF\nTI  - A\nC3  - CVPR\n", "CVPR"),
        ("a.ris", "TY  - BOOK\nTI  - A\nC3  - 24 cm\n", None),
        ("a.json", '[{"title": "A", "event": "CVPR"}]', "CVPR"),
        ("a.json", '[{"title": "A", "event": {"name": "CVPR"}}]', "CVPR"),
    ],
)
def test_a_conferences_name(name, text, venue):
    assert citations(name, text)[0].values.get("venue") == venue


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("a.ris", "TY  - JOUR\nTI  - A\nUR  - https://example.org/a\nUR  - %s\n"),
        ("a.json", '[{"title": "A", "URL": "%s"}]'),
        ("a.csv", "Title,DOI,Url\nA,N/A,%s"),
    ],
)
@pytest.mark.parametrize(
    ("link", "doi", "unclear"),
    [
        ("https://doi.org/10.1023%2FA%3A1010933404324", "10.1023/A:1010933404324", set()),
        ("https://example.org/content/pdf/10.1007/BF00994018.pdf", "10.1007/BF00994018", {"doi"}),
        ("https://example.org/record.uri?eid=2&doi=10.1007%2fBF00994018&partnerID=40", "10.1007/BF00994018", {"doi"}),
        ("https://example.org/10.pdf", None, set()),
    ],
)
def test_a_doi_in_a_link(name, frame, link, doi, unclear):
    [citation] = citations(name, frame % link)
    assert (citation.values.get("doi"), citation.unclear) == (doi, unclear)


def test_pubmeds_chapters_translations_groups_and_lost_numbers():
    chapter, translated = citations(
        "a.nbib",
        "PMID- 1\nDP  - 1993\nTI  - Herons.\nBTI - Birds\nFED - Prado, E\nPT  - Review\nAID - NBK1 [bookaccession]\n\n"
        "DP  - 1975\nTI  - [Egrets].\nCN  - Wader Study Group\nLID - S1 [pii]\nLID - 10.5555/a [doi]\n",
    )
    assert (chapter.kind, chapter.values) == ("book", {"title": "Herons.", "year": "1993"})
    assert translated.values == {"title": "Egrets", "authors": "Wader Study Group", "year": "1975", "doi": "10.5555/a"}
    assert (translated.kind, translated.unclear) == ("paper", {"title"})


RECORD = "<record><titles><title>%s</title></titles></record>\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", f"<xml><records>{RECORD % 'A'}{RECORD % 'R&D'}{RECORD % 'C'}</records></xml>"),
        ("a.xml", f"<xml><records>{RECORD % 'A'}<record><titles>\n{RECORD % 'C'}"),
        ("a.xml", f"<xml><records>{RECORD % 'A'}{RECORD % ('b' * 2_000_000)}{RECORD % 'C'}"),
        ("a.csv", "Title,Authors,Year\nA,Marlowe,2001\nB,Marlowe, Prado,2001\nC,Marlowe,2001"),
        ("a.json", '[{"title": "A"},\n7,\n{"title": "C"}]'),
    ],
    ids=["ampersand", "unclosed", "long", "cells", "number"],
)
def test_a_broken_record_is_reported_and_spoils_no_other(check, name, text):
    result = check(text, name)
    assert [values(reference)["title"] for reference in result.references] == ["A", "C"]
    assert ([problem["label"] for problem in result.problems], result.code) == (["2"], 1)


@pytest.mark.parametrize("definition", ['"Random Forests"', 'SYSTEM "title.txt"'])
def test_no_entity_is_expanded(check, tmp_path, definition):
    (tmp_path / "title.txt").write_text("Random Forests")
    result = check(f"<!DOCTYPE xml [<!ENTITY a {definition}>]><xml><records>{RECORD % '&a;'}</records></xml>", "a.xml")
    assert (result.references, "entities" in result.problems[0]["message"], result.code) == ([], True, 2)


@pytest.mark.parametrize(("name", "text"), [("a.csv", "Title\n" + "A\n" * 9), ("a.nbib", "TI  - A\n" * 9), ("a.xml", "<records>" + RECORD * 9)])  # fmt: skip
def test_an_upload_with_too_many_records_is_refused(monkeypatch, name, text):
    monkeypatch.setattr("guard.drafts.files.MOST_REFERENCES", 8)
    with pytest.raises(TooLarge):
        citations(name, text)
