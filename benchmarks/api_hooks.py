r"""A hook for fuzzing the API with schemathesis, which is installed separately.

Without it, schemathesis would never name the served model, and would get little but 404s. Start a server, then run:

    CITEPROBE_MODEL=MODEL SCHEMATHESIS_HOOKS=benchmarks/api_hooks.py \
      schemathesis run URL/openapi.json --max-examples 100 --seed 1 \
      --checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance
"""

import os
from typing import Any

import schemathesis


def before_call(_context: Any, case: Any, _options: Any) -> None:
    if case.path.endswith("/completions") and isinstance(case.body, dict) and isinstance(case.body.get("model"), str):
        case.body["model"] = os.environ["CITEPROBE_MODEL"]
        case.body["max_completion_tokens"] = 4


schemathesis.hook(before_call)
