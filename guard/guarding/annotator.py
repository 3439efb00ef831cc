"""Following one choice as it is written: finding its references, looking them up, and deciding what is sent."""

import re
from collections import deque
from dataclasses import dataclass, replace

from guard.evidence.citation import Citation
from guard.evidence.finding import Finding
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import Text
from guard.guarding.lookups import Lookup, Lookups
from guard.guarding.notes import write_notes
from guard.guarding.repair import Repairer
from guard.guarding.report import ChatReference, Risk, chat_reference
from guard.guarding.scorer import Scorer
from guard.packs.risk import without_cut_field
from guard.references import Field, Reference, ReferenceParser
from guard.references.context import has_context

LOOKING = Finding("unchecked", "It is being looked up.")
# An upstream server's JSON can hold half a pair, which the tagger and the catalogue cannot take.
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Found:
    reference: Reference
    risks: dict[Field, Risk]
    lookup: Lookup


class Annotator:
    def __init__(self, choice: int, request: ReplyRequest, scorer: Scorer | None, lookups: Lookups) -> None:
        self._choice, self._request, self._scorer, self._lookups = choice, request, scorer, lookups
        questions = [message["content"] for message in request.messages if message["role"] == "user"]
        self._question = questions[-1] if questions else ""
        self._parser = ReferenceParser(question=self._question)
        self._repairer = None
        if "repair" in request.modes:
            self._repairer = Repairer(request.notes, request.wants_json, request.schema)
        # The text is what the model wrote. The answer is what is read, with blank lines in place of any thinking.
        self._text = self._answer = ""
        self._sent = self._answer_start = 0
        self._has_ended = False
        self._unscored: deque[Reference] = deque()
        self._found: list[Found] = []
        self._reports: list[ChatReference] = []

    @property
    def is_done(self) -> bool:
        return self._has_ended and all(found.lookup.finding for found in self._found)

    @property
    def references(self) -> list[ChatReference]:
        """The references that the client has been sent, with what is known of them now."""
        return self._reports if self._repairer else list(map(self._report, self._found))

    def add(self, event: Text) -> None:
        start = len(self._text)
        self._text += event.text
        if self._scorer:
            self._scorer.align(start, event.offset)
        if event.thinking_length:
            self._leave_unread(start + event.thinking_length)
        self._parse(self._text[len(self._answer) :])

    def end(self, is_cut_short: bool) -> None:
        self._unscored += self._parser.finish()
        if is_cut_short:
            # A year is whole, since less than four digits would not have been read as one.
            kept = (without_cut_field(reference, self._text, whole=["year"]) for reference in self._unscored)
            self._unscored = deque(filter(None, kept))
        self._has_ended = True
        self._look_up_scored()
        for found in self._found:
            self._lookups.await_finding(found.lookup)

    def release(self) -> tuple[str, list[ChatReference]]:
        """The text that can be sent now, and the references that it completes."""
        self._look_up_scored()
        reported = len(self._reports)
        if self._repairer:
            text = self._release_repaired(self._repairer)
        else:
            self._reports += map(self._report, self._found[reported:])
            text, self._sent = self._text[self._sent :], len(self._text)
        return text, self._reports[reported:]

    def notes(self) -> str:
        wanted = self._request.notes and not self._request.wants_json and self._parser.accepts_prose
        return write_notes(self.references) if wanted else ""

    def _leave_unread(self, end: int) -> None:
        """The text up to `end` is thinking, so anything that was found in it is forgotten."""
        if len(self._answer) > self._answer_start:
            self._parser, self._answer = ReferenceParser(question=self._question), ""
            self._unscored, self._found, self._reports = deque(), [], []
        self._parse("\n" * (end - len(self._answer)))
        self._answer_start = end

    def _parse(self, text: str) -> None:
        self._unscored += self._parser.feed(_SURROGATE.sub("\ufffd", text))
        self._answer += text

    def _is_ready(self, reference: Reference) -> bool:
        if self._has_ended:
            return True
        is_scored = not self._scorer or self._scorer.has_scored(reference)
        return is_scored and has_context(reference, self._answer, bool(self._repairer))

    def _look_up_scored(self) -> None:
        while self._unscored and self._is_ready(self._unscored[0]):
            reference = self._unscored.popleft()
            risks = self._scorer.risks(reference) if self._scorer else {}
            citation = Citation.from_reference(reference, self._answer)
            lookup = self._lookups.ask(citation, max((risk.value for risk in risks.values()), default=0))
            if self._request.wants_json:
                reference = replace(reference, fenced=True)
            self._found.append(Found(reference, risks, lookup))
            if self._repairer:
                self._lookups.await_finding(lookup)

    def _release_repaired(self, repairer: Repairer) -> str:
        held = deque(self._found[len(self._reports) :])
        while held and (finding := held[0].lookup.finding):
            if not self._has_ended and repairer.needs_more(held[0].reference, self._text):
                break
            found = held.popleft()
            self._reports.append(repairer.repair(found.reference, self._report(found), finding, self._text))
        starts = [found.reference.start for found in held] + [reference.start for reference in self._unscored]
        if self._has_ended and not starts:
            return repairer.release(self._text, None)
        return repairer.release(self._text, min([self._parser.settled, *starts]))

    def _report(self, found: Found) -> ChatReference:
        return chat_reference(self._choice, found.reference, self._text, found.risks, found.lookup.finding or LOOKING)
