"""Typeset bibliographies: `thebibliography`, and biblatex's `.bbl`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from guard.drafts.draft import Draft, Entry, located
from guard.evidence.citation import Citation
from guard.references import Field, Tagger
from guard.references.bibtex.library import read_bibtex
from guard.references.latex import to_text, without_comments
from guard.references.lines import Line
from guard.references.prose.tagged_line import TaggedLine

_BRACED = r"\{((?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+)\}"
# A label ends before the next item, or many that are never closed would take quadratic time.
_LABEL = rf"\[(?:(?!\\bibitem\b)[^\]{{}}]|{_BRACED})*+\]"
_BIBITEM = re.compile(rf"\\bibitem\s*(?:{_LABEL}\s*)?\{{(?P<key>[^{{}}]*)\}}|\\end\s*\{{thebibliography\}}")
_BIBLATEX_ENTRY = re.compile(r"\\entry\{([^{}]*)\}\{(\w*)\}|\\endentry|\Z")
_BIBLATEX_FIELD = re.compile(rf"\\field\{{(\w+)\}}{_BRACED}|\\verb\{{(\w+)\}}\s*\\verb (\S+)")
_BIBLATEX_NAME_PART = re.compile(rf"\b(family|given|prefix)={_BRACED}")


def count_bbl(text: str) -> int:
    return len(re.findall(r"\\(?:bibitem|entry)\b", text))


def read_bbl(draft: Draft, source: str | None = None) -> None:
    """`source` is the draft's text with what is not typeset blanked out."""
    source = without_comments(draft.text) if source is None else source
    draft.entries += [*_bibitems(source), *_biblatex_entries(source)]


def _bibitems(source: str) -> Iterator[Entry]:
    marks, values = list(_BIBITEM.finditer(source)), dict[Field, str]()
    for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(source)], strict=False):
        if mark["key"] is not None:
            body = source[mark.end() : end].rstrip()
            text, end = to_text(body), mark.end() + len(body)
            tagged = TaggedLine.as_entry(Line(text, 0, 0, None, False), Tagger.shipped(), values.get("authors", ""))
            values = {name: written.value for name, written in tagged.fields.items()}
            fields = located(values, source, mark.start(), end)
            yield Entry(mark.start(), end, mark["key"].strip(), fields, Citation.from_text(values, text))


def _biblatex_entries(source: str) -> Iterator[Entry]:
    """Each is written back as BibTeX, so that one reader decides what its fields mean."""
    seen = set()
    for mark, following in pairwise(_BIBLATEX_ENTRY.finditer(source)):
        # An entry is repeated for each order that it is sorted in.
        if mark[1] is None or mark[1] in seen:
            continue
        seen.add(mark[1])
        body = source[mark.end() : following.start()]
        pairs = {match[1] or match[3]: match[2] or match[4] or "" for match in _BIBLATEX_FIELD.finditer(body)}
        pairs["author"] = " and ".join(_biblatex_authors(body))
        for entry in read_bibtex(
            f"@{mark[2] or 'misc'}{{key, {', '.join(f'{name}={{{pairs[name]}}}' for name in pairs)}}}"
        )[:1]:
            citation = Citation.from_bibtex(entry)
            fields = located(citation.values, source, mark.start(), following.end())
            yield Entry(mark.start(), following.end(), mark[1], fields, citation)


def _biblatex_authors(body: str) -> Iterator[str]:
    names = re.split(r"\\(?:name|list|strng|field)\{", body.partition(r"\name{author}")[2])[0]
    for name in names.split("hash=")[1:]:
        parts = dict(_BIBLATEX_NAME_PART.findall(re.sub(r"\\bibnamedelim\w ?", " ", name)))
        yield " ".join(parts[part] for part in ("given", "prefix", "family") if part in parts)
    if r"\true{moreauthor}" in body:
        yield "others"
