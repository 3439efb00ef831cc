import importlib
from collections import defaultdict
from typing import get_args

import numpy as np
import pytest
import torch
from pydantic import BaseModel
from sklearn.metrics import roc_auc_score
from transformers import AutoModelForCausalLM

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import Token
from guard.evidence.records import Record
from guard.packs.pack import Pack
from guard.paths import shipped_models
from guard.references import Tagger, find_references
from tests.helpers.benchmark import DUNE, EMMA, WORKS, reply
from tests.helpers.commands import run as run_command
from training.benchmark import generation
from training.benchmark.capture import Captured, CaptureTap
from training.benchmark.labels import label
from training.benchmark.plan import Question, leak_keys, plan, surveys
from training.benchmark.recall.web_search import Answer
from training.benchmark.replies import RecordedReply
from training.benchmark.reply_store import ReplyStore
from training.benchmark.stored import BENCHMARK, Header, read_benchmark, rebuild_questions, write_benchmark
from training.pipeline.packing import amend
from training.pipeline.probe_stage import build_pack
from training.pipeline.run import Run, RunSettings
from training.probes.metrics import auc, auc_intervals, calibration_error
from training.rows import write_rows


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


def test_auc_calibration_error_and_intervals_match_known_values():
    generator = np.random.default_rng(0)
    wrong = generator.random(400) < 0.3
    scores = (wrong + generator.normal(size=400)).round(1)
    assert auc(wrong, scores) == pytest.approx(roc_auc_score(wrong, scores))
    assert calibration_error(np.array([True, False, True, True]), np.array([0.25, 0.25, 1.0, 1.0])) == 0.125

    def width(groups):
        _, low, high = auc_intervals(wrong.repeat(4), {"a": scores.repeat(4)}, groups.astype(str), ("a", "a"))["a"]
        return high - low

    # Four copies of each row are no more evidence than one.
    assert width(np.arange(400).repeat(4)) == pytest.approx(2 * width(np.arange(1600)), rel=0.2)


@pytest.mark.parametrize("planted", [True, False])
def test_a_pack_finds_a_planted_signal_and_none_in_noise(tmp_path, planted):
    generator, run, questions, finished = np.random.default_rng(0), Run(tmp_path / "run"), {}, []
    for number in range(900):
        work = Record(title=f"Volume {number}", authors=(f"Ada Number{'abcdefghij'[number % 3]}",), year=1900)
        questions[number] = Question(
            id=number, kind="title", split=("train", "validation", "test")[number % 3], work=work
        )
        wrong = generator.random() < 0.6
        written = reply(number, f'{{"title": "{work.title}", "author": "Ada", "year": {1900 + wrong}}}')
        # The states are far from standardised, so that the saved weights must have the scaling folded in.
        states = 20 + 5 * generator.normal(size=(len(written.text), 2, 8))
        states[-5:-1, 1, 3] += 10 * wrong * planted
        finished.append((written, Captured(torch.tensor(states, dtype=torch.float32))))
    store = ReplyStore(run.replies)
    store.add(finished)
    write_rows(run.labels, label(questions, store.replies(), []))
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
    assert result["auc"]["logprob"][0] == 0.5
    if not planted:
        assert low < 0.5 < high
        return
    assert (pack.layers[3], served > 0.98, result["calibration_error"] < 0.06) == (9, True, True)
    outputs = [captured.states[-5:-1, 1].mean(0).numpy() @ pack.weights[3] + pack.biases[3] for _, captured in finished]
    assert (
        np.mean(
            [(output > 0) == ("1901" in written.text) for output, (written, _) in zip(outputs, finished, strict=True)]
        )
        > 0.9
    )


