"""Texts with their blocks marked: the GROBID project's bibliographies, laid out anew in many ways, and chat replies."""

import re
import textwrap
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from guard.toolkit.evidence import Record, reading, text_lines
from guard.toolkit.files import UserError
from guard.toolkit.references import Line, unwrapped
from training.tagger.examples import MarkedText

_LABEL = re.compile(r"\s*(?:\[[^\]]{1,12}\]|\(?\d{1,3}[.)]?(?!\d))\s*")
HEADING = "References\n\n"
LABELS = ("", "", "", "", "", "", "[{}] ", "[{}] ", "{}. ", "{}. ", "{} ", "({}) ", "- ", "[{}]\n")
RARE_LABELS = (
    "{}", "{}.", "{})", "{}\n", "{}.\n", "{} . ", "[ {} ] ", "{}- ", "{}: ", "• ", "[{key}] ", "[{key}{:02}] ",
)  # fmt: skip
# Publishers and reference managers add these to an entry.
ENDINGS = (
    " [CrossRef]", " [PubMed: {}]", " [Google Scholar] [PubMed]",
    " doi:10.1000/{}", "\nDOI: https://doi.org/10.1000/{}",
    " [Online]. Available: https://example.org/{}",
    " URL https://example.org/{}.", " Accessed 4 May 2020.", " PMID: {}.",
    " Retrieved from https://example.org/{}", " ISBN 978{}.", " (Cited on page 3.)", " 2, 5",
)  # fmt: skip
STYLES = (
    "{authors}. {year}. {title}. In {venue}, pages {pages}.",
    "{authors}. {year}. {title}. In Proceedings of {venue}, pages {pages}, Prague, Czech Republic. ACM.",
    "{authors}. {year}. {title}. {venue}.",
    "{authors}. {title}. In {venue}, {year}.",
    "{authors}. {title}. {venue}, 12(3):{pages}, {year}.",
    "{authors} ({year}). {title}. {venue}, 12, {pages}.",
)  # fmt: skip
# Large models give each part of an entry a line of its own, and that is no wrapping.
CHAT_LAYOUTS = (
    "{number}. **{title}**\n   {authors}, {venue} {year}",
    "{number}. **{title}**  \n   *{authors}* ({year})  \n   {venue}",
    "{number}. **{authors} ({year}).**\n   *{title}.* {venue}.",
    '{number}. "{title}"\n{authors}\n{venue}, {year}',
    "- *{title}*\n  by {authors} ({year})",
    "**{title}**\n{authors}\n*{venue}*, {year}",
    "{number}. {title}",
    '{number}. "{title}" by {authors}\n   It appeared in {venue}, and is still widely read.',
)
Listed = TypeVar("Listed")


class Bibliography(BaseModel):
    id: str = ""
    text: str
    entries: list[tuple[int, int]]


def read_bibliographies(path: Path, held_out: bool) -> list[Bibliography]:
    """A third of the lists, chosen by a hash of their names, are never trained on."""
    with reading(path) as stream:
        try:
            lists = [Bibliography.model_validate_json(line) for line in text_lines(stream) if line.strip()]
        except ValidationError as error:
            raise UserError(f"{path} must have one JSON object a line, with an id, a text and its entries.") from error
    return [listed for listed in lists if (zlib.crc32(listed.id.encode()) % 3 == 0) == held_out]


def entry_texts(bibliography: Bibliography) -> list[str]:
    """Each entry as one line, without its label."""
    texts = (unwrapped(bibliography.text[start:end]) for start, end in bibliography.entries)
    return list(filter(None, (text[label.end() :] if (label := _LABEL.match(text)) else text for text in texts)))


def without_labels(bibliography: Bibliography) -> Bibliography:
    """The same lines, with the same real line breaks, as a list that has no numbers."""
    text, entries = HEADING, []
    for start, end in bibliography.entries:
        entry = bibliography.text[start:end]
        entry = entry[label.end() :] if (label := _LABEL.match(entry)) else entry
        entries.append((len(text), len(text) + len(entry)))
        text += f"{entry}\n"
    return Bibliography(text=text, entries=entries)


def laid_out(texts: Sequence[str], random: Random) -> Bibliography:
    """The entries as a page, a word processor or a person might set them."""
    width = random.choice((random.randint(42, 70), random.randint(42, 70), random.randint(70, 125), 10_000))
    label = random.choice(LABELS if random.random() < 0.85 else RARE_LABELS)
    ending = random.choice(("",) * 3 * len(ENDINGS) + ENDINGS)
    first_indent, indent = random.choice((("", ""),) * 5 + (("", "  "), ("", "  "), ("", "    "), ("  ", "")))
    between, within = random.choice((("\n", "\n"),) * 8 + (("\n\n", "\n"),) * 2 + (("\n\n", "\n\n"), (" ", " ")))
    if label and random.random() < 0.1:
        between = " "  # Text that is copied from a page can keep the lines and lose the paragraphs.
    text = HEADING if between == " " or random.random() < 0.7 else ""
    entries = []
    for number, entry in enumerate(texts, start=1):
        # Letters differ in width, so full lines differ in length.
        entry = label.format(number, key=re.sub(r"\W", "", entry)[:3]) + entry
        entry += ending.format(random.getrandbits(24)) if random.random() < 0.7 else ""
        # A column can also be far narrower beside a figure.
        room = width + random.randint(-3, 3) if random.random() < 0.97 else random.randint(12, 30)
        lines = [line for part in entry.split("\n") for line in textwrap.wrap(part, room, break_long_words=False)]
        written = f"{within}{indent}".join(lines) if within != " " else " ".join(lines)
        text += first_indent if between != " " else ""
        entries.append((len(text), len(text) + len(written)))
        text += written + between
    return Bibliography(text=text, entries=entries)


def from_reply(reply: MarkedText, heading: str) -> Bibliography:
    """Each line of a chat reply is a block, unless a value runs on into it."""
    spans = [span for reference in reply.references for span in reference.values()]
    lines = []
    for line in re.finditer(r"\S.*", reply.text):
        is_wrapped = any(start < line.start() < end for start, end in spans) and not Line.split(line[0], 0).listed
        if not is_wrapped:
            lines.append((len(heading) + line.start(), len(heading) + line.end()))
    return Bibliography(text=heading + reply.text, entries=lines)


def in_style(works: Sequence[Record], random: Random) -> list[str]:
    """GROBID's lists are mostly of the sciences. These are the styles of computing, with names written out."""
    template = random.choice(STYLES)
    return [
        template.format(**_values(work), pages=f"{random.randint(1, 400)}–{random.randint(401, 999)}") for work in works
    ]


def in_chat_layout(works: Sequence[Record], random: Random) -> MarkedText:
    template = random.choice(CHAT_LAYOUTS) + random.choice(("\n", "\n\n"))
    text = "".join(template.format(**_values(work), number=number) for number, work in enumerate(works, start=1))
    return MarkedText(text=text, references=[])


def _values(work: Record) -> dict[str, object]:
    names = " and ".join(filter(None, (", ".join(work.authors[:8][:-1]), *work.authors[:8][-1:])))
    return {"title": work.title, "authors": names, "venue": work.venue or "MIT Press", "year": work.year}


def runs(texts: Sequence[Listed], longest: int, random: Random) -> Iterator[Sequence[Listed]]:
    """Consecutive stretches of the texts. Short lists matter most, since their first entries have no neighbours."""
    start = 0
    while start < len(texts):
        length = random.randint(3, longest)
        yield texts[start : start + length]
        start += length
