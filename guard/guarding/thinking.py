"""Finding where a model's thinking ends and its answer starts, as the text arrives."""

import re

from guard.engine.messages import END_THINK, THINK

# The opening tag counts only at the start, after less white space than this.
LONGEST_OPENING = 100
# Thinking ends with its line or its sentence. A closing tag anywhere else is being spoken of.
_FIRST_TAG = re.compile(rf"(?m){THINK}|(?:^|(?<=[.!?])|(?<=[.!?] )){END_THINK}")
# Enough of the earlier text to hold the start of a tag and the two characters before it.
_KEPT = len(END_THINK) + 2


class ThinkingFinder:
    def __init__(self, is_open: bool = False, may_lack_opening: bool = True) -> None:
        """Some templates write the opening tag themselves. `is_open` says so, where the template is known."""
        # The thinking's own words start here, if its opening is known.
        self.start: int | None = 0 if is_open else None
        self.is_open = is_open
        # All before this offset is thinking or its tags. A closing tag that had no opening moves it all at once.
        self.answer_start = 0
        self._opening: str | None = None if is_open else ""
        self._may_lack_opening = may_lack_opening
        self._recent, self._length, self._backticks = "", 0, 0

    @property
    def is_undecided(self) -> bool:
        """Whether the text so far could still become an opening tag."""
        return self._opening is not None

    def add(self, text: str) -> None:
        self._recent = self._recent[-_KEPT:] + text
        self._length += len(text)
        self._backticks += text.count("`")
        if self._opening is not None:
            self._find_opening((self._opening + text)[:LONGEST_OPENING])
        unsearched = max(len(self._recent) - len(text) - len(END_THINK), 0)
        if self.is_open:
            self._find_closing(unsearched)
        elif self.start is None and self._may_lack_opening:
            self._find_lone_closing(unsearched)

    def thinking_length(self, offset: int, text: str) -> int:
        """How many of the first characters of `text`, which starts at `offset`, come before the answer."""
        return min(max(self.answer_start - offset, 0), len(text))

    def _find_opening(self, opening: str) -> None:
        self._opening = None
        if opening.lstrip().startswith(THINK):
            self.start, self.is_open = opening.index(THINK) + len(THINK), True
        elif THINK.startswith(opening.lstrip()) and len(opening) < LONGEST_OPENING:
            self._opening = opening

    def _find_closing(self, unsearched: int) -> None:
        position = self._recent.find(END_THINK, unsearched)
        self.is_open = position < 0
        self._end_thinking_at(len(self._recent) if self.is_open else position + len(END_THINK))

    def _find_lone_closing(self, unsearched: int) -> None:
        if tag := _FIRST_TAG.search(self._recent, unsearched):
            self._may_lack_opening = False
            is_in_code = (self._backticks - self._recent.count("`", tag.start())) % 2
            if tag[0] == END_THINK and not is_in_code:
                self._end_thinking_at(tag.end())

    def _end_thinking_at(self, position_in_recent: int) -> None:
        self.answer_start = self._length - len(self._recent) + position_in_recent
