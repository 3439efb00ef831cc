"""Watching a local model write a title, so that the rest of it need not be waited for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from guard.evidence.records import Record
from guard.guarding.events import ScoredToken
from guard.packs.risk import FieldRisk, Signals, features
from guard.references import FIELDS
from guard.text import words

# A title starts after a key, after an item's opening marks, or after its authors and year.
_OPEN_TITLE = re.compile(
    r'(?:(?P<key>(?i:\btitle)["*]*\s?[:=][* ]*[{"]{0,2})|^\s*(?:\d{1,2}[.)]|[-*]) (?P<marks>[*"“]{0,3})|'
    r'(?P<credit>\(\d{4}\)\. [*"“]{0,3}))(?P<title>[^\W_][^"“”*{}\n]*)$'
)
SETTLING_WORDS = 4
HIGH_RISK = 0.9


@dataclass(frozen=True)
class OpenTitle:
    start: int
    text: str
    # Marks or a key show it to be a title, and nothing of its entry comes before it.
    opens_entry: bool
    follows_authors: bool
    is_in_json: bool

    def settled_on(self, records: Sequence[Record]) -> Record | None:
        """The one record whose title starts with these words, of which the last may be unfinished."""
        said = words(self.text)
        if len(said) <= SETTLING_WORDS:
            return None
        fitting = [record for record in records if self.is_start_of(record)]
        return fitting[0] if len(fitting) == 1 else None

    def is_start_of(self, record: Record) -> bool:
        return " ".join(words(record.title)).startswith(" ".join(words(self.text)))

    def is_risky(self, scored: Sequence[ScoredToken], offset: int, probe: FieldRisk) -> bool:
        """`offset` is where the tokens' text starts in the answer."""
        own_tokens = [event for event in scored if event.token.end + offset > self.start]
        if not self.opens_entry or len(words(self.text)) <= SETTLING_WORDS or not own_tokens:
            return False
        score = fmean(event.scores[FIELDS.index("title")] for event in own_tokens)
        signals = Signals(score, [event.token.logprob for event in own_tokens], copied=False)
        return probe.recalled.risk(features("title", {"title": signals})) > max(HIGH_RISK, probe.recalled.threshold)


def open_title(text: str, floor: int) -> OpenTitle | None:
    """The title that the text ends in, if it starts at `floor` or later."""
    line_start = text.rfind("\n") + 1
    line = text[max(line_start, len(text) - 600) :]
    found = _OPEN_TITLE.search(line, max((credit.start() for credit in re.finditer(r"\(\d{4}\)\. ", line)), default=0))
    if not found or (start := len(text) - len(found["title"])) < floor:
        return None
    key = found["key"] or ""
    opens_entry = bool(re.search('["“]', found["marks"] or "")) or key.startswith("Title")
    return OpenTitle(start, found["title"], opens_entry, bool(found["credit"]), key.lower().startswith('title"'))
