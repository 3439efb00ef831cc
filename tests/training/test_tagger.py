"""Retraining the reference tagger."""

import pytest

from guard.errors import UserError
from guard.references import Tagger, find_references
from tests.helpers.benchmark import WORKS
from training.tagger import fit


def test_the_tagger_can_be_retrained(tmp_path, monkeypatch):
    monkeypatch.setitem(fit.SETTINGS, "max_iterations", 30)
    monkeypatch.setattr(fit, "RENDERED", 1_000)
    fit.train_tagger(WORKS, None, None, tmp_path)
    [reference] = find_references('1. "Sand Kings" by Frank Herbert (1970)', Tagger(tmp_path))
    assert [written.value for written in reference.fields.values()] == ["Sand Kings", "Frank Herbert", "1970"]


def test_retraining_without_works_says_what_is_missing(tmp_path):
    with pytest.raises(UserError, match="title, authors and a year"):
        fit.train_tagger([], None, None, tmp_path)
