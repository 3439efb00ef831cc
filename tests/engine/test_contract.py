"""What every engine must do, checked against transformers' own model. `make test-vllm` runs this on vLLM."""

import asyncio
import json
from contextlib import aclosing, closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import Mitigation, Request, Sampling, Steering, Suppression
from guard.engine.starting import EngineSettings
from guard.engine.taps import ProbeTap
from guard.engine.worker import Engine
from tests.helpers.engine import BIASES, ENDLESS, LAYERS, complete, ids, probe_weights, random_vectors, readings, tokens
from tests.helpers.reference_model import assert_as_transformers
from training.benchmark import generation
from training.benchmark.capture import CaptureTap
from training.benchmark.plan import surveys
from training.steering.states import COMPONENTS

# vLLM's CPU attention has no narrower head.
SIZES = {"hidden_size": 128, "head_dim": 32, "intermediate_size": 64}
WEIGHTS = probe_weights(128) / 100
PROMPT = list(range(100, 170))
# The neurons are in both halves of a layer, so that each of two ranks has some.
NEURONS = frozenset({(0, 3), (0, 40), (1, 3), (2, 57)})
# Prompts take several steps, and eight replies of 130 tokens do not fit, so some are preempted.
VLLM = "--max-num-batched-tokens=48 --block-size=32 --num-gpu-blocks-override=36 --max-model-len=1024"


@pytest.fixture(scope="module")
def folder(tiny):
    return tiny("qwen2", **SIZES)


@pytest.fixture(scope="module")
def settings(engine):
    name, ranks = engine
    return EngineSettings(name, "cpu", "float32", (*VLLM.split(), f"--tensor-parallel-size={ranks}"))


@pytest.fixture(scope="module")
def batch(folder, settings):
    with closing(settings.start(Checkpoint(str(folder)), ProbeTap(LAYERS, WEIGHTS, BIASES), 8, 10**7)) as batch:
        yield batch


VECTORS = {component: random_vectors(component) for component in COMPONENTS}


def steered(request, component="attention", alpha=2, dynamic=True):
    return replace(
        request, mitigation=replace(request.mitigation, steering=Steering(VECTORS[component], alpha, dynamic))
    )


def suppressed(request, beta=0):
    return replace(request, mitigation=replace(request.mitigation, suppression=Suppression(NEURONS, beta)))


def test_greedy_tokens_and_scores_equal_transformers_after_a_prompt_of_several_steps(batch, folder):
    request = Request(list(range(100, 400)), 20, top_logprobs=3)
    [updates] = complete(batch, request)
    best = assert_as_transformers(folder, request, updates).topk(3).indices
    assert ids(updates) == best[:, 0].tolist()
    assert [[token for token, _ in drawn.alternatives] for drawn in tokens(updates)] == best.tolist()


@pytest.mark.parametrize("beta", [0, 0.5, 4])
def test_suppression_scales_its_neurons_for_its_own_request_alone(batch, folder, beta):
    requests = [plain := Request(PROMPT, 12), suppressed(plain, beta), plain]
    together = complete(batch, *requests)
    for request, updates in zip(requests, together, strict=True):
        assert_as_transformers(folder, request, updates)
    assert np.abs(readings(together[0]) - readings(together[1])).max() > 0.2


@pytest.mark.parametrize("dynamic", [True, False])
@pytest.mark.parametrize("component", COMPONENTS)
def test_steering_adds_its_vectors_for_its_own_request_alone(batch, folder, component, dynamic):
    plain = Request(PROMPT, 24)
    requests = [plain, steered(plain, component, 2, dynamic), steered(suppressed(plain), component, 3, dynamic), plain]
    together = complete(batch, *requests)
    for request, updates in zip(requests, together, strict=True):
        assert_as_transformers(folder, request, updates)
    assert {token.steered for token in tokens(together[1])} == ({True, False} if dynamic else {True})
    assert np.abs(readings(together[0]) - readings(together[1])).max() > 0.2


def test_beta_one_alpha_zero_and_a_silent_detector_change_nothing(batch):
    # The prompt is too short for a reused prefix, which rounds differently, to be any part of it.
    plain = Request([100], 12)
    silent = replace(plain, mitigation=Mitigation(steering=Steering(random_vectors("residual", bias=-100), 5)))
    [expected] = complete(batch, plain)
    for request in (suppressed(plain, 1), steered(plain, alpha=0), steered(plain, "heads", 0, False), silent):
        [updates] = complete(batch, request)
        np.testing.assert_array_equal(readings(updates), readings(expected))
    assert not any(token.steered for token in tokens(updates))


def test_long_replies_that_crowd_each_other_out_are_each_as_alone(batch, folder, engine):
    changes = [lambda request: request, suppressed, steered, lambda request: steered(suppressed(request), "heads")] * 2
    requests = [change(Request(list(range(9 + n, 49 + n)), 130, ENDLESS)) for n, change in enumerate(changes)]
    updates, order = [[] for _ in requests], []
    for index, request in enumerate(requests):
        batch.add(request, lambda update, index=index: (updates[index].append(update), order.append(index)))
    while batch:
        batch.step()
    for request, received in zip(requests, updates, strict=True):
        assert_as_transformers(folder, request, received)
    # A preempted request falls silent, having begun, while the others write on.
    longest_gap = max(np.diff(np.flatnonzero(np.array(order) == index)).max() for index in range(len(requests)))
    assert (longest_gap > 3 * len(requests)) == (engine[0] == "vllm")


