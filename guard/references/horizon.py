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

    def of(self, line: str) -> int:
        """How many of the line's first characters belong to no reference."""
        if not self._stopped and len(line) > REACH:
            head, cue = Line.split(line[:REACH], 0), _CUE.search(line, self._length)
            self._stopped = bool(cue) or head.listed or head.is_keyed
            if not head.listed and not head.is_keyed:
                self._length = max(self._length, (cue.start() if cue else len(line)) - REACH)
        return self._length
