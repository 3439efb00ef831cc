"""Where Pandoc's Markdown has metadata, and where it has prose that can cite."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FENCE = re.compile(r"[ \t>]*+(?:[-*+] ++|\d++[.)] ++)?(`{3,}+(?![^`]*+`)|~{3,}+)(.*)")
_ITEM = re.compile(r"\s*+(?:[-*+:~]|\(?[\w#@]{1,9}[.)]|\[\^[^\]\s]++\]:)\s")
# A chunk of code has its caption in its options.
_CAPTION = re.compile(r"\s*+#\| *[\w-]*cap:")
_METADATA = re.compile(
    r"(?:\A\s*+|(?<=\n)\r?\n)(---[ \t]*+\r?\n(?=[ \t]*+\S)(?:(?!(?:---|\.\.\.)\s).*+\n)*+)"
    r"(?:---|\.\.\.)[ \t]*+(?=\r?\n|\Z)"
)
# Each search ends at the next opener, or many that are never closed would take quadratic time.
_NOT_PROSE = re.compile(
    r"\\[^\w\s]|<!--(?:(?!<!--).)*?-->|<(style|script|pre|code)\b(?:(?!<\1).)*?</\1>|</?[A-Za-z][^<>\n]*+>|"
    r"(?<!`)(`{1,9}+)(?!`)(?:(?!\n[ \t\r]*\n).){1,2000}?(?<!`)\2(?!`)|"
    r"\$\$[^$]++\$\$|\$(?=\S)[^$\n]++(?<=\S)\$(?!\d)|"
    r"(?<=\]\()[^()\s]++|\b(?:https?://|www\.)[^\s\[\]]++",
    re.DOTALL,
)
# A key's punctuation is single and internal, unless the key is in braces. An e-mail address has a word before its @.
_CITE = re.compile(r"(?<![^\W_])(?<![^\W_][._])@(?:(\w(?:\w|[:.#$%&+?<>~/-](?=\w)|[:/](?=/))*+)|\{(\w[^\s{}]*+)\})")
_EXAMPLE_LABEL = re.compile(r"(?<![^\r\n])[ \t]*+\(?@([\w-]++)\)[ \t]")
_ELEMENT_LABEL = re.compile(r"(?:[{ ]#|#\| *label: *)([\w:.-]++)")


class PandocCite(NamedTuple):
    offset: int
    key: str
    # It is the text of a link, as a handle often is.
    is_link: bool


def blanked(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


def metadata_spans(text: str) -> Iterator[tuple[int, int, int]]:
    """For what may be a block of YAML: its start, the end of its YAML, and the end of its last line."""
    for block in _METADATA.finditer(_without_code(text, is_indented_code=False)):
        yield block.start(1), block.end(1), block.end()


def without_code(text: str) -> str:
    """Code, comments, maths and links are blanked out, so that offsets still hold."""
    return _NOT_PROSE.sub(lambda found: blanked(found[0]), _without_code(text, is_indented_code=True))


def cites_in(prose: str) -> Iterator[PandocCite]:
    for cite in _CITE.finditer(prose):
        yield PandocCite(cite.start(), cite[1] or cite[2], prose.startswith("](", cite.end()))


def labels_in(text: str) -> set[str]:
    """The names of numbered examples, figures, sections and the like, which are referred to as keys are."""
    return {*_EXAMPLE_LABEL.findall(text), *_ELEMENT_LABEL.findall(text)}


def _without_code(text: str, is_indented_code: bool) -> str:
    lines, fence, may_start_code, is_in_item = [], "", True, False
    for line in _LINE.findall(re.sub(r"\r(?!\n)", "\n", text)):
        mark, indent = _FENCE.match(line), len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        if fence:
            is_code = not _CAPTION.match(line)
            if mark and mark[1].startswith(fence) and not mark[2].strip():
                fence = ""
        elif mark:
            is_code, fence = True, mark[1]
        elif is_in_item:
            is_code = is_indented_code and may_start_code and indent >= 8 and not _ITEM.match(line)
        else:
            is_code = is_indented_code and may_start_code and indent >= 4
        if line.strip() and not is_code and indent < 4:
            is_in_item = bool(_ITEM.match(line)) or (is_in_item and (indent > 0 or not may_start_code))
        may_start_code = is_code or not line.strip()
        lines.append(blanked(line) if is_code else line)
    return "".join(lines)
