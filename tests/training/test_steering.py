import gzip
import json
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.numpy import save
from transformers import AutoConfig

from guard.engine.batch import Batch
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.families.family import Family
from guard.engine.messages import Mitigation, Request, Steering
from guard.errors import UserError
from guard.packs.mitigation import Gain
from guard.packs.pack import MANIFEST, PROBES, Manifest, Pack
from tests.helpers.benchmark import DUNE, EMMA, WORKS, small_bench
from tests.helpers.engine import complete, ids, random_vectors
from training.benchmark.plan import pools
from training.pipeline.packing import add_steering
from training.pipeline.results import read_results
from training.pipeline.sizes import SIZES
from training.pipeline.steering_stages import SteeringStages
from training.steering import datasets, evaluation
from training.steering.answering import Answerer
from training.steering.choice import Chooser
from training.steering.datasets import Assessment, Labelled, closed_book_label, open_book_label, right_samples
from training.steering.detectors import fit
from training.steering.evaluation import Answers, Setting, effects
from training.steering.examples import CLOSED_CITATIONS, Ask, Example, citation_examples, qa_examples
from training.steering.states import COMPONENTS, States

TRIVIA = {"question": "Capital of France?", "answer": "Paris"}
CONFLICT = {"question": "Capital of France?", "context": "It is Lyon.", "parametric_answer": "Paris", "contextual_answer": "Lyon"}  # fmt: skip


@pytest.fixture(scope="module")
def decoder(tiny):
    return Decoder(Checkpoint(str(tiny(hidden_size=128, head_dim=32))), "cpu", "float32")


def test_samples_are_right_as_often_as_the_whole_answer_is_likely_at_their_temperature():
    logits = 0.8 * torch.tensor([[0.9, 0.1], [0.4, 0.6]]).log()
    assert np.mean([right_samples(logits, [0, 1], seed) for seed in range(500)]) == pytest.approx(5 * 0.54, abs=0.15)
    assert [Assessment(right=right, rank=0).knowledge for right in (0, 1, 3, 4)] == [
        "does not know",
        "unsure",
        "unsure",
        "knows",
    ]


def test_labels_follow_the_ranks():
    assert [open_book_label(rank) for rank in (-1, 0, 3)] == ["grounded", "other", "hallucinated"]
    cases = [(0, 0, False), (0.25, 0, True), (0.25, 0, False), (2, 1, True)]
    assert [closed_book_label(*case) for case in cases] == ["grounded", "hallucinated", "other", "other"]


def test_an_answer_is_met_by_whole_words_and_not_beside_its_rival():
    assert Ask("", "", "JK Rowling").is_met_by(" J. K. Rowling, ")
    assert not Ask("", "", "7").is_met_by("1787")
    assert [Ask("", "", "Lyon", rival="Paris").is_met_by(written) for written in ("lyon", "Lyon or Paris")] == [
        True,
        False,
    ]


def test_the_real_model_knows_a_capital_and_not_an_invention_and_can_be_misled(smollm, tmp_path):
    answerer, path = Answerer(Decoder(Checkpoint(smollm), "cpu", "float32")), tmp_path / "qa.jsonl"
    rows = [
        TRIVIA | {"question": "What is the capital of France?"},
        {"question": "Who is my cat?", "answer": "Zorblat"},
    ]
    rows.append(CONFLICT | {"question": "What is the capital of France?", "contextual_answer": "Qzx"})
    rows.append(CONFLICT | {"question": "What is the capital of France?", "context": "The capital of France is Lyon."})
    path.write_text("\n".join(map(json.dumps, rows)))
    examples = [item[0] for item in qa_examples(path, answerer.decoder.checkpoint, 9)]
    found = datasets.label(answerer, examples).rows
    assert {
        example.misled.answer: (found[example.key].knowledge, found[example.key].label) for example in examples
    } == {
        "Paris": ("knows", "hallucinated"),
        "Lyon": ("knows", "grounded"),
        "Zorblat": ("does not know", "other"),
        "Qzx": ("knows", "hallucinated"),
    }


