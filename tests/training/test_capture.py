"""What is kept from inside the model, live and when a stored benchmark is replayed."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import Token, Update
from guard.paths import shipped_models
from tests.helpers.benchmark import WORKS
from training.benchmark import generation
from training.benchmark.capture import CaptureTap
from training.benchmark.plan import Question, chats, plan, surveys
from training.benchmark.replies import RecordedReply
from training.benchmark.stored import BENCHMARK, Header, read_benchmark, rebuild_questions, write_benchmark


@pytest.mark.parametrize("architecture", ["llama", "qwen3_5_moe"])
def test_a_benchmark_rebuilds_its_prompts_and_replays_to_the_same_states(tiny, tmp_path, architecture):
    decoder = Decoder(Checkpoint(str(tiny(architecture))), "cpu", "float32")
    questions = {question.id: question for question in [*plan(WORKS, 6), *surveys(1)]}
    tap = CaptureTap(decoder.checkpoint, [0, 2])
    written = generation.generate(generation.new_batch(decoder, tap), tap, list(questions.values()))
    live = {written.id: (written, states) for written, states in written}
    replies = {number: live[number][0] for number in questions}
    write_benchmark(tmp_path / BENCHMARK, Header(model="m", fingerprint="f"), questions, replies, [])

    _, rows = read_benchmark(tmp_path / BENCHMARK)
    assert rebuild_questions(rows, WORKS) == list(questions.values())
    replayer = generation.Replayer(decoder, [0, 2])
    for row in rows:
        original, states = live[row.id]
        restored = row.reply(decoder.checkpoint, questions[row.id].prompt.opening)
        assert [(token.start, token.end) for token in restored.tokens] == [
            (token.start, token.end) for token in original.tokens
        ]
        again = replayer.capture(questions[row.id].prompt, restored)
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
    captured = generation.Replayer(Decoder(checkpoint, "cpu", "float32"), [0]).capture(question.prompt, written)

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


def test_only_the_neurons_that_a_token_reached_are_held_for_a_mixture(tiny):
    tap = CaptureTap(Checkpoint(str(tiny("qwen3_moe"))), [0])
    _, cett = tap.split(torch.cat([torch.ones(128), torch.eye(3 * 192)[5]]))
    assert (cett.values().tolist(), cett.indices().tolist()) == ([1], [[5]])


def test_a_reply_ends_once_it_has_its_references_or_has_long_had_none_and_every_token_has_a_state(tiny):
    tap = CaptureTap(Checkpoint(str(tiny())), [0])
    reading = np.zeros(tap._shape[1] + 3, np.float32)

    def recorded(text):
        recording = generation.Recording(next(chat for chat in chats(50) if chat.prompt.references == 2), "", tap)
        for place, character in enumerate(text):
            recording.deliver(Update(character, Token(0, 0, place, place + 1), reading if place else None))
        assert len(recording.recorder.finish().states) == len(recording.tokens)
        return recording.reply

    preamble, entry = "Sure, I am glad to help. " * 5 + "\n", '- "Dune" by Frank Herbert (1965)\n'
    assert [len(recorded(text).references) for text in (preamble + entry * 9, preamble * 2 + entry * 9)] == [2, 0]


def test_the_shipped_benchmark_still_has_its_prompts():
    _, rows = read_benchmark(shipped_models() / "SmolLM2-360M-Instruct" / BENCHMARK)
    assert sum(len(row.references) for row in rows) >= 4000
    starter = {work.digest: work for work in WORKS}
    rebuilt = [row.question(starter) for row in rows if row.topic or row.work in starter]
    assert {question.kind for question in rebuilt} == {"title", "author", "notes", "topic", "survey", "chat"}
