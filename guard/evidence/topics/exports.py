"""Writing records as a list to paste: into a text, a `.bib` file or a reference manager."""

from collections.abc import Iterable, Iterator
from typing import Literal

from guard.evidence.matching.venues import venue_of
from guard.evidence.records import Record
from guard.evidence.topics.bibtex import bibtex_entries, container_of
from guard.references.editing.names import name_parts
from guard.text import in_a_list

ExportFormat = Literal["text", "bibtex", "ris"]
_RIS_TYPES = {"book": "BOOK", "article": "JOUR", "inproceedings": "CONF", "misc": "GEN"}


def exported(records: Iterable[Record], export_format: ExportFormat) -> str:
    """A work that is given twice is written once."""
    works = dict.fromkeys(records)
    if export_format == "text":
        return "".join(f"{_sentences(work)}\n" for work in works)
    entries = bibtex_entries(works) if export_format == "bibtex" else map(_ris_entry, works)
    return "\n".join(f"{entry}\n" for entry in entries)


def _sentences(record: Record) -> str:
    authors = in_a_list(" ".join(name_parts(name)) for name in record.authors)
    volume = f"{record.volume}({record.issue})" if record.volume and record.issue else record.volume
    place = ", ".join(str(part) for part in (venue_of(record).name, volume, record.pages) if part)
    parts = map(_one_line, (f"{authors} ({record.year})" if record.year else authors, record.title, place))
    sentences = (part if part.endswith((".", "?", "!")) else f"{part}." for part in parts if part)
    return _one_line(" ".join([*sentences, record.url or ""]))


def _ris_entry(record: Record) -> str:
    lines = (f"{tag}  - {_one_line(value)}\n" for tag, value in _ris_values(record) if value)
    return f"{''.join(lines)}ER  - "


def _ris_values(record: Record) -> Iterator[tuple[str, object]]:
    first_page, _, last_page = str(record.pages or "").replace("–", "-").partition("-")
    yield "TY", _RIS_TYPES[container_of(record)[0]]
    for given, family in map(name_parts, record.authors):
        yield "AU", f"{family}, {given}" if given else family
    yield from (("TI", record.title), ("PB" if record.is_book else "T2", venue_of(record).name), ("PY", record.year))
    yield from (("VL", record.volume), ("IS", record.issue), ("SP", first_page), ("EP", last_page.lstrip("-")))
    yield from (("DO", record.doi), ("UR", record.url))


def _one_line(value: object) -> str:
    return " ".join(str(value).split())
