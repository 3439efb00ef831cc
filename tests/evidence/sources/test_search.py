import asyncio

import pytest

from guard.evidence.settings import open_services
from guard.evidence.sources.crossref import Crossref
from guard.evidence.sources.failures import Unavailable
from guard.evidence.sources.openalex import OpenAlex
from guard.evidence.topics.query import readings
from tests.helpers.mock_services import crossref_item, openalex_work

WORK = {"title": "Herons and Egrets", "authors": ["Ada Marlowe"], "venue": "Birds", "year": 2019, "doi": "10.5555/a"}


@pytest.fixture
def search(services, tmp_path):
    async def ask(kind, topic):
        async with open_services(services.settings(tmp_path / "cache"), [kind]) as [service]:
            return await service.search_topic(readings(topic)[0])

    return lambda *arguments: asyncio.run(ask(*arguments))


@pytest.mark.parametrize(
    ("kind", "held", "parameters"),
    [
        (
            Crossref,
            crossref_item(WORK),
            {
                "query.bibliographic": "Herons AND egrets, cranes",
                "query.author": "Ada Marlowe",
                "filter": "from-pub-date:2001,until-pub-date:2019,type:book,type:monograph,type:edited-book,type:reference-book",
            },
        ),
        (
            OpenAlex,
            openalex_work(WORK, abstract="Cranes."),
            {
                "filter": "raw_author_name.search:ada marlowe,title_and_abstract.search:herons and egrets cranes,publication_year:>2000,publication_year:<2020,type:book"
            },
        ),
    ],
)
def test_a_topic_is_asked_for_once_in_the_services_own_syntax(search, services, kind, held, parameters):
    services.held[kind.option_name] = [held]
    for _ in range(2):
        [record] = search(kind, " Books on Herons  AND egrets, cranes by Ada Marlowe since 2001 before 2020?")
        assert (record.title, record.source) == (WORK["title"], kind.name)
    assert search(kind, " ") == []
    [request] = services.requests
    assert request["query"].items() >= parameters.items()


def test_a_spent_budget_is_not_an_empty_topic(search, services):
    services.scripted["openalex"] = [(429, {}, {"message": "Insufficient budget."})]
    for topic in ("herons", "egrets"):
        with pytest.raises(Unavailable, match="budget"):
            search(OpenAlex, topic)
    assert len(services.requests) == 1
