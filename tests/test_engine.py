import asyncio
import math
from collections import Counter
from contextlib import aclosing, closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

from guard.engine.batch import PREFILL_TOKENS, Batch
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import Request, Sampling
from guard.engine.sampler import Sampler
from guard.engine.taps import ProbeTap
from guard.engine.text import TextStream
from guard.engine.worker import Engine
from guard.errors import UserError

LAYERS = [0, 1, 1, 2, 0]
WEIGHTS = np.random.default_rng(0).normal(size=(5, 32)).astype(np.float32)
BIASES = np.arange(5, dtype=np.float32)
PROMPT = list(range(100, 117))
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available(), *["mps"] * torch.backends.mps.is_available()]
LLAMA3_ROPE = {"rope_type": "llama3", "rope_theta": 5e5, "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}  # fmt: skip


@pytest.fixture(scope="module")
def decoder(tiny):
    return Decoder(Checkpoint(str(tiny())), "cpu", "float32")


def probe_batch(decoder, size=8):
    return Batch(decoder, ProbeTap(LAYERS, WEIGHTS, BIASES, decoder.device), size)


def complete(batch, *requests):
    updates = [[] for _ in requests]
    for request, own in zip(requests, updates, strict=True):
        batch.add(request, own.append)
    while batch:
        batch.step()
    return updates


def ids(updates):
    return [update.token.id for update in updates if update.token]


def readings(updates):
    return np.array([update.reading for update in updates if update.reading is not None])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("architecture", "overrides"),
    [
        ("llama", {}),
        ("llama", {"rope_parameters": LLAMA3_ROPE}),
        ("mistral", {}),
        ("qwen2", {}),
        ("qwen3", {"head_dim": 16}),
    ],
)
def test_greedy_tokens_logprobs_and_scores_equal_transformers(tiny, architecture, overrides, device):
    directory = tiny(architecture, **overrides)
    prompt = list(range(100, 100 + PREFILL_TOKENS + 30))
    sampling = Sampling(repetition_penalty=1.3)
    [updates] = complete(
        probe_batch(Decoder(Checkpoint(str(directory)), device, "float32")), Request(prompt, 150, sampling)
    )

    model = AutoModelForCausalLM.from_pretrained(directory, dtype=torch.float32)
    expected = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=150, repetition_penalty=1.3)
    assert ids(updates) == expected[0, len(prompt) :].tolist()

    states = []
    for layer in model.model.layers:
        layer.register_forward_hook(lambda _layer, _input, output: states.append(output[0, len(prompt) :].numpy()))
    with torch.no_grad():
        logprobs = model(expected).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
    offline = np.stack([states[layer] @ weights for layer, weights in zip(LAYERS, WEIGHTS, strict=True)], 1) + BIASES
    np.testing.assert_allclose(readings(updates), offline, atol=5e-3)
    live = [update.token.logprob for update in updates if update.token]
    np.testing.assert_allclose(live, logprobs[range(150), ids(updates)], atol=1e-3)


def test_the_real_model_equals_transformers(smollm):
    checkpoint = Checkpoint(str(smollm))
    prompt = checkpoint.encode_chat([{"role": "user", "content": "Name three novels."}])
    [updates] = complete(Batch(Decoder(checkpoint, "cpu", "float32"), None, 1), Request(prompt, 20))
    model = AutoModelForCausalLM.from_pretrained(smollm, dtype=torch.float32)
    expected = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=20)[0, len(prompt) :]
    assert "".join(update.text for update in updates) == checkpoint.tokenizer.decode(expected, skip_special_tokens=True)


def test_bfloat16_stays_close_to_float32(tiny):
    checkpoint = Checkpoint(str(tiny("qwen2")))
    request = Request(PROMPT, 1, Sampling(logit_bias={500: 100}))
    narrow, wide = (
        complete(probe_batch(Decoder(checkpoint, "cpu", dtype)), request)[0] for dtype in ("bfloat16", "float32")
    )
    assert np.abs(readings(narrow) - readings(wide)).max() < 0.05 * np.abs(readings(wide)).max()


def test_a_request_is_the_same_alone_and_among_others_that_join_and_leave(decoder):
    request = Request(PROMPT, 30, Sampling(temperature=0.8, top_p=0.9, seed=7))
    [alone] = complete(probe_batch(decoder), request)
    batch, together = probe_batch(decoder, size=3), []
    batch.add(Request(list(range(5, 605)), 8), lambda _: None)
    batch.step()
    batch.add(request, together.append)
    for step in range(40):
        if step % 4 == 0:
            batch.add(
                Request([step + 3] * (step + 1), 3, Sampling(temperature=1), tapped=step % 8 == 0), lambda _: None
            )
        batch.step()
    assert ids(together) == ids(alone)
    np.testing.assert_allclose(readings(together), readings(alone), atol=1e-3)


def test_every_token_is_scored_however_the_reply_ends(decoder):
    [free] = complete(probe_batch(decoder), Request(PROMPT, 6))
    stop = (decoder.checkpoint.token_bytes(ids(free)[3]).decode(),)
    stopped, ended, untapped = complete(
        probe_batch(decoder),
        Request(PROMPT, 6, stop=stop),
        Request(PROMPT, 6, Sampling(logit_bias={2: 100})),
        Request(PROMPT, 6, tapped=False),
    )
    summary = [(len(ids(own)), len(readings(own)), own[-1].finish_reason) for own in (free, stopped, ended, untapped)]
    assert summary == [(6, 6, "length"), (4, 4, "stop"), (0, 0, "stop"), (6, 0, "length")]


