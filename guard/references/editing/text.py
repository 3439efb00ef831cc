"""Correcting a reference in running text, in a table, in `Key: value` lines or in JSON."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise
from urllib.parse import quote

from guard.references.clarity import LINK, PROSE, other_words
from guard.references.editing.correction import Change, Correction, Edit, Uneditable, require_undated
from guard.references.editing.json_values import in_string, json_names, string_edit
from guard.references.editing.names import names_like
from guard.references.model import Field, Reference

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$~]|&(?=#?\w+;)")
# Small models number each field.
_ITEM_NUMBER = re.compile(r"\n[^\S\n]*\d+[.)]")
_NUMBER = r"(?:(?:vol|volume|no|issue|pp?|pages?)\.? ?)?\d+(?: ?[-–]+ ?\d+)?"
# Locators are a volume, an issue and pages, as in `, 45(1), 5–32`, `;521:436-44` and ` (pp. 770-778)`.
LOCATORS = re.compile(rf"(?i)([*_]*)((?:[,;:]? ?(?:\({_NUMBER}\)|([*_]?){_NUMBER}\3))*)")


def markdown_escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def text_changes(reference: Reference, correction: Correction, source: str) -> Iterator[Change]:
    text = source[reference.start : reference.end]
    going = [range(reference.fields[field].start, reference.fields[field].end) for field in correction.values]
    staying = "".join(
        source[at] for at in range(reference.start, reference.end) if not any(at in span for span in going)
    )
    if "year" in correction.values and reference.fields["year"].value in LINK.sub("", staying):
        raise Uneditable
    if "year" in correction.values and "venue" not in correction.values:
        require_undated(reference.value("venue") or "", correction.values["year"])
    # A link that does not hold the DOI may lead to the work that the old one was of.
    links = [
        link
        for link in LINK.findall(text)
        if "arxiv.org" not in link and (reference.value("doi") or "doi.org") not in link
    ]
    if links and not correction.link and not correction.values.keys().isdisjoint(("doi", "venue")):
        raise Uneditable
    for field, value in correction.values.items():
        yield from (
            Change(edit, field, field) for edit in field_edits(reference, field, value, correction.kept_names, source)
        )
    if correction.container:
        yield from (Change(edit, "venue", "pages") for edit in _without_locators(reference, source))
    if correction.arxiv_ids:
        old, new = correction.arxiv_ids
        for found in re.compile(rf"{re.escape(old)}(?:v\d+)?").finditer(source, reference.start, reference.end):
            yield Change(Edit(*found.span(), new), correction.arxiv_place, "arxiv")


def field_edits(reference: Reference, field: Field, value: str, kept: Container[int], source: str) -> list[Edit]:
    start, end = reference.fields[field].start, reference.fields[field].end
    old = source[start:end]
    if reference.syntax == "json" and field == "authors" and (edits := json_names(reference, value, kept, source)):
        return edits
    if field == "doi":
        return list(_doi_edits(reference, old, value, source))
    value = names_like(old, value.split("; ")) if field == "authors" else " ".join(value.split())
    if field in ("authors", "title") and source.startswith(".", end):
        value = value.removesuffix(".")
    elif field == "authors" and old.endswith(".") and re.match(r" [A-Z\d\"“*]", source[end : end + 2]):
        value = value.removesuffix(".") + "."
    if reference.syntax == "json":
        return [string_edit(source, start, end, value)]
    # A bullet between two names is the model's own.
    return [Edit(start, end, value if reference.is_code or "\n" in value else markdown_escaped(value))]


def _doi_edits(reference: Reference, old: str, doi: str, source: str) -> Iterator[Edit]:
    """A link has it twice. One to a publisher's page for the old DOI becomes one to doi.org."""
    links = [link.span() for link in LINK.finditer(source, reference.start, reference.end)]
    for found in re.compile(re.escape(old)).finditer(source, reference.start, reference.end):
        start, end = found.span()
        link = next((span for span in links if span[0] < start < span[1]), None)
        if link and not source.endswith("doi.org/", 0, start):
            yield Edit(link[0], max(link[1], end), f"https://doi.org/{quote(doi, safe='/:;')}")
        elif link:
            yield Edit(start, end, quote(doi, safe="/:;"))
        else:
            is_json = reference.syntax == "json"
            yield Edit(start, end, in_string(doi) if is_json else re.sub("[<>|]", lambda mark: quote(mark[0]), doi))


def _without_locators(reference: Reference, source: str) -> Iterator[Edit]:
    """The old venue's volume and pages. If anything else of it may be there, such as its place, the venue stays."""
    venue = reference.fields["venue"]
    spans = sorted((written.start, written.end) for written in reference.fields.values())
    for (_, start), (end, _) in pairwise([*spans, (reference.end, reference.end)]):
        if start >= venue.end and (found := LOCATORS.match(source, start, end)):
            if found[2]:
                yield Edit(*found.span(2), "")
            start = found.end()
        rest = _ITEM_NUMBER.sub("", LINK.sub("", source[start:end]))
        # The last field is followed by a description, or by a table's other columns.
        is_last = end == reference.end
        if is_last and (description := PROSE.search(rest)):
            rest = re.sub(r"\b\w++\W*+$", "", rest[: description.start()])
        if re.search(r"\d", rest) or (start >= venue.end and reference.syntax != "table" and other_words(rest)):
            raise Uneditable
