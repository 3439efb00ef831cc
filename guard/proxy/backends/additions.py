"""What `ground` adds to the body that the model is sent."""

from collections.abc import Mapping
from typing import Any

from guard.guarding.backend import ReplyRequest

# A side question wants one entry in plain words, whatever the answer's own shape is.
_OF_THE_ANSWER = ("tools", "tool_choice", "parallel_tool_calls", "response_format", "stream", "stream_options", "stop")


def body_of(request: ReplyRequest) -> Mapping[str, Any]:
    body = request.body
    if request.aside:
        rest = {key: value for key, value in body.items() if key not in _OF_THE_ANSWER}
        return rest | {"messages": [{"role": "user", "content": request.aside}]}
    if not request.offer:
        return body
    # The works come last, after any sources that the conversation has.
    *earlier, last = body["messages"]
    content = last.get("content")
    if last.get("role") not in ("user", "tool") or not isinstance(content, str | list):
        earlier, last, content = [*earlier, last], {"role": "user"}, ""
    joined = (
        content + request.offer if isinstance(content, str) else [*content, {"type": "text", "text": request.offer}]
    )
    return {**body, "messages": [*earlier, last | {"content": joined}]}
