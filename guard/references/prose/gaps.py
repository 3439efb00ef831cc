"""How the segmenter sees a gap in the text. Changing anything here means retraining it."""

import re
from collections import Counter, deque
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from anyascii import anyascii

from guard.references.features import describe, tokenize
from guard.references.lines import Line
from guard.references.values import YEAR

GapKind = Literal["space", "line", "blank"]
# Only this much of what follows a gap is seen, so that a stream need not wait for the end of the line.
HEAD = 44
TAIL = 24
# A label is a number, or a key such as [Knu84] or [Knuth 1984]. A bare number has no marks, or unusual ones.
LABEL = re.compile(
    r"\s*(?:\[\^?(?P<cited>\d{1,4})\]:?|\(?(?P<counted>(?!1[89]\d\d|20\d\d)\d{1,4})[.)](?!\d)|"
    r"(?:[(/] ?|\[[ R]?)?(?P<bare>\d{1,3})(?: ?[-–.:,)\]/])?(?= ?[^\W\d]|$)|"
    r"\[\^?(?P<key>[^\[\]:]{1,40}\d\d[a-z]?)\](?!\():?)"
)
_LINK = re.compile(r"https?:|\b10\.\d+/|www\.")
_PAGES = re.compile(r"\d ?[-–] ?\d")


