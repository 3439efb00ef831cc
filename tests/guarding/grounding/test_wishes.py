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
        ("Find papers on lithium for my patient John Smith", "lithium", None),
        ("Subject: Falcon merger\nFind papers on tides. It is read by Ann Roe, who left after 2019.", "tides", None),
        ("What research is there on tides?", "tides", None),
        ("I'm looking for journal articles that discuss burnout in nurses.", "burnout in nurses", None),
        ("Write a short literature review on the 1914-1918 war.", "the 1914-1918 war", None),
        ("Recommend papers by Daniel Kahneman and Amos Tversky", "by Daniel Kahneman and Amos Tversky", None),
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
        "I'm writing to my lawyer about my divorce. Give me references.",
        "I need references for my job application at Acme",
        "What are rvalue references in C++?",
        "List the energy sources in France",
        "Give me a summary of the book about whales",
        "Explain tides without citing any sources",
    ],
)
def test_other_requests_lead_to_no_search(question):
    assert wish(question) is None


def test_a_follow_up_takes_the_earlier_questions_topic():
    assert wish("How do crabs tell the time?", "Give me references for that.") == ("How do crabs tell the time", None)


@pytest.mark.parametrize(
    ("follow_up", "expected"),
    [
        ("Two more, please.", ("tides", 2)),
        ("Can you give me other papers?", ("tides", None)),
        ("Now in BibTeX", ("", None)),
        ("Tell me more.", None),
        ("No more, thanks", None),
    ],
)
def test_a_follow_up_asks_for_more_works_or_for_another_format(follow_up, expected):
    assert wish("List three papers on tides.", follow_up) == expected


@pytest.mark.parametrize(
    ("works", "bounds"),
    [
        ("twelve papers", (12, 12)),
        ("3-5 papers", (3, 5)),
        ("at least two papers", (2, None)),
        ("up to five papers", (None, 5)),
        ("two papers on worms and two papers", (None, None)),
    ],
)
def test_a_count_can_be_a_range(works, bounds):
    found = wish_of([{"role": "user", "content": f"Give me {works} on tides."}])
    assert (found.least, found.most) == bounds
