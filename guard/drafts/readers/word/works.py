"""A Word file's entries: one for each work, whether it is in a citation field, in the text, or in both."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from guard.drafts.draft import Draft, Entry, Problem
from guard.drafts.readers.exports.mapping import ExportedWork
from guard.drafts.readers.free_text import read_free_text
from guard.drafts.readers.word.text import word_text
from guard.evidence.citation import Citation
from guard.evidence.matching.titles import are_other_parts, similarity
from guard.references import Field, Written
from guard.text import squashed, words

_SHOWN_YEAR = re.compile(r"\([^()\d]+, ((?:19|20)\d\d)[a-z]?\)")
# A title in the text that is this like a field's, by the same first author, is that title after an edit.
SAME_TITLE = 80
# An entry is compared with at most this many of the works that each of its first few words may name.
MOST_NAMESAKES, FIRST_WORDS = 50, 30


def unpack_docx(draft: Draft, content: bytes) -> None:
    """Gives the draft its text, and an entry for each work in its fields, at the work's first citation."""
    draft.text, fields = word_text(content)
    seen, labels = set(), Counter[str]()
    for start, end, citation_field in fields:
        works = citation_field.works()
        if None in works:
            message = "A work's record is missing from this citation. Refresh it, or insert the bibliography."
            draft.problems.append(Problem("notice", message, start, draft.text[start:end][:60] or None))
        for work in filter(None, works):
            work = _as_shown(work, citation_field.shown) if len(works) == 1 else work
            values = work.citation.values
            family = _family_name(work.citation)
            identity = squashed(values.get("title", "")) or work.citation.doi, family.lower(), values.get("year")
            if identity in seen:
                continue
            seen.add(identity)
            draft.files.admit(len(seen))
            label = f"{family}{values.get('year', '')}" or "citation"
            labels[label] += 1
            work.add_to(draft, start, end, label if labels[label] == 1 else f"{label}-{labels[label]}")
    draft.citation_spans = [(start, end) for start, end, _ in fields if start < end]


def read_docx(draft: Draft) -> None:
    """Where the text has a field's work in full, the text is judged, since that is what its reader sees."""
    cited, draft.entries = draft.entries, []
    read_free_text(draft)
    finder = _WorkFinder(cited)
    entries, renderings = [], defaultdict[int, list[Entry]](list)
    covered = set()
    for entry in draft.entries:
        work = finder.place_of(entry, draft.text[entry.start : entry.end])
        is_in_field = _overlaps(entry, draft.citation_spans)
        if work is not None and is_in_field:
            renderings[work].append(entry)
        elif work is not None:
            covered.add(work)
            entries.append(_with_title(entry, cited[work]))
        # What a field shows without a title, such as "Ibid., 7", is no further work.
        elif "title" in entry.fields or not is_in_field:
            entries.append(entry)
    for place, entry in enumerate(cited):
        if place not in covered:
            # A note gives a work in full once, and in short after that.
            full = (shown for shown in renderings[place] if shown.fields.keys() >= {"title", "authors", "year"})
            entries.append(next(full, entry))
    draft.entries = sorted(entries, key=lambda entry: entry.start)


def _with_title(entry: Entry, cited: Entry) -> Entry:
    """Where the style prints no title, the field's finds the record. Nobody sees it, so it is never accused."""
    if "title" in entry.fields or not (title := cited.citation.values.get("title")):
        return entry
    values, unclear = {**entry.citation.values, "title": title}, frozenset[Field](["title", *entry.citation.unclear])
    fields = {**entry.fields, "title": Written(title, entry.start, entry.end)}
    return replace(entry, fields=fields, citation=replace(entry.citation, values=values, unclear=unclear))


def _as_shown(work: ExportedWork, shown: str) -> ExportedWork:
    """An author can type another year into "(Roe, 2001)" than the field's record has."""
    year = _SHOWN_YEAR.fullmatch(shown.strip())
    if not year or "year" not in work.citation.values:
        return work
    return replace(work, citation=replace(work.citation, values={**work.citation.values, "year": year[1]}))


def _family_name(citation: Citation) -> str:
    """The last word of the first author's, whether the name is inverted or not."""
    name = re.split("[;,]", citation.values.get("authors", ""), maxsplit=1)[0]
    return "".join(name.split()[-1:])[:40]


def _overlaps(entry: Entry, spans: Sequence[tuple[int, int]]) -> bool:
    before = bisect_left(spans, (entry.end,))
    return before > 0 and spans[before - 1][1] > entry.start


class _WorkFinder:
    """Says which of the fields' works an entry in the text is."""

    def __init__(self, cited: Sequence[Entry]) -> None:
        self._citations = [entry.citation for entry in cited]
        self._titles = [squashed(citation.values.get("title", "")) for citation in self._citations]
        self._families = ["".join(words(_family_name(citation))[-1:]) for citation in self._citations]
        self._index = defaultdict[str, list[int]](list)
        for place, citation in enumerate(self._citations):
            for key in filter(None, (citation.doi, self._titles[place], self._families[place])):
                self._index[key].append(place)

    def place_of(self, entry: Entry, text: str) -> int | None:
        values = entry.citation.values
        # The names can stand in the entry before, behind a dash.
        text_words = words(f"{values.get('authors', '')[:100]} {text}")
        title, all_words, run_together = squashed(values.get("title", "")), set(text_words), "".join(text_words)

        def agreement(place: int) -> float:
            citation, known_title = self._citations[place], self._titles[place]
            has_author = self._families[place] in all_words
            has_year = citation.values.get("year", "") in text
            if known_title and known_title == title and (has_author or has_year):
                score = 120.0
            elif entry.citation.doi and entry.citation.doi == citation.doi:
                score = 110
            elif not has_author:
                return 0
            elif has_year and citation.volume in all_words and citation.first_page in all_words:
                score = SAME_TITLE  # Physics and chemistry print no title.
            elif not known_title or are_other_parts(values.get("title", ""), citation.values["title"]):
                return 0
            elif known_title in run_together or (title and title in known_title and "venue" not in values):
                score = 100
            else:
                score = similarity(title, known_title)
            if score < SAME_TITLE:
                return 0
            return score + 1 if has_year else score

        keys = dict.fromkeys([entry.citation.doi or "", title, *text_words[:FIRST_WORDS]])
        places = sorted({place for key in keys for place in self._index.get(key, [])[:MOST_NAMESAKES]})
        best = max(places, key=agreement, default=None)
        return best if best is not None and agreement(best) else None