class Neighbours:
    """What the text so far has shown of the open block, and of how the blocks before it start and end."""

    def __init__(self, lexicon: Mapping[str, str]) -> None:
        self._lexicon = lexicon
        self._block, self._line_length, self._lines = "", 0, 0
        self._indent = 0
        self._label: tuple[str, int] | None = None
        self._is_labelled = False
        self._widths = deque[int](maxlen=12)
        # How often each layout was seen at a break, and how often inside a block.
        self._seen = Counter[tuple[str, bool]]()
        self._first_word, self._in_order = "", 0

    def features(self, kind: GapKind, head: str, is_in_bibliography: bool, line_length: int) -> list[str]:
        before, after = ("^", "^", "^", *_shapes(self._block[-TAIL:])), (*_shapes(_unlabelled(head)), *"$$$$$$")
        first, last = _first_word(head), " ".join(re.findall(r"[a-z]+", self._block[-12:].lower())[-1:])
        indentation, worded = self._indentation(head), self._worded()
        label, filled, state = self._label_kind(head), self._filled(head), self._block_state()
        ending, opening = " ".join(before[-2:]), " ".join(after[:2])
        usual = [self._habit(layout) for layout in self._layouts(kind, head)]
        words = [self._lexicon.get(word.lower(), "rare") for word in re.findall(r"[^\W\d_]{3,}", head)[:4]]
        general = [
            "bias",
            *(f"before{size}={' '.join(before[-size:])}" for size in (1, 2, 3, 4)),
            *(f"after{size}={' '.join(after[:size])}" for size in (1, 2, 3, 4, 6)),
            *(f"habit{place}={habit}" for place, habit in enumerate(usual)),
            *(f"word{place}={word}" for place, word in enumerate(words)),
            f"names={words.count('name')} titles={words.count('title')} venues={words.count('venue')}",
            f"first={first.lower()}",
            f"last={last} {before[-1]}",
            f"label={label}",
            f"label={label} {is_in_bibliography} {len(self._block) < 8}",
            f"state={state}",
            f"state={state} {before[-1]}",
            f"state={state[:2]} {usual[0]} {usual[2]}",
            f"edges={before[-1]} {after[0]}",
            f"edges={ending} {opening}",
            f"worded={worded} {state[0]} {words[:2].count('title')}",
            f"worded={worded} {ending}",
            f"order={self._order(first)}",
            f"length={len(self._block).bit_length()}",
            f"unclosed={self._block.count('(') > self._block.count(')')} {self._block.count(chr(34)) % 2}",
            f"dated={bool(YEAR.search(head))} {state[0]} {bool(YEAR.search(self._block[-8:]))} {usual[2]}",
        ]
        particular = [
            f"bibliography={is_in_bibliography} {label}",
            f"bibliography={is_in_bibliography} {before[-1]}",
            f"bibliography={is_in_bibliography} {after[0]} {indentation}",
            f"filled={filled}",
            f"filled={filled} {before[-1]}",
            f"filled={filled} {state[:2]} {is_in_bibliography}",
            f"indent={indentation} {usual[4]}",
            f"gaps={usual[5]} {before[-1]}",
            f"keyed={Line.split(head, 0).is_keyed} {Line.split(self._block[:HEAD], 0).is_keyed}",
            f"width={min(self._line_length // 20, 10)} {is_in_bibliography}",
            f"habit={usual[0]} {usual[1]}",
        ]
        if kind == "space":
            particular += (f"long={min(line_length // 100, 4)} {feature}" for feature in (label, state[:2], ending))
        # A labelled list is cut by its labels and any other by its words, so each has weights of its own too.
        apart = [f"labelled={self._is_labelled} {feature}" for feature in general]
        return general + apart + [f"{kind} {feature}" for feature in particular]

    def add(self, kind: GapKind, piece: str, is_break: bool) -> None:
        """`piece` is the text from this gap to the next."""
        if self._block and (is_break or kind != "space"):
            self._seen.update((layout, is_break) for layout in self._layouts(kind, piece[:HEAD].rstrip()))
        if kind != "space":
            self._widths.append(self._line_length)
            self._line_length = 0
        self._line_length += len(piece)
        if not is_break:
            self._block, self._lines = f"{self._block} {piece.strip()}", self._lines + (kind != "space")
            return
        first, label = _sort_key(_first_word(piece)), LABEL.match(piece)
        self._in_order = max(min(self._in_order + (1 if first >= self._first_word else -2), 4), 0)
        self._block, self._lines, self._first_word, self._indent = piece.strip(), 1, first, _indent(piece)
        self._is_labelled = bool(label)
        if label:
            self._label = (_label_style(label), _number(label))

    def label_of(self, head: str, is_in_bibliography: bool) -> re.Match[str] | None:
        """A bare number is a label only in its turn, since a title can start with one."""
        label = LABEL.match(head)
        if not label or not label["bare"]:
            return label
        style, last = self._label or ("n", 0)
        is_next = style == _label_style(label) and 0 < _number(label) - last <= 1 + is_in_bibliography
        is_in_turn = _number(label) == 1 or is_next
        return label if is_in_turn and not re.match(r"\w\b|[A-Z]\d|[a-z]", head[label.end() :]) else None

    def _layouts(self, kind: GapKind, head: str) -> list[str]:
        after, before = _shapes(_unlabelled(head)), _shapes(self._block[-TAIL:])
        return [
            f"starts {after[:2]}",
            f"starts {after[:4]}",
            f"ends {before[-2:]}",
            f"ends {before[-4:]}",
            f"indent {self._indentation(head)}",
            f"gap {kind}",
        ]

    def _habit(self, layout: str) -> str:
        breaks, joins = self._seen[layout, True], self._seen[layout, False]
        if not breaks + joins:
            return f"new after {min(self._seen['gap line', True] + self._seen['gap space', True], 6) // 3}"
        return f"{round(3 * breaks / (breaks + joins))} of {min((breaks + joins).bit_length(), 3)}"

    def _label_kind(self, head: str) -> str:
        """Whether the head has a label, and whether that is the one which the list would have next."""
        is_open = f"{self._is_labelled}"
        if not (label := LABEL.match(head)):
            return f"{'bullet' if Line.split(head, 0).listed else 'none'} {is_open}"
        number = _number(label)
        style, last = self._label or ("", 0)
        step = "next" if number == last + 1 else "first" if number == 1 else "near" if 0 <= number - last < 4 else "far"
        return f"{_label_style(label)[0] == '['} {_label_style(label) == style} {step} {is_open}"

    def _filled(self, head: str) -> str:
        """A line is wrapped when the next word does not fit on it."""
        if (width := max(self._widths, default=0)) < 25:
            return "unknown"
        needed = self._line_length + len(head.split(maxsplit=1)[0] if head.strip() else "")
        return str(min(round(8 * needed / width), 10))

    def _indentation(self, head: str) -> str:
        return "deeper" if _indent(head) > self._indent else "same" if _indent(head) == self._indent else "less"

    def _block_state(self) -> str:
        """Whether the open block has a year, pages, a link, and the length of an entry."""
        block = self._block[-400:]
        return "".join(
            "y" if has else "n"
            for has in (YEAR.search(block), len(block) > 60, _PAGES.search(block), _LINK.search(block))
        )

    def _worded(self) -> int:
        """A block with no word of a title or a venue has got no further than its authors."""
        kinds = (self._lexicon.get(word.lower()) for word in re.findall(r"[^\W\d_]{4,}", self._block[-200:]))
        return min(sum(kind in ("title", "venue") for kind in kinds), 3)

    def _order(self, first_word: str) -> str:
        key = _sort_key(first_word)
        if self._in_order < 3 or not key:
            return "unsorted"
        if key == self._first_word:
            return "same"
        step = ord(key[0]) - ord(self._first_word[:1] or key[0])
        return "back" if key < self._first_word else "close" if step < 2 else "on" if step < 5 else "far"


@lru_cache(16)
def _shapes(text: str) -> tuple[str, ...]:
    return tuple(describe(token[0])[1] for token in tokenize(text))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _number(label: re.Match[str]) -> int:
    return int(label["cited"] or label["counted"] or label["bare"] or 0)


def _label_style(label: re.Match[str]) -> str:
    return re.sub(r"[^\[\]().]+", "n", label[0].strip())


def _unlabelled(head: str) -> str:
    label = LABEL.match(head)
    return head[label.end() :] if label and label[0].strip() != label["bare"] else head


def _first_word(head: str) -> str:
    word = re.search(r"[^\W\d_]{2,}", _unlabelled(head[:HEAD]))
    return word[0] if word else ""


def _sort_key(word: str) -> str:
    return anyascii(word).lower()
