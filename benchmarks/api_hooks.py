r"""A hook for fuzzing the API with schemathesis, which is installed separately.

Without it, schemathesis would never name the served model, and would get little but 404s. Start a server, then run:

    CITEPROBE_MODEL=MODEL SCHEMATHESIS_HOOKS=benchmarks/api_hooks.py \
      schemathesis run URL/openapi.json --max-examples 100 --seed 1 \
      --checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance
"""

import os
from typing import Any

import schemathesis

# The key that keeps a reply short, for each protocol's routes.
LIMITS = {
    "/v1/chat/completions": "max_completion_tokens",
    "/v1/responses": "max_output_tokens",
    "/v1/messages": "max_tokens",
}


def before_call(_context: Any, case: Any, _options: Any) -> None:
    for route, limit in LIMITS.items():
        if case.path.startswith(route) and isinstance(case.body, dict) and isinstance(case.body.get("model", ""), str):
            case.body |= {"model": os.environ["CITEPROBE_MODEL"], limit: 4}
            case.body |= {"input": "Hi"} if route == "/v1/responses" and not case.body.get("input") else {}


schemathesis.hook(before_call)
