"""How the tagger sees a line. Changing anything here means retraining it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise

from guard.references.caching import remembering
from guard.references.values import DOI, YEAR
from guard.references.word_classes import ABBREVIATIONS, CLASSES

# An accent may be written apart from its letter.
_WORD = r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*"
# A range, a version and an arXiv number are one token each, so that no part of them looks like a year.
_TOKEN = re.compile(
    rf"https?://(?:[^\s()\[\]<>\"]|\([^\s()]*\))+|{DOI.pattern}|['’]s\b|"
    rf"{_WORD}(?:(?:[-‐‑]|['’](?!s\b)|(?<=\d)[.–](?=\d)){_WORD})*|\*+|//|\S"
)
_SAME_MARKS = {
    **dict.fromkeys("“”„«»《》「」『』", '"'),
    **dict.fromkeys("‘’`", "'"),
    **dict.fromkeys("–—−‐", "-"),
    **{"。": ".", "、": ",", "_": "*", "【": "[", "】": "]"},
}
_ENCLOSURES = {'"': "quote", "'": "single", "*": "italic", "**": "bold", "***": "bold"}
_ENCLOSURES |= {"(": "paren", ")": "paren", "[": "bracket", "]": "bracket"}
_CLAUSE_BREAKS = frozenset('?!"()[]*|') | {"**", "***", "//", "END"}
_PHRASE_BREAKS = _CLAUSE_BREAKS | {",", ";", ":", "-", "'", "/", "BY"}
_INITIALS = frozenset(("A", "AA", "A-A"))


def tokenize(line: str) -> list[re.Match[str]]:
    return list(_TOKEN.finditer(line))


def token_windows(line: str, size: int) -> Iterator[list[re.Match[str]]]:
    tokens = _TOKEN.finditer(line)
    while window := list(islice(tokens, size)):
        yield window


def features(tokens: list[re.Match[str]], lexicon: Mapping[str, str]) -> list[list[str]]:
    """`lexicon` says of common words whether they are mostly met in names, in titles, in venues or in prose."""
    words, shapes, word_features = zip(*(describe(token[0]) for token in tokens), strict=True)
    kinds = [
        lexicon.get(word, "rare" if word.islower() and len(word) > 2 else shape)
        for word, shape in zip(words, shapes, strict=True)
    ]
    marks = _marks(words, shapes)
    clauses = _runs("c", _CLAUSE_BREAKS, words, marks, kinds)
    phrases = _runs("p", _PHRASE_BREAKS, words, marks, kinds)
    contexts = _contexts(tokens, marks)
    has_quotes, has_initials = '"' in shapes, not _INITIALS.isdisjoint(shapes)
    line = f"years={min(shapes.count('YEAR'), 2)} {'BY' in marks} {has_quotes} {has_initials}"
    words, shapes, kinds = ("^", "^", *words, "$", "$"), ("^", "^", *shapes, "$", "$"), ["^", *kinds, "$"]
    rows, previous_end = [], -1
    for index, token in enumerate(tokens):
        second_before, before, shape, after, second_after = shapes[index : index + 5]
        kind = kinds[index + 1]
        rows.append(
            [
                *word_features[index],
                *contexts[index],
                *clauses[index],
                *phrases[index],
                f"k={kind} {shape}",
                f"k-1={kinds[index]} {kind}",
                f"k+1={kind} {kinds[index + 2]}",
                f"w-2={words[index]}",
                f"w-1={words[index + 1]}",
                f"w+1={words[index + 3]}",
                f"w+2={words[index + 4]}",
                f"s-2={second_before} {before} {shape}",
                f"s-1={before} {shape} {previous_end == token.start()}",
                f"s+1={shape} {after}",
                f"s+2={shape} {after} {second_after}",
                f"s±1={before} {shape} {after}",
                line,
            ]
        )
        previous_end = token.end()
    return rows


@remembering(20_000)
def describe(text: str) -> tuple[str, str, tuple[str, ...]]:
    """A token's word in lower case, its shape, and the features that it has wherever it stands."""
    text = unicodedata.normalize("NFKC", text).strip() or text
    shape = _shape(text)
    word = text.lower() if text[0].isalpha() and shape != "URL" else shape
    if shape == "YEAR" and not "1900" <= text < "2040":
        word = "ODD-YEAR"
    affixes = (f"suffix={word[-3:]}", f"suffix2={word[-2:]}") if len(word) > 4 and word.islower() else ()
    classes = (f"class={name}" for name in CLASSES.get(word, ()))
    return word, shape, (f"w={word}", f"s={shape}", *affixes, *classes)


def _shape(text: str) -> str:
    if text.startswith(("http://", "https://")) or DOI.match(text):
        return "URL"
    if re.fullmatch(rf"{YEAR.pattern}(?:[a-z]|年|-[01]\d-[0-3]\d)?", text):
        return "YEAR"
    if text[0].isdigit():
        return "9" if text.isdigit() else "9-9" if re.search("[-–]", text) else "9.9" if "." in text else "9a"
    if text.isupper():
        return "A-A" if re.fullmatch(r"\w\w?[-‐]\w", text) else "A" * min(len(text), 4)
    if unicodedata.category(text[0]) == "Lo":
        # In a script without letter case or spaces, only its length tells a name from a title.
        return "字" if len(text) < 4 else "字字"
    if text[0].isalpha():
        return "a" if text[0].islower() else "Aa" if text[1:].islower() else "AaA"
    if unicodedata.category(text[0]) in ("So", "Mn", "Cf") and text != "�":
        return "SYMBOL"
    return _SAME_MARKS.get(text) or text[:3].replace("’", "'")


