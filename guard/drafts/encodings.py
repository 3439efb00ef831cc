"""Writing into a file in the encoding that it has. Any encoding but Unicode's is a guess, and may be wrong."""

import unicodedata
from dataclasses import dataclass
from typing import Self

from guard.drafts.files import decoded
from guard.errors import UserError
from guard.references.latex import to_text

# These codecs have a byte-order mark.
_MARKED = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "gb18030")


@dataclass(frozen=True)
class FileEncoding:
    codec: str
    # The byte-order mark, where the file starts with one.
    mark: str

    @classmethod
    def of(cls, content: bytes) -> Self:
        encoding = decoded(content).encoding.replace("_", "-")
        for codec in _MARKED:
            if codec.startswith(encoding) and content.startswith("\ufeff".encode(codec)):
                return cls(codec, "\ufeff")
        return cls(encoding, "")

    @property
    def is_wide(self) -> bool:
        return self.codec.startswith(("utf-16", "utf-32"))

    def encoded(self, text: str) -> bytes:
        return (self.mark + text).encode(self.codec)

    def spelt(self, new: str, entry: str) -> str:
        """New BibTeX for an entry, in characters that are right even if the guess is wrong."""
        if self.codec.startswith("utf"):
            return new
        # Where Cyrillic or Chinese matched a record, the guess was right.
        scripts = {_script(character) for character in entry if character.isalpha()} - {"LATIN"}

        def spelling(character: str) -> str:
            is_safe = character.isascii() or character in entry or _script(character) in scripts
            return character if is_safe and character.encode(self.codec, "ignore") else _as_latex(character)

        return "".join(map(spelling, unicodedata.normalize("NFC", new)))


def _script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]


def _as_latex(character: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    latex: str = unicode_to_latex(character, replacement_latex_protection="none", unknown_char_warning=False)
    # BibTeX takes a command in braces for one letter.
    latex = f"{{{latex}}}" if latex.startswith("\\") else latex
    # LaTeX has commands for Cyrillic too, but they need a package that the document may lack.
    if not latex.isascii() or _script(character) == "CYRILLIC" or not to_text(f"a{latex}a")[1:-1]:
        raise UserError(f"“{character}” cannot be written safely in this file's encoding. Save the file as UTF-8.")
    return latex
