"""References in BibTeX, read a line at a time. An unbalanced brace costs one value, not the entries after it."""

import re
from dataclasses import replace
from itertools import pairwise

from guard.references.keys import Collector, normal_key
from guard.references.model import Reference, Written

ENTRY_START = re.compile(r"(?<!\w)@[A-Za-z]{3,20} ?\{")
_KEY = re.compile(r"@\w+ ?\{\s*([^\s,={}]+)\s*,")
_FIELD_START = re.compile(r"[,\n{][ \t]*([A-Za-z][\w-]{0,30})[ \t]*=")
_BRACE = re.compile(r"(?<!\\)[{}]")
_GROUP = re.compile(r"\s*\{((?:[^{}]|\{[^{}]*\})*)\}[\s,]*")


class BibtexReader:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._start = self._depth = 0

    @property
    def inside(self) -> bool:
        return bool(self._parts)

    @property
    def open_start(self) -> int | None:
        return self._start if self.inside else None

    def wants(self, line: str) -> bool:
        if ENTRY_START.search(line):
            return True
        # An entry that was never closed ends at the first paragraph that is not one of its fields.
        return self.inside and (bool(self._parts[-1].strip()) or "=" in line or line.strip() in ("", "}"))

    def feed(self, line: str, offset: int) -> list[Reference]:
        found = []
        starts = {match.start() for match in ENTRY_START.finditer(line)}
        for start, end in pairwise([*sorted(starts | {0}), len(line)]):
            if start in starts:
                found += self.finish()
                self._start = offset + start
            if start in starts or self.inside:
                found += self._extend(line[start:end])
        return found

    def finish(self) -> list[Reference]:
        text, self._parts, self._depth = "".join(self._parts).rstrip(), [], 0
        starts = list(_FIELD_START.finditer(text))
        collector = Collector()
        for match, end in zip(starts, [*(match.start() for match in starts[1:]), len(text)], strict=False):
            # Only the inside of the braces is trimmed, or `{A} and {B}` would be taken for a value in brackets.
            group = _GROUP.fullmatch(text, match.end(), end)
            start, end = group.span(1) if group else (match.end(), end)
            collector.add(normal_key(match[1]), Written(text[start:end], self._start + start, self._start + end))
        fields = collector.fields
        if len(fields) < 2:
            return []
        if authors := fields.get("authors"):
            # Braces are all that marks an organisation, whose name may hold "and".
            before, after = text[authors.start - self._start - 2 :], text[authors.end - self._start :]
            if before.startswith("{{") and after.startswith("}}"):
                fields["authors"] = replace(authors, value=f"{{{authors.value}}}")
        key = _KEY.match(text)
        return [Reference(self._start, self._start + len(text), fields, "bibtex", key[1] if key else None)]

    def _extend(self, text: str) -> list[Reference]:
        for brace in _BRACE.finditer(text):
            self._depth += 1 if brace[0] == "{" else -1
            if self._depth == 0:
                self._parts.append(text[: brace.end()])
                return self.finish()
        self._parts.append(text)
        return []