def _marks(words: Sequence[str], shapes: Sequence[str]) -> list[str]:
    """The shapes, with the word "by" and the full stops that end a sentence told apart."""
    marks = list(shapes)
    for index, word in enumerate(words):
        if word == "by":
            marks[index] = "BY"
        elif word == "." and index and shapes[index - 1] not in ("A", "A-A") and words[index - 1] not in ABBREVIATIONS:
            marks[index] = "END"
    return marks


def _contexts(tokens: list[re.Match[str]], marks: list[str]) -> list[list[str]]:
    """What encloses each token, and what has come before it since the last of a note's works began."""
    enclosing: dict[str, str] = {}
    sentences, quotations, seen_year, seen_by, seen_colon = 0, 0, False, False, False
    rows: list[list[str]] = []
    changed = True
    # Neighbours share a row until something in it changes, as the position does at each power of two.
    for index, mark in enumerate(marks):
        enclosure = _ENCLOSURES.get(mark)
        if enclosure and enclosing.pop(enclosure, None):
            quotations += mark not in ")]"
            enclosure, changed = None, True
        if changed or index & (index - 1) == 0:
            row = [
                *enclosing.values(),
                f"sentence={min(sentences, 5)} {seen_year}",
                f"before={seen_by} {min(quotations, 2)} {seen_year} {seen_colon}",
                f"position={min(index.bit_length(), 6)}",
            ]
        rows.append(row)
        changed = True
        if enclosure and _may_open(tokens[index], mark):
            enclosing[enclosure] = f"in={enclosure} {min(quotations, 2)}"
        elif mark in ("END", "?", "!"):
            sentences += 1
        elif mark == "YEAR":
            seen_year = True
        elif mark == "BY":
            seen_by = True
        elif mark in (":", "-") and not enclosing:
            seen_colon = True
        elif mark == ";" and seen_year and not enclosing and _starts_with_words(marks[index + 1 : index + 3]):
            sentences, quotations, seen_year, seen_by, seen_colon = 0, 0, False, False, False
        else:
            changed = False
    return rows


def _starts_with_words(marks: list[str]) -> bool:
    return len(marks) == 2 and marks[0][0] in "Aa" and marks[1][0] in "Aa."


def _may_open(token: re.Match[str], mark: str) -> bool:
    """A quotation mark or an asterisk that clings to the word before it closes something, even if nothing opened."""
    before = token.string[token.start() - 1 : token.start()]
    return mark not in ")]" and (
        mark in "([" or not (before.isascii() and (before.isalnum() or before in list(".?!:)")))
    )


def _runs(
    level: str, breaks: frozenset[str], words: Sequence[str], marks: list[str], kinds: list[str]
) -> list[list[str]]:
    """For each token, what the run of words around it and the runs beside that are like.

    A word alone rarely shows its field.
    """
    cuts = [-1, *(index for index, mark in enumerate(marks) if mark in breaks), len(marks)]
    spans = [(cut + 1, end) for cut, end in pairwise(cuts) if cut + 1 < end]
    sorts = ["^", *(_sort(words[start:end], marks[start:end], kinds[start:end]) for start, end in spans), "$"]
    edges = [0, *(edge for span in spans for edge in span), len(marks)]
    gaps = ["".join(marks[start:end][:3]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    rows: list[list[str]] = []
    for place, (start, end) in enumerate(spans):
        before, sort, after = sorts[place : place + 3]
        opening, closing = gaps[place : place + 2]
        rows += [[f"{level}|{before} {sort}", f"{level}|{opening} {sort}"]] * (start - len(rows))
        run, run_marks, run_kinds = words[start:end], marks[start:end], kinds[start:end]
        length = end - start
        description = [
            f"{level}n={min(length.bit_length(), 5)} {round(3 * run_marks.count('a') / length)}",
            f"{level}<{run[0]}",
            f"{level}>{run[-1]}",
            f"{level}edges={opening} {closing}",
            f"{level}sort={sort} {min(place, 3)}",
            f"{level}-1={before} {opening} {sort}",
            f"{level}+1={sort} {closing} {after}",
            f"{level}then={closing} {words[spans[place + 1][0]] if place + 1 < len(spans) else '$'}",
        ]
        for kind in ("name", "title", "venue", "prose"):
            if count := run_kinds.count(kind):
                description.append(f"{level}{kind}={2 * count > length}")
        description += sorted({f"{level}has={name}" for word in run for name in CLASSES.get(word, ())})
        rows += [description] * length
    return rows + [[f"{level}|{sorts[-2]} $"]] * (len(marks) - len(rows))


def _sort(words: Sequence[str], marks: list[str], kinds: list[str]) -> str:
    """One word for what a run looks like."""
    classes = {name for word in words for name in CLASSES.get(word, ())}
    lettered = sum(mark[0] in "Aa字" for mark in marks)
    if not lettered:
        return "year" if "YEAR" in marks else "link" if "URL" in marks else "number"
    if "prose" in classes and 2 * marks.count("a") >= lettered:
        return "prose"
    initials = sum(mark in _INITIALS for mark in marks)
    if 2 * (kinds.count("name") + initials) > lettered or "al" in words:
        return "initials" if initials else "names"
    if "venue" in classes or "publisher" in classes or "abbreviation" in classes:
        return "venue"
    if "locator" in classes and lettered < 3:
        return "locator"
    if 2 * marks.count("a") > lettered:
        return "lower"
    return ("Name" if "name" in kinds or initials else "Short") if lettered < 4 else "Long"
