import os
from pathlib import Path

from platformdirs import user_data_path


def shipped_models() -> Path:
    """`models/` is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / "_models" if (package / "_models").is_dir() else package.parent / "models"


def user_data() -> Path:
    return Path(os.environ.get("CITEPROBE_HOME") or user_data_path("citeprobe", appauthor=False))
