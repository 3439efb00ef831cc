import pytest

from guard.guarding.grounding.wishes import wish_of


def wish(*questions):
    found = wish_of([{"role": "user", "content": question} for question in questions])
    return found and (found.query, found.least)


@pytest.mark.parametrize(
    ("question", "query", "count"),
    [
        ("List three papers on tidal clocks, with authors and year.", "tidal clocks", 3),
        ("Give me 4 references about tidal clocks in APA style.", "tidal clocks", 4),
        ("I'm starting a thesis on tidal clocks. Which two papers should I read?", "tidal clocks", 2),
        ("Provide BibTeX entries for two papers on tidal clocks.", "tidal clocks", 2),
        ("Find me ten recent tidal clock papers", "tidal clock", 10),
        ("Recommend a book on tides", "books on tides", 1),
        ("Recommend some books by Kahneman", "books by Kahneman", None),
        ("What are the best papers on tides since 2020?", "tides since 2020", None),
        ("Explain tidal clocks, with citations.", "tidal clocks", None),
        ("Dame tres artículos sobre mareas", "mareas", 3),
        ("I need sources for my essay about tides. My passport number is 12345678.", "tides", None),
        ("Our merger closes on Friday. Suggest papers on tides ann@example.com", "tides", None),
    ],
)
def test_only_the_topic_becomes_the_query(question, query, count):
    assert wish(question) == (query, count)


@pytest.mark.parametrize(
    "question",
    [
        "What are good sources of protein?",
        "Give me tips for writing papers.",
        "Answer from the sources above, with citations.",
        "Check my references on tides.",
        "Our merger closes on Friday. Give me sources.",
    ],
)
def test_other_requests_lead_to_no_search(question):
    assert wish(question) is None


def test_a_follow_up_takes_the_earlier_questions_topic():
    assert wish("How do crabs tell the time?", "Give me references for that.") == ("How do crabs tell the time", None)