def test_a_failing_request_leaves_its_neighbour_alone(decoder):
    broken, sound = complete(
        probe_batch(decoder), Request(PROMPT, 4, Sampling(logit_bias={10**6: 1})), Request(PROMPT, 4)
    )
    assert [type(update) for update in broken] == [IndexError]
    assert len(ids(sound)) == 4


def test_closing_the_stream_cancels_the_request(decoder):
    async def read_one_then_another(engine):
        async with aclosing(engine.generate([Request(PROMPT, 10**6, Sampling(logit_bias={2: -100}))])) as updates:
            await anext(updates)
        # With room for one request, this runs only if the first has left.
        return [update async for _, update in engine.generate([Request(PROMPT, 2)])]

    with closing(Engine(decoder, None, batch_size=1)) as engine:
        assert len(ids(asyncio.run(asyncio.wait_for(read_one_then_another(engine), 60)))) == 2


@given(st.text("aé林🙂 \n", min_size=1), st.lists(st.integers(1, 4), min_size=1))
def test_characters_split_across_tokens_keep_their_offsets(text, sizes):
    data, stream, released, position = text.encode(), TextStream(), "", 0
    owner = [index for index, character in enumerate(text) for _ in character.encode()]
    while position < len(data):
        piece = data[position : position + sizes[position % len(sizes)]]
        assert stream.add(piece) == (owner[position], owner[position + len(piece) - 1] + 1)
        released += stream.release()
        position += len(piece)
    assert released == text


@given(st.lists(st.text("ab", min_size=1, max_size=3)), st.text("ab", min_size=1, max_size=4))
def test_no_part_of_a_stop_string_is_released(pieces, stop):
    stream, released = TextStream([stop]), ""
    for piece in pieces:
        stream.add(piece.encode())
        released += stream.release()
        if stream.stopped:
            break
    assert released + stream.release(final=True) == "".join(pieces).partition(stop)[0]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (Sampling(temperature=1), [0.5, 0.3, 0.15, 0.05]),
        (Sampling(temperature=0.5), [0.685, 0.247, 0.062, 0.007]),
        (Sampling(temperature=1, top_p=0.7), [0.625, 0.375, 0, 0]),
        (Sampling(temperature=1, top_p=0), [1, 0, 0, 0]),
        (Sampling(temperature=1, top_k=3), [0.526, 0.316, 0.158, 0]),
    ],
)
def test_tokens_are_drawn_in_the_right_proportions(settings, expected):
    sampler, logits = Sampler(replace(settings, seed=0), []), torch.tensor([0.5, 0.3, 0.15, 0.05]).log()
    counts = Counter(sampler.choose(logits) for _ in range(4000))
    assert [counts[token] / 4000 for token in range(4)] == pytest.approx(expected, abs=0.025)
    assert all(counts[token] == 0 for token in range(4) if expected[token] == 0)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [(Sampling(frequency_penalty=0.4), [0, 0, 0, 1]), (Sampling(presence_penalty=1.1), [0, 1, 0, 0])],
)
def test_penalties_count_generated_tokens_only(settings, expected):
    sampler = Sampler(settings, prompt=[0, 0, 0])
    assert [sampler.choose(torch.tensor([1.0, 0.0, -math.inf])) for _ in range(4)] == expected


def test_other_architectures_are_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "qwen3_moe"}')
    with pytest.raises(UserError, match="architecture 'qwen3_moe'"):
        Checkpoint(str(tmp_path))


def test_the_fingerprint_follows_the_weights_not_their_precision_or_shards(tiny, tmp_path):
    original = Checkpoint(str(tiny()))
    model = AutoModelForCausalLM.from_pretrained(tiny(), dtype=torch.bfloat16)
    original.tokenizer.save_pretrained(tmp_path)
    model.save_pretrained(tmp_path, max_shard_size="1MB")
    assert Checkpoint(str(tmp_path)).fingerprint == original.fingerprint
    model.model.layers[1].mlp.down_proj.weight.data += 0.01
    model.save_pretrained(tmp_path, max_shard_size="1MB")
    assert Checkpoint(str(tmp_path)).fingerprint != original.fingerprint


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ('"do_sample": true, "temperature": 0.6, "top_p": 0.8, "top_k": 20, "repetition_penalty": 1.1', Sampling(0.6, 0.8, 20, 1.1)),
        ('"do_sample": true', Sampling(1.0)),
        ('"do_sample": false', Sampling(0.0)),
        ('"bos_token_id": 1', Sampling(0.7, 0.9)),
    ],
)  # fmt: skip
def test_sampling_defaults_and_end_tokens_come_from_the_checkpoint(tiny, stated, expected):
    directory = tiny(num_hidden_layers=1)
    (directory / "generation_config.json").write_text(f'{{"eos_token_id": [7, 8], {stated}}}')
    checkpoint = Checkpoint(str(directory))
    assert (checkpoint.sampling, checkpoint.end_tokens) == (expected, {2, 7, 8})
