import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.packs.pack import Manifest, Pack
from tests.helpers.benchmark import small_bench
from training.neurons import features
from training.neurons.elastic_net import L1_RATIO, fit
from training.neurons.experiment import experiment
from training.neurons.selection import select
from training.report import suppress
from training.trials import items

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
    found = select(stored(matrix), wrong, split, 3)
    assert (found.neurons, found.stable, found.permuted) == (RAISED, 6, 0)
    assert found.test_auc > 0.85
    assert 0 < found.false_discoveries < 1


def test_the_planted_neurons_rank_first_and_each_control_is_another_like_it_in_its_layer(stored):
    matrix, wrong = planted(300, 3000)
    matrix *= np.linspace(1, 9, 3000)
    found = select(stored(matrix), wrong, np.repeat(["train", "validation"], [200, 100]), 3)
    assert (len(found.ranked), sorted(found.ranked[:4])) == (300, RAISED)
    for controls in found.controls:
        assert len({*controls, *found.ranked}) == 600
        assert [neuron // 1000 for neuron in controls] == [neuron // 1000 for neuron in found.ranked]
        assert np.median(abs(matrix[:, controls].mean(0) / matrix[:, found.ranked].mean(0) - 1)) < 0.03


@pytest.mark.parametrize(("architecture", "harms"), [("llama", True), ("llama", False), ("qwen3_5_moe", True)])
def test_suppress_serves_the_neurons_that_cause_errors_and_nothing_where_silencing_loses(tiny, stored, tmp_path, monkeypatch, architecture, harms):  # fmt: skip
    monkeypatch.setattr("training.neurons.experiment.SIZES", (10,))
    decoder = Decoder(Checkpoint(str(tiny(architecture))), "cpu", "float32")
    family = decoder.checkpoint.family
    width = family.width("neurons")
    matrix, wrong = planted(200, 3 * width)
    selection = select(stored(matrix), wrong, np.repeat(["train", "validation"], [150, 50]), 3)
    causes = {family.neuron(*divmod(neuron, width)) for neuron in selection.ranked[:10]}

    # A random model knows nothing. Here the best ten neurons alone move the answer, and every other costs a little.
    def logprobs(_, tried, mitigations):
        scaled, beta = (mitigations[0].suppression.neurons, mitigations[0].suppression.beta) if mitigations[0].suppression else (set(), 1)  # fmt: skip
        effect = (1 if harms else -1) * 0.01 * len(scaled & causes) * (1 - beta) - 0.001 * len(scaled - causes)
        return np.full(len(tried), -1 + effect)

    monkeypatch.setattr(items.Items, "logprobs", logprobs)
    monkeypatch.setattr("training.trials.prose.PERPLEXITY_ALLOWANCE", 100)
    pack = Pack(None, Manifest(model="", fingerprint="", layers=[0], probes={}), np.ones((5, 1, family.hidden), np.float32), np.zeros(5, np.float32))  # fmt: skip
    results, sets = experiment(small_bench(decoder, tmp_path / "trials"), pack, {"year": selection})
    assert (len(results.conditions), sets, results.served.beta) == (5, {"year": causes}, 0 if harms else 1)
    assert results.conditions[0].difference[0] == pytest.approx(0.11 if harms else -0.09)
    assert (results.served.gain and results.served.gain.points) == (3.9 if harms else None)
    assert ("by default it changes nothing" in "".join(suppress.sections(results, tmp_path))) != harms
