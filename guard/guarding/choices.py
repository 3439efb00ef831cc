"""Deciding which of a reply's events go out, and in what order. Nothing here waits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from guard.evidence.conversation.supplied import Supplied
from guard.guarding.annotator import Annotator
from guard.guarding.backend import ModelReply, ReplyRequest
from guard.guarding.calls import Calls
from guard.guarding.events import End, Event, ScoredToken, Source, Text, ToolUse
from guard.guarding.lookups import Lookups
from guard.guarding.report import ChatProblem, ChatReference, Guard
from guard.guarding.scorer import Conversation, Scorer
from guard.report import RecordReport


class Choices:
    def __init__(self, request: ReplyRequest, reply: ModelReply, lookups: Lookups) -> None:
        self._request, self._reply, self._lookups = request, reply, lookups
        self._supplied = Supplied(request.messages, request.has_unread_parts)
        self._annotators: dict[int, Annotator] = {}
        self._calls: dict[int, Calls] = {}
        self._scorers: dict[int, Scorer] = {}
        self._writing: set[int] = set()
        # Each choice's end, while it waits for verdicts. It has none if the model failed.
        self._waiting: dict[int, End | None] = {}
        self._problems: list[ChatProblem] = []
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
            text, guard = self._released(choice)
            yield replace(event, text=text, guard=guard, repairs=self._annotators[choice].repairs if guard else ())
        elif isinstance(event, ToolUse):
            yield from self._calls[choice].add(event)
        elif isinstance(event, Source):
            self._supplied.add(event.text)
        elif isinstance(event, End):
            self._end(choice, event)
        else:
            yield event

    def _begin(self, choice: int) -> None:
        if self._reply.risk_source:
            self._scorers[choice] = Scorer(self._conversation, self._reply.probes, self._request.threshold)
        scorer, lookups, supplied = self._scorers.get(choice), self._lookups, self._supplied
        self._annotators[choice] = Annotator(choice, self._request, scorer, lookups, supplied)
        self._calls[choice] = Calls(
            self._request, lambda request, call_id: Annotator(choice, request, None, lookups, supplied, call_id)
        )
        self._writing.add(choice)

    def _end(self, choice: int, end: End | None) -> None:
        is_cut_short = end is None or end.is_cut_short
        self._annotators[choice].end(is_cut_short)
        self._calls[choice].end(is_cut_short)
        self._writing.remove(choice)
        self._waiting[choice] = end

    def _after_waiting(self, event: Event) -> Iterator[Event]:
        self.trailing.append(event)
        if not self._waiting:
            yield from self.trailing
            self.trailing = []

    def _released(self, choice: int, with_verdicts: bool = True) -> tuple[str, Guard | None]:
        annotator = self._annotators[choice]
        verdicts = annotator.new_verdicts() if with_verdicts else []
        text, references = annotator.release()
        return text, self._guard(verdicts + references) if verdicts or references else None

    def _release(self, choice: int, with_verdicts: bool = True) -> Iterator[Event]:
        text, guard = self._released(choice, with_verdicts)
        if text or guard:
            yield Text(text, choice=choice, guard=guard, repairs=self._annotators[choice].repairs)

    def _finish_waiting(self) -> Iterator[Event]:
        for choice, end in list(self._waiting.items()):
            # Findings go on arriving, so one that came between these two lines would otherwise never be released.
            is_done = self._annotators[choice].is_done and self._calls[choice].is_done
            yield from self._release(choice, with_verdicts=not (is_done and end))
            if is_done:
                yield from self._finish(choice)

    def _finish(self, choice: int) -> Iterator[Event]:
        if note := self._annotators[choice].note():
            yield Text(note, choice=choice)
        yield from self._calls[choice].release()
        self._problems += self._annotators[choice].problems
        if end := self._waiting.pop(choice):
            references = []
            for begun in sorted(self._annotators):
                references += self._annotators[begun].references + self._calls[begun].references
            guard = self._guard(references)
            guard.problems, guard.mitigations = list(self._problems), dict(self._reply.effects)
            if "ground" in self._request.modes:
                shelf = self._reply.shelf
                guard.offered = list(map(RecordReport.of, shelf.offered if shelf else ()))
                guard.replaced = list(shelf.replaced if shelf else ())
            yield replace(end, guard=guard)

    def _guard(self, references: list[ChatReference]) -> Guard:
        guard = Guard(mode=list(self._request.modes), risk_source=self._reply.risk_source, references=references)
        if "steer" in self._request.modes:
            counts = Counter[str]()
            for scorer in self._scorers.values():
                counts.update(scorer.steering)
            guard.steering = dict(counts)
        return guard
