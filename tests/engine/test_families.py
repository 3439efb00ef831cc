"""Qwen's mixtures and hybrids, as small random models, against transformers' own."""

import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from guard.engine import linear
from guard.engine.attention import Segment
from guard.engine.batch import Batch
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.edits import Edits, Share
from guard.engine.memory import state_tokens
from guard.engine.messages import Mitigation, Request, Steering, Suppression
from guard.engine.passes import Continuer, read_logits, read_states
from guard.engine.taps import Hooks, ProbeTap
from tests.helpers import reference_model as reference
from tests.helpers.engine import BIASES, ENDLESS, LAYERS, complete, ids, probe_weights, random_vectors, readings, tokens
from tests.helpers.reference_model import reference_model
from tests.helpers.tiny_model import FAMILY_SIZES
from training.steering.states import COMPONENTS

PROMPT = list(range(100, 170))
assert_as_transformers = partial(reference.assert_as_transformers, tolerance=5e-4)
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(scope="module", params=FAMILY_SIZES)
def folder(request, tiny):
    return tiny(request.param)


@pytest.fixture(scope="module")
def decoder(folder):
    return Decoder(Checkpoint(str(folder)), DEVICE, "float32")


def tap_of(checkpoint):
    return ProbeTap(LAYERS, probe_weights(checkpoint.family.width("residual")) / 100, BIASES)


@pytest.fixture
def batch(decoder):
    return Batch(decoder, tap_of(decoder.checkpoint), 8, 10**7)


def some_neurons(family):
    """In a mixture, those of several routed experts and of the shared one."""
    return frozenset(
        family.neuron(layer, column) for layer in (0, 1) for column in range(3, family.width("neurons"), 7)
    )


def mitigations(family):
    for component in COMPONENTS:
        yield Mitigation(
            steering=Steering(random_vectors(component, 0, family.width(component)), 2, component == "heads")
        )
    yield Mitigation(Suppression(some_neurons(family), 0))
    yield Mitigation(Suppression(some_neurons(family), 4), Steering(random_vectors("heads", 0), 2))


def test_greedy_output_equals_transformers_after_a_prompt_of_several_steps(batch, folder):
    request = Request(list(range(100, 400)), 20)
    [updates] = complete(batch, request)
    expected = reference_model(folder).generate(torch.tensor([request.prompt]), do_sample=False, max_new_tokens=20)
    assert ids(updates) == expected[0, 300:].tolist()
    assert_as_transformers(folder, request, updates)


def test_requests_that_join_and_leave_are_each_as_alone(batch, decoder):
    requests = [Request(list(range(9 + n, 10 + 12 * n)), 14 - n, ENDLESS) for n in (0, 3, 3, 0, 1, 9)]
    together = [[] for _ in requests]
    for index, (request, updates) in enumerate(zip(requests, together, strict=True)):
        batch.add(request, updates.append)
        for _ in range(index % 2):
            batch.step()
    complete(batch)
    for request, updates in zip(requests, together, strict=True):
        [alone] = complete(Batch(decoder, tap_of(decoder.checkpoint), 1), request)
        assert ids(updates) == ids(alone)
        np.testing.assert_allclose(readings(updates), readings(alone), atol=1e-4)


def test_each_edit_is_exact_and_changes_its_own_request_alone(batch, folder):
    plain = Request(PROMPT, 10, ENDLESS)
    requests = [plain, *(replace(plain, mitigation=each) for each in mitigations(batch.checkpoint.family))]
    together = complete(batch, *requests)
    for request, updates in zip(requests, together, strict=True):
        assert_as_transformers(folder, request, updates)
    first, *others = (np.array([token.logprob for token in tokens(updates)]) for updates in together)
    assert all(np.abs(first - other).max() > 0.01 for other in others)


