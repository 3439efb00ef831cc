"""Serving a quantised checkpoint with its base model's pack. Nothing that the pack measured is claimed for it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from guard.engine.quantisation import Quantisation
from guard.errors import UserError
from guard.packs.pack import Pack, known_packs, read_manifest

if TYPE_CHECKING:
    from guard.engine.families.family import Family

UNMEASURED = {"gain": None, "recalibration": None}


def borrow_pack(quantisation: Quantisation, family: "Family", directory: Path | None = None) -> Pack | None:
    """The pack in `directory`, or by default the one for a model of the base model's name."""
    named = (folder for folder in known_packs() if _model_of(folder).casefold() == quantisation.base.casefold())
    if not (folder := directory or next(named, None)):
        return None
    manifest = (pack := Pack.load(folder)).manifest
    if pack.weights.shape[2] != family.width("residual") or max(pack.layers) >= family.depth:
        raise UserError(f"The pack in {folder} is for a model of another size ({manifest.model}). Give another --pack.")
    # vLLM hides a mixture's neurons, and their weights here are not in a form to compute them from.
    suppress = manifest.suppress if not family.experts else None
    steer = {
        book: each for book, each in manifest.steer.items() if quantisation.keeps_heads or each.component != "heads"
    }
    changes = {
        "probes": {field: probe.with_both(calibrated=False) for field, probe in manifest.probes.items()},
        "suppress": suppress and suppress.model_copy(update=UNMEASURED),
        "steer": {book: each.model_copy(update=UNMEASURED | {"with_suppress": None}) for book, each in steer.items()},
    }
    return replace(
        pack, manifest=manifest.model_copy(update=changes), vectors={book: pack.vectors[book] for book in steer}
    )


def _model_of(folder: Path) -> str:
    """A damaged pack is for no model, and so does no harm."""
    with suppress(UserError):
        return PurePath(read_manifest(folder).model).name
    return ""
