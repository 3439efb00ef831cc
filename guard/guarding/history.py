"""citeprobe's own words when a client sends them back. Only their frame is read here, never their wording."""

import re
import zlib
from collections.abc import Iterable, Sequence

from guard.references import FIELDS, Field
from guard.report import ReferenceReport
from guard.text import squashed

MARK, ALL_WELL = "⚠ citeprobe:", "✓ citeprobe:"
# Markdown takes this line for a link's definition, and shows nothing.
_TRAILER = "[citeprobe]: #"
# Clients may trim a reply or change its line ends before sending it back.
_NOTE = re.compile(
    rf"(?m)^(?:---\r?\n)?(?:(?P<warning>{MARK})|{ALL_WELL}).*(?P<lines>(?:\r?\n- .*){{0,10000}}+)"
    rf"(?:\s{{1,4}}{re.escape(_TRAILER)}(?P<risks>\S*))?"
)
_MARK_IN_TEXT = re.compile(rf" ?\[{MARK} ([^\[\]\n]*)\]")
_LINK = re.compile(r"\[((?:[^\[\]\\\n]|\\.){0,500})\]\(http[^\s()]*\)")
_LINK_LIST = re.compile(r"[^:]*: (?:\0[,.] ?)+")
_RISKS = re.compile(r"([0-9a-f]{8}):((?:[tavyd]\d\d)+)")
_FIELDS_BY_INITIAL = {field[0]: field for field in FIELDS}
FEEDBACK = (
    "<citation_check>\nA program compared the references in your last answer with real records, and told me this. "
    "If I ask for a fix, give the references again as they should be, and do not repeat this report.\n"
    "{}\n</citation_check>\n\n"
)
LONGEST_LEAD, MOST_FINDINGS = 150, 50


def without_notes(content: str) -> str:
    """A model that sees our notes in its own turns imitates them."""
    if "citeprobe:" not in content:
        return content
    stripped = _MARK_IN_TEXT.sub("", _NOTE.sub("", content))
    return content if stripped == content else stripped.rstrip()


def feedback(content: str) -> str:
    """What the marks and the note of a reply said, to go ahead of the user's next message."""
    if MARK not in content:
        return ""
    findings = []
    for found in _MARK_IN_TEXT.finditer(content):
        lead = content[max(found.start() - LONGEST_LEAD, 0) : found.start()].rpartition("\n")[2]
        findings.append(f"{_MARK_IN_TEXT.sub('', lead).strip()} ({found[1]})")
    for note in _NOTE.finditer(content):
        # A list of links, and a link with only a word for its text, are of no use to a model.
        lines = (line[2:] for line in note["lines"].splitlines() if not _LINK_LIST.fullmatch(_LINK.sub("\0", line)))
        findings += (_LINK.sub(lambda link: link[1] if " " in link[1] else "", line).strip() for line in lines)
    findings = list(filter(None, findings))[:MOST_FINDINGS]
    return FEEDBACK.format("\n".join(findings)) if findings else ""


def risk_trailer(references: Sequence[ReferenceReport]) -> str:
    """The flagged risks. A model is sure of what it said in an earlier turn, so only that turn knows better."""
    entries = []
    for reference in references:
        flagged = {name: field for name, field in reference.fields.items() if field.flagged and field.original is None}
        risks = "".join(
            f"{name[0]}{min(round(100 * field.risk), 99) if field.status == 'unknown' else 99:02}"
            for name, field in flagged.items()
            if field.risk is not None
        )
        title = reference.fields.get("title")
        entries += [f"{title_key(title.text if title else '')}:{risks}"] if risks else []
    return f"\n\n{_TRAILER}{','.join(dict.fromkeys(entries))}" if entries else ""


def earlier_risks(contents: Iterable[str]) -> dict[tuple[str, Field], float]:
    """By the title's key and the field."""
    trailers = (note["risks"] or "" for content in contents if _TRAILER in content for note in _NOTE.finditer(content))
    return {
        (key, _FIELDS_BY_INITIAL[risks[place]]): int(risks[place + 1 : place + 3]) / 100
        for trailer in trailers
        for key, risks in _RISKS.findall(trailer)
        for place in range(0, len(risks), 3)
    }


def title_key(title: str) -> str:
    return f"{zlib.crc32(squashed(title).encode()):08x}"
