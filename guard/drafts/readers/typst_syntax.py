"""The references, labels and strings of a Typst source. A quotation mark starts a string only in code and maths."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Mode = Literal["markup", "code", "statement", "math"]

_NAME = r"\w[\w:.-]*+"
_ANYWHERE = r"(?P<comment>/\*)|//[^\r\n]*+|``(?!`)|(?P<raw>`++)"
_STRING = r'"(?P<string>(?:[^"\\]|\\.)*+)"?'
_EMBEDDED = (
    r"#(?=(?P<statement>let|set|show|import|include|if|for|while|context|return)\b(?!-))|"
    r"#(?P<callee>[\w.-]*+)(?P<open>[({])"
)
_CODE = (
    rf"{_ANYWHERE}|{_STRING}|<(?P<label>{_NAME})>|(?P<word>[\w-]++)(?P<true>\s*+:\s*+true\b)?(?![(\w-])|"
    r"(?P<callee>[\w-]*+)(?P<open>[({])|(?P<mark>[)}\[\]$;\r\n])"
)
_TOKENS: dict[Mode, re.Pattern[str]] = {
    "markup": re.compile(
        rf"\\.|https?://[^\s\[\]<>]*+|{_ANYWHERE}|{_EMBEDDED}|@(?P<reference>{_NAME})|<(?P<definition>{_NAME})>|"
        r"(?P<mark>[\[\]$])"
    ),
    "math": re.compile(rf"\\.|{_ANYWHERE}|{_STRING}|{_EMBEDDED}|(?P<mark>\$)"),
    "code": re.compile(_CODE, re.DOTALL),
    "statement": re.compile(_CODE, re.DOTALL),
}
_COMMENT_MARK = re.compile(r"/\*|\*/")


class TypstToken(NamedTuple):
    # "definition" is a label in markup, "label" one in code, and "true" the name of an argument that is set to true.
    kind: str
    text: str
    offset: int
    # The function whose arguments it stands in, or the keyword before it. In `cite(label(…))` it is "cited label".
    callee: str


class _Frame(NamedTuple):
    mode: Mode
    callee: str = ""


def tokens_in(source: str) -> Iterator[TypstToken]:
    frames, position, keyword = [_Frame("markup")], 0, ""
    while found := _TOKENS[frames[-1].mode].search(source, position):
        position, groups = found.end(), found.groupdict()
        callee, keyword = keyword or frames[-1].callee, ""
        for kind in ("reference", "definition", "label", "string", "word"):
            if groups.get(kind):
                yield TypstToken("true" if groups.get("true") else kind, groups[kind], found.start(), callee)
        if groups["comment"]:
            position = _comment_end(source, position)
        elif groups["raw"]:
            position = end + len(groups["raw"]) if (end := source.find(groups["raw"], position)) >= 0 else len(source)
        elif groups.get("word") in ("include", "import"):
            keyword = groups["word"]
        elif groups.get("statement"):
            frames.append(_Frame("statement"))
        elif groups["open"]:
            name = groups["callee"].rpartition(".")[2]
            # An array belongs to the call around it.
            frames.append(_Frame("code", "cited label" if (callee, name) == ("cite", "label") else name or callee))
        elif groups["mark"]:
            _follow(frames, groups["mark"])


def _follow(frames: list[_Frame], mark: str) -> None:
    if frames[-1].mode == "statement" and mark in ";\r\n])}":
        frames.pop()
    mode = frames[-1].mode
    if mark == "[":
        frames.append(_Frame("markup"))
    elif mark == "$" and mode != "math":
        frames.append(_Frame("math"))
    elif len(frames) > 1 and mark in {"markup": "]", "math": "$"}.get(mode, ")}"):
        frames.pop()


def _comment_end(source: str, position: int) -> int:
    depth = 1
    for mark in _COMMENT_MARK.finditer(source, position):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(source)
