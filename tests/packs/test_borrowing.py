"""A quantised checkpoint takes its base model's pack."""

from dataclasses import replace

import pytest
from transformers import AutoConfig

from guard.engine.families.family import Family
from guard.engine.quantisation import quantisation_of
from guard.errors import UserError
from guard.packs.borrowing import borrow_pack
from guard.packs.mitigation import mitigated
from guard.packs.pack import Pack
from guard.paths import shipped_models

BASE = shipped_models() / "SmolLM2-360M-Instruct"
FAMILY = Family(AutoConfig.for_model("llama", hidden_size=960, num_attention_heads=15, num_hidden_layers=32))


def quantised(name, method="gptq", **settings):
    return quantisation_of(name, {"quantization_config": {"quant_method": method, **settings}}, is_allowed=True)


@pytest.mark.parametrize("ending", ["-AWQ", "-GPTQ-Int4", "-FP8-dynamic", "-quantized.w4a16"])
def test_the_base_models_pack_is_found_by_name_and_claims_no_calibration_or_gain(ending):
    pack = borrow_pack(quantised(f"someone/smollm2-360m-instruct{ending}"), FAMILY)
    assert (pack.directory, Pack.load(BASE).manifest.probes["year"].recalled.calibrated) == (BASE, True)
    for modes in (["flag"], ["suppress"], ["steer"], ["suppress", "steer"]):
        served = mitigated(pack, modes, has_sources=True)
        assert not any(probe.recalled.calibrated or probe.copied.calibrated for probe in served.probes.values())
        assert not any(effect.gain for effect in served.effects.values())


def test_a_fine_tune_gets_a_pack_only_by_name_and_only_one_of_its_size():
    tuned = quantised("someone/SmolLM2-360M-Instruct-Medical-AWQ")
    assert (borrow_pack(tuned, FAMILY), borrow_pack(tuned, FAMILY, BASE).directory) == (None, BASE)
    with pytest.raises(UserError, match="another size"):
        borrow_pack(tuned, FAMILY, shipped_models() / "SmolLM2-1.7B-Instruct")


def test_vectors_for_heads_are_dropped_where_awq_may_have_rescaled_them(monkeypatch):
    pack = Pack.load(BASE)
    steer = {book: each.model_copy(update={"component": site}) for (book, each), site in zip(pack.manifest.steer.items(), ["heads", "mlp"], strict=True)}  # fmt: skip
    monkeypatch.setattr(
        Pack, "load", lambda _: replace(pack, manifest=pack.manifest.model_copy(update={"steer": steer}))
    )
    assert [len(borrow_pack(quantised("m", method), FAMILY, BASE).vectors) for method in ("awq", "fp8")] == [1, 2]


@pytest.mark.parametrize("settings", [{"method": "bitsandbytes"}, {"method": "compressed-tensors", "transform_config": {"R1": {}}}])  # fmt: skip
def test_a_method_that_the_probes_cannot_read_is_refused(settings):
    with pytest.raises(UserError, match="the probes cannot read"):
        quantised("m", **settings)
