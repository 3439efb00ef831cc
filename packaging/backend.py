"""The build backend: hatchling, but `--config-settings=distribution=lite` builds `lite/` in place of the root.

pre-commit can install only a repository's root, and its hook should not bring PyTorch with it.
"""

import os
from pathlib import Path
from typing import Any

from hatchling import build
from hatchling.build import build_editable, build_sdist, get_requires_for_build_editable

__all__ = ["build_editable", "build_sdist", "build_wheel", "get_requires_for_build_editable"]


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    destination = Path(wheel_directory).resolve()
    if config_settings and config_settings.get("distribution") == "lite":
        # hatchling builds the working folder. Each build has a process to itself, so there is no need to go back.
        os.chdir(Path(__file__).with_name("lite"))
    name: str = build.build_wheel(str(destination), config_settings, metadata_directory)
    return name
