"""What the question, the headings and the introductions say of the lines that follow them."""

from dataclasses import dataclass

from guard.references.context import is_other_medium, speaks_of_arts, speaks_of_other_media, speaks_of_reading
from guard.references.lines import Line
from guard.references.prose.blocks import Block
from guard.references.prose.requests import speaks_of_references
from guard.references.prose.tagged_line import Tagged


@dataclass(frozen=True)
class Setting:
    """What is known of an entry from outside its fields."""

    # It stands where only an entry would: in a bibliography, or after a label in square brackets.
    is_expected: bool = False
    # References were asked for or announced.
    is_announced: bool = False
    # Books, papers or the like have been spoken of.
    is_about_print: bool = False
    is_other_medium: bool = False


class Surroundings:
    def __init__(self, question: str) -> None:
        self._is_asked = self._is_announced = speaks_of_references(question)
        self._is_about_print = self._is_asked or speaks_of_reading(question)
        self._is_about_other_media = bool(speaks_of_other_media(question))
        self._is_about_arts = speaks_of_arts(question)
        self.is_in_bibliography = False
        # The depth of the last item that was a work. Deeper lines only describe it.
        self._work_depth: tuple[int, int] | None = None

    def enter(self, block: Block, line: Line) -> None:
        self.is_in_bibliography = block.is_in_bibliography
        if not self.is_under_work(line):
            self._work_depth = None

    def note_work(self, line: Line) -> None:
        if line.listed or self.is_in_bibliography:
            self._work_depth = self._work_depth or line.depth

    def forget_work(self) -> None:
        self._work_depth = None

    def note_introduction(self, line: Line) -> None:
        """The line is no reference, so it may say what the next ones are."""
        if line.is_heading or not (line.listed or line.indent or line.is_keyed):
            self._is_announced = self._is_announced or speaks_of_references(line.text)
            self._is_about_print = self._is_about_print or speaks_of_reading(line.text)
            self._is_about_arts = self._is_about_arts or speaks_of_arts(line.text)
            if (said := speaks_of_other_media(line.text)) is not None:
                self._is_about_other_media = said

    def is_under_work(self, line: Line) -> bool:
        is_entry = self.is_in_bibliography and line.number
        return self._work_depth is not None and line.depth > self._work_depth and not is_entry

    def expects_entry(self, line: Line) -> bool:
        return (self.is_in_bibliography or line.is_bracketed) and not (line.is_heading or self.is_under_work(line))

    def setting(self, line: Line, tagged: Tagged) -> Setting:
        is_print = speaks_of_reading(line.text)
        is_other = is_other_medium(line, [written for _, written in tagged], "authors" in dict(tagged))
        is_listed_so = self._is_about_other_media or (self._is_about_arts and not self._is_about_print)
        return Setting(
            is_expected=self.expects_entry(line),
            is_announced=self._is_announced and not self.is_under_work(line),
            is_about_print=self._is_about_print or is_print,
            is_other_medium=is_other or (is_listed_so and not (self._is_asked or is_print)),
        )
