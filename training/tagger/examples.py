"""Texts with their fields marked, from the project's labelled replies and from AnyStyle's corpus."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from guard.toolkit.evidence import reading, text_lines
from guard.toolkit.files import UserError
from guard.toolkit.references import Field, Written, trim

DATA = Path(__file__).with_name("data")
FieldSpans = dict[Field, tuple[int, int]]

_ANYSTYLE_SEGMENTS: dict[Field, tuple[str, ...]] = {
    "title": ("title",),
    "authors": ("author", "editor"),
    "venue": ("journal", "container-title", "publisher"),
    "year": ("date",),
    "doi": ("doi", "url"),
}
_PUBLICATION = re.compile(r"(?i)book|novel|publi[sc]|wrote|writ|titled|poem|essay|journal|author|article|biograph")
_LEAD_IN = re.compile(r"(?:[Ii]n|[Dd]ans|[Ee]n|(?:Paper )?[Pp]resented at(?: the)?)\b:?\s+")
_EDITOR_MARK = re.compile(r",?\s*\(?\b(?:[EeÉé]ds?|[Ee]ditors?|[Dd]ir|Hrsg|Hg|red|coord|[Oo]rgs?)\b\.?\)?\W*$")


class MarkedText(BaseModel):
    text: str
    references: list[FieldSpans]
    model: str | None = None


class Article(BaseModel):
    title: str
    text: str


def read_examples(path: Path) -> list[MarkedText]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [MarkedText.model_validate_json(line) for line in lines]


def read_anystyle(path: Path, held_out: bool) -> Iterator[MarkedText]:
    """A fifth of the strings, chosen by a hash of their text, are never trained on."""
    for line in path.read_text(encoding="utf-8-sig").splitlines():
        row = json.loads(line)
        if (zlib.crc32(row["text"].encode()) % 5 == 0) == held_out:
            yield _from_segments(row["segments"])


def read_wikitext(path: Path, held_out: bool) -> Iterator[MarkedText]:
    """Paragraphs of ordinary prose, less those that may speak of a publication. Half the articles are held out."""
    with reading(path) as stream:
        try:
            articles = [Article.model_validate_json(line) for line in text_lines(stream) if line.strip()]
        except ValidationError as error:
            raise UserError(f"{path} must have one JSON object a line, with a title and a text.") from error
    for article in articles:
        if (zlib.crc32(article.title.encode()) % 2 == 0) != held_out:
            continue
        # WikiText is tokenised, with spaces around all punctuation.
        text = re.sub(r" @(.)@ ", r"\1", re.sub(r'" (.*?) "', r'"\1"', article.text.replace("<unk> ", "")))
        for paragraph in re.sub(r" (?=[.,;:!?)]|'s)|(?<=\() ", "", text).splitlines():
            if len(paragraph) > 100 and not _PUBLICATION.search(paragraph):
                yield MarkedText(text=paragraph.strip(), references=[])


def _from_segments(segments: list[tuple[str, str]]) -> MarkedText:
    text, located = "", []
    for name, segment in segments:
        located.append((name, Written(segment, len(text), len(text) + len(segment))))
        text += segment + " "
    spans: FieldSpans = {}
    for field, names in _ANYSTYLE_SEGMENTS.items():
        # Editors stand for authors only when they open the reference.
        opening = [name for name, _ in located if name != "citation-number"][:1]
        raws = [
            raw for name in names for label, raw in located if label == name and (name != "editor" or opening == [name])
        ]
        if written := next(filter(None, (trim(field, _bare(field, raw)) for raw in raws)), None):
            spans[field] = (written.start, written.end)
    return MarkedText(text=text.rstrip(), references=[spans])


def _bare(field: Field, raw: Written) -> Written:
    """AnyStyle's segments take in the words around a field, such as "In" and "(Eds.)"."""
    lead_in = _LEAD_IN.match(raw.value) if field == "venue" else None
    start = lead_in.end() if lead_in else 0
    value = _EDITOR_MARK.sub("", raw.value) if field == "authors" else raw.value[start:]
    return Written(value, raw.start + start, raw.start + start + len(value))
