import json

import pytest

from guard.evidence.sources.semanticscholar import SemanticScholarPaper
from tests.helpers.mock_services import MockServices, crossref_item, openalex_work, semanticscholar_paper
from tests.helpers.reports import wrong_fields
from tests.helpers.works import TALK, entry

CITED = entry(TALK, kind="inproceedings")


def test_a_merged_record_is_parted_into_the_publication_and_its_preprint():
    identifiers = {"ArXiv": "2210.00001", "DOI": "10.48550/arXiv.2210.00001", "DBLP": "conf/iclr/Quill0123a"}
    journal = {"name": "ArXiv", "volume": "abs/2210.00001"}
    paper = semanticscholar_paper(TALK, year=2022, externalIds=identifiers, journal=journal)
    records = SemanticScholarPaper.model_validate(paper).records()
    assert [(record.venue, record.year, record.arxiv, record.doi, record.volume) for record in records] == [
        ("ICLR", 2023, None, None, None),
        ("arXiv", 2022, "2210.00001", None, None),
    ]


def test_a_paper_without_a_doi_costs_one_request_and_the_key_goes_nowhere_else(online, services, tmp_path):
    services.held["semanticscholar"] = [semanticscholar_paper(TALK)]
    result = online(CITED, "--semanticscholar-key", "SECRET", "--contact", "me@example.org")
    [request] = services.requests
    assert (result.verdicts, request["headers"]["x-api-key"]) == (["verified"], "SECRET")
    assert "me@" not in json.dumps(request)
    assert not any(b"SECRET" in file.read_bytes() for file in (tmp_path / ".home").iterdir())


def test_the_key_does_not_follow_a_redirect_to_another_host(online, services):
    with MockServices() as elsewhere:
        services.scripted["semanticscholar"] = [(302, {"location": f"{elsewhere.url}/semanticscholar/?query=a"}, "")]
        online(CITED, "--semanticscholar-key", "SECRET")
        elsewhere.shutdown()
    [request] = elsewhere.requests
    assert "SECRET" not in json.dumps(request)


def test_its_doi_brings_crossrefs_retraction(online, services):
    published = TALK | {"doi": "10.5555/talk"}
    services.held["semanticscholar"] = [semanticscholar_paper(published)]
    services.held["crossref"] = [crossref_item(published) | {"updated-by": [{"type": "retraction"}]}]
    assert online(CITED).references[0]["retracted"]


def test_what_it_disputes_only_another_source_can_refute(online, services):
    services.held["semanticscholar"] = [semanticscholar_paper(TALK | {"year": 2019})]
    assert wrong_fields(online(CITED, "--services", "semanticscholar").references[0]) == []
    services.held["openalex"] = [openalex_work(TALK | {"year": 2019})]
    assert wrong_fields(online(CITED).references[0]) == ["year"]


@pytest.mark.parametrize(
    ("replies", "options", "verdict", "code"),
    [
        ([(200, {}, {"data": []})], [], "not_found", 1),
        ([(429, {}, "")] * 3, [], "not_found", 1),
        ([(429, {}, "")] * 3, ["--semanticscholar-key", "SECRET"], "unchecked", 3),
        ([(503, {}, "")] * 3, [], "unchecked", 3),
    ],
)
def test_an_outage_holds_back_a_verdict_but_turning_away_the_keyless_does_not(
    online, services, replies, options, verdict, code
):
    services.scripted["semanticscholar"] = list(replies)
    result = online(CITED, *options)
    assert (result.verdicts, result.code, "SECRET" in json.dumps(result.files)) == ([verdict], code, False)


def test_being_turned_away_without_a_key_is_said_and_fails_no_run(online, services):
    services.scripted["semanticscholar"] = [(429, {}, "")] * 3
    other = TALK | {"title": "Dense Charts for Diving Drones", "doi": "10.5555/dense"}
    services.held["crossref"] = [crossref_item(other)]
    result = online(CITED + entry(other, kind="inproceedings"), "--services", "semanticscholar,crossref")
    assert (result.verdicts, result.code) == (["unchecked", "verified"], 0)
    assert result.references[0]["reason"].startswith("Semantic Scholar did not answer")


def test_its_second_initial_does_not_outvote_a_name_in_full(online, services):
    services.held["semanticscholar"] = [semanticscholar_paper(TALK | {"authors": ["E. M. Quill"]})]
    services.held["openalex"] = [openalex_work(TALK | {"authors": ["Edith Quill"]})]
    [reference] = online(CITED).references
    assert (reference["verdict"], reference["fields"]["authors"]["disputed"]) == ("unchecked", "Edith Quill")
