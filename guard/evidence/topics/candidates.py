"""Asking the catalogues' indexes for the records that may be on a subject."""

import math
from collections.abc import Sequence

from guard.evidence.authorship import author_pattern
from guard.evidence.catalog import Catalog, Preference
from guard.evidence.records import Record
from guard.evidence.topics.facets import BOOK_KEY, RENOWN_KEYS, year_key
from guard.evidence.topics.query import TopicQuery
from guard.evidence.topics.relevance import Subject
from guard.evidence.topics.terms import ACRONYMS, stem

# Reading a record is what takes a search's time.
MOST_CANDIDATES = 540
# Each subject that a query joins takes a search of its own.
MOST_PARTS = 3
MOST_FORMS = 4
# What a title's BM25 score gains by each step in its citations, and by meeting a condition.
RENOWN_BONUS, CONDITION_BONUS = 1.0, 100.0
FIRST_YEAR = 1450


def rarity(word: str, catalogs: Sequence[Catalog]) -> float:
    """The inverse document frequency of the word's stem."""
    count = sum(sum(_forms(word, catalog).values()) for catalog in catalogs)
    return math.log(2 + sum(catalog.size for catalog in catalogs) / (count + 1))


def candidates(query: TopicQuery, subject: Subject, catalog: Catalog) -> list[Record]:
    """Those that meet the query's conditions. A catalogue from before there were facets only yields fewer."""
    preferences = [Preference([key], RENOWN_BONUS) for key in RENOWN_KEYS.values()]
    if query.first_year or query.last_year:
        preferences.append(Preference([year_key(year) for year in query.years if year >= FIRST_YEAR], CONDITION_BONUS))
    if query.wants_books:
        preferences.append(Preference([BOOK_KEY], CONDITION_BONUS))
    authors = [author_pattern(person.given, person.family) for person in query.people]
    parts = [subject.words, *subject.parts[:MOST_PARTS]] if not authors else [subject.words]
    found = (
        record
        for part in parts
        for record in catalog.about(_spellings(part, catalog), authors, preferences, MOST_CANDIDATES // len(parts))
    )
    return list(filter(query.admits, found))


def _spellings(part: Sequence[str], catalog: Catalog) -> list[dict[str, int]]:
    """For each word, the forms that titles have. An acronym is a form of each word that it stands for."""
    spellings = {stem(word): _forms(word, catalog) for word in part}
    for acronym, phrase in ACRONYMS.items():
        roots = list(map(stem, phrase.split()))
        for root in roots if spellings.keys() >= set(roots) else ():
            spellings[root] |= {form: catalog.title_count(form) for form in (acronym, f"{acronym}s")}
    return list(spellings.values())


def _forms(word: str, catalog: Catalog) -> dict[str, int]:
    """The commonest words of its stem, and how many titles have each."""
    root = stem(word)
    # A stem's last letter may be one that its words lack, as with "studi".
    start = root[:-1] if len(root) > 3 else root
    forms = [(form, count) for form, count in catalog.title_words(start) if stem(form) == root]
    return dict(forms[:MOST_FORMS]) | {word: catalog.title_count(word)}
