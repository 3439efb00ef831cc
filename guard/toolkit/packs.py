"""What training may use of `guard.packs`: a pack's files, and how the server measures a field's risk.

It needs no torch. `Token` and `FinishReason` are here so that labelling a stored reply needs none either.
"""

from guard.engine.messages import FinishReason, Token
from guard.packs.pack import (
    MANIFEST,
    NEURONS,
    PROBES,
    STEERING,
    Manifest,
    Pack,
    Recalibration,
    SteerDefaults,
    SuppressDefaults,
    known_packs,
    user_packs,
)
from guard.packs.risk import Calibration, FieldProbe, PromptText, Signals, measure, token_range, without_cut_field

__all__ = [
    "MANIFEST",
    "NEURONS",
    "PROBES",
    "STEERING",
    "Calibration",
    "FieldProbe",
    "FinishReason",
    "Manifest",
    "Pack",
    "PromptText",
    "Recalibration",
    "Signals",
    "SteerDefaults",
    "SuppressDefaults",
    "Token",
    "known_packs",
    "measure",
    "token_range",
    "user_packs",
    "without_cut_field",
]
