"""The kinds of file that a catalogue is built from."""

import html.entities
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from guard.errors import UserError
from guard.evidence.citation import Citation
from guard.evidence.matching.identifiers import ARXIV_PREFIX, normal_doi
from guard.evidence.records import Record, VenueType, parse_rows, text_lines
from guard.evidence.retractions import retraction_records
from guard.evidence.sources.openalex import OpenAlexWork
from guard.references.bibtex.library import read_bibtex

_DBLP_WORKS = {"article", "inproceedings", "book", "incollection", "phdthesis", "mastersthesis"}
_DBLP_VENUES: dict[str, VenueType] = {"article": "journal", "inproceedings": "conference"}
_OPENALEX_ID = re.compile(rb'"id": ?"https://openalex\.org/W')
BIBTEX_LINES_AT_ONCE = 20_000
SMALLEST_DUMP = 100_000_000


def format_of(path: Path, start: bytes) -> tuple[Callable[[IO[bytes], Path], Iterator[Record]], bool]:
    """Its reader, and whether it is known to list volumes whole."""
    name = path.name.lower().removesuffix(".gz")
    if name.endswith(".xml"):
        # dblp exports one author's or one volume's records in the same format.
        return _dblp_records, path.stat().st_size >= SMALLEST_DUMP
    if name.endswith((".bib", ".bibtex")):
        return _bibtex_records, False
    if name.endswith((".csv", ".tsv")):
        return retraction_records, False
    return _openalex_records if _OPENALEX_ID.search(start) else _rows, False


def _rows(stream: IO[bytes], path: Path) -> Iterator[Record]:
    for record in parse_rows(stream, path):
        yield record if record.source else record.model_copy(update={"source": path.name})


def _openalex_records(stream: IO[bytes], path: Path) -> Iterator[Record]:
    return parse_rows(stream, path, lambda line: OpenAlexWork.model_validate_json(line).record())


def _bibtex_records(stream: IO[bytes], path: Path) -> Iterator[Record]:
    macros: dict[str, str] = {}
    batch = 0

    def batch_of(numbered: tuple[int, str]) -> int:
        nonlocal batch
        number, line = numbered
        batch = number // BIBTEX_LINES_AT_ONCE if line.startswith("@") else batch
        return batch

    for _, group in groupby(enumerate(text_lines(stream), start=1), batch_of):
        numbers, lines = zip(*group, strict=True)
        text = "".join(lines)
        for entry in read_bibtex(text, macros):
            if entry.error and (entry.is_malformed or not entry.fields):
                raise UserError(f"{path}, line {numbers[text.count(chr(10), 0, entry.start)]}: {entry.error}")
            if "title" in entry.fields:
                citation = Citation.from_bibtex(entry)
                values = citation.values
                yield Record(
                    title=values["title"],
                    authors=tuple(entry.authors),
                    venue=values.get("venue"),
                    year=citation.year,
                    doi=None if "doi" in entry.unclear else citation.doi,
                    arxiv=citation.arxiv and citation.arxiv.removeprefix(ARXIV_PREFIX),
                    type="book" if entry.type == "book" else None,
                    url=entry.text_of("url") or None,
                    volume=entry.text_of("volume") or None,
                    issue=entry.text_of("number") or entry.text_of("issue") or None,
                    pages=entry.text_of("pages") or None,
                    pmid=entry.text_of("pmid") or None,
                    publisher=entry.text_of("publisher") or None,
                    isbn=entry.text_of("isbn") or None,
                    source=path.name,
                )


def _dblp_records(stream: IO[bytes], path: Path) -> Iterator[Record]:
    parser = ElementTree.XMLParser()
    # The dump's accents are entities from a DTD that is published apart. They all have their HTML meanings.
    parser.entity.update(html.entities.entitydefs)
    try:
        events = ElementTree.iterparse(stream, ("start", "end"), parser)
        _, root = next(events)
        for event, element in events:
            if event == "end" and "key" in element.attrib:
                if element.tag in _DBLP_WORKS and (title := element.find("title")) is not None:
                    yield _dblp_record(element, "".join(title.itertext()))
                root.clear()
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is not a whole dblp XML dump: {error}") from error


def _dblp_record(element: ElementTree.Element, title: str) -> Record:
    venue = element.findtext("journal") or element.findtext("booktitle") or element.findtext("publisher")
    links, year = [link.text or "" for link in element.iter("ee")], element.findtext("year", "")
    volume = element.findtext("volume", "")
    return Record(
        title=title.removesuffix("."),
        # dblp tells namesakes apart by a number.
        authors=tuple(re.sub(r" \d{4}$", "", author.text or "") for author in element.iter("author")),
        venue=venue,
        year=int(year) if year.isdigit() else None,
        doi=next((normal_doi(link) for link in links if "doi.org/" in link), None),
        arxiv=volume.removeprefix("abs/") if venue == "CoRR" and volume.startswith("abs/") else None,
        type="book" if element.tag == "book" else None,
        notice="withdrawal" if "withdrawn" in element.get("publtype", "") else None,
        venue_type=_DBLP_VENUES.get(element.tag),
        volume=None if venue == "CoRR" else volume or None,
        issue=element.findtext("number"),
        pages=element.findtext("pages"),
        publisher=element.findtext("publisher"),
        isbn=tuple(isbn.text for isbn in element.iter("isbn") if isbn.text) or None,
        url=f"https://dblp.org/rec/{element.get('key')}",
        source="dblp",
    )
