"""The references in the arguments of one choice's tool calls."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from guard.guarding.annotator import Annotator
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import Text, ToolUse
from guard.guarding.patches import as_applied, is_patch
from guard.guarding.report import ChatReference


class Calls:
    """Arguments are read once the choice has ended. Under `repair`, the calls wait until then, behind all its text."""

    def __init__(self, request: ReplyRequest, new_annotator: Callable[[ReplyRequest, str], Annotator]) -> None:
        self._request, self._new_annotator = request, new_annotator
        self._pieces: dict[int, list[ToolUse]] = {}
        self._annotators: dict[int, Annotator] = {}
        self._only_flagged: set[int] = set()
        self._are_held = request.is_repaired

    @property
    def is_done(self) -> bool:
        return all(annotator.is_done for annotator in self._annotators.values())

    @property
    def references(self) -> list[ChatReference]:
        return [reference for annotator in self._annotators.values() for reference in annotator.references]

    def add(self, piece: ToolUse) -> Iterator[ToolUse]:
        self._pieces.setdefault(piece.index, []).append(piece)
        if not self._are_held:
            yield piece

    def end(self, is_cut_short: bool) -> None:
        for index, pieces in self._pieces.items():
            schema = self._request.tool_schemas.get("".join(piece.name or "" for piece in pieces))
            request = replace(self._request, notes=False, wants_json=True, schema=schema)
            free_text = "".join(piece.free_text for piece in pieces)
            text = free_text or "".join(piece.arguments for piece in pieces)
            # A change could break a tool's own grammar, or the lines that a patch must match.
            if free_text or is_patch(text):
                request = replace(request, modes=["flag"])
                self._only_flagged.add(index)
            call_id = next((piece.id for piece in pieces if piece.id), str(index))
            annotator = self._annotators[index] = self._new_annotator(request, call_id)
            annotator.add(Text(as_applied(text) if is_patch(text) else text))
            annotator.end(is_cut_short)

    def release(self) -> Iterator[ToolUse]:
        """The held calls, once all are done. The first piece of a corrected call has all of its arguments."""
        for index, annotator in self._annotators.items() if self._are_held else ():
            pieces, arguments = self._pieces[index], annotator.release()[0]
            if index in self._only_flagged or arguments == "".join(piece.arguments for piece in pieces):
                yield from pieces
            else:
                yield replace(pieces[0], arguments=arguments)
                yield from (replace(piece, arguments="") for piece in pieces[1:])
