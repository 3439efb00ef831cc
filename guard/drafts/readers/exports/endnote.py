"""EndNote's XML, as it is exported and as it stands in Word's fields.

Each record is parsed alone. A broken one then spoils no other, and the parser never sees a document type declaration,
so no entity can be expanded.
"""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from guard.drafts.draft import Draft, Problem
from guard.drafts.readers.exports.mapping import ExportedWork, Vocabulary, exported_work
from guard.errors import UserError
from guard.text import CONTROL_CODE

_VOCABULARY = Vocabulary(
    title=("titles/title",),
    authors=("contributors/authors/author",),
    venue=("titles/secondary-title", "periodical/full-title", "titles/alt-title", "periodical/abbr-1"),
    year=("dates/year",),
    doi=("doi",),
    kind=("kind",),
    links=("urls/related-urls/url", "urls/web-urls/url"),
    volume=("volume",),
    issue=("number",),
    pages=("pages",),
    publisher=("publisher",),
    isbn=("isbn",),
)
_PATHS = [path for paths in vars(_VOCABULARY).values() for path in paths] + ["electronic-resource-num", "notes"]
_LIBRARY_START = re.compile(r"\s*+(?:<[?!][^<>]*+>\s*+)*+(?:<xml\b[^<>]*+>\s*+)?<records\b")
_RECORD_START = re.compile(r"<record[\s>]")
# A tree takes twenty times its text's size in memory.
LONGEST_RECORD = 2_000_000


def is_endnote(text: str) -> bool:
    """Other programs have records too."""
    return bool(_LIBRARY_START.match(text)) and ("<titles" in text or "<ref-type" in text)


def count_endnote(text: str) -> int:
    return len(_RECORD_START.findall(text))


def read_endnote(draft: Draft) -> None:
    if "<!ENTITY" in draft.text:
        raise UserError("It declares XML entities, which EndNote does not. Export it again.")
    if not is_endnote(draft.text):
        raise UserError("It is not EndNote's XML. Export the references as EndNote XML, RIS or BibTeX.")
    for number, (start, end) in enumerate(record_spans(draft.text), start=1):
        try:
            endnote_work(draft.text[start:end]).add_to(draft, start, end, str(number))
        except ValueError as error:
            draft.problems.append(Problem("error", f"This record cannot be read: {error}.", start, str(number)))


def record_spans(text: str) -> Iterator[tuple[int, int]]:
    """One that is never closed ends at the next."""
    opening = _RECORD_START.search(text)
    while opening:
        following = _RECORD_START.search(text, opening.end())
        limit = following.start() if following else len(text)
        closing = text.find("</record>", opening.end(), limit)
        yield opening.start(), limit if closing < 0 else closing + len("</record>")
        opening = following


def endnote_work(xml: str) -> ExportedWork:
    """Raises ValueError for a record that cannot be read."""
    if len(xml) > LONGEST_RECORD:
        raise ValueError(f"it has more than {LONGEST_RECORD:,} characters")
    try:
        # EndNote writes the control codes that were pasted into it, which XML forbids.
        tree = ElementTree.fromstring(CONTROL_CODE.sub(" ", xml).replace("\f", " "))
    except ElementTree.ParseError as error:
        raise ValueError(f"its XML is broken ({str(error).partition(':')[0]})") from error
    record = {path: ["".join(element.itertext()) for element in tree.iterfind(path)] for path in _PATHS}
    record["kind"] = [element.get("name", "") for element in tree.iterfind("ref-type")]
    # The field also takes a publisher's own number for the article.
    record["doi"] = [number for number in record["electronic-resource-num"] if "10." in number]
    # A comma at the end marks an organisation.
    record[_VOCABULARY.authors[0]] = [name.rstrip(", ") for name in record[_VOCABULARY.authors[0]]]
    return exported_work(record, _VOCABULARY)
