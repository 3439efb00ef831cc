import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
SHARED = Path(os.environ.get("CITEPROBE_DATA", ROOT.parent / "shared"))
