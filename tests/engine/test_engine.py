import math

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModelForCausalLM

from guard.engine import rounding
from guard.engine.attention import Segment
from guard.engine.batch import PREFILL_BESIDE_REPLIES, PREFILL_TOKENS, Batch
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.linear import product
from guard.engine.messages import Mitigation, Request, Sampling, Suppression
from guard.engine.taps import Hooks, ProbeTap
from tests.helpers.engine import BIASES, ENDLESS, LAYERS, complete, ids, probe_weights, readings

WEIGHTS = probe_weights(32)
PROMPT = list(range(100, 117))
PRESENT = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
DEVICES = [device for device in PRESENT if PRESENT[device]]
YARN = {"rope_type": "yarn", "rope_theta": 1e6, "factor": 4.0, "original_max_position_embeddings": 128}
LLAMA3_ROPE = {"rope_type": "llama3", "rope_theta": 5e5, "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}  # fmt: skip


@pytest.fixture(scope="module")
def decoder(tiny):
    return Decoder(Checkpoint(str(tiny())), "cpu", "float32")


def probe_batch(decoder, size=8, prefix_bytes=0):
    return Batch(decoder, ProbeTap(LAYERS, WEIGHTS, BIASES), size, prefix_bytes)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("architecture", "overrides"),
    [
        ("llama", {}),
        ("llama", {"rope_parameters": LLAMA3_ROPE}),
        ("mistral", {}),
        ("qwen2", {}),
        ("qwen2", {"rope_parameters": YARN, "max_position_embeddings": 128}),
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
    offline = sum(np.asarray(states[layer]) @ WEIGHTS[:, index].T for index, layer in enumerate(LAYERS)) + BIASES
    np.testing.assert_allclose(readings(updates), offline, atol=5e-3)
    live = [update.token.logprob for update in updates if update.token]
    np.testing.assert_allclose(live, logprobs[range(150), ids(updates)], atol=1e-3)


@pytest.mark.parametrize("device", set(DEVICES) - {"mps"})
def test_a_prompt_in_several_steps_never_takes_the_kernel_that_builds_every_score(tiny, device):
    decoder = Decoder(Checkpoint(str(tiny("qwen2"))), device, "bfloat16")
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]):
        [updates] = complete(probe_batch(decoder), Request([7] * (8 * PREFILL_TOKENS + 30), 2, ENDLESS))
    assert len(ids(updates)) == 2


def test_the_real_model_equals_transformers(smollm):
    checkpoint = Checkpoint(smollm)
    prompt = checkpoint.encode_chat([{"role": "user", "content": "Name three novels."}])
    [updates] = complete(Batch(Decoder(checkpoint, "cpu", "float32"), None, 1), Request(prompt, 20))
    model = AutoModelForCausalLM.from_pretrained(checkpoint.directory, dtype=torch.float32)
    expected = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=20)[0, len(prompt) :]
    assert "".join(update.text for update in updates) == checkpoint.tokenizer.decode(expected, skip_special_tokens=True)


@pytest.mark.parametrize(("precision", "error"), [("bfloat16", 0.05), ("float16", 0.01), ("int8", 0.1), ("int4", 0.2)])
def test_narrow_precisions_stay_close_to_float32(tiny, precision, error):
    checkpoint = Checkpoint(str(tiny("qwen2", intermediate_size=64)))
    request = Request(PROMPT, 1, Sampling(logit_bias={500: 100}))
    narrow, wide = (
        complete(probe_batch(Decoder(checkpoint, "cpu", dtype)), request)[0] for dtype in (precision, "float32")
    )
    assert 0 < np.abs(readings(narrow) - readings(wide)).max() < error * np.abs(readings(wide)).max()