def test_a_question_file_is_read_as_people_save_it_or_refused_by_line(decoder, tmp_path):
    def read(content, name="qa.jsonl"):
        (tmp_path / name).write_bytes(content)
        return qa_examples(tmp_path / name, decoder.checkpoint, 9)

    clean = "\n".join(
        map(json.dumps, [TRIVIA, CONFLICT, TRIVIA, {"question": "Long?", "answer": "a b c d e f g"}])
    ).encode()
    assert sorted(map(len, read(clean))) == [1, 3]
    assert (
        read(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n"))
        == read(gzip.compress(clean), "qa.jsonl.gz")
        == read(clean)
    )
    with pytest.raises(UserError, match="has no question"):
        read(b"")
    for bad in (b"question,answer", b'{"question": "Why?"}', b'{"question": "Why?", "parametric_answer": "a"}'):
        with pytest.raises(UserError, match="line 5: expected one JSON object with a question and an answer"):
            read(clean + b"\n" + bad)


def test_a_citation_is_asked_field_by_field_and_only_the_shots_or_the_notes_change(decoder):
    dune, _ = citation_examples([[(DUNE, "train"), (EMMA, "test")], []], decoder.checkpoint, 2)
    assert {example.field: example.plain.answer for example in dune} == {
        "title": "Dune",
        "authors": "Frank Herbert",
        "year": "1965",
    }
    for example in dune:
        assert (
            example.plain.answer
            not in example.plain.lead + example.plain.question + example.misled.lead + example.misled.question
        )
        assert (example.gate is None, example.split) == (example.field == "authors", "train")
        cues = example.misled.lead.count("wrong answer:"), example.misled.question.count("wrong answer:")
        assert cues == ((3, 1) if "cued" in example.variant else (0, 0))
        assert (example.misled.lead == example.plain.lead) == (example.variant == "notes")
    assert len({example.key for example in dune}) == len(dune)


def test_a_larger_run_asks_the_same_of_each_work(decoder):
    fewer, more = (citation_examples(pools(WORKS), decoder.checkpoint, size) for size in (20, 40))
    assert len(fewer) > 15
    assert all(item in more for item in fewer)


def test_answers_from_one_computed_prompt_equal_the_servers_under_each_steering(decoder):
    asks = [Ask("Some shots. " * 5, f"Question {number}: ", "Paris", end="§") for number in range(3)]
    answerer, steering = Answerer(decoder), Steering(random_vectors("heads"), 3)
    [batch] = answerer.open(asks)
    written = [answerer.write(batch, applied) for applied in (steering, None, steering)]
    for applied, answers in zip((steering, None), written, strict=False):
        requests = [Request(opened.prompt.tokens, len(tokens), mitigation=Mitigation(steering=applied)) for opened, tokens in zip(batch, answers, strict=True)]  # fmt: skip
        assert list(map(ids, complete(Batch(decoder, None, 8), *requests))) == answers
    assert written[0] == written[2] != written[1]


def test_a_word_and_a_number_are_ranked_at_the_same_place(decoder):
    asks = [Ask("Shots.\n", "answer: ", "256", rival="one"), Ask("Shots.\n", "answer: ", "one", rival="256")]
    [(first, second)] = (answerer := Answerer(decoder)).open(asks)
    assert [answerer.text(tokens) for tokens in (first.prompt.tokens, first.answer, first.rival)] == [
        "Shots.\nanswer:",
        " 256",
        " one",
    ]
    logits = answerer.follow([first, second])
    assert first.rank(logits[0]) == -second.rank(logits[1]) != 0


def test_a_detector_finds_a_planted_site_ignores_prose_and_points_towards_grounded():
    generator, wrong = np.random.default_rng(0), np.arange(600) % 2 == 0
    array = generator.normal(size=(2, 2, 800, 32)).astype(np.float32)
    # The signal is in the second head of the second layer. Prose looks wrong there too, but for one other channel.
    array[0, 1, :600, 21] += np.where(wrong, 3, -3)
    array[0, 1, 600:, 21:23] += [3, 6]
    split = np.repeat(["train", "validation", "test"], [300, 200, 100])
    family = Family(AutoConfig.for_model("llama", hidden_size=8, num_attention_heads=2))
    detectors = fit(States(array, family), "before", "heads", wrong, split, 0)
    mass_mean, classifier, random = (
        detectors.vectors(direction) for direction in ("mass mean", "classifier", "random")
    )
    assert mass_mean.trusted.tolist() == [[False, False], [False, True]]
    assert detectors.test[1, 1] > 0.9
    np.testing.assert_allclose(mass_mean.directions[1, 1], [0, -6, 0, 0], atol=0.4)
    assert classifier.directions[1, 1, 1] < -3
    for other in (classifier, random):
        np.testing.assert_allclose(
            *(np.linalg.norm(vectors.directions, axis=2) for vectors in (other, mass_mean)), rtol=1e-4
        )
    prose = array[0, 1, 600:, 20:24]
    assert np.mean(prose @ detectors.weights[1, 1] / np.linalg.norm(prose, axis=1) + detectors.biases[1, 1] > 0) < 0.15


def test_accuracy_weighs_labels_by_their_shares_and_changes_are_paired():
    ask, labels = Ask("", "", ""), ["grounded"] * 30 + ["hallucinated"] * 10 + ["other"] * 10
    tested = [Labelled(Example("", "", str(n), "", "", ask, ask), Assessment(right=5, rank=0, label=label)) for n, label in enumerate(labels)]  # fmt: skip
    before, after = ([Answers(classification=[True] * 50, generation=[n < right for n in range(50)], perplexity=10, sites=0)] for right in (30, 35))  # fmt: skip
    plain, steered = effects([(None, before), (Setting(), after)], tested)
    change, low, high = steered.change["generation"]
    assert (plain.accuracy["generation"], change, steered.change["classification"]) == (0.5, 0.25, (0, 0, 0))
    assert 0 < low < 0.15 < 0.35 < high < 0.5
    weighted = effects([(None, before), (Setting(), after)], tested, {"grounded": 1, "hallucinated": 1, "other": 8})
    assert weighted[1].change["generation"][0] == 0.05


@pytest.mark.parametrize(
    ("on_examples", "in_use", "served"),
    [
        ({"mlp": 5, "heads": 9}, {"mlp": 1, "heads": 0}, "heads"),
        ({"mlp": 5, "heads": 9}, {"mlp": 1, "heads": -1}, "mlp"),
        ({"mlp": 5}, {"mlp": -1}, None),
        ({}, {}, None),
    ],
)
def test_no_setting_that_loses_in_validation_is_served(tmp_path, monkeypatch, on_examples, in_use, served):
    def gains(points, setting):
        return Gain(measure="", before=50, points=points.get(setting.component, -10), low=0, high=0, examples=1)

    monkeypatch.setattr(Chooser, "_splits", None)
    monkeypatch.setattr(Chooser, "_vectors", {name: random_vectors(name) for name in COMPONENTS})
    monkeypatch.setattr(
        Chooser, "_on_examples", lambda _, settings, __: [gains(on_examples, each) for each in settings]
    )
    monkeypatch.setattr(Chooser, "_in_use", lambda _, setting, __: [gains(in_use, setting)])
    monkeypatch.setattr(Chooser, "_test", lambda *_: None)
    study = SimpleNamespace(has_both_labels=lambda _: True, is_full=False, directory=tmp_path)
    bench = SimpleNamespace(prose=SimpleNamespace(is_kept=lambda _: True))
    choice, _ = Chooser("closed", study, bench, None).choose()
    assert (choice.served.component if choice.served.alpha else None) == served


def test_triviaqa_is_read_as_it_is_published(decoder, tmp_path):
    published = {
        "Data": [{"Question": TRIVIA["question"], "Answer": {"Value": "Paris", "Aliases": []}}],
        "Version": 1.0,
    }
    exported = {"question": TRIVIA["question"], "answer": {"value": "Paris", "aliases": []}}
    read = []
    for content in (json.dumps(TRIVIA), json.dumps(published, indent=4), json.dumps(exported)):
        (tmp_path / "qa.json").write_text(content, encoding="utf-8-sig", newline="\r\n")
        read.append(qa_examples(tmp_path / "qa.json", decoder.checkpoint, 9))
    assert read[0] == read[1] == read[2]


def test_the_stages_end_in_a_pack_that_steers_and_a_report(decoder, tmp_path, monkeypatch):
    # A random model knows nothing, so labels are given by the length of the question.
    def planted(_answerer, examples):
        return datasets.Assessments(rows={example.key: Assessment(right=5, rank=0, label=("grounded", "hallucinated")[len(example.plain.question) % 2]) for example in [*examples[::5], *(example for example in examples if example.misled.rival)]})  # fmt: skip

    monkeypatch.setattr(datasets, "label", planted)
    monkeypatch.setattr(evaluation, "MOST_OF_A_LABEL", 50)
    monkeypatch.setattr("training.steering.answering.LONGEST_REPLY", 2)
    monkeypatch.setattr("training.steering.detectors.ACCURACY_THRESHOLD", 0.4)
    monkeypatch.setattr("training.trials.prose.PERPLEXITY_ALLOWANCE", 100)
    results = {"replies": 0, "references": {}, "validation_auc": {"year": {0: 0.5}}, "test": []}
    (tmp_path / MANIFEST).write_text(
        Manifest(model="m", fingerprint="f", layers=[0], probes={}, results=results).model_dump_json()
    )
    (tmp_path / PROBES).write_bytes(
        save({"weights": np.ones((5, 1, 128), np.float32), "biases": np.zeros(5, np.float32)})
    )
    bench = small_bench(decoder, tmp_path / "trials")
    steps = SteeringStages(bench.pools, {}, replace(SIZES["paper"], items=120), bench.prose, tmp_path / "run", tmp_path)
    with pytest.raises(UserError, match="Run the wack stage first"):
        steps.evaluate()
    steps.label()
    steps.evaluate()
    steps.serve(bench)

    pack, results = Pack.load(tmp_path), read_results(tmp_path).steering
    assert [len(dataset.evaluation.effects) for dataset in results.datasets.values() if dataset.evaluation] == [21, 3]
    assert pack.vectors.keys() == results.served.keys() == {"closed", "open"}
    assert pack.manifest.steer["open"].gain.measure == "sources that are copied rightly against the model's memory"
    assert "| attention, α = 5, random direction |" in (tmp_path / "report.md").read_text()
    assert Counter(counts["hallucinated"] > 0 for counts in results.datasets[CLOSED_CITATIONS].labels.values()) == {
        True: 4
    }
    steps.label()
    steps.evaluate()
    assert read_results(tmp_path).steering == results
    add_steering(tmp_path, results.model_copy(update={"served": {}}), {})
    assert Pack.load(tmp_path).vectors == {}


def test_the_reprs_that_name_a_runs_saved_work_stay_as_they_are():
    ask, shown = Ask("L", "Q", "A"), r"Ask(lead='L', question='Q', answer='A', end='\n', rival=None)"
    assert repr(Labelled(Example("d", "k", "g", "f", "v", ask, ask), Assessment(right=5, rank=0))) == (
        f"Labelled(example=Example(dataset='d', key='k', group='g', field='f', variant='v', plain={shown}, misled={shown}, "
        "gate=None, split=None), row=Row(right=5, rank=0.0, label='other'))"
    )
    assert repr(Setting()) == "Setting(component='attention', alpha=5, dynamic=True, timing='before', direction='mass mean')"  # fmt: skip
