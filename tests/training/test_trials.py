"""Scoring the replies to held-out questions."""

from tests.helpers.benchmark import DUNE, EMMA, reply
from training.benchmark.plan import Question
from training.trials.outcomes import Trial, score


def test_trials_are_paired_by_prompt_and_another_work_is_not_right():
    questions = [Question(id=number, kind="title", split="test", work=work) for number, work in enumerate([DUNE, EMMA])]
    before = ['"Dune" by Frank Herbert (1965)', '"Emma" by Ann Roe (1815)']
    after = ['"Emma" by Jane Austen (1815)', '"Emma" by Jane Austen (1815)']
    trials = [
        Trial(replies=[reply(*numbered) for numbered in enumerate(texts)], risks=[{}, {}], perplexity=1)
        for texts in (before, after)
    ]
    baseline, changed = score(questions, trials, [DUNE, EMMA])
    assert baseline.outcome(baseline).accuracy == {"authors": 0.5, "year": 1, "mean": 0.75}
    outcome = changed.outcome(baseline)
    assert (outcome.references, outcome.change["authors"], outcome.change["year"]) == (2, (0, -1, 1), (-0.5, -1, 0))
