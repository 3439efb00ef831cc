"""Reading a pack, with as few libraries as each part may need."""

import shutil

import pytest

from guard.errors import UserError
from guard.packs.pack import NEURONS, PROBES, STEERING, Pack
from guard.paths import shipped_models
from tests.helpers.commands import run

LIBRARIES = {"torch", "numpy", "llguidance", "safetensors"}


@pytest.mark.parametrize(
    ("module", "allowed"),
    [("guard.engine.messages", set()), ("guard.packs.risk", set()), ("guard.packs.pack", {"numpy", "safetensors"})],
)
def test_a_light_install_can_import_it(module, allowed):
    loaded = run("python", "-c", f"import sys, {module}; print(*sys.modules)").stdout.split()
    assert module in loaded
    assert LIBRARIES.intersection(loaded) <= allowed


@pytest.mark.parametrize("name", [PROBES, NEURONS, STEERING])
def test_a_missing_file_is_named(tmp_path, name):
    shutil.copytree(shipped_models() / "SmolLM2-360M-Instruct", tmp_path / "pack", ignore=shutil.ignore_patterns(name))
    with pytest.raises(UserError, match=f"Cannot read [^:]*{name}:"):
        Pack.load(tmp_path / "pack")
