"""For schemathesis, which would otherwise never name the served model, and so get little but 404s."""

import os
from typing import Any

import schemathesis


def before_call(_context: Any, case: Any, _options: Any) -> None:
    if case.path.endswith("/completions") and isinstance(case.body, dict) and isinstance(case.body.get("model"), str):
        case.body["model"] = os.environ["CITEPROBE_MODEL"]
        case.body["max_completion_tokens"] = 4


schemathesis.hook(before_call)
