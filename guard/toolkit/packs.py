"""What training may use of `guard.packs`: a pack's files, and how the server measures a field's risk.

It needs no torch. `Token` and `FinishReason` are here so that labelling a stored reply needs none either.
"""

from guard.engine.messages import FinishReason, Token
from guard.packs.mitigation import Gain
from guard.packs.pack import (
    FORMAT,
    MANIFEST,
    NEURONS,
    PROBES,
    STEERING,
    Book,
    Manifest,
    Pack,
    Recalibration,
    SteerDefaults,
    SuppressDefaults,
    known_packs,
    user_packs,
)
from guard.packs.prompt_text import PromptText
from guard.packs.risk import (
    BASELINE,
    FIELD_RISKS,
    Calibration,
    FieldRisk,
    Signals,
    features,
    token_range,
    without_cut_field,
)

__all__ = [
    "BASELINE",
    "FIELD_RISKS",
    "FORMAT",
    "MANIFEST",
    "NEURONS",
    "PROBES",
    "STEERING",
    "Book",
    "Calibration",
    "FieldRisk",
    "FinishReason",
    "Gain",
    "Manifest",
    "Pack",
    "PromptText",
    "Recalibration",
    "Signals",
    "SteerDefaults",
    "SuppressDefaults",
    "Token",
    "features",
    "known_packs",
    "token_range",
    "user_packs",
    "without_cut_field",
]
