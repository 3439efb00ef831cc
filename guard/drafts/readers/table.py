"""The formats that a draft can be in. To add one, write its module in this folder, and add its line to `READERS`."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from guard.drafts.draft import Draft
from guard.drafts.files import Files
from guard.drafts.readers.bbl import count_bbl, read_bbl
from guard.drafts.readers.bibtex import count_bib, is_bib, read_bib
from guard.drafts.readers.exports.csl import count_csl, is_csl, is_csl_library, read_csl
from guard.drafts.readers.exports.endnote import count_endnote, is_endnote, read_endnote
from guard.drafts.readers.exports.pubmed import count_pubmed, is_pubmed, read_pubmed
from guard.drafts.readers.exports.ris import count_ris, is_ris, read_ris
from guard.drafts.readers.exports.spreadsheet import is_spreadsheet_export, is_spreadsheet_of_works, read_spreadsheet
from guard.drafts.readers.exports.web_of_science import count_web_of_science, is_web_of_science, read_web_of_science
from guard.drafts.readers.free_text import count_dated_lines, read_free_text
from guard.drafts.readers.markdown import is_pandoc, read_markdown
from guard.drafts.readers.pdf import pdf_text
from guard.drafts.readers.tex import is_tex, read_tex
from guard.drafts.readers.typst import is_typst, read_typst
from guard.drafts.readers.word.works import read_docx, unpack_docx
from guard.drafts.readers.yaml_works import count_yaml, holds_works, read_yaml
from guard.errors import UserError


@dataclass(frozen=True)
class Reader:
    suffixes: tuple[str, ...]
    # `read` adds the entries to the draft. If the draft includes other files, it returns them all, the draft first.
    read: Callable[[Draft], list[Draft] | None]
    # A text format is told by `recognises` when the file's name does not say.
    recognises: Callable[[str], bool] = lambda text: False
    # A binary format is told by its first bytes, whatever the name says, and `extract` gets its text.
    signature: bytes | None = None
    extract: Callable[[bytes], str] | None = None
    # `unpack` takes the place of `extract` where the bytes hold entries besides the text. It gives the draft both.
    unpack: Callable[[Draft, bytes], None] | None = None
    is_paged: bool = False
    # `count` makes a quick guess at the number of references, so that too large an upload is refused unread.
    count: Callable[[str], int] = count_dated_lines
    # A file that was only found in a folder, and not named, is skipped unless `is_wanted`.
    is_wanted: Callable[[Path, Files], bool] = lambda file, files: True


def _lacks_source(file: Path, files: Files) -> bool:
    """What was typeset from a source in the same folder would repeat that source's findings."""
    return not any(files.has(file.with_suffix(suffix)) for suffix in (".tex", ".typ", ".qmd", ".Rmd"))


def _starts_as(is_format: Callable[[str], bool]) -> Callable[[Path, Files], bool]:
    """A project's folder holds other JSON, XML and CSV too. A file that cannot be opened is left for the report."""

    def is_wanted(file: Path, files: Files) -> bool:
        with suppress(OSError):
            # A format's own words are ASCII, and this leaves just those in any of the encodings.
            return is_format(files.start_of(file).replace(b"\0", b"").decode("ascii", "ignore"))
        return True

    return is_wanted


# When content fits several formats, the first wins.
READERS = (
    Reader((".pdf",), read_free_text, signature=b"%PDF", extract=pdf_text, is_paged=True, is_wanted=_lacks_source),
    Reader((".docx",), read_docx, signature=b"PK\3\4", unpack=unpack_docx),
    Reader((".tex",), read_tex, recognises=is_tex, count=count_bbl),
    Reader((".bbl",), read_bbl, count=count_bbl, is_wanted=_lacks_source),
    Reader((".bib",), read_bib, recognises=is_bib, count=count_bib),
    Reader((".json",), read_csl, recognises=is_csl, count=count_csl, is_wanted=_starts_as(is_csl_library)),
    Reader((".ris",), read_ris, recognises=is_ris, count=count_ris),
    Reader((".nbib",), read_pubmed, recognises=is_pubmed, count=count_pubmed),
    Reader((".ciw",), read_web_of_science, recognises=is_web_of_science, count=count_web_of_science),
    Reader((".xml",), read_endnote, recognises=is_endnote, count=count_endnote, is_wanted=_starts_as(is_endnote)),
    Reader(
        (".csv", ".tsv"),
        read_spreadsheet,
        recognises=is_spreadsheet_export,
        is_wanted=_starts_as(is_spreadsheet_of_works),
    ),
    Reader((".yml", ".yaml"), read_yaml, count=count_yaml, is_wanted=holds_works),
    Reader((".typ",), read_typst, recognises=is_typst),
    Reader((".md", ".markdown", ".qmd", ".rmd"), read_markdown, recognises=is_pandoc),
    Reader((".txt",), read_free_text, recognises=lambda text: True),
)
# These formats have no reader, and the user is told what to save such a file as.
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "DOCX"),
    ".html": "PDF or text",
    **dict.fromkeys((".xls", ".xlsx", ".ods", ".numbers"), "CSV"),
    **dict.fromkeys((".enl", ".enlx"), "EndNote XML or RIS"),
}
# These are the first bytes of PNG, JPEG, GIF, TIFF, WebP, HEIC and AVIF.
_PICTURE = re.compile(rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(?:hei[cx]|mif1|avif)")


def reader_by_name(path: Path) -> Reader | None:
    return next((reader for reader in READERS if path.suffix.lower() in reader.suffixes), None)


def load_text(draft: Draft, content: bytes) -> Reader:
    """Gives the draft its text, and returns the reader of its format."""
    suffix, named = draft.path.suffix.lower(), reader_by_name(draft.path)
    if _PICTURE.match(content) or suffix in (".bmp", ".svg"):
        raise UserError("It is a picture. Run OCR on it, or copy the references into a text file, and check that.")
    if not named and suffix in _SAVE_AS:
        raise UserError(f"citeprobe cannot read {suffix} files. Save it as {_SAVE_AS[suffix]}.")
    binary = (each for each in READERS if each.signature and (each is named or content.startswith(each.signature)))
    # Standard input has no name, and reference managers export every format as .txt.
    reader = next(binary, None if suffix == ".txt" else named)
    if reader is None:
        draft.decode(content)
        return next(reader for reader in READERS if reader.recognises(draft.text))
    if reader.unpack:
        reader.unpack(draft, content)
    elif reader.extract:
        draft.text = reader.extract(content)
    else:
        draft.decode(content)
    draft.is_paged = reader.is_paged
    return reader
