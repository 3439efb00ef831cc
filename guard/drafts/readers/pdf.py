"""The text of a PDF, with its indents as spaces, its wider gaps as blank lines, and its appendices as headings."""

import ctypes
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any

from guard.errors import TooLarge, UserError

MOST_PAGES = 3_000
# In points, a line is indented when a line near it starts this much further left. Further still is another column.
LEAST_INDENT, MOST_INDENT = 6, 40
NEAR_LINES = 8
# Entries are spaced when the step from one line to the next is this many times the usual one.
WIDE_STEP = 1.3
# Only its font tells the heading "A Proofs" from the author "A Vaswani".
_LETTERED = re.compile(r"[A-H](?:\.\d*)? +[A-Z][^,.]{2,70}")
_BOLD = re.compile(rb"(?i)bold|black|medi|cmbx|cmcsc|-b\b")
# PDFium joins the halves of a hyphenated word around one of these marks.
_LINE = re.compile(r"([^\r\n\ufffe\x02]*)(\r?\n|\r|[\ufffe\x02]|\Z)")
# PDFium is not thread-safe, even across documents.
_PDFIUM = threading.Lock()


@dataclass(frozen=True)
class SetLine:
    text: str
    left: float
    baseline: float
    is_heading: bool


def pdf_text(content: bytes) -> str:
    import pypdfium2

    try:
        with _PDFIUM, pypdfium2.PdfDocument(content) as document:
            if len(document) > MOST_PAGES:
                raise TooLarge(f"It has more than {MOST_PAGES:,} pages.")
            text = "\f".join(_page_text(list(_set_lines(page))) for page in document)
    except pypdfium2.PdfiumError as error:
        raise UserError(f"It cannot be opened as a PDF; it may be damaged or need a password. ({error})") from error
    if not text.strip():
        raise UserError("It has no text, so it is probably a scan. Run OCR on it, or check its source.")
    return text


def _set_lines(page: Any) -> Iterator[SetLine]:
    from pypdfium2 import raw

    characters, left, baseline = page.get_textpage(), ctypes.c_double(), ctypes.c_double()
    for line in _LINE.finditer(characters.get_text_range()):
        if not (text := line[1].replace("\f", " ").strip()):
            continue
        first = raw.FPDFText_GetCharIndexFromTextIndex(characters, line.start() + line[1].index(text[0]))
        raw.FPDFText_GetCharOrigin(characters, first, left, baseline)
        font = ctypes.create_string_buffer(200)
        raw.FPDFText_GetFontInfo(characters, first, font, len(font), None)
        is_heading = bool(_LETTERED.fullmatch(text) and _BOLD.search(font.value))
        yield SetLine(f"{text}-" if line[2].strip() else text, left.value, baseline.value, is_heading)
    page.close()


def _page_text(lines: Sequence[SetLine]) -> str:
    steps = [0, *(above.baseline - line.baseline for above, line in pairwise(lines))]
    written = []
    for place, line in enumerate(lines):
        near = slice(max(place - NEAR_LINES, 0), place + NEAR_LINES)
        # Where most entries take one line, the usual step inside an entry is the shortest.
        shorter_steps = sorted(step for step in steps[near] if step > LEAST_INDENT)[:3]
        if shorter_steps and steps[place] > WIDE_STEP * median(shorter_steps):
            written.append("")
        is_indented = any(LEAST_INDENT < line.left - other.left < MOST_INDENT for other in lines[near])
        written.append(("# " if line.is_heading else "  " if is_indented else "") + line.text)
    return "\n".join(written) + "\n"
