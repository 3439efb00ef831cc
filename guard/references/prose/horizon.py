"""How much of an unfinished line is surely prose. The tagger reads only whole lines, and prose should not wait."""

import re

from guard.references.lines import Line

# Nearly every reference shows one of these early: a quotation, emphasis, a year, a DOI, an initial or a list of names.
_CUE = re.compile(
    r"[\"“‘«*_\[@|]|\B'|\b(?:1\d|20)\d\d|\b10\.\d|\bet al|\b[A-Z]\. |\bby [A-Z]|\b[A-Z]\w+ [A-Z]\w*,(?: and)? [A-Z]"
)
# How many characters ahead of its first cue a reference can start.
REACH = 100


class ProseHorizon:
    """Follows one line."""

    def __init__(self) -> None:
        self._length = 0
        self._stopped = False
        # The line from the horizon on, after one character that shows whether a word starts there.
        self._ahead = [" "]

    def extend(self, text: str) -> None:
        if not self._stopped:
            self._ahead.append(text)

    def length(self) -> int:
        """How many of the line's first characters belong to no reference."""
        if self._stopped or len(ahead := "".join(self._ahead)) <= REACH + 1:
            return self._length
        if not self._length and ((head := Line.split(ahead[1 : REACH + 1], 0)).listed or head.is_keyed):
            self._stopped = True
            return 0
        cue = _CUE.search(ahead, 1)
        passed = max((cue.start() if cue else len(ahead)) - 1 - REACH, 0)
        self._length, self._ahead, self._stopped = self._length + passed, [ahead[passed:]], bool(cue)
        return self._length