def test_a_prefix_is_reused_only_under_the_same_mitigation_and_a_steered_reply_never(batch, folder):
    first = Request(list(range(500, 570)), 40, ENDLESS)
    for change in (lambda request: request, suppressed, lambda request: suppressed(request, 0.5), steered):
        [cold] = complete(batch, change(first))
        turn = change(replace(first, prompt=[*first.prompt, *ids(cold), 40, 41], max_tokens=4, boundaries=[110]))
        [warm] = complete(batch, turn)
        assert_as_transformers(folder, turn, warm)
        assert (cold[-1].reused, warm[-1].reused > len(first.prompt)) == (0, change is not steered)


def test_a_guess_at_part_of_a_message_or_reply_reuses_no_more_than_a_wrong_one(batch):
    system, secret = list(range(600, 664)), list(range(700, 800))
    [reply] = map(ids, complete(batch, Request(system + secret, 70, ENDLESS, boundaries=[64])))

    def reused(prompt, *boundaries):
        return complete(batch, Request([*prompt, 9], 1, boundaries=[64, *boundaries, len(prompt)]))[0][-1].reused

    assert [reused(system + secret[:known]) for known in (1, 32, 64, 99)] == [64] * 4
    assert complete(batch, Request(system[:63], 1, boundaries=[32]))[0][-1].reused == 0
    whole_prompt = reused(system + secret)
    assert [reused(system + secret + reply[:known], 164) for known in (32, 69)] == [whole_prompt] * 2
    assert 64 < whole_prompt <= 164 < reused(system + secret + reply)


def test_later_choices_reuse_the_first_ones_prompt(batch, folder):
    first = Request(list(range(810, 940)), 5)
    _, *later = complete(batch, first, *[replace(first, first_choice=first)] * 2)
    for updates in later:
        assert_as_transformers(folder, first, updates)
        assert updates[-1].reused >= 96


def test_every_token_is_scored_however_the_reply_ends(batch):
    [free] = complete(batch, Request(PROMPT, 6))
    stop = (batch.checkpoint.token_bytes(ids(free)[3]).decode(),)
    ends = complete(
        batch,
        Request(PROMPT, 6, stop=stop),
        Request(PROMPT, 6, Sampling(logit_bias={2: 100})),
        Request(PROMPT, 6, tapped=False),
        Request([7] * (batch.checkpoint.context_length - 3), 3, ENDLESS),
    )
    summary = [(len(ids(updates)), len(readings(updates)), updates[-1].finish_reason) for updates in (free, *ends)]
    assert summary == [(6, 6, "length"), (4, 4, "stop"), (0, 0, "stop"), (6, 0, "length"), (3, 3, "length")]


def test_a_grammar_is_obeyed_and_leaves_the_log_probabilities_raw(batch, folder):
    grammar = batch.checkpoint.json_grammar(
        {"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 2, "maxItems": 2}
    )
    request = Request(PROMPT, 100, Sampling(temperature=0.7, seed=2**70), top_logprobs=1, grammar=grammar)
    [updates] = complete(batch, request)
    assert len(json.loads("".join(update.text for update in updates))) == 2
    likeliest = assert_as_transformers(folder, request, updates).argmax(dim=1).tolist()
    assert [token.alternatives[0][0] for token in tokens(updates)] == likeliest


def test_a_seed_gives_the_same_reply_among_others(batch):
    request = Request(PROMPT, 20, Sampling(temperature=2, top_k=20, top_p=0.95, seed=7))
    [alone], (same, other) = (
        complete(batch, request),
        complete(batch, request, replace(request, sampling=Sampling(2, seed=8))),
    )
    assert ids(alone) == ids(same) != ids(other)


def test_a_failing_request_leaves_its_neighbour_alone(batch):
    broken, sound = complete(batch, Request(PROMPT, 4, Sampling(logit_bias={10**6: 1})), Request(PROMPT, 4))
    assert [isinstance(update, Exception) for update in broken] == [True]
    assert len(ids(sound)) == 4


def test_training_captures_the_same_states_and_neurons_through_it(folder, settings):
    checkpoint, [question] = Checkpoint(str(folder)), surveys(1)
    tap = CaptureTap(checkpoint, [0, 2])
    with closing(settings.start(checkpoint, tap, 8, 0)) as batch:
        [(reply, captured)] = generation.generate(batch, tap, [question])
    again = generation.Replayer(Decoder(checkpoint, "cpu", "float32"), [0, 2]).capture(question.prompt, reply)
    torch.testing.assert_close(again.states, captured.states[: len(again.states)], atol=1, rtol=0.02)
    torch.testing.assert_close(again.cett, captured.cett, atol=2e-3, rtol=2e-2)
    assert len(again.cett) >= 3


# This test must be the last to use the batch, since it closes it.
def test_closing_the_stream_cancels_the_request(batch):
    async def read_one_then_another(engine):
        async with aclosing(engine.generate([Request(PROMPT, 900, ENDLESS)] * 8)) as updates:
            await anext(updates)
        return [update async for _, update in engine.generate([Request(PROMPT, 2)])]

    with closing(Engine(batch)) as engine:
        assert len(ids(asyncio.run(asyncio.wait_for(read_one_then_another(engine), 60)))) == 2
        assert (engine.load <= 1, engine.is_healthy) == (True, True)
