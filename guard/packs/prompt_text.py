"""Whether a value was copied from the prompt."""

from collections import Counter
from collections.abc import Iterable, Mapping

from guard.evidence.matching.authors import is_placeholder, written_words
from guard.evidence.matching.identifiers import normal_doi
from guard.references import Field
from guard.references.values import DOI
from guard.text import words

# After these words, a prompt gives that field and no other. "A paper on graph networks" gives only a topic.
_CUES: dict[Field | None, tuple[str, ...]] = {
    "title": ("title", "titled", "called"),
    "authors": ("author", "authors", "by"),
    "venue": ("venue", "journal", "published in", "appeared in", "presented at"),
    None: ("on", "about"),
}
# Before these words, a name is that of a citation style, as in "IEEE style".
_STYLE_WORDS = ("style", "format")


class PromptText:
    """What the model was given to copy from: the user's text, or apart from that its own earlier turns."""

    def __init__(self, messages: Iterable[Mapping[str, str]], assistant_turns: bool = False) -> None:
        # The model's own turns are no source: repeating an invention does not make it true.
        chosen = (message for message in messages if (message["role"] == "assistant") == assistant_turns)
        text = "\n".join(message["content"] for message in chosen)
        self._dois = _phrase(" ".join(DOI.findall(text)))
        self._phrases = _phrase(DOI.sub(" ", text))
        self._counts = Counter(self._phrases.split())

    def holds(self, field: Field, value: str, title: str = "") -> bool:
        """Whether the prompt gives the value as that field. `title` is the reference's, whose words are no other's."""
        if field == "doi":
            return _phrase(normal_doi(value)) in self._dois
        titles = self._mentions("title", title) if field != "title" else 0
        if field == "authors":
            # Styles reorder names and cut them to initials.
            names, in_title = written_words(value), Counter(words(title))
            is_given = all(self._counts[name] > titles * in_title[name] for name in names)
            return bool(names) and is_given and not is_placeholder(value)
        return self._mentions(field, value) > titles * _phrase(title).count(_phrase(value))

    def _mentions(self, field: Field, value: str) -> int:
        phrase = _phrase(value)
        if phrase.isspace() or not (count := self._phrases.count(phrase)):
            return 0
        others = [f" {cue}{phrase}" for cued, cues in _CUES.items() if cued != field != "year" for cue in cues]
        return count - sum(map(self._phrases.count, [*others, *(f"{phrase}{word} " for word in _STYLE_WORDS)]))


def _phrase(text: str) -> str:
    return f" {' '.join(words(text))} "
