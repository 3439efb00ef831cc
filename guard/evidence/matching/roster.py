"""A record's authors, as written names are paired with them one by one."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from guard.evidence.matching.names import Name

# Any name may have to be compared with any other. This many pairs of words are enough for over a thousand authors
# who are mostly right.
MOST_WORD_PAIRS = 500_000


class Roster:
    def __init__(self, names: Sequence[Name]) -> None:
        self.names = names
        # These are the indices of the authors who are not paired yet, in order.
        self.free = dict.fromkeys(index for index, name in enumerate(names) if name)
        self._allowance = MOST_WORD_PAIRS
        self._by_word: dict[str, set[int]] = {}
        for index, name in enumerate(names):
            for word in name:
                if len(word) > 1:
                    self._by_word.setdefault(word, set()).add(index)
        self._word_lengths = set(map(len, self._by_word))

    @property
    def is_exhausted(self) -> bool:
        """From then on nobody is found, whether or not they are there."""
        return self._allowance < 0

    def take(self, name: Name, matches: Callable[[Name], bool], among: Iterable[int]) -> int | None:
        author = self.find(name, matches, among)
        if author is not None:
            del self.free[author]
            for word in self.names[author]:
                self._by_word.get(word, set()).discard(author)
        return author

    def find(self, name: Name, matches: Callable[[Name], bool], among: Iterable[int]) -> int | None:
        for index in among:
            self._allowance -= max(len(name) * len(self.names[index]), 1)
            if self.is_exhausted:
                break
            if self.names[index] and matches(self.names[index]):
                return index
        return None

    def likely(self, name: Name) -> Iterator[int]:
        """The free authors who have a word that is in this name. Most have none, and are not worth comparing."""
        if self.is_exhausted:
            return
        whole = "".join(name)
        pieces = {whole[start : start + length] for length in self._word_lengths for start in range(len(whole))}
        sharing = {index for word in pieces & self._by_word.keys() for index in self._by_word[word]}
        self._allowance -= len(sharing) // 50
        yield from sorted(sharing if name else self.free)
