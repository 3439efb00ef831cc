import pytest

from guard.evidence.sources.europepmc import EuropePmcWork
from tests.helpers.mock_services import crossref_item, europepmc_result
from tests.helpers.reports import wrong_fields
from tests.helpers.works import TRIAL, entry


def queries(services):
    return [request["query"]["query"] for request in services.asked("europepmc")]


def test_a_result_becomes_a_record():
    authors = [{"lastName": "MARLOWE", "initials": "AB"}, {"collectiveName": "Choir Study Group"}]
    journal = {"title": "Gargle (London, England)", "isoabbreviation": "Garg"}
    result = europepmc_result(TRIAL, authorList={"author": authors}, electronicPublicationDate="2018-12-03")
    result["journalInfo"]["journal"] = journal
    assert EuropePmcWork.model_validate(result).record().model_dump(exclude_defaults=True) == TRIAL | {
        "authors": ("A B Marlowe", "Choir Study Group"),
        "venue": "Gargle",
        "other_venues": ("Gargle (London, England)", "Garg"),
        "venue_type": "journal",
        "year": 2018,
        "print_year": 2019,
        "url": "https://europepmc.org/article/MED/31000001",
        "source": "Europe PMC",
    }


def test_a_medical_title_is_searched_here_first_and_its_doi_then_looked_up_at_crossref(online, services):
    services.held["europepmc"] = [europepmc_result(TRIAL)]
    for _ in range(2):
        [reference] = online(entry(TRIAL)).references
        assert (reference["verdict"], reference["record"]["source"]) == ("verified", "Europe PMC")
    assert queries(services) == ['TITLE:"Salt Water Gargling in Hoarse Choristers"']
    assert [request["path"] for request in services.requests] == ["search", "works/10.5555/trial"]


def test_pmids_are_batched_and_find_entries_without_a_title(online, services):
    other = TRIAL | {"title": "Humming in Cold Naves", "pmid": "31000002", "doi": None}
    services.held["europepmc"] = [europepmc_result(TRIAL), europepmc_result(other)]
    result = online(entry(TRIAL, "pmid", title="") + entry(other, "pmid"))
    assert [reference["record"]["title"] for reference in result.references] == [TRIAL["title"], other["title"]]
    assert queries(services) == ["(EXT_ID:31000001 AND SRC:MED) OR (EXT_ID:31000002 AND SRC:MED)"]


def test_an_invented_pmid_is_caught_where_crossref_confirms_the_rest(online, services):
    services.held["europepmc"], services.held["crossref"] = [europepmc_result(TRIAL)], [crossref_item(TRIAL)]
    [reference] = online(entry(TRIAL, "doi", pmid="99999999")).references
    assert (reference["verdict"], reference["details"]["pmid"]["expected"]) == ("mismatch", "31000001")


@pytest.mark.parametrize(
    ("mark", "notice"),
    [
        ({"pubTypeList": {"pubType": ["Journal Article", "Retracted Publication"]}}, "retraction"),
        ({"commentCorrectionList": {"commentCorrection": [{"type": "Retraction in"}]}}, "retraction"),
        ({"commentCorrectionList": {"commentCorrection": [{"type": "Erratum in"}, {"type": "Retraction of"}]}}, None),
    ],
)
def test_it_tells_of_a_retraction_that_crossref_lacks(online, services, mark, notice):
    services.held["europepmc"], services.held["crossref"] = [europepmc_result(TRIAL, **mark)], [crossref_item(TRIAL)]
    assert online(entry(TRIAL, "doi")).references[0]["notice"] == notice


def test_a_title_that_pubmed_put_into_english_accuses_nothing(online, services):
    services.held["europepmc"] = [europepmc_result(TRIAL, title=f"[{TRIAL['title']}].")]
    result = online(entry(TRIAL, "pmid", "doi", title="Gargarismes chez les choristes") + entry(TRIAL, "pmid"))
    assert result.verdicts == ["unchecked", "verified"]


def test_an_old_list_of_ten_authors_may_have_been_cut(online, services):
    names = [f"Ada {name}" for name in "Ash Birch Cedar Elm Fir Hazel Larch Maple Oak Pine Rowan Yew".split()]
    old = TRIAL | {"year": 1990, "authors": names}
    services.held["europepmc"] = [europepmc_result(old | {"authors": names[:10]})]
    assert wrong_fields(online(entry(old, "pmid", author=" and ".join([*names[:9], *names[10:]]))).references[0]) == []


@pytest.mark.parametrize("reply", [(200, {}, {"errCode": 404, "errMsg": "Bad."}), (200, {}, {}), (404, {}, "")])
def test_an_error_is_no_absence_whatever_its_status(online, services, reply):
    services.scripted["europepmc"] = [reply]
    result = online(entry(TRIAL))
    assert (result.verdicts, result.code, list(result.summary["unanswered"])) == (["unchecked"], 3, ["Europe PMC"])
    assert online(entry(TRIAL)).verdicts == ["not_found"]
