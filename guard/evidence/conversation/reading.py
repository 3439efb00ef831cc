"""Finding the works in one message, and the labels by which a reply can point to them."""

import re
from collections.abc import Iterator
from typing import Any

from guard.evidence.citation import Citation
from guard.evidence.conversation.documents import DEEPEST, Document, keyed_documents, split_documents
from guard.evidence.conversation.works import SuppliedWork, has_title, parts_of
from guard.references import ReferenceParser
from guard.references.keys import normal_key
from guard.references.links import titled_links

_LABEL_KEYS = re.compile(r"(?:\w+ )?(?:id|index|number|n|no|ref|rank|position|citation)")
# Text without a year or a link is hardly ever a reference, and most of a long document is such text.
_MAY_CITE = re.compile(r"\b(?:1[5-9]|20)\d\d|https?://|\b10\.\d{4}|\bby [A-Z]|(?i:title)")
DEEPEST_TEXT = 3


class MessageReader:
    def __init__(self) -> None:
        self.works: list[SuppliedWork] = []
        self.labels: set[str] = set()
        # A document without a label is pointed to by its place.
        self.count = 0

    def read(self, text: str, depth: int = 0) -> None:
        """A document's own text can hold more, as a file's contents do."""
        values, rest = split_documents(text) if depth < DEEPEST_TEXT else ([], text)
        for value in values:
            self._read_value(value, {}, depth, DEEPEST)
        if not _MAY_CITE.search(rest):
            return
        keyed = [work for document in keyed_documents(rest) if (work := self._add(document))]
        titles = {work.record.title for work in keyed}
        cited = [work for work in self._cited_works(rest) if work.record.title not in titles]
        titles |= {work.record.title for work in cited}
        self.works += cited
        self.count += len(cited)
        for title, link in titled_links(rest):
            if title not in titles:
                self._add({"title": title, "url": link})

    def _cited_works(self, text: str) -> Iterator[SuppliedWork]:
        for reference in ReferenceParser().read(text):
            self.labels.update(filter(None, [reference.label]))
            citation = Citation.from_reference(reference, text)
            if work := SuppliedWork.from_citation(citation, text[reference.start : reference.end]):
                yield work

    def _read_value(self, value: Any, around: Document, depth: int, room: int) -> None:
        """`around` has the members of the untitled object that holds it, as a search hit holds its metadata."""
        if isinstance(value, str):
            if " " in value:
                self.read(value, depth + 1)
        elif isinstance(value, list) and room:
            for element in value:
                self._read_value(element, around if len(value) == 1 else {}, depth, room - 1)
        elif isinstance(value, dict) and room:
            document = {normal_key(key): member for key, member in value.items()}
            is_work = self._add(around | _flattened(document) if has_title(document) else _flattened(document))
            scalars = {key: member for key, member in document.items() if not isinstance(member, dict | list)}
            for _, member in parts_of(document):
                self._read_value(member, {} if is_work else scalars, depth, room - 1)

    def _add(self, document: Document) -> SuppliedWork | None:
        labels = (value for key, value in document.items() if _LABEL_KEYS.fullmatch(key))
        labels = (value[0] if isinstance(value, list) and value else value for value in labels)
        self.labels.update(str(label) for label in labels if isinstance(label, str | int))
        work = SuppliedWork.from_document(document)
        self.works += filter(None, [work])
        self.count += bool(work or not document.keys().isdisjoint(("text", "content", "page content", "url")))
        return work


def _flattened(document: Document) -> Document:
    """With the members of the untitled objects in it, such as its `metadata` or its `externalIds`."""
    inner: Document = {}
    for _, member in parts_of(document):
        part = member[0] if isinstance(member, list) and len(member) == 1 else member
        if isinstance(part, dict) and not has_title(part := {normal_key(key): value for key, value in part.items()}):
            inner |= {key: value for key, value in part.items() if key not in ("name", "text")}
    return inner | document
