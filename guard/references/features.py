"""How the tagger sees a line. Changing anything here means retraining it."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from guard.references.caching import remembering
from guard.references.values import DOI, YEAR

_TOKEN = re.compile(
    rf"https?://(?:[^\s()\[\]<>\"]|\([^\s()]*\))+|{DOI.pattern}|['’]s\b|[^\W_]+(?:(?:-|['’](?!s\b))[^\W_]+)*|\*+|\S"
)
_CLASSES = {
    "venue": "journal proceedings proc conference conf symposium symp workshop transactions trans review rev letters "
    "lett annals bulletin advances international int annual ieee acm arxiv quarterly magazine j meeting revue "
    "zeitschrift revista communications research science sciences studies",
    "publisher": "press books publishing publishers publications university springer wiley elsevier routledge penguin "
    "verlag éditions editions inc ltd co company house sage macmillan harper",
    "locator": "vol volume no issue pp p pages page edition edn chapter doi isbn report thesis dissertation",
    "editor": "ed eds editor editors edited trans translated dir hrsg éd",
    "month": "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec",
    "function": "a an the of for in on to with from via using towards and de la le des du der die und",
    "prose": "is was are were has have had it its this these that which who he she they you your we i can will be been",
    "particle": "van von de der den la le di da del al et jr",
}
_CLASS_SETS = {name: frozenset(members.split()) for name, members in _CLASSES.items()}
_ABBREVIATIONS = frozenset("dr prof mr mrs ms st vs proc int conf".split())
_OPENERS = {"“": "quote", "‘": "quote", "„": "quote", "«": "quote", "(": "paren", "[": "bracket"}
_CLOSERS = {"”": "quote", "’": "quote", "»": "quote", ")": "paren", "]": "bracket"}
_TOGGLES = {'"': "quote", "*": "italic", "_": "italic", "**": "bold", "***": "bold"}
_BREAKS = frozenset('.?!"“”()[]*_|–—') | {"**", "***"}


def tokenize(line: str) -> list[re.Match[str]]:
    return list(_TOKEN.finditer(line))


def token_windows(line: str, size: int) -> Iterator[list[re.Match[str]]]:
    tokens = _TOKEN.finditer(line)
    while window := list(islice(tokens, size)):
        yield window


def features(tokens: list[re.Match[str]], lexicon: Mapping[str, str]) -> list[list[str]]:
    """`lexicon` says of common words whether they are mostly met in names, in titles or in venues."""
    texts = [token[0] for token in tokens]
    words, shapes, word_features = zip(*map(describe, texts), strict=True)
    words, shapes = ("^", "^", *words, "$", "$"), ("^", "^", *shapes, "$", "$")
    kinds = (
        "^",
        *(
            lexicon.get(word, "rare" if len(word) > 2 else shape)
            for word, shape in zip(words[2:-2], shapes[2:-2], strict=True)
        ),
        "$",
    )
    clauses = list(_runs(texts, shapes[2:], kinds[1:], _BREAKS))
    phrases = list(_runs(texts, shapes[2:], kinds[1:], _BREAKS | {",", ";", ":", "-"}))
    line = f"year={'YEAR' in shapes} by={'by' in words} quote={not {'“', chr(34)}.isdisjoint(texts)}"
    rows = []
    for index, (token, context) in enumerate(zip(tokens, _contexts(texts, shapes[2:]), strict=True)):
        word, shape = words[index : index + 5], shapes[index : index + 5]
        glued = index > 0 and tokens[index - 1].end() == token.start()
        rows.append(
            [
                *word_features[index],
                *context,
                *(f"clause:{feature}" for feature in clauses[index]),
                *(f"phrase:{feature}" for feature in phrases[index]),
                f"k={kinds[index + 1]} {shape[2]}",
                f"k-1={kinds[index]} {kinds[index + 1]}",
                f"k+1={kinds[index + 1]} {kinds[index + 2]}",
                f"w-2={word[0]}",
                f"w-1={word[1]}",
                f"w+1={word[3]}",
                f"w+2={word[4]}",
                f"s-2={shape[0]} {shape[1]}",
                f"s-1={shape[1]} {shape[2]} {glued}",
                f"s+1={shape[2]} {shape[3]}",
                f"s+2={shape[2]} {shape[3]} {shape[4]}",
                f"s±1={shape[1]} {shape[2]} {shape[3]}",
                line,
            ]
        )
    return rows


@remembering(20_000)
def describe(text: str) -> tuple[str, str, tuple[str, ...]]:
    shape = _shape(text)
    word = text.lower() if text[0].isalpha() and shape != "URL" else shape
    affixes = (f"suffix={word[-3:]}", f"suffix2={word[-2:]}") if len(word) > 4 and word != shape else ()
    classes = (f"class={name}" for name, members in _CLASS_SETS.items() if word in members)
    return word, shape, (f"w={word}", f"s={shape}", *affixes, *classes)


def _shape(text: str) -> str:
    if text.startswith(("http://", "https://")) or DOI.match(text):
        return "URL"
    if re.fullmatch(rf"{YEAR.pattern}[a-z]?", text):
        return "YEAR"
    if text[0].isdigit():
        return "9" if text.isdigit() else "9-9" if "-" in text else "9a"
    if text.isupper():
        return "A" * min(len(text), 4)
    if text[0].isalpha():
        return "a" if text[0].islower() else "Aa" if text[1:].islower() else "AaA"
    return '"' if text in "“”„«»" else "-" if text in "–—" else text[:3]


def _contexts(texts: list[str], shapes: tuple[str, ...]) -> Iterator[list[str]]:
    """What encloses each token, and what has come before it."""
    enclosing: set[str] = set()
    sentences, seen_year, seen_by, quotations = 0, False, False, 0
    for index, text in enumerate(texts):
        closes = _CLOSERS.get(text) or (_TOGGLES[text] if _TOGGLES.get(text) in enclosing else None)
        enclosing.discard(closes or "")
        quotations += closes in ("quote", "italic", "bold")
        yield [
            *(f"in={kind} {min(quotations, 2)}" for kind in sorted(enclosing)),
            f"sentence={min(sentences, 5)} {seen_year}",
            f"before={seen_by} {min(quotations, 2)} {seen_year}",
            f"position={min(index.bit_length(), 6)}",
        ]
        if not closes and (opens := _OPENERS.get(text) or _TOGGLES.get(text)):
            enclosing.add(opens)
        sentences += _ends_sentence(texts, shapes, index)
        seen_year |= shapes[index] == "YEAR"
        seen_by |= text == "by"


def _ends_sentence(texts: list[str], shapes: tuple[str, ...], index: int) -> bool:
    after_word = index > 0 and shapes[index - 1] != "A" and texts[index - 1].lower() not in _ABBREVIATIONS
    return texts[index] in ".?!" and after_word


def _runs(
    texts: list[str], shapes: tuple[str, ...], kinds: tuple[str, ...], breaks: frozenset[str]
) -> Iterator[list[str]]:
    """For each token, what the run of words around it is like. A word alone rarely shows its field."""
    start = 0
    for end in range(len(texts) + 1):
        is_break = end == len(texts) or (
            texts[end] in breaks and (texts[end] != "." or _ends_sentence(texts, shapes, end))
        )
        if not is_break:
            continue
        if run := [text.lower() for text in texts[start:end]]:
            run_shapes = shapes[start:end]
            edges = [shapes[start - 1] if start else "^", *shapes[end : end + 2]]
            following = [describe(text)[0] for text in texts[end + 1 : end + 2]]
            description = [
                f"length={min(len(run).bit_length(), 5)} lower={round(3 * run_shapes.count('a') / len(run))}",
                f"first={describe(texts[start])[0]}",
                f"last={describe(texts[end - 1])[0]}",
                f"edges={' '.join(edges[:2])}",
                f"next={' '.join(edges[1:])}",
                f"then={edges[1]} {following}",
                f"initials={'A' in run_shapes or 'AA' in run_shapes} commas={min(run_shapes.count(','), 3)}",
                *(
                    f"{kind}={math.ceil(2 * kinds[start:end].count(kind) / len(run))}"
                    for kind in ("name", "title", "venue")
                ),
                *(f"has={name}" for name, members in _CLASS_SETS.items() if not members.isdisjoint(run)),
            ]
            yield from [description] * len(run)
        yield ["break"]
        start = end + 1
