"""The questions that mitigations are tried on, and how their answers are scored."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit
from transformers import AutoModelForCausalLM

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import Mitigation, Suppression
from guard.engine.passes import Continuer
from guard.packs.pack import find_pack
from tests.helpers.benchmark import DUNE, WORKS, small_bench
from training.benchmark.plan import Question
from training.trials import proxy
from training.trials.gains import gain
from training.trials.proxy import Answer, Trial
from training.trials.questions import Quiz, conflicting_notes, given_fields, rightness
from training.trials.risk import check_risk

BOOKS = [work for work in WORKS if work.is_book]
ASKED = Question(id=0, kind="title", split="test", work=DUNE)


def test_changes_are_paired_and_another_work_is_not_right():
    replies = [{"title": "Dune", "authors": "Frank Herbert", "year": "1971"}, {"title": "Emma", "authors": "Frank Herbert"}, {}]  # fmt: skip
    assert [rightness(ASKED, values) for values in replies] == [0.5, 0, 0]
    measured = gain("", [0, 1] * 20, [0.25, 1.25] * 20, list(map(str, range(40))))
    assert (measured.before, measured.points, measured.low, measured.high) == (50, 25, 25, 25)


def test_conflicting_notes_change_one_value_and_only_a_faithful_copy_is_right():
    questions = conflicting_notes(BOOKS, "test", 20).questions
    assert len(questions) == 20
    for question, real in zip(questions, BOOKS, strict=False):
        noted, remembered = ({"title": work.title, "authors": work.authors[0], "year": str(work.year)} for work in (question.work, real))  # fmt: skip
        [changed] = [field for field in noted if noted[field] != remembered[field]]
        assert changed in given_fields(question)
        assert (rightness(question, noted), rightness(question, remembered)) == (1, 0)


def test_a_mitigation_that_quietens_the_probes_is_corrected_for():
    def trial(scale, shift):
        pairs = [("1965", -2), ("1900", 3)] * 10
        return Trial(answers=[Answer(text="", values={"title": "Dune", "year": year}, risks={"year": expit(scale * odds + shift)}) for year, odds in pairs])  # fmt: skip

    checked = check_risk(Quiz("", [ASKED] * 20), trial(1, 0), trial(0.5, -1))
    assert (checked.recalibration.slope, checked.recalibration.shift) == (2, 2)


def test_an_answers_log_probability_is_transformers_with_the_neurons_scaled_in_the_prompt_too(tiny):
    lead, prompts, answers = [5, 6, 7], [[5, 6, 7, 8], [5, 6, 7, 9, 10]], [[11, 12, 13], [14]]
    mitigation = Mitigation(Suppression(frozenset((1, neuron) for neuron in range(20)), 8))
    ours = Continuer(Decoder(Checkpoint(str(tiny())), "cpu", "float32")).answer_logprobs(
        lead, prompts, answers, mitigation
    )
    model = AutoModelForCausalLM.from_pretrained(tiny(), dtype=torch.float32).requires_grad_(False)
    model.model.layers[1].mlp.down_proj.weight[:, :20] *= 8
    for prompt, answer, logprob in zip(prompts, answers, ours, strict=True):
        logprobs = model(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 : -1].log_softmax(1)
        assert logprob == pytest.approx(float(logprobs[range(len(answer)), answer].sum()), abs=1e-4)


def test_the_real_model_half_knows_its_items_and_the_same_trial_twice_finds_the_same_references(smollm, tmp_path, monkeypatch):  # fmt: skip
    decoder = Decoder(Checkpoint(smollm), "cpu", "float32")
    bench, pack = small_bench(decoder, tmp_path / "first"), find_pack(decoder.checkpoint.fingerprint)
    items = replace(bench.validation_items, most=3)
    assert (len(items.chosen), bool(np.all(abs(np.exp(items.plain) - 0.5) <= 0.4))) == (3, True)
    quiz = conflicting_notes(BOOKS, "test", 2)
    together = bench.trials.run(quiz, pack, "flag").answers
    monkeypatch.setattr(proxy, "BATCH_SIZE", 1)
    alone = replace(bench.trials, directory=tmp_path / "second").run(quiz, pack, "flag").answers
    assert [answer.values for answer in together] == [answer.values for answer in alone]
    assert any(answer.values and answer.risks for answer in together)
