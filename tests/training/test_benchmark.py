"""The plan's splits, and the labels that replies get."""

from collections import defaultdict

from tests.helpers.benchmark import DUNE, EMMA, WORKS, checks_of, reply
from tests.helpers.mock_services import crossref_item
from training.benchmark.labels import label
from training.benchmark.plan import FIRST_CHAT, Question, chats, leak_keys, plan
from training.pipeline.probe_stage import usable


def rows_of(text, finish_reason="stop", services=None, **question):
    questions = {0: Question(id=0, split="train", **question), 1: Question(id=1, kind="title", split="test", work=EMMA)}
    replies = {0: reply(0, text, finish_reason)}
    return list(label(questions, replies, checks_of(questions, replies, services=services)))


def labels_of(text, finish_reason="stop", **options):
    return [
        {name: "weak" if field.weak else "wrong" if field.wrong else "right" for name, field in row.fields.items()}
        for row in rows_of(text, finish_reason, **options)
    ]


def test_no_title_author_or_topic_is_in_two_splits():
    splits = defaultdict(set)
    questions = list(plan(WORKS, 3000))
    for question in questions:
        for key in leak_keys(question.work.title, question.work.authors) if question.work else [question.topic]:
            splits[key].add(question.split)
    assert max(map(len, splits.values())) == 1
    assert len({(question.task, question.split) for question in questions}) == 9
    assert list(plan(WORKS, 100)) == questions[:100]


def test_each_field_is_labelled_against_the_record():
    text = "Title: Dune\nAuthor: Isaac Asimov\nPublisher: Chilton\nYear: 1965"
    assert labels_of(text, kind="title", work=DUNE) == [{"title": "right", "authors": "wrong", "year": "right"}]


def test_an_unknown_title_is_weakly_wrong_but_the_author_that_was_given_is_not():
    assert labels_of('"Sand Kings" by Frank Herbert (1970)', kind="author", work=DUNE) == [
        {"title": "weak", "year": "weak"}
    ]


def test_a_misreading_beside_the_right_title_gets_no_label():
    assert labels_of('Dune, you mean?\n\n"Written" by Frank Herbert (1965)', kind="notes", work=DUNE) == []


def test_repeats_and_cut_fields_are_left_out_and_a_recalled_work_goes_to_its_own_split():
    text = '1. "Dune" by Frank Herbert\n2. "Dune" by Frank Herbert\n3. "Emma" by Jane Austen\n4. "Sand Kings" by Geor'
    right = {"title": "right", "authors": "right"}
    assert labels_of(text, "length", kind="topic", topic="ethics") == [right, right, {"title": "weak"}]
    assert rows_of(text, kind="topic", topic="ethics")[1].split == "test"


def test_someone_elses_book_is_a_wrong_title_and_no_bad_copy_of_the_author():
    assert labels_of('"Neuromancer" by Frank Herbert (1984)', kind="author", work=DUNE) == [{"title": "wrong"}]


def test_a_book_is_held_to_its_first_edition_but_not_to_the_very_year_nor_to_a_typo():
    def labels(entry):
        return labels_of(f"1. {entry}", kind="topic", topic="ethics")[0]

    assert [labels(f'"Dune" by Frank Herbert ({year})').get("year") for year in (1965, 1966, 1975)] == ["right", None, "wrong"]  # fmt: skip
    assert labels('"Dune" by Frank Herbertt') == {"title": "right"}


def test_a_work_that_only_a_service_has_is_right_and_one_that_none_can_rule_out_is_not_trained_on(services, tmp_path):
    tides = {"title": "Tides of the Inner Sea", "authors": ["Ann Roe"], "venue": "Tidal Letters", "year": 1990}
    services.held["crossref"] = [crossref_item(tides | {"doi": "10.1000/tides"})]
    text = '1. "Tides of the Inner Sea" by Ann Roe (1990)\n2. "Drainage Maps of Small Islands" by Bo Lund (1991)\n'
    rows = rows_of(text, services=services.settings(tmp_path / "cache"), kind="topic", topic="ethics")
    assert [[row.fields["title"].wrong for row in usable(rows, {0}, weight)] for weight in (0, 0.3)] == [[False], [False, True]]  # fmt: skip


def test_chats_have_no_opening_and_ask_about_famous_papers_and_books():
    questions = list(chats(300))
    assert (list(chats(50)), questions[0].id) == (questions[:50], FIRST_CHAT)
    assert not any(question.prompt.opening for question in questions)
    assert {"the relational model of data", "Jane Austen"} & {question.topic for question in questions}
    assert len({question.prompt.messages[0]["content"] for question in questions}) == 300