def test_a_next_turn_goes_on_from_the_last_message_or_the_whole_reply(batch, folder):
    first = Request(PROMPT, 9, ENDLESS, boundaries=[10, 20, 40, 65])
    [cold] = complete(batch, first)
    turns = [
        replace(first, prompt=[*PROMPT, *ids(cold), 40, 41], boundaries=[*first.boundaries, 79]),
        replace(first, prompt=[*PROMPT[:67], 40, 41]),
        replace(first, prompt=[*PROMPT[:40], 40, 41], boundaries=[10, 20, 40]),
        replace(first, prompt=[*PROMPT[:20], 40, 41], boundaries=[10, 20]),
        first,
        replace(first, prompt=[*PROMPT, *ids(cold)]),
    ]
    warm = [complete(batch, turn)[0] for turn in turns]
    for turn, updates in zip(turns, warm, strict=True):
        assert_as_transformers(folder, turn, updates)
    expected = [79, 65, 40, 0, 65, 65] if batch.checkpoint.family.is_recurrent else [79, 65, 40, 20, 69, 78]
    assert [updates[-1].reused for updates in warm] == expected


def test_a_longer_prompt_goes_on_from_all_of_an_earlier_one_unless_a_state_is_in_the_way(batch, folder):
    complete(batch, Request(PROMPT, 3, ENDLESS))
    [updates] = complete(batch, longer := Request([*PROMPT, 40, 41], 3, ENDLESS, boundaries=[len(PROMPT)]))
    assert_as_transformers(folder, longer, updates)
    assert updates[-1].reused == len(PROMPT) - batch.checkpoint.family.is_recurrent


def test_a_step_that_fails_leaves_the_other_requests_state_as_it_was(batch, folder):
    request, sound = Request(PROMPT, 6, ENDLESS), []
    batch.add(request, sound.append)
    batch.step()
    # This fails only once the whole forward pass has run.
    [[failure]] = complete(batch, Request([5], 4, replace(ENDLESS, logit_bias={10**6: 1})))
    assert isinstance(failure, IndexError)
    assert_as_transformers(folder, request, sound)


def test_training_can_continue_one_prompt_in_several_ways(decoder):
    continuer = Continuer(decoder)
    for _ in range(2):
        held = continuer.hold([PROMPT], [PROMPT[:20]], 8)
        for answer in ([7, 8, 9], [10, 11]):
            expected = read_logits(decoder, PROMPT + answer, Mitigation())[len(PROMPT) - 1 :]
            [early], [last] = continuer.logits(held, [answer[:-1]], None), continuer.logits(held, [answer], None, len(answer))  # fmt: skip
            torch.testing.assert_close(torch.cat([early, last]), expected, atol=2e-3, rtol=1e-3)


