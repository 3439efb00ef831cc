"""A reply of the model, as training keeps it."""

from functools import cached_property

from pydantic import BaseModel

from guard.toolkit.packs import FinishReason, Token, without_cut_field
from guard.toolkit.references import Reference, find_references


class RecordedReply(BaseModel):
    id: int
    # The text is the prompt's opening, then what the model wrote. Tokens' offsets count from the start of both.
    text: str
    tokens: list[Token]
    finish_reason: FinishReason
    # What the model thought before the text, with its tags.
    thought: str = ""

    @cached_property
    def references(self) -> list[Reference]:
        """They are without any field that the token limit may have cut."""
        found = find_references(self.text)
        if self.finish_reason != "length":
            return found
        return list(filter(None, (without_cut_field(reference, self.text) for reference in found)))
