"""The formats that a draft can be in. To add one, write its module in this folder, and add its line to `READERS`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from guard.drafts.draft import Draft
from guard.drafts.files import DISK, decode
from guard.drafts.readers.bbl import count_bbl, read_bbl
from guard.drafts.readers.bibtex import count_bib, is_bib, read_bib
from guard.drafts.readers.exports.csl import count_csl, is_csl, may_be_csl_file, read_csl
from guard.drafts.readers.exports.ris import count_ris, is_ris, read_ris
from guard.drafts.readers.free_text import count_dated_lines, read_free_text
from guard.drafts.readers.pdf import pdf_text
from guard.drafts.readers.tex import is_tex, read_tex
from guard.drafts.readers.word.text import docx_text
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
    extract: Callable[[bytes], str] = decode
    is_paged: bool = False
    # `count` makes a quick guess at the number of references, so that too large an upload is refused unread.
    count: Callable[[str], int] = count_dated_lines
    # A file that was only found in a folder, and not named, is skipped unless `is_wanted`.
    is_wanted: Callable[[Path], bool] = lambda file: True


def _lacks_source(file: Path) -> bool:
    """What LaTeX made from a source in the same folder would repeat that source's findings."""
    return not DISK.has(file.with_suffix(".tex"))


# When content fits several formats, the first wins.
READERS = (
    Reader((".pdf",), read_free_text, signature=b"%PDF", extract=pdf_text, is_paged=True, is_wanted=_lacks_source),
    Reader((".docx",), read_free_text, signature=b"PK\3\4", extract=docx_text),
    Reader((".tex",), read_tex, recognises=is_tex, count=count_bbl),
    Reader((".bbl",), read_bbl, count=count_bbl, is_wanted=_lacks_source),
    Reader((".bib",), read_bib, recognises=is_bib, count=count_bib),
    Reader((".json",), read_csl, recognises=is_csl, count=count_csl, is_wanted=may_be_csl_file),
    Reader((".ris",), read_ris, recognises=is_ris, count=count_ris),
    Reader((".md", ".markdown", ".txt"), read_free_text, recognises=lambda text: True),
)
# These formats have no reader, and the user is told what to save such a file as.
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "DOCX"),
    ".html": "PDF or text",
    ".xml": "RIS or BibTeX",
}


def reader_by_name(path: Path) -> Reader | None:
    return next((reader for reader in READERS if path.suffix.lower() in reader.suffixes), None)


def reader_and_text(path: Path, content: bytes) -> tuple[Reader, str]:
    suffix, named = path.suffix.lower(), reader_by_name(path)
    if not named and suffix in _SAVE_AS:
        raise UserError(f"citeprobe cannot read {suffix} files. Save it as {_SAVE_AS[suffix]}.")
    for reader in READERS:
        if reader.signature and (reader is named or content.startswith(reader.signature)):
            return reader, reader.extract(content)
    # Standard input has no name, and reference managers export every format as .txt.
    if named and suffix != ".txt":
        return named, named.extract(content)
    text = decode(content)
    return next(reader for reader in READERS if reader.recognises(text)), text
