"""The words that a search compares, and the forms that each may take."""

import re
from functools import lru_cache

import tantivy

from guard.evidence.matching.titles import SMALL_WORDS
from guard.text import words

# Titles use these and their full forms alike.
ACRONYMS = {
    "ai": "artificial intelligence",
    "cnn": "convolutional neural network",
    "gan": "generative adversarial network",
    "gnn": "graph neural network",
    "hci": "human computer interaction",
    "llm": "large language model",
    "ml": "machine learning",
    "nlp": "natural language processing",
    "rag": "retrieval augmented generation",
    "rl": "reinforcement learning",
    "rnn": "recurrent neural network",
}
_IGNORED = SMALL_WORDS | frozenset(
    "about are based be between can could do does how i into it its me my or our should so that their them they this "
    "through toward towards using via was we were what when where which who why will would you your".split()
)
# Titles on any subject have these phrases. The article keeps "code review" and "formal methods" out of them.
_STOCK_PHRASE = re.compile(
    r"(?i)\b(?:(?:an?|the) (?:(?:novel|new|comprehensive|systematic|critical|comparative|empirical|unified|brief|case|"
    r"literature) )*(?:review|survey|overview|study|analysis|approach|method|framework|perspective|guide|introduction|"
    r"role|impact|effects?|literature|field)(?= (?:of|on|to|for|in)\b|[:,.]|$)|a novel|recent (?:advances|progress)|"
    r"future (?:directions|research)|(?:current )?state.of.the.(?:art|field)|(?:challenges|opportunities|limitations|"
    r"techniques|methods|applications),? and (?:challenges|opportunities|techniques|applications|future directions))\b"
)
SURVEY = re.compile(r"(?i)\b(?:survey|an? (?:\w+ ){0,2}(?:review|overview))\b")
_BRITISH = re.compile(r"(?<=\w{3}[iy])s(?=e[sdr]?$|ation|ing$)|(?<=\w{3}o)u(?=r)")
_STEMMER = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.stemmer("english")).build()


def without_stock_phrases(text: str) -> str:
    """A text that has nothing else is left as it is."""
    rest = _STOCK_PHRASE.sub("", text)
    return rest if terms(rest) else text


def content_words(text: str) -> list[str]:
    """Acronyms are written out."""
    return [word for term in terms(text) for word in term]


def terms(text: str) -> list[tuple[str, ...]]:
    """Each is one word, or the words of an acronym."""
    return list(filter(None, map(_meant_by, words(text))))


def first_content_word(text: str) -> str:
    return next((word for word in words(text) if word not in _IGNORED), "")


@lru_cache(maxsize=50_000)
def _meant_by(word: str) -> tuple[str, ...]:
    return () if word in _IGNORED else tuple(ACRONYMS.get(word.removesuffix("s"), word).split())


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return _STEMMER.analyze(_BRITISH.sub(lambda letter: "z" if letter[0] == "s" else "", word))[0]


def is_same_noun(one: str, other: str) -> bool:
    """Whether two words of one stem differ at most in number. "Operating" and "operator" share only the stem."""
    return one == other or _singular(one) == _singular(other)


def _singular(word: str) -> str:
    return word.removesuffix("s").removesuffix("e").removesuffix("i").removesuffix("y")