@pytest.mark.parametrize("count", [5, rounding.MANY_ROWS])
@pytest.mark.parametrize(
    ("precision", "kernels", "error"),
    [("int8", rounding.int8_kernels(), 0.02), ("int8", "fbgemm", 0.02), ("int8", "portable", 0.02), ("int4", "", 0.1)],
)
def test_rounded_products_are_close_row_by_row_and_survive_a_large_channel(monkeypatch, precision, kernels, error, count):  # fmt: skip
    if kernels == "fbgemm" and kernels not in torch.backends.quantized.supported_engines:
        pytest.skip("needs an x86 processor")
    monkeypatch.setattr(rounding, "int8_kernels", lambda: kernels)
    torch.manual_seed(0)
    weight, rows = torch.randn(448, 1536), torch.randn(count, 1536)
    # Without the rotation, this channel alone would give int8 an error of 0.06.
    weight[:, 7], rows[:, 7], rows[4] = 0, 25, 0
    linear = product(weight.split([320, 128]), torch.ones(448), precision, torch.device("cpu"))
    exact = rows @ weight.T + 1
    assert 0 < (linear(rows) - exact).norm() < error * exact.norm()
    assert linear(rows)[4].tolist() == [1] * 448
    assert (linear(rows[:1]) - linear(rows)[:1]).norm() < 0.005 * exact[:1].norm()


def test_a_request_is_the_same_alone_and_among_others_that_join_and_leave(decoder):
    # Among all of a random model's tokens, some are so nearly tied that rounding alone would swap them.
    request = Request(PROMPT, 30, Sampling(temperature=0.8, top_k=20, top_p=0.9, seed=7))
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


def test_requests_that_share_shelves_and_outgrow_them_are_each_as_alone(decoder):
    requests = [Request(list(range(9, 12 + 7 * n)), 150 - 6 * n, Sampling(logit_bias={2: -100})) for n in range(20)]
    together = complete(probe_batch(decoder, size=18), *requests)
    for request, updates in list(zip(requests, together, strict=True))[::3]:
        np.testing.assert_allclose(readings(updates), readings(complete(probe_batch(decoder), request)[0]), atol=2e-3)


def test_a_long_prompt_holds_up_neither_a_reply_nor_a_short_prompt(decoder):
    batch, running, long, short = probe_batch(decoder), [], [], []
    batch.add(Request(PROMPT, 50, Sampling(logit_bias={2: -100})), running.append)
    batch.step()
    batch.add(Request([7] * 10 * PREFILL_BESIDE_REPLIES, 1), long.append)
    batch.add(Request(PROMPT, 1), short.append)
    for _ in range(9):
        batch.step()
    assert (len(ids(running)), len(ids(short)), long) == (10, 1, [])


def test_the_least_recently_used_prefix_makes_room(decoder):
    # A token takes 384 bytes, so two of these fit.
    batch = probe_batch(decoder, prefix_bytes=384 * 25)
    reused = [complete(batch, Request([token] * 10, 1))[0][-1].reused for token in (5, 6, 5, 7, 5, 6)]
    assert reused == [0, 0, 9, 0, 9, 0]


@pytest.mark.parametrize("fault", ["a token outside the embedding", "states that are not finite"])
def test_a_request_that_breaks_the_step_itself_fails_alone(decoder, fault):
    infinite = Mitigation(Suppression(frozenset({(0, 3)}), math.inf))
    broken = Request([10**6], 4) if "token" in fault else Request(PROMPT, 4, mitigation=infinite)
    [alone], batch, sound = complete(probe_batch(decoder), Request(PROMPT, 9)), probe_batch(decoder), []
    batch.add(Request(PROMPT, 9), sound.append)
    batch.step()
    [[failure]] = complete(batch, broken)
    assert isinstance(failure, IndexError | FloatingPointError)
    np.testing.assert_allclose(readings(sound), readings(alone), atol=1e-3)


def test_taps_reach_every_site(tiny, decoder):
    model, expected = AutoModelForCausalLM.from_pretrained(tiny(), dtype=torch.float32), {}
    layer = model.model.layers[1]
    for module, before, after in ((layer.self_attn.o_proj, "heads", "attention"), (layer.mlp.down_proj, "neurons", "mlp"), (layer, None, "residual")):  # fmt: skip
        module.register_forward_hook(lambda _, args, out, a=before, b=after: expected.update({a: args[0], b: out}))
    model(torch.tensor([PROMPT]))
    del expected[None]
    decoder.forward([Segment(PROMPT, decoder.new_cache())], hooks := Hooks([(site, 1) for site in expected]))
    for site, values in expected.items():
        torch.testing.assert_close(hooks.states[site, 1], values[0], atol=1e-3, rtol=1e-3)
