"""Whether a line stands in a bibliography, as the headings above it say."""

import re

_HEADING = re.compile(
    r"(?i)[\s#*_]*(?:[\dIVX]{1,4}\.?\s+)?(?:(?:selected|supplementary|additional|list of|annotated) )?"
    r"(?:r ?eferences?|reference list|bibliography|works cited|literature|cited literature|sources|further reading|"
    r"références|bibliographie|literatur(?:verzeichnis)?|quellen(?:verzeichnis)?|referencias|bibliograf[ií]a|"
    r"referências|参 ?考 ?文 ?献|список (?:использованной )?литературы|литература)(?: cited| and notes)?[\s:：*_#]*"
)
_NEXT_SECTION = re.compile(
    r"NeurIPS Paper Checklist|"
    r"\**(?:[A-Z](?:\.?\d)?\.?\s+)?(?i:appendix|appendices|acknowledge?ments?|supplementary materials?)\b[^,]{0,80}"
)
# An appendix can be headed by its letter. Without a blank line before it, "A Vaswani" would be taken for one.
_APPENDIX = re.compile(r"A|A(?:\.1?)? [A-Z][\w-]+(?: (?!and )[\w:-]+){0,9}")
LONGEST_HEADING = 60


class Sections:
    def __init__(self) -> None:
        # The number of hashes before the bibliography's heading, while the text is under one.
        self._depth: int | None = None
        self._is_after_blank = False

    @property
    def is_in_bibliography(self) -> bool:
        return self._depth is not None

    def read(self, line: str) -> bool:
        """Gives whether the line starts or ends a bibliography."""
        text = line.strip()
        is_after_blank, self._is_after_blank = self._is_after_blank, not text
        depth = len(text) - len(text.lstrip("#"))
        if len(text) < LONGEST_HEADING and _HEADING.fullmatch(text):
            self._depth = depth
            return True
        if self._depth is None:
            return False
        # A deeper heading only groups the entries.
        is_next_heading = depth > 0 and text[depth : depth + 1] == " " and not depth > self._depth > 0
        if is_next_heading or _NEXT_SECTION.fullmatch(text) or (is_after_blank and _APPENDIX.fullmatch(text)):
            self._depth = None
        return self._depth is None
