"""Reading a pack, with as few libraries as each part may need."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from guard.errors import UserError
from guard.packs.mitigation import mitigated
from guard.packs.pack import MANIFEST, NEURONS, PROBES, STEERING, Pack
from guard.paths import shipped_models
from guard.references import FIELDS
from tests.helpers.commands import run

LIBRARIES = {"torch", "numpy", "llguidance", "safetensors"}
FORMAT_1 = Path(__file__).parents[1] / "data" / "pack-1"


@pytest.mark.parametrize(
    ("module", "allowed"),
    [("guard.engine.messages", set()), ("guard.packs.risk", set()), ("guard.packs.pack", {"numpy", "safetensors"})],
)
def test_a_light_install_can_import_it(module, allowed):
    loaded = run("python", "-c", f"import sys, {module}; print(*sys.modules)").stdout.split()
    assert module in loaded
    assert LIBRARIES.intersection(loaded) <= allowed


@pytest.mark.parametrize("name", [PROBES, NEURONS, *STEERING.values()])
def test_a_missing_file_is_named(tmp_path, name):
    shutil.copytree(shipped_models() / "SmolLM2-360M-Instruct", tmp_path / "pack", ignore=shutil.ignore_patterns(name))
    with pytest.raises(UserError, match=f"Cannot read [^:]*{name}:"):
        Pack.load(tmp_path / "pack")


def test_a_pack_of_format_1_gives_the_same_scores_and_serves_every_mode():
    pack, stored = Pack.load(FORMAT_1), json.loads((FORMAT_1 / MANIFEST).read_text())
    states, rows = np.random.default_rng(0).normal(size=(32, 960)), load_file(FORMAT_1 / PROBES)["weights"]
    expected = [states[stored["probes"][field]["layer"]] @ row for field, row in zip(FIELDS, rows, strict=True)]
    np.testing.assert_allclose((pack.weights * states[pack.layers]).sum(axis=(1, 2)), expected)
    assert pack.manifest.results == stored["results"]
    served = mitigated(pack, ["suppress", "steer"], has_sources=True)
    assert (served.mitigation.suppression.beta, served.mitigation.steering.alpha) == (0, 10)
    assert served.probes["year"].recalled.model_dump(exclude={"abstain_threshold"}) == stored["probes"]["year"]["recalled"]  # fmt: skip
    assert [effect.gain for effect in served.effects.values()] == [None, None]
    assert "| pack-1 |" in run("citeprobe-train", "compare", "--packs", FORMAT_1).stdout
