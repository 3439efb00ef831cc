"""Correcting a BibTeX entry. What was right keeps its braces, its accents and its place."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from urllib.parse import quote

from guard.references.bibtex.entry import FIELD_NAMES, BibtexEntry
from guard.references.bibtex.library import read_bibtex
from guard.references.bibtex.syntax import split_value
from guard.references.editing.correction import Change, Container, Correction, Edit, Uneditable, require_undated
from guard.references.editing.names import name_parts
from guard.references.latex import to_text
from guard.references.model import Field, Reference, Written
from guard.text import squashed

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "{": "(", "}": ")"}
_AND = re.compile(r"(?<!\s)\s++and\s+")
_ENTRY_TYPES = {"journal": ("article", "journal"), "conference": ("inproceedings", "booktitle")}
# These fields describe the venue, and are untrue of any other.
_OF_VENUE = (
    "volume number issue pages articleno numpages series editor publisher organization address location month issn "
    "isbn shortjournal eventtitle eventdate venue issue_date"
).split()


def bibtex_changes(reference: Reference, correction: Correction, source: str) -> Iterator[Change]:
    text = source[reference.start : reference.end]
    entries = read_bibtex(text)
    if len(entries) != 1 or entries[0].error:
        raise Uneditable
    # An inherited value stands outside the entry's fields, and is other entries' too.
    spans = (reference.fields.get(field) for field in correction.values)
    if not all(span and reference.start < span.start and span.end < reference.end for span in spans):
        raise Uneditable
    for (start, end, new), field, name in _changes(entries[0], correction, text):
        yield Change(Edit(reference.start + start, reference.start + end, new), field, name)


def _changes(entry: BibtexEntry, correction: Correction, text: str) -> Iterator[Change]:
    for field, value in correction.values.items():
        # A title with a subtitle, which xdata can give it too, is in two places.
        name = next((name for name in FIELD_NAMES[field] if name in entry.places), None)
        if name is None or (field == "title" and entry.values.keys() & {"subtitle", "xdata"}):
            raise Uneditable
        if field == "doi":
            yield from _doi_changes(entry, value, keeps_link=correction.link is not None)
        elif field == "year":
            if "venue" not in correction.values:
                dated = (*FIELD_NAMES["venue"], "series", "eventtitle", "issue_date")
                require_undated(" ".join(re.sub(r"(?i)arxiv.*", "", entry.text_of(other)) for other in dated), value)
            year = entry.fields.get("year", entry.places[name])
            yield Change(Edit(year.start, year.end, value), field, name)
        else:
            yield Change(_replaced(entry.places[name], field, value, correction.kept_names), field, name)
        if field == "venue" and correction.container:
            yield from _container_changes(entry, name, correction.container, text)
    if correction.arxiv_ids:
        old, new = correction.arxiv_ids
        for name, place in entry.places.items():
            for found in re.finditer(rf"{re.escape(old)}(?:v\d+)?", place.value):
                yield Change(
                    Edit(place.start + found.start(), place.start + found.end(), new), correction.arxiv_place, name
                )


def _replaced(place: Written, field: Field, value: str, kept_names: Mapping[int, str]) -> Edit:
    is_delimited = place.value[0] + place.value[-1] in ("{}", '""') and len(split_value(place.value, "#", True)) == 1
    old = place.value[1:-1] if is_delimited else ""
    if field == "authors":
        new = _authors(old, value.split("; "), kept_names)
    else:
        new = _title(old, value) if field == "title" else escaped(value)
    is_quoted = place.value[0] == '"' and '"' not in new
    return Edit(place.start, place.end, f'"{new}"' if is_quoted else f"{{{new}}}")


def _authors(old: str, names: list[str], kept_names: Mapping[int, str]) -> str:
    written = [name.strip() for name in split_value(old, r"\sand\s")]
    more = [name for name in written[-1:] if squashed(name) in ("others", "etal")]
    by_text = {squashed(to_text(name)): name for name in written}
    kept = {place: by_text[squashed(name)] for place, name in kept_names.items() if squashed(name) in by_text}
    is_inverted = "," in written[0]
    styled = [kept.get(place) or name_text(name, is_inverted) for place, name in enumerate(names)]
    if more and (count := max(len(written) - 1, max(kept, default=0) + 1)) < len(names):
        styled = [*styled[:count], *more]
    # Each "and" keeps its line break.
    separators = _AND.findall(old) + [" and "] * len(styled)
    return "".join(name + separator for name, separator in zip(styled[:-1], separators, strict=False)) + styled[-1]


def name_text(name: str, is_inverted: bool) -> str:
    if " and " in name or name.startswith("{"):
        return f"{{{escaped(name.strip('{}'))}}}"
    given, family = name_parts(name)
    return escaped(f"{family}, {given}" if is_inverted and given and "." not in family else name)


def _title(old: str, title: str) -> str:
    # The pieces alternate between a space and a word. A group in braces is one word.
    pieces, position = [], 0
    for word in filter(None, split_value(old, r"\s")):
        start = old.index(word, position)
        pieces += [old[position:start], word]
        position = start + len(word)
    spaces, ours, theirs = pieces[::2], pieces[1::2], title.split()
    is_sentence_case = any(word[0].islower() for word in ours if len(word) > 4)
    matcher = SequenceMatcher(
        None, [squashed(to_text(word)) for word in ours], list(map(squashed, theirs)), autojunk=False
    )
    parts: list[str] = []
    for action, first, last, new_first, new_last in matcher.get_opcodes():
        if action == "equal":
            parts += (f"{spaces[place] or ' '}{ours[place]}" for place in range(first, last))
        else:
            for place in range(new_first, new_last):
                starts_sentence = place == 0 or theirs[place - 1].endswith((":", "?", "."))
                parts.append(f" {title_word(theirs[place], is_sentence_case and not starts_sentence)}")
    new = "".join(parts).lstrip()
    # The last word that is kept may have led to a subtitle that is not.
    return new if title.endswith(":") else new.removesuffix(":")


def title_word(word: str, is_lower_case: bool) -> str:
    # Styles would put acronyms in lower case.
    word = re.sub(r"(?<![\w\\])\w+[A-Z]\w*", r"{\g<0>}", escaped(word))
    return word.lower() if is_lower_case and word.istitle() else word


def _doi_changes(entry: BibtexEntry, doi: str, keeps_link: bool) -> Iterator[Change]:
    old, place, link = entry.fields.get("doi"), entry.places.get("doi"), entry.places.get("url")
    if old is None:
        raise Uneditable
    if place:
        new = re.sub(r"[{}\\]", "", doi)
        yield Change(Edit(old.start, old.end, f"{{{new}}}" if old.start == place.start else new), "doi", "doi")
    # The link may lead to the work that the old DOI was of.
    if link and not keeps_link and "arxiv.org" not in link.value:
        yield Change(Edit(link.start, link.end, f"{{https://doi.org/{quote(doi, safe='/:;()')}}}"), "doi", "url")
    for name, other in entry.places.items():
        for found in re.finditer(re.escape(old.value), other.value) if name not in FIELD_NAMES["doi"] else ():
            yield Change(Edit(other.start + found.start(), other.start + found.end(), doi), "doi", name)


def _container_changes(entry: BibtexEntry, venue_name: str, container: Container, text: str) -> Iterator[Change]:
    link = entry.text_of("url")
    is_link_of_venue = link and "doi" not in entry.fields and "arxiv.org" not in link
    has_parent = not entry.values.keys().isdisjoint(("crossref", "xdata"))
    if entry.type not in ("article", "inproceedings", "conference") or has_parent or is_link_of_venue:
        raise Uneditable
    if container.kind:
        entry_type, new_name = _ENTRY_TYPES[container.kind]
        if (entry.type == "article") != (entry_type == "article"):
            start = text.index("@") + 1
            yield Change(Edit(start, start + len(entry.type), entry_type), "venue", "type")
        if not venue_name.startswith(new_name):
            yield Change(Edit(*_lead(entry, venue_name, text).span(1), new_name), "venue", "field")
    pages = container.pages and re.sub("[-–]+", "--", container.pages)
    known = {"volume": container.volume, "number": container.issue, "issue": container.issue, "pages": pages}
    for name, place in entry.places.items():
        if value := known.get(name):
            yield Change(Edit(place.start, place.end, f"{{{escaped(value)}}}"), "venue", name)
        elif name in _OF_VENUE or (name in FIELD_NAMES["venue"] and name != venue_name):
            yield Change(Edit(_lead(entry, name, text).start(), place.end, ""), "venue", name)


def _lead(entry: BibtexEntry, name: str, text: str) -> re.Match[str]:
    """From the comma ahead of a field to its value."""
    if found := re.compile(rf"(?i),\s*({name})\s*=\s*\Z").search(text, 0, entry.places[name].start):
        return found
    raise Uneditable


def escaped(text: str) -> str:
    return re.sub(r"[&%$#_\\~^{}]", lambda match: _LATEX.get(match[0], f"\\{match[0]}"), text)
