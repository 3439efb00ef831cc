"""LaTeX to plain text."""

import re
from functools import cache
from typing import Any

# pylatexenc drops the contents of these, or fails on them.
_LINK = re.compile(r"\\href\s*\{([^{}]*)\}")
_VERBATIM = re.compile(r"\\(?:url|doi|path|nolinkurl|showDOI|eprint)\s*\{([^{}]*)\}|(https?://[^\s{}]+)")
_WRAPPERS = re.compile(
    r"\\(?:texttt|mbox|hbox|textsf|newblock|citenamefont|bibf?namefont|BIBentry\w+|urldef\\tempurl|tempurl|penalty-?\d+)\b|"
    r"\\(?:bibinfo|bibfield|natexlab|BIBforeignlanguage)\s*\{[^{}]*\}|\\hskip[^\\]*\\relax"
)
_COMMENT = re.compile(r"(?<!\\)%.*")


def without_comments(source: str) -> str:
    """Comments become spaces, so that offsets still hold. A % in a link is not one."""
    protected = _VERBATIM.sub(lambda match: match[0].replace("%", "\0"), source)
    return _COMMENT.sub(lambda match: " " * len(match[0]), protected).replace("\0", "%")


def to_text(source: str) -> str:
    if "\\" not in source and "$" not in source:
        return " ".join(re.sub("[{}]", "", source).replace("~", " ").replace("``", "“").replace("''", "”").split())
    links: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        links.append((match[1] or match[2] or "").replace("\\", ""))
        return "\ue000"

    source = re.sub(r"\\showeprint\s*\[arxiv\]\s*", "arXiv:", source, flags=re.IGNORECASE).replace("\ue000", "")
    source = _VERBATIM.sub(set_aside, _LINK.sub(r"\\url{\1} ", source))
    source = re.sub(r"(?<!\\)[%&]", r"\\\g<0>", _WRAPPERS.sub("", re.sub(r"\\(La|Bib)?TeX\b", r"\1TeX", source)))
    try:
        text = _converter().latex_to_text(source)
    except (IndexError, KeyError, RecursionError):  # A macro with its arguments missing, or absurd nesting.
        text = re.sub(r"\\[A-Za-z]*|[{}$]", "", source)
    remaining = iter(links)
    return " ".join(re.sub("\ue000", lambda _: next(remaining, ""), text).split())


@cache
def _converter() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()
