"""Following one choice as it is written: finding its references, looking them up, and deciding what is sent."""

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from guard.evidence.citation import Citation
from guard.evidence.finding import Finding
from guard.guarding.lookups import Lookup, Lookups
from guard.guarding.notes import write_notes
from guard.guarding.repair import Repairer
from guard.guarding.report import ChatReference, chat_reference
from guard.guarding.scorer import Risk, Scorer
from guard.packs.risk import without_cut_field
from guard.proxy.backends.channels import END_THINK, THINK
from guard.references import Field, Reference, ReferenceParser
from guard.references.context import has_context

LOOKING = Finding("unchecked", "It is being looked up.")
# Thinking ends with its line or its sentence. Elsewhere, an answer is speaking of the tag.
_THINKING_TAG = re.compile(rf"(?m){THINK}|(?:^|(?<=[.!?])|(?<=[.!?] )){END_THINK}")
# An upstream server's JSON can hold half a pair, which the tagger and the catalogue cannot take.
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Found:
    reference: Reference
    risks: dict[Field, Risk]
    lookup: Lookup


@dataclass(frozen=True)
class Settings:
    repair: bool = False
    notes: bool = True
    # The client asked for JSON, whatever the reply looks like.
    is_json: bool = False
    schema: Mapping[str, Any] | None = None


class Annotator:
    def __init__(self, choice: int, scorer: Scorer | None, lookups: Lookups, settings: Settings) -> None:
        self._choice, self._scorer, self._lookups, self._settings = choice, scorer, lookups, settings
        self._parser = ReferenceParser()
        self._repairer = Repairer(settings.notes, settings.is_json, settings.schema) if settings.repair else None
        # As it is sent, and as it is read: with blank lines in place of any thinking.
        self._text = self._answer = ""
        self._sent = 0
        self._may_be_thinking, self._may_have_thought, self._has_ended = True, not settings.is_json, False
        self._unscored: deque[Reference] = deque()
        self._found: list[Found] = []
        self._reports: list[ChatReference] = []

    @property
    def is_done(self) -> bool:
        return self._has_ended and all(found.lookup.finding for found in self._found)

    @property
    def references(self) -> list[ChatReference]:
        """Those that the client has been sent, with what is known of them now."""
        return self._reports if self._repairer else list(map(self._report, self._found))

    def add(self, text: str) -> None:
        self._text += text
        self._skip_thinking(len(text))
        self._forget_thinking(len(text))
        if not self._may_be_thinking:
            self._parse(self._text[len(self._answer) :])

    def end(self, cut_short: bool) -> None:
        rest = self._text[len(self._answer) :]
        self._parse(" " * len(rest) if self._may_be_thinking else rest)
        self._unscored += self._parser.finish()
        if cut_short:
            # Less than four digits would not have been read as a year.
            kept = (without_cut_field(own, self._text, whole=["year"]) for own in self._unscored)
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
        wanted = self._settings.notes and not self._settings.is_json and self._parser.accepts_prose
        return write_notes(self.references) if wanted else ""

    def _skip_thinking(self, added: int) -> None:
        """Some upstream servers leave the model's thinking in the content. It is sent on, and not read."""
        if not self._may_be_thinking:
            return
        opening = self._text[:100].lstrip()[: len(THINK)]
        if opening != THINK:
            self._may_be_thinking = THINK.startswith(opening) and len(self._text) < 100
            return
        end = self._text.find(END_THINK, max(len(self._text) - added - len(END_THINK), 0))
        self._may_be_thinking = end < 0
        self._parse("\n" * ((len(self._text) if end < 0 else end + len(END_THINK)) - len(self._answer)))

    def _forget_thinking(self, added: int) -> None:
        """Where a model's template opens the tag, only its end shows that the text so far was thinking."""
        start = max(len(self._text) - added - len(END_THINK), 0)
        if not self._may_have_thought or not (tag := _THINKING_TAG.search(self._text, start)):
            return
        self._may_have_thought = False
        is_in_code = self._text.count("`", 0, tag.start()) % 2
        if tag[0] == END_THINK and not is_in_code:
            self._parser, self._answer = ReferenceParser(), ""
            self._unscored, self._found, self._reports = deque(), [], []
            self._parse("\n" * tag.end())

    def _parse(self, text: str) -> None:
        self._unscored += self._parser.feed(_encodable(text))
        self._answer += text

    def _is_ready(self, reference: Reference) -> bool:
        is_scored = not self._scorer or self._scorer.has_scored(reference)
        return is_scored and (self._has_ended or has_context(reference, self._answer, self._settings.repair))

    def _look_up_scored(self) -> None:
        while self._unscored and self._is_ready(self._unscored[0]):
            reference = self._unscored.popleft()
            risks = self._scorer.risks(reference) if self._scorer else {}
            citation = Citation.from_reference(reference, self._answer)
            lookup = self._lookups.ask(citation, max((risk.value for risk in risks.values()), default=0))
            self._found.append(
                Found(replace(reference, fenced=True) if self._settings.is_json else reference, risks, lookup)
            )
            if self._repairer:
                self._lookups.await_finding(lookup)

    def _release_repaired(self, repairer: Repairer) -> str:
        held = self._found[len(self._reports) :]
        while held and held[0].lookup.finding:
            if not self._has_ended and repairer.needs_more(held[0].reference, self._text):
                break
            self._reports.append(
                repairer.repair(held[0].reference, self._report(held[0]), held[0].lookup.finding, self._text)
            )
            held.pop(0)
        starts = [own.start for own in (*(found.reference for found in held), *self._unscored)]
        if self._has_ended and not starts:
            return repairer.release(self._text, None)
        return repairer.release(self._text, min([self._parser.settled, *starts]))

    def _report(self, found: Found) -> ChatReference:
        return chat_reference(self._choice, found.reference, self._text, found.risks, found.lookup.finding or LOOKING)


def _encodable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)
