"""The text of a PDF."""

import threading
from typing import Any

from guard.errors import TooLarge, UserError

MOST_PAGES = 3_000
# PDFium is not thread-safe, even across documents.
_PDFIUM = threading.Lock()


def pdf_text(content: bytes) -> str:
    import pypdfium2

    try:
        with _PDFIUM, pypdfium2.PdfDocument(content) as document:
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