def test_a_neurons_activation_and_length_give_what_it_adds(decoder):
    family, points = decoder.checkpoint.family, [("neurons", 1), ("mlp", 1)]
    plain = read_states(decoder, [PROMPT], points)
    active = plain["neurons", 1].abs().amax(dim=0).gt(0.05).nonzero()[:, 0].tolist()
    for column in (active[0], active[len(active) // 2], active[-1]):
        hooks = Hooks(points)
        silenced = Mitigation(Suppression(frozenset({family.neuron(1, column)}), 0))
        Edits(hooks, [Share(silenced, range(len(PROMPT)), range(0))], decoder.shard)
        decoder.final_states([Segment(PROMPT, decoder.new_cache())], hooks)
        added = (plain["mlp", 1] - hooks.states["mlp", 1]).norm(dim=1)
        expected = plain["neurons", 1][:, column].abs() * decoder.checkpoint.neuron_lengths[1, column]
        torch.testing.assert_close(added, expected, atol=1e-4, rtol=1e-3)
        assert added.max() > 0.01


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_narrow_precisions_stay_close_to_float32(decoder, precision):
    narrow, wide = (read_logits(each, PROMPT[:12], Mitigation()).cpu() for each in (Decoder(decoder.checkpoint, "cpu", precision), decoder))  # fmt: skip
    assert 0 < ((narrow - wide).norm(dim=1) / wide.norm(dim=1)).median() < 0.1


def test_the_estimate_of_memory_counts_nearly_all_weights(decoder, folder):
    count = sum(parameter.numel() for parameter in reference_model(folder).parameters())
    assert 0.85 < decoder.checkpoint.family.weight_count / count <= 1


def test_the_budget_counts_the_recurrent_states_that_a_request_holds(tiny):
    decoder = Decoder(Checkpoint(str(tiny("qwen3_5"))), "cpu", "bfloat16")
    batch, family = Batch(decoder, None, 1), decoder.checkpoint.family
    generation = batch.add(Request(PROMPT, 4, ENDLESS, boundaries=[10, 40, 65]), lambda _: None)
    while generation.is_prefilling:
        batch.step()
    held = sum(memory.nbytes for state in generation.cache.states.values() for _, memory in state.values())
    counted = [state_tokens(family, torch.device(device), "bfloat16") for device in ("cpu", "cuda")]
    assert counted == [held // (family.token_size * size) for size in (4, 2)]


def test_experts_are_the_same_saved_apart_or_stacked_and_under_one_kernel(tiny, tmp_path, monkeypatch):
    apart = Checkpoint(str(tiny("qwen3_moe")))
    reference_model(apart.directory).save_pretrained(tmp_path, save_original_format=False)
    apart.tokenizer.save_pretrained(tmp_path)
    stacked, name = Checkpoint(str(tmp_path)), "model.layers.0.mlp.experts.down_proj"
    assert (name in apart.weights, name in stacked.weights, stacked.fingerprint) == (False, True, apart.fingerprint)
    expected = read_logits(Decoder(apart, "cpu", "bfloat16"), PROMPT, Mitigation())
    torch.testing.assert_close(read_logits(Decoder(stacked, "cpu", "bfloat16"), PROMPT, Mitigation()), expected)
    experts = list(stacked.weights.experts("model.layers.0.mlp", range(6), "down"))
    assert len({expert.untyped_storage().data_ptr() for expert in experts}) == 1
    monkeypatch.setattr(linear, "multiplies_groups", lambda *_: True)
    grouped = read_logits(Decoder(stacked, "cpu", "bfloat16"), PROMPT, Mitigation())
    assert ((grouped - expected).norm(dim=1) / expected.norm(dim=1)).median() < 0.02


def test_a_text_part_that_was_saved_alone_is_the_same_model(tiny, tmp_path):
    whole = Checkpoint(str(tiny("qwen3_5")))
    reference_model(whole.directory).save_pretrained(tmp_path)
    whole.tokenizer.save_pretrained(tmp_path)
    assert Checkpoint(str(tmp_path)).fingerprint == whole.fingerprint


def test_a_checkpoint_runs_as_the_small_qwen3_5_models_are_published(tiny, tmp_path):
    folder = shutil.copytree(tiny("qwen3_5"), tmp_path / "published")
    stored, config = load_file(folder / "model.safetensors"), json.loads((folder / "config.json").read_text())
    stored = {name: each if "A_log" in name else each.bfloat16() for name, each in stored.items() if name != "lm_head.weight"}  # fmt: skip
    save_file(stored | {"mtp.fc.weight": torch.ones(2, 2)}, folder / "model.safetensors", {"format": "pt"})
    config["tie_word_embeddings"] = config["text_config"]["tie_word_embeddings"] = True
    (folder / "config.json").write_text(json.dumps(config))
    decoder = Decoder(Checkpoint(str(folder)), DEVICE, "float32")
    [updates] = complete(Batch(decoder, tap_of(decoder.checkpoint), 1), request := Request(PROMPT, 4, ENDLESS))
    assert_as_transformers(folder, request, updates)


def test_layers_with_fewer_heads_or_neurons_than_others_are_padded(tiny):
    folder = tiny("qwen3_next", mlp_only_layers=[1], linear_value_head_dim=16)
    decoder = Decoder(Checkpoint(str(folder)), "cpu", "float32")
    points = [(site, layer) for site in ("heads", "neurons") for layer in range(3)]
    assert [states.shape[1] for states in read_states(decoder, [PROMPT], points).values()] == [128, 256] * 3
    [updates] = complete(Batch(decoder, tap_of(decoder.checkpoint), 1), request := Request(PROMPT, 4))
    assert_as_transformers(folder, request, updates)
