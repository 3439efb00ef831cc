"""Deciding which of a reply's events go out, and in what order. Nothing here waits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from guard.guarding.annotator import Annotator
from guard.guarding.backend import ModelReply, ReplyRequest
from guard.guarding.events import End, Event, ScoredToken, Text
from guard.guarding.lookups import Lookups
from guard.guarding.report import ChatReference, Guard
from guard.guarding.scorer import Conversation, Scorer


class Choices:
    def __init__(self, request: ReplyRequest, reply: ModelReply, lookups: Lookups) -> None:
        self._request, self._reply, self._lookups = request, reply, lookups
        self._annotators: dict[int, Annotator] = {}
        self._scorers: dict[int, Scorer] = {}
        self._writing: set[int] = set()
        # Each choice's end, while it waits for verdicts. It has none if the model failed.
        self._waiting: dict[int, End | None] = {}
        # What must follow those ends, such as the usage.
        self.trailing: list[Event] = []

    @property
    def are_waiting(self) -> bool:
        return bool(self._waiting)

    def advance(self, events: Sequence[Event], has_ended: bool, has_failed: bool) -> Iterator[Event]:
        """What can be sent, given the model's new events and the findings that have arrived."""
        for event in events:
            yield from self._read(event)
            yield from self._finish_waiting()
        for choice in sorted(self._writing):
            if has_ended:
                self._end(choice, None if has_failed else End("stop", choice=choice))
            else:
                yield from self._release(choice)
        yield from self._finish_waiting()

    @cached_property
    def _conversation(self) -> Conversation:
        return Conversation(self._request.messages)

    def _read(self, event: Event) -> Iterator[Event]:
        choice = event.choice
        if choice is not None and choice not in self._annotators:
            self._begin(choice)
        if choice is None or choice not in self._writing:
            yield from self._after_waiting(event)
        elif isinstance(event, ScoredToken):
            self._scorers[choice].add(event)
        elif isinstance(event, Text):
            self._annotators[choice].add(event)
            text, references = self._annotators[choice].release()
            yield replace(event, text=text, guard=self._guard(references) if references else None)
        elif isinstance(event, End):
            self._end(choice, event)
        else:
            yield event

    def _begin(self, choice: int) -> None:
        if self._reply.risk_source:
            self._scorers[choice] = Scorer(self._conversation, self._reply.probes, self._request.threshold)
        self._annotators[choice] = Annotator(choice, self._request, self._scorers.get(choice), self._lookups)
        self._writing.add(choice)

    def _end(self, choice: int, end: End | None) -> None:
        self._annotators[choice].end(is_cut_short=end is None or end.is_cut_short)
        self._writing.remove(choice)
        self._waiting[choice] = end

    def _after_waiting(self, event: Event) -> Iterator[Event]:
        self.trailing.append(event)
        if not self._waiting:
            yield from self.trailing
            self.trailing = []

    def _release(self, choice: int) -> Iterator[Event]:
        text, references = self._annotators[choice].release()
        if text or references:
            yield Text(text, choice=choice, guard=self._guard(references) if references else None)

    def _finish_waiting(self) -> Iterator[Event]:
        for choice in list(self._waiting):
            # Findings go on arriving, so one that came between these two lines would otherwise never be released.
            is_done = self._annotators[choice].is_done
            yield from self._release(choice)
            if not is_done:
                continue
            if notes := self._annotators[choice].notes():
                yield Text(notes, choice=choice)
            if end := self._waiting.pop(choice):
                annotators = (annotator for _, annotator in sorted(self._annotators.items()))
                references = [reference for annotator in annotators for reference in annotator.references]
                yield replace(end, guard=self._guard(references))

    def _guard(self, references: list[ChatReference]) -> Guard:
        guard = Guard(mode=list(self._request.modes), risk_source=self._reply.risk_source, references=references)
        if "steer" in self._request.modes:
            counts = Counter[str]()
            for scorer in self._scorers.values():
                counts.update(scorer.steering)
            guard.steering = dict(counts)
        return guard
