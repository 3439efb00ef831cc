"""A Word file's parts. Their XML is streamed, since a tree of it takes twenty times its size in memory."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn
from xml.parsers import expat

from guard.errors import TooLarge, UserError

# These limit the bytes of the whole archive, the XML that is read, and one tag of it.
LARGEST_UNPACKED, LARGEST_XML, LARGEST_TAG = 500_000_000, 100_000_000, 4_000_000
MOST_PARTS = 20_000
# The parser keeps each open element, and each distinct name.
DEEPEST, LONGEST_VOCABULARY = 256, 500_000
CHUNK = 1 << 18
# RuntimeError is for a password.
_DAMAGED = (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, OSError, RuntimeError, LookupError, ValueError)
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"

Attributes = dict[str, str]


@contextmanager
def opened(content: bytes) -> Iterator["Package"]:
    # The parts are counted by their signatures, since opening the archive makes an object of each.
    if content.count(b"PK\1\2") > MOST_PARTS:
        raise TooLarge(f"It has more than {MOST_PARTS:,} parts.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
                raise TooLarge(f"It unpacks to more than {LARGEST_UNPACKED // 1_000_000} MB.")
            yield Package(archive)
    except _DAMAGED as error:
        raise UserError(f"It cannot be opened as a Word document. ({error})") from error


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._bytes_read = archive, 0

    def related(self, part: str, *kinds: str) -> list[str]:
        """The part of each of these kinds that a part refers to. The package itself is the part without a name."""
        folder, name = posixpath.split(part)
        targets: dict[str, str] = {}

        def note(_: list[str], attributes: Attributes) -> None:
            if (kind := attributes.get("Type", "").rpartition("/")[2]) in kinds:
                targets[kind] = posixpath.normpath(posixpath.join("/", folder, attributes["Target"])).lstrip("/")

        if (relations := posixpath.join(folder, "_rels", f"{name}.rels")) in self._archive.namelist():
            self.parse(relations, note)
        return list(targets.values())

    def parse(
        self,
        part: str,
        start: Callable[[list[str], Attributes], None],
        end: Callable[[list[str]], None] = lambda path: None,
        characters: Callable[[list[str], str], None] = lambda path, text: None,
    ) -> None:
        """Each handler gets the names of the open elements. Those of other vocabularies than Word's are empty."""
        # Other methods are unpacked without a bound, and Word uses none of them.
        if self._archive.getinfo(part).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("its compression is unknown")
        path: list[str] = []

        def open_element(name: str, attributes: Attributes) -> None:
            if len(path) == DEEPEST:
                raise ValueError("its elements are nested too deeply")
            path.append(name.split(" ")[1] if name.startswith(f"{_WORD} ") else "")
            start(path, attributes)

        def close_element(_: str) -> None:
            end(path)
            path.pop()

        vocabulary: dict[str, str] = {}
        parser = expat.ParserCreate(namespace_separator=" ", intern=vocabulary)
        parser.buffer_text = parser.namespace_prefixes = True
        parser.StartElementHandler, parser.EndElementHandler = open_element, close_element
        parser.CharacterDataHandler = lambda text: characters(path, text)
        # With a handler, prefixes count towards the vocabulary.
        parser.StartNamespaceDeclHandler = lambda prefix, address: None
        parser.StartDoctypeDeclHandler = _refuse_entities
        with self._archive.open(part) as stream:
            while chunk := stream.read(CHUNK):
                self._bytes_read += len(chunk)
                if self._bytes_read > LARGEST_XML:
                    raise TooLarge(f"Its text unpacks to more than {LARGEST_XML // 1_000_000} MB of XML.")
                parser.Parse(chunk)
                is_long_tag = stream.tell() - parser.CurrentByteIndex > LARGEST_TAG
                if is_long_tag or sum(map(len, filter(None, vocabulary))) > LONGEST_VOCABULARY:
                    raise ValueError("its tags are too long or too varied")
        parser.Parse(b"", True)


def _refuse_entities(*_: object) -> NoReturn:
    raise ValueError("it has a document type declaration")


def attribute(attributes: Attributes, name: str) -> str:
    return next((value for key, value in attributes.items() if key.startswith(f"{_WORD} {name} ")), "")
