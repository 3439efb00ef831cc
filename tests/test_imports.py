import ast
from pathlib import Path

import pytest

GUARD = Path(__file__).parents[1] / "guard"
# Each may import only those ahead of it.
ORDER = """errors paths files text json_limits progress options
references engine evidence report risk pack drafts proxy api cli""".split()


def imported(part):
    files = list((GUARD / part).rglob("*.py")) or [GUARD / f"{part}.py"]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [own.name for node in nodes if isinstance(node, ast.Import) for own in node.names]
    return {name.removeprefix("guard.").partition(".")[0] for name in names}


@pytest.mark.parametrize("part", ORDER)
def test_imports_run_one_way(part):
    forbidden = {*ORDER[ORDER.index(part) + 1 :], "training", "references" if part == "engine" else "torch"}
    assert not imported(part) & forbidden


def test_every_part_has_a_place():
    assert {own.stem for own in GUARD.iterdir()} - {"__init__", "__pycache__", "py"} == set(ORDER)
