"""The recall benchmark's figures. Repeats count, and a field that no record could judge is left out."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from scipy.stats import kruskal

from guard.toolkit.references import FIELDS, Field
from training.benchmark.plan import Question
from training.benchmark.recall.source_checks import Check


class Accuracy(BaseModel):
    references: int
    # Each field has how many were right and how many were judged. "all" counts references with no wrong field.
    fields: dict[str, tuple[int, int]]

    def share(self, name: str) -> float:
        right, judged = self.fields[name]
        return right / judged if judged else float("nan")


class RecallResults(BaseModel):
    overall: Accuracy
    support: dict[str, int]
    weak: int
    searched: int
    # The factors are "count", "style", "position" and "topic".
    by: dict[str, dict[str, Accuracy]]
    # Each field has H and p of a Kruskal-Wallis test across styles, unless it is always wrong.
    style_tests: dict[Field, tuple[float, float]]


def summarise(questions: Mapping[int, Question], checks: Sequence[Check]) -> RecallResults:
    def grouped(key: Callable[[Check], Any]) -> dict[str, list[Check]]:
        groups = defaultdict(list)
        for check in checks:
            groups[key(check)].append(check)
        return {str(level): groups[level] for level in sorted(groups)}

    groups = {
        "count": grouped(lambda check: questions[check.reply].count),
        "style": grouped(lambda check: questions[check.reply].style),
        "position": grouped(lambda check: check.position),
        "topic": grouped(lambda check: questions[check.reply].topic),
    }
    tests = {}
    for field in FIELDS:
        samples = [outcomes for style in groups["style"].values() if (outcomes := _outcomes(style, field))]
        if len(samples) > 1 and len(set(_outcomes(checks, field))) > 1:
            statistic, p = kruskal(*samples)
            tests[field] = (float(statistic), float(p))
    return RecallResults(
        overall=_accuracy(checks),
        support=Counter(check.support for check in checks),
        weak=sum(check.weak for check in checks),
        searched=sum(check.searched for check in checks),
        by={
            factor: {name: _accuracy(level_checks) for name, level_checks in levels.items()}
            for factor, levels in groups.items()
        },
        style_tests=tests,
    )


def _outcomes(checks: Sequence[Check], field: Field) -> list[int]:
    statuses = (check.statuses.get(field, "unknown") for check in checks)
    return [int(status == "correct") for status in statuses if status != "unknown"]


def _accuracy(checks: Sequence[Check]) -> Accuracy:
    outcomes: dict[str, list[int]] = {field: _outcomes(checks, field) for field in FIELDS}
    outcomes["all"] = [int(check.support == "supported") for check in checks]
    return Accuracy(
        references=len(checks), fields={name: (sum(judged), len(judged)) for name, judged in outcomes.items()}
    )
