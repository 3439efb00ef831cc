from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from tests.helpers.benchmark import reply
from training.probes.analysis.probing import analyse
from training.probes.analysis.tagged import tagged_spans
from training.probes.analysis.trends import trends
from training.probes.dataset import FieldDataset

LAYERS = [0, 2, 4, 6, 8, 10]


def values(wrong, copied=False, span=(0, 1)):
    size = len(wrong)
    split, nothing = np.array(["train", "validation", "test"])[np.arange(size) % 3], np.zeros(size, bool)
    return FieldDataset(list(range(size)), [span] * size, [range(1)] * size, wrong, nothing | copied, split, split, np.arange(size).astype(str))  # fmt: skip


def test_a_sample_is_balanced_within_copied_and_recalled_values():
    generator = np.random.default_rng(0)
    copied = generator.random(3000) < 0.5
    sample = values(generator.random(3000) < np.where(copied, 0.1, 0.8), copied).balanced(60)
    for rows in (sample.split == "train", sample.split == "test"):
        assert (rows.sum(), sample.wrong[rows & sample.copied].mean(), sample.wrong[rows & ~sample.copied].mean()) == (
            120,
            0.5,
            0.5,
        )


def test_a_sample_takes_no_task_that_is_always_wrong():
    dataset = values(np.arange(600) % 4 > 0)
    dataset = replace(dataset, task=np.where(np.arange(600) % 2, "recall", "cued"))
    assert set(dataset.balanced(1000).task) == {"cued"}


def test_fields_with_their_own_directions_and_depths_are_told_apart():
    generator = np.random.default_rng(0)
    fields = {field: values(generator.random(900) < 0.5) for field in ("title", "year")}

    def states(index, signal=1):
        spans = {field: generator.normal(size=(900, 1, 4)) for field in fields}
        spans["title"][:, 0, 0] += signal * fields["title"].wrong * index / 2
        spans["year"][:, 0, 1] += signal * fields["year"].wrong * (5 - index) / 2
        return spans

    analysis = analyse(LAYERS, fields, states, lambda index: states(index, signal=0))
    live = analysis.profiles["live"]
    assert (live.peak["title"][0], live.peak["year"][0]) == (10, 0)
    assert [live.trends.spearman[field][0] for field in fields] == pytest.approx([1, -1])
    assert live.cross["title"] == pytest.approx({"title": 0.96, "year": 0.5}, abs=0.08)
    assert max(live.trends.pairs[0][2], live.trends.permutation[1]) < 0.01
    assert analysis.compared["title"]["difference"][1] > 0.3


def test_fields_with_one_trend_do_not_differ():
    found = trends(LAYERS, {"title": [1, 3, 2, 4, 6, 5], "year": [2, 1, 3, 5, 4, 6], "doi": [1] * 6})
    assert (found.spearman.keys(), found.pairs[0][2], found.permutation[1] > 0.5) == (
        {"title", "year"},
        pytest.approx(1),
        True,
    )


def test_tagged_states_are_those_of_the_values_tokens_in_the_copy(tiny):
    checkpoint, text = Checkpoint(str(tiny())), '{"authors": ["Ann Roe", "Bo Poe"], "title": "Dune"}'
    fields = {"authors": values(np.ones(2, bool), span=(14, 31))}
    spans = tagged_spans(Decoder(checkpoint, "cpu", "float32"), [1], fields, {0: reply(0, text), 1: reply(1, text)})
    tokens = checkpoint.encode("<TITLE> Dune </TITLE>\n<AUTHORS> Ann Roe | Bo Poe")
    with torch.no_grad():
        model = AutoModelForCausalLM.from_pretrained(tiny(), dtype=torch.float32)
        expected = model(torch.tensor([tokens]), output_hidden_states=True).hidden_states[2][0]
    for span in spans["authors"]:
        torch.testing.assert_close(
            span[:, 0].float(), expected[-len(checkpoint.encode(" Ann Roe | Bo Poe")) :], atol=0.05, rtol=0.02
        )
