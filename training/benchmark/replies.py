"""A reply of the model, as training keeps it."""

from pydantic import BaseModel

from guard.toolkit.packs import FinishReason, Token


class RecordedReply(BaseModel):
    id: int
    # The text is the prompt's opening, then what the model wrote. Tokens' offsets count from the start of both.
    text: str
    tokens: list[Token]
    finish_reason: FinishReason
