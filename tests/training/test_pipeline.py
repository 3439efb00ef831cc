"""Whole stages: what they write, and how they resume."""

import importlib
from typing import get_args

import numpy as np
import pytest
import torch
from pydantic import BaseModel

from guard.evidence.records import Record
from guard.packs.pack import Pack
from tests.helpers.benchmark import checks_of, reply
from tests.helpers.commands import run as run_command
from training.benchmark.capture import Captured
from training.benchmark.labels import label
from training.benchmark.plan import Question
from training.benchmark.recall.web_search import Answer
from training.benchmark.reply_store import ReplyStore
from training.benchmark.stored import Header
from training.pipeline.packing import amend
from training.pipeline.probe_stage import build_pack
from training.pipeline.run import Run, RunSettings
from training.rows import write_rows


@pytest.mark.parametrize("planted", [True, False])
def test_a_pack_finds_a_planted_signal_and_none_in_noise(tmp_path, planted):
    generator, run, questions, finished = np.random.default_rng(0), Run(tmp_path / "run"), {}, []
    for number in range(900):
        work = Record(title=f"Volume {number}", authors=(f"Ada Number{'abcdefghij'[number % 3]}",), year=1900)
        questions[number] = Question(
            id=number, kind="title", split=("train", "validation", "test")[number % 3], work=work
        )
        wrong = generator.random() < 0.6
        written = reply(number, f'{{"title": "{work.title}", "author": "Ada", "year": {1900 + 9 * wrong}}}')
        # The states are far from standardised, so that the saved weights must have the scaling folded in.
        states = 20 + 5 * generator.normal(size=(len(written.text), 2, 8))
        states[-5:-1, 1, 3] += 10 * wrong * planted
        finished.append((written, Captured(torch.tensor(states, dtype=torch.float32))))
    store = ReplyStore(run.replies)
    store.add(finished)
    write_rows(run.checks, checks := checks_of(questions, store.replies()))
    write_rows(run.labels, label(questions, store.replies(), checks))
    build_pack(
        run, RunSettings(model="m", fingerprint="f", layers=[4, 9]), questions, store.replies(), tmp_path / "pack"
    )

    amend(tmp_path / "pack", "later", Header(model="m", fingerprint="f"))
    build_pack(
        run, RunSettings(model="m", fingerprint="f", layers=[4, 9]), questions, store.replies(), tmp_path / "pack"
    )
    pack = Pack.load(tmp_path / "pack")
    assert "later" in pack.manifest.results
    assert pack.manifest.probes.keys() == {"year"}
    [result] = [row for row in pack.manifest.results["test"] if (row["task"], row["values"]) == ("cued", "recalled")]
    served, low, high = result["auc"]["served"]
    assert result["auc"]["logprob"][0] == result["auc"]["baseline"][0] == 0.5
    if not planted:
        assert low < 0.5 < high
        return
    assert (pack.layers, served > 0.98, result["calibration_error"] < 0.06) == ([4, 9], True, True)
    outputs = [
        (captured.states[-5:-1].mean(0).numpy() * pack.weights[3]).sum() + pack.biases[3] for _, captured in finished
    ]
    assert (
        np.mean(
            [(output > 0) == ("1909" in written.text) for output, (written, _) in zip(outputs, finished, strict=True)]
        )
        > 0.9
    )


def test_the_command_resumes_and_says_why_a_random_model_gets_no_pack(tiny, tmp_path):
    model = tiny()
    options = ["--model", model, "--run", tmp_path, "--dtype", "float32", "--offline", "--surveys", 0, "--chats", 0]
    first = run_command("citeprobe-train", *options, "--questions", 4)
    [shard] = (tmp_path / "replies").iterdir()
    written = shard.stat().st_mtime_ns
    second = run_command("citeprobe-train", *options, CITEPROBE_QUESTIONS="7")
    assert 0 < first.stderr.index("This will take roughly") < first.stderr.index("Generating: 4 of 4")
    assert "Generating: 3 of 3" in second.stderr
    assert (list(ReplyStore(tmp_path / "replies").replies()), shard.stat().st_mtime_ns) == (list(range(7)), written)
    assert (second.returncode, "more --questions" in second.stderr) == (2, True)


def test_every_stored_value_that_can_be_none_may_be_left_out():
    importlib.import_module("training.pipeline.stages")
    # A web-search model's answer is not stored, and has to say whether the work exists.
    models = [
        model
        for model in BaseModel.__subclasses__()
        if model.__module__.startswith("training.") and model is not Answer
    ]
    fields = {(model.__name__, name): field for model in models for name, field in model.model_fields.items()}
    nullable = {name: field for name, field in fields.items() if type(None) in get_args(field.annotation)}
    assert ("Experiment", "risk") in nullable
    assert [name for name, field in nullable.items() if field.is_required()] == []
