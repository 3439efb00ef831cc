"""The plan's splits, and the labels that replies get."""

from collections import defaultdict

from tests.helpers.benchmark import DUNE, EMMA, WORKS, reply
from training.benchmark.labels import label
from training.benchmark.plan import Question, leak_keys, plan


def labels_of(text, finish_reason="stop", **question):
    questions = {0: Question(id=0, split="train", **question), 1: Question(id=1, kind="title", split="test", work=EMMA)}
    return [
        {name: "weak" if field.weak else "wrong" if field.wrong else "right" for name, field in row.fields.items()}
        for row in label(questions, {0: reply(0, text, finish_reason)}, [DUNE, EMMA])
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


def test_repeats_cut_fields_and_other_splits_works_are_left_out():
    text = '1. "Dune" by Frank Herbert\n2. "Dune" by Frank Herbert\n3. "Emma" by Jane Austen\n4. "Sand Kings" by Geor'
    assert labels_of(text, "length", kind="topic", topic="ethics") == [
        {"title": "right", "authors": "right"},
        {"title": "weak"},
    ]
