"""Making a reference say what a record does and no more, in the style that it has."""

import re
from collections.abc import Iterator
from dataclasses import replace

from guard.evidence.amendment import record_value
from guard.evidence.citation import Citation
from guard.evidence.matching.authors import written_words
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.matching.match import Match
from guard.evidence.records import Record
from guard.evidence.topics.bibtex import bibtex_entry
from guard.references import Field, Reference
from guard.references.details import details_of
from guard.references.editing.correction import Edit, Uneditable
from guard.references.editing.text import LOCATORS, field_edits
from guard.references.keys import DETAIL_KEYS
from guard.references.links import link_key, link_places
from guard.report import RecordReport
from guard.text import words

# A value that goes takes these with it: its key or its little word, its punctuation, its marks and its brackets.
_LEAD = re.compile(
    r"(?i)(?:\n[ \t]*(?:[-*] )?|[,;]? ?)"
    r"(?:\**(?:venue|journal|conference|publisher|doi|url|link|available at)\**:\** ?|"
    r"(?:published |appeared )?(?:in|by):? )?(?P<marks>[*_(<\[\"]*)(?:doi: ?|https?://(?:dx\.)?doi\.org/)?$"
)
_DETAIL_KEY = "|".join(key.replace(" ", "[ _]?") for key, detail in DETAIL_KEYS.items() if detail != "publisher")
_KEYED_DETAIL = re.compile(
    rf"(?im)(?P<line>\n[ \t]*(?:[-*] )?\**(?:{_DETAIL_KEY})\**:.*)|"
    rf'"(?:{_DETAIL_KEY}|number)":\s*(?P<member>"[^"]+"|\d+)'
)
_LOCATOR_LEAD = re.compile(r"(?i)(?:[,;:] ?| |(?=\())(?P<open>\(|[*_]{0,2})(?:(?:vol|no|pp?)\. ?)?$")
_CODE_HOST = re.compile(r"//(?:www\.)?(?:github\.com|gitlab\.com|huggingface\.co)/")
_PLAIN_BIBTEX = {"title", "author", "year", "journal", "booktitle", "doi"}
REACH = 60


def conforming_edits(reference: Reference, record: Record, source: str) -> list[Edit]:
    """In the order of the text. None if it is right already. Raises Uneditable if it cannot be made so."""
    citation = replace(Citation.from_reference(reference, source), is_own_doi=True)
    match = Match.of(citation, record)
    # The matcher lets pass a name that may be the same person's, but here the record's spelling is at hand.
    has_other_name = not set(written_words(citation.values.get("authors", ""))) <= set(words(" ".join(record.authors)))
    wrong = [field for field in reference.fields if not match.agrees(field) or (field == "authors" and has_other_name)]
    if reference.embedded:
        raise Uneditable
    if entry := reference.bibtex:
        key = reference.label if match.agrees("title") else None
        whole = bibtex_entry(record, key).strip()
        is_right = source[reference.start : reference.end] == whole or not (
            wrong or entry.values.keys() - _PLAIN_BIBTEX
        )
        return [] if is_right else [Edit(reference.start, reference.end, whole)]
    edits = [
        edit for field in wrong for edit in _with_value(reference, field, record_value(field, record, citation), source)
    ]
    if wrong or not citation.is_placed_as(record):
        edits += _without_details(reference, source)
    return _apart([*edits, *_with_links(reference, record, source, citation)], source)


def trimming_edits(reference: Reference, record: Record, source: str) -> list[Edit]:
    """Leaves the five fields alone, and takes out only the volume and pages that the record does not vouch for."""
    if reference.embedded or reference.bibtex or Citation.from_reference(reference, source).is_placed_as(record):
        return []
    return _apart(list(_without_details(reference, source)), source)


def _apart(edits: list[Edit], source: str) -> list[Edit]:
    """Without overlaps. What is taken out from between two full stops takes one of them with it."""
    kept: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if edit.text == source[edit.start : edit.end]:
            continue
        if kept and edit.start <= kept[-1].end and not (edit.text or kept[-1].text):
            edit = Edit(kept[-1].start, max(edit.end, kept.pop().end), "")
        if not edit.text and source.endswith((".", '."', ".*"), 0, edit.start) and source.startswith(".", edit.end):
            edit = edit._replace(end=edit.end + 1)
        if not kept or edit.start >= kept[-1].end:
            kept.append(edit)
    return kept


def edited(source: str, edits: list[Edit]) -> str:
    for start, end, text in reversed(edits):
        source = source[:start] + text + source[end:]
    return source


def _with_value(reference: Reference, field: Field, value: str | None, source: str) -> list[Edit]:
    if value:
        return field_edits(reference, field, value, (), source)
    return [_without(reference, reference.fields[field].start, reference.fields[field].end, source)]


def _without(reference: Reference, start: int, end: int, source: str) -> Edit:
    if reference.syntax in ("json", "table"):
        prefix = re.search(r"https?://[\w./]*$", source[max(start - REACH, 0) : start])
        return Edit(start - len(prefix[0]) if prefix else start, end, "")
    lead = _LEAD.search(source, max(start - REACH, reference.start), start)
    assert lead  # Every part of the pattern is optional.
    closing = re.match(rf"[*_)>\]\"]{{0,{len(lead['marks'])}}}(?:\(http\S*\))?", source[end : end + 10 * REACH])
    end += closing.end() if closing else 0
    return Edit(lead.start(), end, "")


def _without_details(reference: Reference, source: str) -> Iterator[Edit]:
    """No volume or page is written that the record does not vouch for."""
    if venue := reference.fields.get("venue"):
        spans = sorted(
            (written.start, written.end) for written in reference.fields.values() if written.start >= venue.start
        )
        for (_, start), (end, _) in zip(spans, [*spans[1:], (reference.end, 0)], strict=True):
            if (
                (found := LOCATORS.match(source, start, end))
                and found[2]
                and not source.startswith("(", found.end() - 1)
            ):
                yield Edit(*found.span(2), "")
    # Some styles put a date or a label among them.
    for name, written in details_of(reference, source).written.items() if reference.syntax == "text" else ():
        lead = _LOCATOR_LEAD.search(source, max(written.start - REACH, reference.start), written.start)
        if (
            name in ("volume", "issue", "pages")
            and lead
            and source.startswith(lead["open"].replace("(", ")"), written.end)
        ):
            yield Edit(lead.start(), written.end + len(lead["open"]), "")
    for found in _KEYED_DETAIL.finditer(source, reference.start, reference.end):
        yield Edit(*found.span("line"), "") if found["line"] else Edit(*found.span("member"), "null")


def _with_links(reference: Reference, record: Record, source: str, citation: Citation) -> Iterator[Edit]:
    """A link to its code, or one in its description, is not offered as the work's."""
    known, right = {*dois_of(record), link_key(record.url or "")}, RecordReport.of(record).url
    for place, link in link_places(source[reference.start : reference.end]):
        start, end = reference.start + place, reference.start + place + len(link)
        is_beside = start >= reference.fields["title"].start and link not in citation.links
        if link_key(link) in known or is_beside or _CODE_HOST.search(link):
            continue
        if right:
            yield Edit(start, end, right.replace("(", "%28").replace(")", "%29"))
        elif source.endswith("](", 0, start) and (opening := source.rfind("[", reference.start, start)) >= 0:
            yield from (Edit(opening, opening + 1, ""), Edit(start - 2, end + 1, ""))
        else:
            yield _without(reference, start, end, source)
