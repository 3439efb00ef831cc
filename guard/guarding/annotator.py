"""Following one choice as it is written: finding its references, looking them up, and deciding what is sent."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from guard.evidence.citation import Citation
from guard.evidence.conversation.copies import judge_beside_unread, judge_copy
from guard.evidence.conversation.details import copied_details
from guard.evidence.conversation.supplied import Supplied
from guard.evidence.conversation.works import SuppliedWork
from guard.evidence.finding import Finding
from guard.evidence.records import CONVERSATION
from guard.evidence.repeats import repeats
from guard.evidence.spans import Span
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import Splice, Text
from guard.guarding.grounding.identity import may_be_heading
from guard.guarding.lookups import Lookup, Lookups
from guard.guarding.markers import dangling_markers
from guard.guarding.notes import Standing, write_note
from guard.guarding.repair import Repairer
from guard.guarding.report import ChatProblem, ChatReference, ProblemKind, Risk, chat_reference
from guard.guarding.scorer import Scorer
from guard.packs.risk import without_cut_field
from guard.references import Field, Reference, ReferenceParser
from guard.references.context import has_context
from guard.references.links import link_key
from guard.references.prose.leftovers import unread_entries

LOOKING = Finding("unchecked", "It is being looked up.")
# An upstream server's JSON can hold half a pair, which the tagger and the catalogue cannot take.
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Found:
    reference: Reference
    risks: dict[Field, Risk]
    lookup: Lookup
    originals: list[SuppliedWork]
    is_grounded: bool
    may_be_from_unread: bool
    is_in_call: bool

    @property
    def finding(self) -> Finding | None:
        return self._judged if self.lookup.finding else None

    @property
    def judged_links(self) -> list[str]:
        finding, doi = self.finding or LOOKING, self.lookup.citation.values.get("doi")
        links = [link.text] if (link := finding.details.get("url")) and link.status != "unknown" else []
        links += [doi] if doi and finding.statuses.get("doi", "unknown") != "unknown" else []
        return list(map(link_key, links))

    @property
    def is_too_risky(self) -> bool:
        """Whether `abstain` leaves it out. What the user supplied, or the reply disowns, always stays."""
        finding, citation = self.finding or LOOKING, self.lookup.citation
        if finding.verdict == "verified" or self.originals or citation.is_disowned or "title" not in citation.values:
            return False
        open_risks = (risk for field, risk in self.risks.items() if finding.statuses.get(field) != "correct")
        return any(risk.calls_for_abstaining for risk in open_risks)

    @cached_property
    def _judged(self) -> Finding:
        assert self.lookup.finding
        finding = judge_copy(self.lookup.citation, self.originals, self.lookup.finding)
        if self.is_in_call and finding.correction and CONVERSATION in finding.correction.sources.values():
            # The call may be meant to change the very record that the conversation holds.
            finding = replace(finding, correction=None)
        if self.is_grounded and not self.originals:
            finding = _under_ground(finding, self.lookup.citation)
        return judge_beside_unread(finding) if self.may_be_from_unread else finding


def _under_ground(finding: Finding, citation: Citation) -> Finding:
    """A title that is all there is to confirm is enough. An unconfirmed reference does not reach the client."""
    if finding.record and finding.verdict == "unchecked" and set(finding.statuses.values()) == {"correct"}:
        return replace(finding, verdict="verified", reason=f"Confirmed by {finding.record.source or 'the catalogue'}.")
    if finding.record or "title" not in citation.values or may_be_heading(citation):
        return finding
    return replace(finding, may_withdraw=not citation.is_disowned and citation.medium != "other")


def _is_entry(reference: Reference) -> bool:
    """Steps that mention a source in passing are no list of references."""
    return reference.is_in_bibliography or not reference.is_known


class Annotator:
    def __init__(
        self,
        choice: int,
        request: ReplyRequest,
        scorer: Scorer | None,
        lookups: Lookups,
        supplied: Supplied,
        call_id: str | None = None,
    ) -> None:
        """With `call_id`, the text is the arguments of that tool call."""
        self._choice, self._request, self._scorer, self._lookups = choice, request, scorer, lookups
        self._supplied, self._call_id = supplied, call_id
        self._parser = self._new_parser()
        self._repairer = None
        self._abstains = "abstain" in request.modes and scorer is not None
        if request.is_repaired or self._abstains:
            # A call that lost a reference could do something else than was meant, and nobody would be told.
            self._repairer = Repairer(request.notes, request.wants_json, request.schema, withdraws=call_id is None)
        # The text is what the model wrote. The answer is what is read, with blank lines in place of any thinking.
        self._text = self._answer = ""
        self._sent = self._answer_start = 0
        self._has_ended = False
        self._unscored: deque[Reference] = deque()
        self._found: list[Found] = []
        # These are the references that the client has been sent, and the places of those that had no verdict yet.
        self._standings: list[Standing] = []
        self._unsettled: list[int] = []

    @property
    def is_done(self) -> bool:
        return self._has_ended and all(found.lookup.finding for found in self._found)

    @property
    def references(self) -> list[ChatReference]:
        """The references that the client has been sent, with what is known of them now."""
        return [standing.report for standing in self._current_standings]

    @property
    def repairs(self) -> list[Splice]:
        return self._repairer.splices if self._repairer else []

    @cached_property
    def problems(self) -> list[ChatProblem]:
        """What points to nothing, is unread or is listed twice. It is known once all the text has been released."""
        read, leftovers = [found.reference for found in self._found], self._parser.leftovers
        earlier = "\n".join(message["content"] for message in self._request.messages if message["role"] == "assistant")
        entries = list(filter(_is_entry, read))
        unread = unread_entries(entries, leftovers) if entries else []
        markers = dangling_markers(self._answer, [*read, *unread], self._supplied, earlier)
        # A reference's finding has already said what there is to say of its link.
        judged = {key for found in self._found for key in found.judged_links}
        markers = [span for span in markers if link_key(self._answer[span.start : span.end]) not in judged]
        problems = [self._problem("marker", span) for span in markers]
        problems += (self._problem("unread", Span(entry.start, entry.end)) for entry in unread)
        return [*filter(None, problems), *self._repeats()]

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
        # A provider can cite its source after the reference. Only `flag` can still change what it said of that one.
        if self._supplied.has_grown and not self._repairer:
            self._found = [replace(one, originals=self._supplied.originals(one.lookup.citation)) for one in self._found]
        self._look_up_scored()
        for found in self._found:
            self._lookups.await_finding(found.lookup)

    def release(self) -> tuple[str, list[ChatReference]]:
        """The text that can be sent now, and the references that it completes."""
        self._look_up_scored()
        reported = len(self._standings)
        if self._repairer:
            text = self._release_repaired(self._repairer)
        else:
            self._standings += map(self._standing, self._found[reported:])
            places = range(reported, len(self._standings))
            self._unsettled += (place for place in places if self._standings[place].finding is LOOKING)
            text, self._sent = self._text[self._sent :], len(self._text)
        return text, [standing.report for standing in self._standings[reported:]]

    def new_verdicts(self) -> list[ChatReference]:
        """The references that were sent without a verdict, and now have one."""
        settled = [place for place in self._unsettled if self._found[place].lookup.finding]
        for place in settled:
            self._standings[place] = self._standing(self._found[place])
        self._unsettled = sorted(set(self._unsettled).difference(settled)) if settled else self._unsettled
        return [self._standings[place].report for place in settled]

    def note(self) -> str:
        if not self._request.notes or self._request.wants_json or not self._parser.accepts_prose:
            return ""
        has_catalog, shelf = self._lookups.has_catalog, self._lookups.shelf
        return write_note(self._current_standings, self.problems, self._request.notes, has_catalog, shelf)

    @property
    def _current_standings(self) -> list[Standing]:
        return self._standings if self._repairer else list(map(self._standing, self._found))

    def _new_parser(self) -> ReferenceParser:
        questions = [message["content"] for message in self._request.messages if message["role"] == "user"]
        return ReferenceParser(question=questions[-1] if questions else "", find_titles=self._known_titles)

    def _known_titles(self, line: str) -> list[Span]:
        shelf = self._lookups.shelf
        return self._supplied.titles_in(line) or (sorted(shelf.titles_in(line)) if shelf else [])

    def _leave_unread(self, end: int) -> None:
        """The text up to `end` is thinking, so anything that was found in it is forgotten."""
        if len(self._answer) > self._answer_start:
            self._parser, self._answer = self._new_parser(), ""
            self._unscored, self._found, self._standings, self._unsettled = deque(), [], [], []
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
            originals = self._supplied.originals(citation)
            # No record may refute what was copied faithfully.
            unclear = citation.unclear_details | copied_details(citation, originals)
            citation = replace(citation, private=self._supplied.private_fields(citation), unclear_details=unclear)
            lookup = self._lookups.ask(citation, max((risk.value for risk in risks.values()), default=0))
            if self._request.wants_json:
                reference = replace(reference, fenced=True)
            may_be_from_unread = self._supplied.has_unread_parts and not any(work.is_trusted for work in originals)
            is_grounded, is_in_call = bool(self._lookups.shelf), self._call_id is not None
            self._found.append(Found(reference, risks, lookup, originals, is_grounded, may_be_from_unread, is_in_call))
            if self._repairer:
                self._lookups.await_finding(lookup)

    def _release_repaired(self, repairer: Repairer) -> str:
        held = deque(self._found[len(self._standings) :])
        while held and (finding := held[0].finding):
            found = held.popleft()
            following, standing = self._next_start(held), self._standing(found)
            is_mended = self._request.is_repaired and (finding.correction or finding.may_withdraw)
            is_left_out = self._abstains and not is_mended and found.is_too_risky
            may_go = is_left_out or (self._request.is_repaired and finding.may_withdraw)
            if not self._has_ended and repairer.needs_more(found.reference, may_go, self._text, following):
                held.appendleft(found)
                break
            if is_left_out and repairer.leave_out(found.reference, standing.report, self._text, following):
                standing.report.abstained = True
            elif self._request.is_repaired:
                standing = repairer.repair(found.reference, standing, self._text, following)
            else:
                repairer.pass_on(found.reference, standing.report, self._text)
            self._standings.append(standing)
        is_over = self._has_ended and not held
        return repairer.release(self._text, None if is_over else self._next_start(held))

    def _next_start(self, held: deque[Found]) -> int:
        """No reference that is still to be repaired starts before this."""
        starts = [held[0].reference.start] if held else []
        starts += [self._unscored[0].start] if self._unscored else []
        return min([len(self._text) if self._has_ended else self._parser.settled, *starts])

    def _standing(self, found: Found) -> Standing:
        finding = found.finding or LOOKING
        report = chat_reference(self._choice, found.reference, self._text, found.risks, finding)
        report.tool_call_id, report.pending = self._call_id, finding is LOOKING
        return Standing(report, finding, "title" in found.lookup.citation.private, found.may_be_from_unread)

    def _repeats(self) -> Iterator[ChatProblem]:
        pairs = zip(self._current_standings, self._found, strict=False)
        entries = (pair for pair in pairs if _is_entry(pair[1].reference))
        listed = ((one.report, one.report.label, found.lookup.citation, one.finding) for one, found in entries)
        for first, *later in repeats(listed):
            for report in (report for report in later if not report.is_withdrawn):
                text = (self._repairer.output if self._repairer else self._text)[report.start : report.end]
                labels = [report.label or "", first.label or ""]
                yield ChatProblem(
                    choice=self._choice, kind="repeat", text=text, start=report.start, end=report.end, labels=labels
                )

    def _problem(self, kind: ProblemKind, span: Span) -> ChatProblem | None:
        """None where `repair` has taken its text out."""
        text = self._text[span.start : span.end]
        place = self._repairer.place_of(span, text) if self._repairer else span
        return place and ChatProblem(choice=self._choice, kind=kind, text=text, start=place.start, end=place.end)
