"""What `ground` adds to the body that the model is sent."""

from collections.abc import Mapping
from typing import Any

from guard.guarding.backend import ReplyRequest
from guard.proxy.protocols.turns import with_text_added

# A side question wants one entry in plain words, whatever the answer's own shape is.
_OF_THE_ANSWER = frozenset(
    "tools tool_choice parallel_tool_calls functions function_call response_format grammar json_schema guided_json "
    "structured_outputs prediction continue_final_message add_generation_prompt stream stream_options stop".split()
)


def body_of(request: ReplyRequest) -> Mapping[str, Any]:
    body = request.body
    if request.aside:
        rest = {key: value for key, value in body.items() if key not in _OF_THE_ANSWER}
        return rest | {"messages": [{"role": "user", "content": request.aside}]}
    if not request.offer:
        return body
    # The works come after any sources that the conversation has, and ahead of an answer that the client has begun.
    messages = list(body["messages"])
    place = max(place for place, message in enumerate(messages) if message.get("role") in ("user", "tool"))
    messages[place] = with_text_added(messages[place], request.offer)
    return {**body, "messages": messages}
