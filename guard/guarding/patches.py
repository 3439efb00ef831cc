"""The patches that coding agents write, as the text that they will leave in a file."""

import re

_PATCH = re.compile(r"(?m)\*\*\* Begin Patch|^@@|\A\+")
# The mark of a hunk or of an added line, or all of a line that is removed.
_MARK = re.compile(r"(?m)^(?:@@|\+|-.*)")
_MARK_IN_STRING = re.compile(r'(?<=\\n)(?:@@|\+|-(?:[^\\"\n]|\\[^n])*+)')
_ESCAPED_BREAK = re.compile(r"(?<!\\)\\n")


def is_patch(text: str) -> bool:
    return bool(_PATCH.search(text))


def as_applied(patch: str) -> str:
    """Every character that stays keeps its place. The patch can be a string in JSON, or in a program."""
    is_in_string = "Begin Patch\\n" in patch
    text = (_MARK_IN_STRING if is_in_string else _MARK).sub(_blank, patch)
    return _ESCAPED_BREAK.sub(" \n", text) if is_in_string and not patch.lstrip().startswith("{") else text


def _blank(mark: re.Match[str]) -> str:
    # The hunk before can end inside a BibTeX entry, which must not get the fields of the next.
    return "} " if mark[0] == "@@" else " " * len(mark[0])
