"""The text of PDF and Word files."""

import io
import threading
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from guard.errors import TooLarge, UserError

LARGEST_UNPACKED = 500_000_000
MOST_PAGES = 3_000
# PDFium is not thread-safe, even across documents.
_PDFIUM = threading.Lock()
# RuntimeError is for a password or an unknown compression.
_DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def pdf_text(data: bytes) -> str:
    import pypdfium2

    try:
        with _PDFIUM, pypdfium2.PdfDocument(data) as document:
            if len(document) > MOST_PAGES:
                raise TooLarge(f"It has more than {MOST_PAGES:,} pages.")
            text = "\f".join(_page_text(page) for page in document)
    except pypdfium2.PdfiumError as error:
        raise UserError(f"It cannot be opened as a PDF; it may be damaged or need a password. ({error})") from error
    if not text.strip():
        raise UserError("It has no text, so it is probably a scan. Run OCR on it, or check its source.")
    return text


def _page_text(page: Any) -> str:
    text: str = page.get_textpage().get_text_range()
    page.close()
    # PDFium joins the halves of a hyphenated word around this mark.
    return text.replace("\r\n", "\n").replace("\ufffe", "-\n").replace("\x02", "-\n").replace("\f", " ") + "\n"


def docx_text(data: bytes) -> str:
    """One line a paragraph, and one more for each line break in it. The notes come last."""
    import docx
    from docx.opc.exceptions import OpcError
    from lxml.etree import XMLSyntaxError

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
                raise TooLarge(f"It unpacks to more than {LARGEST_UNPACKED // 1_000_000} MB.")
        document = docx.Document(io.BytesIO(data))
        return "\n".join([*_paragraphs(document.element.body), *_notes(document)])
    except (*_DAMAGED_ARCHIVE, OpcError, XMLSyntaxError, KeyError, ValueError) as error:
        raise UserError(f"It cannot be opened as a Word document. ({error})") from error


def _notes(document: Any) -> Iterator[str]:
    """Footnotes and endnotes, under a heading that keeps them out of the bibliography."""
    from docx.oxml import parse_xml

    for relation in document.part.rels.values():
        if relation.reltype.endswith(("/footnotes", "/endnotes")):
            yield "# Notes"
            for note in parse_xml(relation.target_part.blob):
                # On one line, so that a "Sources:" in it is no heading.
                yield " ".join(" ".join(_paragraphs(note)).split()) + "\n"


def _paragraphs(body: Any) -> Iterator[str]:
    # By element, since python-docx's own list skips content controls, where citation managers write, and insertions.
    numbers: dict[str, int] = {}
    for paragraph in body.iter(f"{_WORD}p"):
        marks = {f"{_WORD}tab": " ", f"{_WORD}br": "\n", f"{_WORD}noBreakHyphen": "-"}
        text = "".join(
            node.text or "" if node.tag == f"{_WORD}t" else marks.get(node.tag, "") for node in paragraph.iter()
        )
        style = "".join(paragraph.xpath("./w:pPr/w:pStyle/@w:val"))
        # Word's own numbering is not in the text.
        if text.strip() and (
            series := "".join(paragraph.xpath("./w:pPr/w:numPr/w:numId/@w:val"))
            or (style if style.startswith("ListNumber") else "")
        ):
            numbers[series] = numbers.get(series, 0) + 1
            text = f"{numbers[series]}. {text}"
        yield f"# {text}" if style.startswith("Heading") else text
