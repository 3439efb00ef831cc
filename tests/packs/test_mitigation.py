"""What a request's modes and options make of a pack's defaults."""

from dataclasses import replace

import pytest

from guard.errors import UserError
from guard.packs.mitigation import Gain, Tuning, mitigated
from guard.packs.pack import Manifest, Pack, Recalibration, SteerDefaults, SuppressDefaults
from guard.packs.risk import Calibration, FieldRisk
from tests.helpers.engine import random_vectors

CALIBRATION = Calibration(weights={"probe": 1}, bias=1, threshold=0.5, calibrated=True)
NULL, CLEAR = (Gain(measure="copies", before=50, points=3, low=low, high=9, examples=40) for low in (-1, 1))
PACK = Pack(
    None,
    Manifest(
        model="",
        fingerprint="",
        layers=[0],
        probes={"year": FieldRisk(copied=CALIBRATION, recalled=CALIBRATION)},
        suppress=SuppressDefaults(fields=["year"], beta=0.5, gain=NULL, recalibration=Recalibration(slope=2, shift=-1)),
        steer={
            "closed": SteerDefaults(component="mlp", alpha=5, recalibration=Recalibration(slope=3), with_suppress=Recalibration(slope=4)),
            "open": SteerDefaults(component="heads", alpha=2, gain=CLEAR),
        },
    ),
    None,
    None,
    {"year": frozenset({(0, 1)}), "title": frozenset({(0, 1), (2, 3)})},
    {"closed": random_vectors("mlp"), "open": random_vectors("heads")},
)  # fmt: skip


def test_a_request_chooses_fields_and_beta_and_only_the_packs_setting_is_calibrated():
    def chosen(mode="suppress", **options):
        served = mitigated(PACK, [mode], Tuning(**options))
        recalled, scaled = served.probes["year"].recalled, served.mitigation.suppression
        return scaled and (len(scaled.neurons), scaled.beta), recalled.weights["probe"], recalled.bias, recalled.calibrated  # fmt: skip

    assert chosen() == ((1, 0.5), 2, 1, True)
    assert chosen(fields=["title", "year"], beta=0) == ((2, 0), 1, 1, False)
    assert chosen(beta=1) == chosen("flag", beta=0) == (None, 1, 1, True)
    with pytest.raises(UserError, match="no neurons for doi"):
        chosen(fields=["doi"])


def test_a_request_chooses_alpha_and_only_the_packs_settings_are_calibrated():
    def chosen(*modes, **options):
        served = mitigated(PACK, modes, Tuning(**options))
        recalled, steering = served.probes["year"].recalled, served.mitigation.steering
        return steering and (steering.alpha, steering.dynamic), recalled.weights["probe"], recalled.calibrated

    assert chosen("steer") == chosen("steer", "suppress", beta=1) == ((5, True), 3, True)
    assert chosen("steer", "suppress") == ((5, True), 4, True)
    assert chosen("steer", "suppress", alpha=0) == (None, 2, True)
    assert [chosen("steer", alpha=2), chosen("steer", dynamic=False)] == [((2, True), 1, False), ((5, False), 1, False)]


def test_sources_get_the_open_books_vectors_where_the_pack_has_them():
    def component(pack, has_sources):
        return mitigated(pack, ["steer"], has_sources=has_sources).mitigation.steering.vectors.component

    closed_only = replace(PACK, vectors={"closed": PACK.vectors["closed"]})
    assert [component(PACK, True), component(PACK, False), component(closed_only, True)] == ["heads", "mlp", "mlp"]


def test_a_gain_is_told_only_for_the_very_setting_that_was_measured():
    def told(*modes, has_sources=True, **options):
        effects = mitigated(PACK, ["flag", *modes], Tuning(**options), has_sources).effects
        return [effect.summary for effect in effects.values()]

    unmeasured = "The pack has measured no gain for this setting."
    assert told("steer") == ["The pack measured a gain in copies: +3.0 points [+1.0, +9.0] on 40 examples."]
    assert told("suppress")[0].startswith("The pack measured no clear gain in copies")
    assert told("steer", alpha=7) == told("steer", has_sources=False) == told("suppress", beta=0) == [unmeasured]
    assert told("steer", "suppress") == [unmeasured, unmeasured]
    assert (told(), told("suppress", beta=1)) == ([], ["This setting leaves the model as it is."])
