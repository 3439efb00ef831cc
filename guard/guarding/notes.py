"""What citeprobe itself writes into a reply, for clients that show only its text. No code reads this wording back."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote_plus

from guard.evidence.finding import Finding
from guard.evidence.matching.titles import telling_words
from guard.evidence.reasons import field_name
from guard.evidence.records import CONVERSATION
from guard.guarding import remarks
from guard.guarding.backend import Notes
from guard.guarding.grounding.shelf import Shelf
from guard.guarding.history import ALL_WELL, MARK, risk_trailer
from guard.guarding.report import ChatProblem, ChatReference
from guard.report import RecordReport
from guard.text import counted, in_a_list

SEARCH = "https://scholar.google.com/scholar?q="
ONLY_REAL = "The confirmed works are real, but nobody has checked what the reply says about them."
WITHDRAWN = f"[{MARK} withdrawn, since no record has it]"
LEFT_OUT = f"[{MARK} left out, since it is probably wrong]"


@dataclass(frozen=True)
class Standing:
    report: ChatReference
    finding: Finding
    # Its title is the user's own text, so no link may carry it to a search engine.
    is_private: bool = False
    # It may come from a part of the conversation that could not be read.
    may_be_from_unread: bool = False
    # `repair` has said beside it what could not be confirmed.
    is_marked: bool = False

    @property
    def is_confirmed(self) -> bool:
        return self.report.verdict == "verified" and not (
            self.report.notice or list(remarks.doubts(self.report, self.finding))
        )

    @property
    def is_corrected(self) -> bool:
        wrong = [value for value in self.report.values.values() if value.status == "wrong"]
        return bool(wrong) and not self.report.is_withdrawn and all(value.original is not None for value in wrong)


def write_note(
    standings: Sequence[Standing], problems: Sequence[ChatProblem], notes: Notes, has_catalog: bool, shelf: Shelf | None
) -> str:
    # Small models repeat themselves.
    distinct = list({_identity(standing.report): standing for standing in reversed(standings)}.values())[::-1]
    lines = [*filter(None, (_line(standing, notes) for standing in distinct)), *_problem_lines(problems, notes)]
    if notes == "flagged" or not distinct:
        lines += _abstentions(distinct)
        head = "check these before you cite them." if lines else ""
    elif not lines and all(standing.is_confirmed for standing in distinct):
        proviso = f" {_proviso(shelf)}" if shelf else ""
        return "" if _is_echo(distinct) else f"\n\n---\n{ALL_WELL} {_all_confirmed(distinct)}{proviso}"
    else:
        head = _tally(distinct)
        lines += [*_abstentions(distinct), *_searches(distinct), *_causes(distinct, has_catalog)]
        lines += (f"Not compared: {details}." for details in _open_details(distinct))
        lines += [_proviso(shelf)] if shelf and any(standing.is_confirmed for standing in distinct) else []
    note = "\n".join([f"\n\n---\n{MARK} {head}", *(f"- {line}" for line in dict.fromkeys(lines))])
    return note + risk_trailer([standing.report for standing in distinct]) if head else ""


def mark(standing: Standing, notes: Notes) -> str:
    """What `repair` puts beside a reference. It names whatever is neither confirmed nor corrected."""
    report = standing.report
    if report.verdict == "not_found":
        return f" [{MARK} not found]"
    left = {name: value.status for name, value in report.values.items() if value.original is None}
    wrong = [field_name(name) for name in left if left[name] == "wrong"]
    parts = remarks.notices(report) + ([f"wrong {', '.join(wrong)}"] if wrong else [])
    # A doubted field gets a remark of its own.
    unknown = [name for name in report.unknown_fields if name not in map(field_name, remarks.doubted_fields(report))]
    is_open = unknown or (report.verdict == "unchecked" and not report.unknown_fields)
    if notes is True and is_open and not standing.finding.is_contradicted:
        parts.append(f"unchecked {', '.join(unknown)}" if 0 < len(unknown) < len(report.fields) else "unchecked")
    parts += (doubt.replace("\\[", "(").replace("\\]", ")") for doubt in remarks.doubts(report, standing.finding))
    parts += remarks.caveat(standing.finding) if notes is True else []
    return f" [{MARK} {'; '.join(parts)}]" if parts else ""


def _proviso(shelf: Shelf) -> str:
    replaced = f"citeprobe replaced {counted(len(shelf.replaced), 'reference')} that no record confirmed. "
    return replaced + ONLY_REAL if shelf.replaced else ONLY_REAL


def _identity(report: ChatReference) -> tuple[str, ...]:
    values = (value.original or value.text for value in report.values.values())
    return report.reason, report.label or "", *values


def _is_echo(standings: Sequence[Standing]) -> bool:
    """Whether the reply only repeats the name of the one work that it was asked about, and so cites nothing."""
    report = standings[0].report
    is_bare = report.values.keys() == {"title", "authors"} and not report.label
    return len(standings) == 1 and _is_supplied(standings[0]) and is_bare


def _all_confirmed(standings: Sequence[Standing]) -> str:
    count, copies = len(standings), sum(map(_is_supplied, standings))
    subject = "the reference" if count == 1 else "both references" if count == 2 else f"all {count} references"
    if copies == count:
        sentence = f"{subject} {'matches its source' if count == 1 else 'match their sources'} in this conversation."
    else:
        share = f", {copies} of them by the sources in this conversation" if copies else ""
        sentence = f"{subject} {'is' if count == 1 else 'are'} confirmed{share}."
    open_fields = [
        f"the {in_a_list(fields)}{f' of {_short_name(standing.report)}' if count > 1 else ''}"
        for standing in standings
        if (fields := standing.report.unknown_fields) and not standing.is_marked
    ]
    open_fields += _open_details(standings)
    return f"{sentence} Not compared: {'; '.join(open_fields)}." if open_fields else sentence


def _open_details(standings: Sequence[Standing]) -> list[str]:
    """They are named once for all the confirmed references, since most records lack them."""
    open_ones = [standing for standing in standings if standing.is_confirmed and standing.report.unknown_details]
    names = dict.fromkeys(name for standing in open_ones for name in standing.report.unknown_details)
    share = f" of {counted(len(open_ones), 'reference')}" if len(standings) > 1 else ""
    return [f"the {', '.join(names)}{share}"] if names else []


def _is_supplied(standing: Standing) -> bool:
    return standing.report.record is not None and standing.report.record.source == CONVERSATION


def _tally(standings: Sequence[Standing]) -> str:
    confirmed = sum(standing.is_confirmed for standing in standings)
    others = {
        "corrected": sum(standing.is_corrected for standing in standings),
        "withdrawn": sum(standing.report.is_withdrawn and not standing.report.abstained for standing in standings),
        "left out": sum(standing.report.abstained for standing in standings),
        "marked in the text": sum(map(_is_only_marked, standings)),
    }
    counts = "".join(f", {count} {fate}" for fate, count in others.items() if count)
    return f"{confirmed} of {counted(len(standings), 'reference')} confirmed{counts}."


def _abstentions(standings: Sequence[Standing]) -> Iterator[str]:
    if count := sum(standing.report.abstained for standing in standings):
        verb, pronoun = ("was", "it") if count == 1 else ("were", "them")
        yield f"{counted(count, 'reference')} {verb} left out: the model was unsure, and no record confirms {pronoun}."


def _is_only_marked(standing: Standing) -> bool:
    return standing.is_marked and not standing.is_confirmed and not list(remarks.faults(standing.report))


def _line(standing: Standing, notes: Notes) -> str | None:
    if (report := standing.report).abstained:
        return None
    said = list(remarks.faults(report))
    if not standing.is_marked:
        doubts = list(remarks.doubts(report, standing.finding))
        is_open = report.verdict == "unchecked" and not standing.finding.is_contradicted and notes is True
        said += [remarks.unconfirmed(report), *doubts, *remarks.caveat(standing.finding)] if is_open else doubts
    if not said:
        return None
    number = f"[{report.label}] " if report.label and report.label.isdigit() else ""
    return " ".join([f"{number}“{_title(report)}”: {'; '.join(said)}.", *_pointers(standing)])


def _alike(report: ChatReference) -> list[RecordReport]:
    """The nearest titles can have next to nothing in common with it."""
    title = report.fields.get("title")
    meant = set(telling_words(title.original or title.text)) if title else set()
    return [record for record in report.nearest if len(meant.intersection(telling_words(record.title))) >= 2]


def _pointers(standing: Standing) -> Iterator[str]:
    report = standing.report
    if report.record and report.record.url:
        yield f"[{'Source' if _is_supplied(standing) else 'Record'}]({remarks.shown_link(report.record.url)})"
    elif search := _search(standing):
        yield f"[Search]({search})"
    for record in _alike(report)[:1]:
        brief = remarks.shown_value(record.brief, 2 * remarks.LONGEST_VALUE)
        yield f"The nearest real work is [{brief}]({_address(record)})."


def _search(standing: Standing) -> str | None:
    report = standing.report
    if standing.is_private or _is_supplied(standing) or not (report.fields or report.record):
        return None
    written = " ".join(field.original or field.text for field in report.fields.values())
    query = report.record.title if report.record else _name(report) if "title" in report.fields else written
    return SEARCH + quote_plus(query[: remarks.LONGEST_VALUE], errors="replace")


def _searches(standings: Sequence[Standing]) -> Iterator[str]:
    """A number names a reference only where the reply gave it, and gave it to no other."""
    labels = Counter(standing.report.label for standing in standings)
    links = []
    for standing in filter(_is_only_marked, standings):
        label = standing.report.label
        name = label if label and label.isdigit() and labels[label] == 1 else _title(standing.report)
        if search := _search(standing):
            links.append(f"[{name}]({search})")
    if links:
        yield f"Search for: {', '.join(links)}."


def _causes(standings: Sequence[Standing], has_catalog: bool) -> Iterator[str]:
    unconfirmed = [standing for standing in standings if standing.report.verdict == "unchecked"]
    if silent := dict.fromkeys(source for standing in unconfirmed for source in standing.finding.unanswered):
        sources = in_a_list(silent)
        yield f"{sources[0].upper()}{sources[1:]} did not answer, so a real work may have been missed."
    if any(standing.may_be_from_unread for standing in unconfirmed):
        yield (
            "Part of this conversation could not be read, such as a file, a picture or a stored turn. "
            "A work may come from there, so no title was searched for online, and none is called invented."
        )
    if not has_catalog and not all(standing.finding.is_contradicted for standing in unconfirmed):
        yield "This server has no catalogue, so it confirms fewer real works."


def _problem_lines(problems: Sequence[ChatProblem], notes: Notes) -> Iterator[str]:
    texts = (problem.text for problem in problems if problem.kind == "marker")
    if markers := list(map(_marker, dict.fromkeys(texts))):
        verb = "points" if len(markers) == 1 else "point"
        yield f"{', '.join(markers)} {verb} to no source that was given or listed."
    unread = (problem.text for problem in problems if problem.kind == "unread" and notes is True)
    yield from (f"“{remarks.shown_value(text, 50)}”: could not be read as a reference." for text in unread)
    repeats = (problem.labels for problem in problems if problem.labels and notes is True)
    if pairs := [" repeats ".join(f"[{remarks.shown_text(label, 50)}]" for label in labels) for labels in repeats]:
        yield f"{', '.join(pairs)}."


def _marker(text: str) -> str:
    if text.startswith("http"):
        return f"<{remarks.shown_link(text)}>"
    return text if text[0] in "[【" else f"({remarks.shown_value(text)})"


def _name(report: ChatReference) -> str:
    if not report.fields:
        return report.record.title if report.record else "a link"
    field = report.fields.get("title") or next(iter(report.fields.values()))
    return field.text or field.original or ""


def _title(report: ChatReference) -> str:
    return remarks.shown_text(_name(report), 50)


def _short_name(report: ChatReference) -> str:
    return f"[{report.label}]" if report.label and report.label.isdigit() else f"“{_title(report)}”"


def _address(record: RecordReport) -> str:
    return remarks.shown_link(record.url) if record.url else SEARCH + quote_plus(record.title[: remarks.LONGEST_VALUE])
