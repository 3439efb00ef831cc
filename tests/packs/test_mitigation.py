"""What a request's modes and options make of a pack's defaults."""

import pytest

from guard.errors import UserError
from guard.packs.mitigation import Tuning, mitigated
from guard.packs.pack import Manifest, Pack, Recalibration, SteerDefaults, SuppressDefaults
from guard.packs.risk import Calibration, FieldProbe
from tests.helpers.engine import random_vectors


def test_a_request_chooses_fields_and_beta_and_only_the_packs_setting_is_calibrated():
    calibration = Calibration(weights={"probe": 2}, bias=1, threshold=0.5, calibrated=True)
    probes = {"year": FieldProbe(layer=0, copied=calibration, recalled=calibration)}
    defaults = SuppressDefaults(fields=["year"], beta=0.5, slope=3, shift=-1)
    neurons = {"year": frozenset({(0, 1)}), "title": frozenset({(0, 1), (2, 3)})}
    pack = Pack(None, Manifest(model="", fingerprint="", probes=probes, suppress=defaults), None, None, neurons)

    def chosen(mode="suppress", **options):
        mitigation, probes = mitigated(pack, [mode], Tuning(**options))
        recalled, scaled = probes["year"].recalled, mitigation.suppression
        return (
            scaled and (len(scaled.neurons), scaled.beta),
            recalled.weights["probe"],
            recalled.bias,
            recalled.calibrated,
        )

    assert chosen() == ((1, 0.5), 6, 2, True)
    assert chosen(fields=["title", "year"], beta=0) == ((2, 0), 2, 1, False)
    assert chosen(beta=1) == chosen("flag", beta=0) == (None, 2, 1, True)
    with pytest.raises(UserError, match="no neurons for doi"):
        chosen(fields=["doi"])


def test_a_request_chooses_alpha_and_only_the_packs_settings_are_calibrated():
    calibration = Calibration(weights={"probe": 1}, bias=0, threshold=0.5, calibrated=True)
    manifest = Manifest(
        model="",
        fingerprint="",
        probes={"year": FieldProbe(layer=0, copied=calibration, recalled=calibration)},
        suppress=SuppressDefaults(fields=["year"], beta=0, slope=2),
        steer=SteerDefaults(component="mlp", alpha=5, slope=3, with_suppress=Recalibration(slope=4)),
    )
    pack = Pack(None, manifest, None, None, {"year": frozenset({(0, 1)})}, random_vectors("mlp"))

    def chosen(*modes, **options):
        mitigation, probes = mitigated(pack, modes, Tuning(**options))
        recalled, steering = probes["year"].recalled, mitigation.steering
        return steering and (steering.alpha, steering.dynamic), recalled.weights["probe"], recalled.calibrated

    assert chosen("steer") == chosen("steer", "suppress", beta=1) == ((5, True), 3, True)
    assert chosen("steer", "suppress") == ((5, True), 4, True)
    assert chosen("steer", "suppress", alpha=0) == (None, 2, True)
    assert [chosen("steer", alpha=2), chosen("steer", dynamic=False)] == [((2, True), 1, False), ((5, False), 1, False)]
