"""Works written out in citation styles and in chat models' habits, and lines that only look like them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from guard.toolkit.evidence import Record
from guard.toolkit.references import FIELDS
from training.tagger.bylines import author_list
from training.tagger.examples import DATA, FieldSpans, MarkedText

_CHOICE, _OPTION, _EMPHASIS = re.compile(r"‹([^‹›]*)›"), re.compile(r"<([^<>]*)>"), re.compile(r"_([^_]*)_")
_SLOT = re.compile(r"\{([\w.:]+)\}")


@dataclass(frozen=True)
class Material:
    """What templates are filled with. `titles` and `venues` are of other subjects than the catalogue's."""

    books: Sequence[Record]
    papers: Sequence[Record]
    titles: Sequence[str]
    venues: Sequence[str]
    sentences: Sequence[str]


class Renderer:
    def __init__(self, material: Material, random: Random) -> None:
        self._material, self._random = material, random
        self._styles = _rows("styles.tsv")
        self._weights = [int(weight) for weight, *_ in self._styles]
        self._phrases = dict(_rows("phrases.tsv"))
        self._makers = self._slot_makers()

    def line(self) -> MarkedText:
        [(_, kind, name_styles, template)] = self._random.choices(self._styles, self._weights)
        mark = self._random.choice(("", "", "", "", "*", "*", "_"))
        template = _EMPHASIS.sub(rf"{mark}\1{mark}", self._expanded(template))
        if self._random.random() < 0.25:
            template = re.sub(r'"([^"]*)"', r"“\1”", template)
        name_style = self._random.choice(name_styles.split("¦"))
        text, references = "", []
        for work in template.split("¶"):
            spans = FieldSpans()
            for index, part in enumerate(_SLOT.split(work)):
                if index % 2 == 0:
                    text += part.removeprefix(".") if text.endswith((".", "?", "!")) else part
                    continue
                slot, _, phrase = part.partition(":")
                value = self._phrase(phrase) if phrase else self._value(slot, kind == "book", name_style)
                if slot in FIELDS:
                    spans[slot] = (len(text), len(text) + len(value))
                text += value
            references.append(spans)
        return MarkedText(text=text, references=references)

    def _expanded(self, template: str) -> str:
        """The template with its choices made and its phrases written in, so that only slots are left."""
        choice, previous = self._random.choice, None
        while template != previous:
            previous = template
            while _CHOICE.search(template) or _OPTION.search(template):
                template = _CHOICE.sub(lambda match: choice(match[1].split("¦")), template)
                template = _OPTION.sub(lambda match: choice((match[1], "")), template)
            template = _SLOT.sub(
                lambda slot: f"‹{self._phrases[slot[1]]}›" if slot[1] in self._phrases else slot[0], template
            )
        return template

    def _phrase(self, name: str) -> str:
        return _SLOT.sub(lambda slot: self._makers[slot[1]](), self._expanded(f"{{{name}}}"))

    def _value(self, slot: str, is_book: bool, name_style: str) -> str:
        if slot == "title":
            return self._title(is_book)
        if slot == "venue":
            return self._phrase("publisher") if is_book else self._venue()
        if slot in ("authors", "names"):
            return self._authors(is_book, name_style)
        return self._makers[slot]()

    def _slot_makers(self) -> dict[str, Callable[[], str]]:
        random, number = self._random, self._random.randint
        return {
            "year": self._year,
            "when": self._year,
            "n": lambda: str(number(1, 400)),
            "k": lambda: str(number(2, 9)),
            "page": lambda: str(number(1, 2500)),
            "pages": lambda: (
                f"{(page := number(1, 2500))}{random.choice(['-', '-', '–', '–', '–', ' – ', '--'])}{page + 9}"
            ),
            "arxiv": lambda: f"{number(10, 25)}0{number(1, 9)}.{number(10000, 19999)}",
            "identifier": lambda: f"10.1000/{random.getrandbits(24)}",
            "url": lambda: f"https://example.org/{number(1, 999)}",
            "acronym": lambda: "".join(random.choices("ABCDEFGILMNOPRSTV", k=number(3, 5))),
            "editors": lambda: author_list(self._work(False).authors[:2], random.choice(("ieee", "full")), random),
            "person": lambda: author_list(self._work(random.random() < 0.7).authors[:1], "full", random),
            "surname": lambda: self._phrase("person").split()[-1],
            "sentence": lambda: random.choice(self._material.sentences),
            "book": lambda: _without_series(self._work(True).title),
            "paper": lambda: self._work(False).title.rstrip("."),
            "lowered": lambda: self._phrase("paper").split(":")[-1].strip().lower(),
            "term": lambda: " ".join(self._phrase("lowered").split()[-2:]),
            "Term": lambda: self._phrase("term").title(),
            "Word": lambda: self._phrase(random.choice(("book", "paper"))).split()[-1].strip("()").capitalize(),
            "fragment": self._fragment,
            "Everyday": lambda: max(re.findall(r"\b[a-z]+", self._fragment()), key=len, default="item").title(),
            "Noun": lambda: self._phrase("noun").title(),
            "Adjective": lambda: self._phrase("adjective").title(),
        }

    def _work(self, is_book: bool) -> Record:
        books, papers = self._material.books, self._material.papers
        return self._random.choice((books or papers) if is_book else (papers or books))

    def _fragment(self) -> str:
        """A few words from the middle of a sentence."""
        words = self._random.choice(self._material.sentences).rstrip(".").split()
        start = self._random.randrange(max(len(words) - 3, 1))
        return " ".join(words[start : start + self._random.randint(3, 8)])

    def _year(self) -> str:
        return str(self._random.randint(self._random.choice((1800, 1930, 1950, 1970, 1990, 2000)), 2026))

    def _title(self, is_book: bool) -> str:
        draw = self._random.random()
        if draw < 0.25:
            return self._random.choice(self._material.titles)
        if draw < 0.4:
            return self._phrase(self._random.choice(("dated", "studied")))
        if is_book:
            return self._phrase("book")
        title = self._phrase("paper") + ("?" if draw < 0.42 else "")
        return self._random.choice((title, title.capitalize()))

    def _venue(self) -> str:
        random, venue = self._random, self._work(False).venue
        if random.random() < 0.25:
            return random.choice(self._material.venues)
        if not venue or random.random() < 0.2:
            return self._phrase("journal")
        if venue == "arXiv":
            return self._phrase("preprint")
        # dblp's names run on into places and dates.
        name = re.split(r", (?=[A-Z]{2}|[A-Z]\w+,)| \d+:| - ", venue)[0]
        if random.random() < 0.15 and " " in name:
            dot = random.choice((".", ""))
            kept = [word for word in name.split() if not word.islower()]
            return " ".join(word[: random.randint(3, 6)] + dot if len(word) > 7 else word for word in kept)
        return name

    def _authors(self, is_book: bool, style: str) -> str:
        random = self._random
        if style in ("zh", "ru"):
            joint, others = (random.choice((", ", ",", "，", "、")), "等") if style == "zh" else (", ", "и др.")
            names = [self._phrase(f"name.{style}") for _ in range(random.choice((1, 1, 2, 3)))]
            return joint.join([*names, others] if random.random() < 0.15 else names)
        return author_list(self._work(is_book).authors[: random.choice((1, 2, 3, 4, 6, 12))], style, random)


def _without_series(title: str) -> str:
    return re.sub(r" \([^()]*#[^()]*\)$", "", title).rstrip(".")


def _rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (DATA / name).read_text(encoding="utf-8").splitlines()[1:]]
