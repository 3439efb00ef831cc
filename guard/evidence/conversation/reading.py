"""Finding the works in the messages, and the labels by which a reply can point to them."""

import re
from typing import Any

from guard.evidence.citation import Citation
from guard.evidence.conversation.documents import DEEPEST, Document, split_documents
from guard.evidence.conversation.passages import passages, titles_of
from guard.evidence.conversation.works import SuppliedWork, has_title, parts_of, title_pattern
from guard.references import ReferenceParser
from guard.references.keys import normal_key
from guard.text import squashed

_LABEL_KEYS = re.compile(r"(?:\w+ )?(?:id|index|number|n|no|ref|rank|position|citation)")
_FACT_KEYS = re.compile(r"url|link|href|source|doi|authors?|year|date|from|sender")
# Text without a year or a link is hardly ever a reference, and most of a long document is such text.
_MAY_CITE = re.compile(r"\b(?:1[5-9]|20)\d\d|https?://|\b10\.\d{4}|\bby [A-Z]|(?i:title)")
DEEPEST_TEXT, MOST_TITLES = 3, 50


class MessageReader:
    def __init__(self) -> None:
        self.works: list[SuppliedWork] = []
        # These are of all the plain text. One may hold a title that only the reply will show to be one.
        self.passages: list[str] = []
        self.labels: set[str] = set()
        # A document without a label is pointed to by its place.
        self.count = 0

    def read(self, text: str, depth: int = 0) -> None:
        """A document's own text can hold more, as a file's contents do."""
        values, rest = split_documents(text) if depth < DEEPEST_TEXT else ([], text)
        for value in values:
            self._read_value(value, {}, depth, DEEPEST)
        if _MAY_CITE.search(rest):
            self._read_plain(rest)

    def _read_plain(self, text: str) -> None:
        cited: dict[str, list[SuppliedWork]] = {}
        for reference in ReferenceParser().read(text):
            self.labels.update(filter(None, [reference.label]))
            citation = Citation.from_reference(reference, text)
            # A passage knows more keys than the parser does.
            written = text[reference.start : reference.end]
            if reference.syntax != "keyed" and (work := SuppliedWork.from_citation(citation, written)):
                cited.setdefault(squashed(work.record.title), []).append(work)
        works = [work for namesakes in cited.values() for work in namesakes]
        for passage in passages(text):
            self.passages.append(passage)
            titles = [title for title in titles_of(passage)[:MOST_TITLES] if squashed(title) not in cited]
            places = [place for title in titles if (place := title_pattern(title).search(passage))]
            for title, place in zip(titles, places, strict=False):
                # Each of several titles has the text up to the next.
                end = min((other.start() for other in places if other.start() > place.start()), default=len(passage))
                works.append(SuppliedWork.from_passage(title, passage[place.start() : end] if places[1:] else passage))
        self.works += works
        self.count += len(works)

    def _read_value(self, value: Any, around: Document, depth: int, room: int) -> None:
        """`around` has the members of the untitled object that holds it, as a search hit holds its metadata."""
        if isinstance(value, str):
            if " " in value:
                self.read(value, depth + 1)
        elif isinstance(value, list) and room:
            for element in value:
                self._read_value(element, around if len(value) == 1 else {}, depth, room - 1)
        elif isinstance(value, dict) and room:
            document = _with_normal_keys(value)
            members = _flattened(document)
            is_work = self._add(around | members if has_title(document) else members)
            if not is_work and isinstance(text := document.get("text"), str):
                # Its title may be in its text, and its link or its date outside it.
                facts = (
                    f"{key}: {fact}"
                    for key, fact in members.items()
                    if _FACT_KEYS.fullmatch(key) and isinstance(fact, str | int)
                )
                document["text"] = "\n".join([*facts, text.strip()])
            for _, member in parts_of(document):
                self._read_value(member, {} if is_work else members, depth, room - 1)

    def _add(self, document: Document) -> SuppliedWork | None:
        labels = (value for key, value in document.items() if _LABEL_KEYS.fullmatch(key))
        labels = (value[0] if isinstance(value, list) and value else value for value in labels)
        self.labels.update(str(label) for label in labels if isinstance(label, str | int))
        work = SuppliedWork.from_document(document)
        self.works += filter(None, [work])
        self.count += bool(work or not document.keys().isdisjoint(("text", "content", "page content", "url")))
        return work


def _with_normal_keys(members: dict[str, Any]) -> Document:
    return {normal_key(key): member for key, member in members.items()}


def _flattened(document: Document) -> Document:
    """With the members of the untitled objects in it, such as its `metadata` or its `externalIds`."""
    inner: Document = {}
    for _, member in parts_of(document):
        part = member[0] if isinstance(member, list) and len(member) == 1 else member
        if isinstance(part, dict) and not has_title(part := _with_normal_keys(part)):
            inner |= {key: value for key, value in part.items() if key not in ("name", "display name", "text")}
    return inner | document
