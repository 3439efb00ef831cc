"""The citations that Zotero, Mendeley and EndNote keep in a Word file, each with a copy of its works' records."""

import base64
import io
import json
import re
from dataclasses import dataclass, field

from guard.drafts.readers.exports.csl import csl_work
from guard.drafts.readers.exports.endnote import endnote_work, record_spans
from guard.drafts.readers.exports.mapping import ExportedWork
from guard.drafts.readers.word.package import DEEPEST, LARGEST_TAG, Attributes, attribute
from guard.errors import TooLarge

# Zotero and Mendeley Desktop write CSL-JSON into a field's code, and EndNote its XML. Mendeley Cite tags a control.
_CITATION_CODE = re.compile(
    r"\s*+(?:ADDIN\s++(?:(?P<endnote>EN\.CITE)|ZOTERO_ITEM|CSL_CITATION|Mendeley Citation)|"
    r"(?P<control>MENDELEY_CITATION_v3_))"
)
MOST_CITATION_FIELDS = 100_000


@dataclass(frozen=True)
class CitationField:
    code: str
    # EndNote moves a long citation's XML out of the code, into base64.
    attachment: str
    shown: str

    def works(self) -> list[ExportedWork | None]:
        """None stands for a work whose record is missing or cannot be read."""
        if len(self.code) + len(self.attachment) > LARGEST_TAG:
            return [None]
        try:
            return self._works() or [None]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return [None]

    def _works(self) -> list[ExportedWork | None]:
        opening = _CITATION_CODE.match(self.code)
        assert opening
        payload = self.code[opening.end() :]
        if opening["endnote"]:
            xml = payload if "<Cite" in payload else _from_base64(self.attachment)
            works = [endnote_work(xml[start:end]) for start, end in record_spans(xml)]
            return [*works, None] if xml.count("</Cite>") > len(works) else [*works]
        if opening["control"]:
            payload = _from_base64(payload)
        citation, _ = json.JSONDecoder(strict=False).raw_decode(payload, payload.index("{"))
        return [csl_work(item["itemData"]) if "itemData" in item else None for item in citation["citationItems"]]


def _from_base64(text: str) -> str:
    return base64.b64decode(f"{text}==").decode(errors="replace")


@dataclass
class _OpenField:
    code: io.StringIO = field(default_factory=io.StringIO)
    attachment: io.StringIO = field(default_factory=io.StringIO)
    shown: io.StringIO = field(default_factory=io.StringIO)
    has_removal: bool = False


class FieldReader:
    """Follows a part's XML. Word spreads a field over any number of runs, and fields can stand inside each other."""

    def __init__(self) -> None:
        # Fields and content controls need not nest properly within each other, so each kind has its own stack.
        self._fields: list[_OpenField] = []
        self._controls: list[_OpenField] = []
        self._closed: list[CitationField] = []
        self._count = 0

    def take(self) -> list[CitationField]:
        closed, self._closed = self._closed, []
        return closed

    def start(self, path: list[str], attributes: Attributes) -> None:
        name = path[-1]
        step = attribute(attributes, "fldCharType") if name == "fldChar" else None
        if name == "fldSimple" or step == "begin":
            if len(self._fields) == DEEPEST:
                raise ValueError("its fields are nested too deeply")
            self._fields.append(_OpenField())
            self._fields[-1].code.write(attribute(attributes, "instr"))
        elif step == "end":
            self._close(self._fields)
        elif name == "sdt":
            self._controls.append(_OpenField())
        elif path[-3:] == ["sdt", "sdtPr", "tag"]:
            self._controls[-1].code.write(attribute(attributes, "val"))

    def characters(self, path: list[str], text: str) -> None:
        if self._fields and path[-1] == "instrText":
            self._fields[-1].code.write(text)
        elif self._fields and path[-1] == "fldData":
            self._fields[-1].attachment.write(text)

    def show(self, text: str) -> None:
        for open_field in self._fields[-1:] + self._controls[-1:]:
            open_field.shown.write(text)

    def note_removal(self) -> None:
        for open_field in self._fields[-1:] + self._controls[-1:]:
            open_field.has_removal = True

    def end(self, path: list[str]) -> None:
        if path[-1] == "fldSimple":
            self._close(self._fields)
        elif path[-1] == "sdt":
            self._close(self._controls)

    def close_all(self) -> None:
        while self._fields:
            self._close(self._fields)

    def _close(self, stack: list[_OpenField]) -> None:
        if not stack:
            return
        closing = stack.pop()
        code, attachment, shown = closing.code.getvalue(), closing.attachment.getvalue(), closing.shown.getvalue()
        if not _CITATION_CODE.match(code):
            # EndNote makes a link of each citation's text.
            for outer in stack[-1:]:
                outer.shown.write(shown)
        elif "EN.CITE.DATA" in code[:40] and stack:
            # This inner field holds the outer one's attachment, or a copy of it.
            if not stack[-1].attachment.tell():
                stack[-1].attachment.write(attachment)
        elif shown.strip() or not closing.has_removal:
            self._count += 1
            if self._count > MOST_CITATION_FIELDS:
                raise TooLarge(f"It has more than {MOST_CITATION_FIELDS:,} citation fields.")
            self._closed.append(CitationField(code, attachment, shown))