def test_a_benchmark_rebuilds_its_prompts_and_replays_to_the_same_states(tiny, tmp_path):
    decoder = Decoder(Checkpoint(str(tiny())), "cpu", "float32")
    questions = {question.id: question for question in [*plan(WORKS, 6), *surveys(1)]}
    tap = CaptureTap(decoder.checkpoint, [0, 2])
    written = generation.generate(generation.new_batch(decoder, tap), tap, list(questions.values()))
    live = {written.id: (written, states) for written, states in written}
    replies = {number: live[number][0] for number in questions}
    write_benchmark(tmp_path / BENCHMARK, Header(model="m", fingerprint="f"), questions, replies, [])

    _, rows = read_benchmark(tmp_path / BENCHMARK)
    assert rebuild_questions(rows, WORKS) == list(questions.values())
    for row in rows:
        original, states = live[row.id]
        restored = row.reply(decoder.checkpoint, questions[row.id].prompt.opening)
        assert [(token.start, token.end) for token in restored.tokens] == [
            (token.start, token.end) for token in original.tokens
        ]
        again = generation.replay(decoder, [0, 2], questions[row.id], restored)
        torch.testing.assert_close(again.states, states.states[: len(again.states)], atol=0.02, rtol=0.02)
        torch.testing.assert_close(again.cett, states.cett, atol=1e-3, rtol=1e-2)
    assert len(again.cett) >= 3


def test_cett_is_each_neurons_share_of_its_layers_output_averaged_over_the_field(tiny):
    checkpoint = Checkpoint(str(tiny()))
    question, text = (
        Question(id=0, kind="survey", split="train", topic="t", style="APA", count=5),
        'Read "Dune" by Frank Herbert.',
    )
    encoded = checkpoint.tokenizer(text, return_offsets_mapping=True)
    tokens = [
        Token(token, 0, *span) for token, span in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)
    ]
    written = RecordedReply(id=0, text=text, tokens=tokens, finish_reason="stop")
    captured = generation.replay(Decoder(checkpoint, "cpu", "float32"), [0], question, written)

    model, expected = AutoModelForCausalLM.from_pretrained(tiny(), dtype=torch.float32).requires_grad_(False), []
    # The full stop is the last token.
    author = slice(-1 - len(checkpoint.encode(" Frank Herbert")), -1)
    for layer in model.model.layers:
        layer.mlp.down_proj.register_forward_hook(
            lambda module, args, out: expected.append(
                (args[0][0, author, None] * module.weight).norm(dim=1) / out[0, author].norm(dim=1, keepdim=True)
            )
        )
    model(torch.tensor([checkpoint.encode_chat(question.prompt.messages) + encoded["input_ids"]]))
    torch.testing.assert_close(captured.cett[15, 28].float(), torch.cat(expected, 1).mean(0), atol=1e-3, rtol=1e-2)


def test_the_shipped_benchmark_still_has_its_prompts():
    _, rows = read_benchmark(shipped_models() / "SmolLM2-360M-Instruct" / BENCHMARK)
    assert sum(len(row.references) for row in rows) >= 4000
    starter = {work.digest: work for work in WORKS}
    rebuilt = [row.question(starter) for row in rows if row.topic or row.work in starter]
    assert {question.kind for question in rebuilt} == {"title", "author", "notes", "topic", "survey"}


def test_the_command_resumes_and_says_why_a_random_model_gets_no_pack(tiny, tmp_path):
    model = tiny()
    options = ["--model", model, "--run", tmp_path, "--dtype", "float32", "--offline", "--surveys", 0]
    first = run_command("citeprobe-train", *options, "--questions", 4)
    [shard] = (tmp_path / "replies").iterdir()
    written = shard.stat().st_mtime_ns
    second = run_command("citeprobe-train", *options, CITEPROBE_QUESTIONS="7")
    assert 0 < first.stderr.index("This will take roughly") < first.stderr.index("Generating: 4 of 4")
    assert "Generating: 3 of 3" in second.stderr
    assert (list(ReplyStore(tmp_path / "replies").replies()), shard.stat().st_mtime_ns) == (list(range(7)), written)
    assert (second.returncode, "more --questions" in second.stderr) == (2, True)


def test_the_tagger_can_be_retrained(tmp_path, monkeypatch):
    from training.tagger import fit

    monkeypatch.setitem(fit.SETTINGS, "max_iterations", 30)
    fit.train_tagger(WORKS, None, None, tmp_path)
    [reference] = find_references('1. "Sand Kings" by Frank Herbert (1970)', Tagger(tmp_path))
    assert [written.value for written in reference.fields.values()] == ["Sand Kings", "Frank Herbert", "1970"]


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
    assert ("TrialOutcome", "valid_json") in nullable
    assert [name for name, field in nullable.items() if field.is_required()] == []
