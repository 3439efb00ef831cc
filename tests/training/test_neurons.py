import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.packs.pack import Manifest, Pack
from guard.references import FIELDS
from tests.helpers.benchmark import WORKS
from training.benchmark.plan import plan
from training.neurons import features
from training.neurons.elastic_net import L1_RATIO, fit
from training.neurons.experiment import Condition, experiment, wilcoxon_tests
from training.neurons.selection import select
from training.report import citation_paper, suppress
from training.trials.direct import Trials
from training.trials.outcomes import TrialOutcome
from training.trials.prose import Prose

RAISED, LOWERED = [5, 700, 1999, 2600], [40, 1200]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(features, "BLOCK_BYTES", 2**20)

    def store(matrix):
        matrix.astype(np.float16).tofile(tmp_path / "features")
        return features.Features(tmp_path / "features", matrix.shape[1])

    return store


def planted(rows, width):
    generator = np.random.default_rng(0)
    wrong, matrix = np.arange(rows) % 2 == 0, generator.gamma(4, 0.01, (rows, width))
    for neurons, sign in ((RAISED, 1), (LOWERED, -1)):
        matrix[:, [neuron % width for neuron in neurons]] += sign * 0.018 * wrong[:, None]
    matrix[:, 3] = 0.25
    return matrix.astype(np.float16).astype(float), wrong


def test_the_elastic_net_reaches_scikit_learns_solution(stored):
    matrix, wrong = planted(300, 250)
    fits = fit(stored(matrix), torch.tensor(wrong[:, None]).float(), torch.ones(300, 1), torch.tensor([0.05]))
    ours = np.zeros(250)
    ours[fits.columns] = fits.weights[:, 0]
    exact = LogisticRegression(C=1 / (300 * 0.05), l1_ratio=L1_RATIO, solver="saga", tol=1e-6, max_iter=3000)
    theirs = exact.fit(scale(matrix), wrong).coef_[0]
    np.testing.assert_allclose(ours, theirs, atol=0.005)
    assert 6 <= np.count_nonzero(ours) < 60


def test_planted_neurons_are_found_and_none_under_shuffled_labels(stored):
    matrix, wrong = planted(900, 3000)
    split = np.repeat(["train", "validation", "test"], [600, 150, 150])
    found = select(stored(matrix), wrong, split)
    assert (found.neurons, found.stable, found.permuted) == (RAISED, 6, 0)
    assert found.test_auc > 0.85
    assert 0 < found.false_discoveries < 1


def test_the_papers_table_gives_the_papers_tests():
    def outcome(accuracy):
        return TrialOutcome(references=1, perplexity=1, accuracy=accuracy, change={})

    baseline, random = (
        outcome(dict(zip(FIELDS, figures, strict=True))) for figures in (citation_paper.BASELINE, citation_paper.RANDOM)
    )
    conditions = [
        Condition(fields=[field], beta=beta, neurons=1, outcome=outcome({field: accuracy}))
        for field, by_beta in citation_paper.TARGETED.items()
        for beta, accuracy in by_beta.items()
    ]
    tests = wilcoxon_tests(baseline, conditions, [Condition(beta=0, neurons=1, outcome=random)])
    assert list(tests.values()) == pytest.approx(citation_paper.WILCOXON_P, abs=0.001)


def test_the_experiment_runs_every_condition_once_and_reports_its_choice(tiny, tmp_path):
    decoder, questions = Decoder(Checkpoint(str(tiny())), "cpu", "float32"), list(plan(WORKS, 60))
    neurons = {"title": frozenset({(0, 1), (2, 3)}), "year": frozenset({(1, 5)})}
    manifest = Manifest(model="", fingerprint="", probes={})
    pack = Pack(None, manifest, np.ones((5, 32), np.float32), np.zeros(5, np.float32), neurons)
    trials = Trials(decoder, pack, Prose(decoder, [list(range(50, 70))], []), tmp_path / "trials")
    results = experiment(trials, questions, 2, WORKS, True)
    assert [(condition.neurons, condition.beta) for condition in results.conditions[-3:]] == [(1, 4), (3, 0), (3, 0.5)]
    assert [control.neurons for control in results.controls] == [2, 1, 2, 1, 2]
    assert len({condition.outcome.perplexity for condition in results.conditions} | {results.baseline.perplexity}) == 11
    assert (results.served.beta < 1, results.prompts, results.test_prompts) == (True, 2, 6)

    written = {path: path.stat().st_mtime_ns for path in trials.directory.iterdir()}
    assert experiment(trials, questions, 2, WORKS, True) == results
    assert (len(written), written) == (18, {path: path.stat().st_mtime_ns for path in trials.directory.iterdir()})
    assert "| year (1) | 4 |" in "".join(suppress.sections(results, tmp_path))

    quick = experiment(trials, questions, 2, WORKS, False)
    assert ([condition.beta for condition in quick.conditions], quick.controls) == ([0, 0, 0], [])
    assert "Wilcoxon" not in "".join(suppress.sections(quick, tmp_path))
