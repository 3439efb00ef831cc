"""The local catalogue: a tantivy index of records, and of the files that they came from."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import tantivy
from pydantic import BaseModel
from tantivy import Document, Occur, Query

from guard.errors import UserError
from guard.evidence.authorship import author_keys, first_author_key
from guard.evidence.citation import Citation
from guard.evidence.coverage import Coverage, computing_volumes, volume_of
from guard.evidence.index_files import is_writable, lockable, reading_index, verify_checksums, writing_index
from guard.evidence.locators import cited_dois, cited_numbers, cited_place, is_at_cited_place, numbers_of, place_of
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.matching.titles import main_title
from guard.evidence.records import RETRACTION_WATCH, STARTER, Record, read_records
from guard.evidence.topics.facets import facet_keys
from guard.evidence.trust import STARTER_LIST
from guard.files import replacing
from guard.paths import user_data
from guard.text import squashed, words

FORMAT = 1
SOURCE_FORMAT = 5
MARKER = "catalog.json"
CANDIDATES = 10
# One title can have several records, and a short one can be many works'.
RECORDS_PER_QUERY = 40
# Many journals have a paper at the same volume, page and year.
RECORDS_PER_PLACE = 500
WORDS_PER_START = 60
# This is above any BM25 score with its bonuses.
AUTHORS_SCORE = 1_000
WRITER_MEMORY = 256_000_000
# These words match most of the index, and say nothing about which title is meant.
_STOP_WORDS = frozenset("a an and by for from in of on the to using via with".split())
# No title's key or DOI can look like this.
_SOURCES_KEY = " sources"
# The rows of the list of retractions have this key, and their others start with it. So only `retractions` finds them.
_RETRACTED = " retracted "

Stored = TypeVar("Stored", bound=BaseModel)


class Source(BaseModel):
    """One file that was added. It is stored in the index, so that it is committed together with its records."""

    name: str
    digest: str
    # The number rises when more is read from the same file, so that adding it again is worth while.
    format: int = 1
    # Whether it lists volumes whole. Without that it is a sample, and a work's absence from it means nothing.
    complete: bool | None = None
    records: int = 0
    volumes: dict[str, int] = {}

    @property
    def is_outdated(self) -> bool:
        return self.format < SOURCE_FORMAT

    @property
    def is_dblp(self) -> bool:
        return self.name == "dblp" or self.name.lower().removesuffix(".gz").endswith(".xml")

    @property
    def whole_volumes(self) -> dict[str, int]:
        if not self.complete:
            return {}
        return computing_volumes(self.volumes) if self.is_dblp else self.volumes


class Preference(NamedTuple):
    """What a record's score gains by its having any of these keys."""

    keys: Sequence[str]
    bonus: float


def default_directory() -> Path:
    return user_data() / "catalog"


class Catalog:
    def __init__(self, index: tantivy.Index, directory: Path | None = None) -> None:
        self._index, self._directory = index, directory
        self._searcher = index.searcher()

    @classmethod
    def open(cls, directory: Path, create: bool = False) -> Self:
        marker = directory / MARKER
        try:
            if create and not marker.exists():
                directory.mkdir(parents=True, exist_ok=True)
                if any(file.suffix != ".partial" for file in directory.iterdir()):
                    raise UserError(f"{directory} holds other files. Give --catalog a new or empty folder.")
                with replacing(marker) as partial:
                    partial.write_text(json.dumps({"format": FORMAT}) + "\n", encoding="utf-8")
            if not marker.exists():
                raise UserError(f"There is no catalogue in {directory}. Build one with: citeprobe catalog add")
            if json.loads(marker.read_text(encoding="utf-8"))["format"] > FORMAT:
                raise UserError(f"The catalogue in {directory} was written by a later citeprobe. Upgrade to read it.")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"Cannot open the catalogue in {directory}: {error}") from error
        if create and not is_writable(directory):
            raise UserError(f"The catalogue in {directory} is read-only.")
        with reading_index(directory), lockable(directory) as folder:
            verify_checksums(directory)
            return cls(tantivy.Index(_schema(), str(folder)), directory)

    @classmethod
    def starter(cls) -> Self:
        return cls.of(record.model_copy(update={"source": STARTER_LIST}) for record in read_records(STARTER))

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        """A catalogue in memory, which covers no volume."""
        catalog = cls(tantivy.Index(_schema()))
        with catalog.writing(memory=15_000_000) as writer:
            writer.replace(Source(name="", digest="", complete=False), records)
        return catalog

    @property
    def sources(self) -> list[Source]:
        return sorted(self._stored(Source, self._key(_SOURCES_KEY), 100_000), key=lambda source: source.name)

    @property
    def size(self) -> int:
        return self._searcher.num_docs

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(source.whole_volumes for source in self.sources)

    @cached_property
    def has_retractions(self) -> bool:
        return bool(self._stored(Record, self._key(_RETRACTED), 1))

    def records(self) -> Iterator[Record]:
        """All of them, in the order of the index, without the list of retractions."""
        others = [(Occur.MustNot, self._key(key)) for key in (_SOURCES_KEY, _RETRACTED)]
        query = Query.boolean_query([(Occur.Must, Query.all_query()), *others])
        with reading_index(self._directory):
            for _, address in self._searcher.search(query, max(self.size, 1), count=False).hits:
                yield Record.model_validate_json(self._searcher.doc(address)["stored"][0])

    def exact(self, citation: Citation) -> list[Record]:
        """The records with one of its identifiers or its very title. Without a title, those at its place."""
        title = citation.values.get("title", "")
        # Each key gets a query, so that a common title cannot crowd out the identifier's owner.
        keys = [*cited_dois(citation), *cited_numbers(citation), squashed(title), squashed(main_title(title))]
        records = [record for key in dict.fromkeys(keys) if key for record in self._records(self._key(key))]
        if place := cited_place(citation):
            places = _any_of(self._key(place._replace(year=year).key) for year in place.years)
            records += (each for each in self._records(places, RECORDS_PER_PLACE) if is_at_cited_place(each, citation))
        return records

    def retractions(self, titles: Iterable[str], identifiers: Iterable[str]) -> list[Record]:
        """The rows of the list of retractions that have one of these."""
        return self.titled([_RETRACTED + key for key in (*map(squashed, titles), *identifiers) if key])

    def by_first_author(self, written: str) -> list[Record]:
        """Some of the records by people who have the first of these names."""
        return self._records(self._key(key)) if (key := first_author_key(written)) else []

    def titled(self, titles: Collection[str]) -> list[Record]:
        """The records with any of these titles, which are squashed."""
        # A rare key scores highest, so a common title cannot crowd out the others.
        keys = (Query.term_query(self._index.schema, "key", title, "basic") for title in titles)
        return self._records(_any_of(keys))

    def similar(self, title: str) -> list[Record]:
        """The records of the ten titles most like this one."""
        by_title: dict[str, list[Record]] = {}
        for record in self.like(title, RECORDS_PER_QUERY):
            by_title.setdefault(squashed(record.title), []).append(record)
        return [record for namesakes in list(by_title.values())[:CANDIDATES] for record in namesakes]

    def like(self, title: str, limit: int) -> list[Record]:
        """The records with the best BM25 scores for the very words of this title."""
        terms = [
            Query.term_query(self._index.schema, "title", word, "freq")
            for word in sorted(set(words(title)[:40]) - _STOP_WORDS)
        ]
        return self._records(_any_of(terms), limit)

    def versions(self, records: Sequence[Record]) -> list[Record]:
        """The records that have the very title or an identifier of one of these."""
        titles = {squashed(record.title) for record in records}
        dois = {doi for record in records for doi in dois_of(record)}
        held = [*self.titled(titles | dois), *(self.retractions(titles, dois) if self.has_retractions else ())]
        # A title's key also finds the longer titles that start with it.
        return [record for record in held if squashed(record.title) in titles or not dois.isdisjoint(dois_of(record))]

    def title_words(self, start: str) -> list[tuple[str, int]]:
        """The commonest words that start so, and how many titles have each."""
        with reading_index(self._directory):
            return self._searcher.terms_with_prefix("title", start, limit=WORDS_PER_START)

    def title_count(self, word: str) -> int:
        with reading_index(self._directory):
            return self._searcher.doc_freq("title", word)

    def about(
        self, terms: Sequence[Mapping[str, int]], authors: Sequence[str], preferences: Sequence[Preference], limit: int
    ) -> list[Record]:
        """The records that have two of the terms, or all of the authors. Those by the authors come first.

        A term is a word's forms, each with its count of titles. An author is a pattern for a key. The records are not
        tidied, which would take most of the time.
        """
        schema = self._index.schema
        any_terms = [(Occur.Should, self._any_form(forms)) for forms in terms]
        ways = [Query.boolean_query(any_terms, minimum_number_should_match=min(2, len(terms)))] if terms else []
        if authors:
            all_authors = [(Occur.Must, Query.regex_query(schema, "key", pattern)) for pattern in authors]
            ways.append(Query.const_score_query(Query.boolean_query(all_authors), AUTHORS_SCORE))
        parts = [(Occur.Must, _any_of(ways))]
        for keys, bonus in preferences:
            any_key = _any_of(Query.term_query(schema, "key", key, "basic") for key in keys)
            parts.append((Occur.Should, Query.const_score_query(any_key, bonus)))
        return self._stored(Record, Query.boolean_query(parts), limit)

    @contextmanager
    def writing(self, memory: int = WRITER_MEMORY) -> Iterator["Writer"]:
        """Everything written is committed at once on leaving. After an error or a kill, none of it is."""
        try:
            writer = self._index.writer(memory, 1)
        except ValueError as error:
            raise UserError(f"Cannot write to the catalogue. Is another `catalog add` running? ({error})") from error
        try:
            yield Writer(writer)
            with writing_index():
                writer.commit()
        except BaseException:
            with suppress(ValueError):
                writer.rollback()
            raise
        finally:
            # Tidying up can fail on a full disk too, and changes nothing of what the catalogue holds.
            with suppress(ValueError):
                writer.garbage_collect_files()
                writer.wait_merging_threads()
        self._index.reload()
        self._searcher = self._index.searcher()

    def _any_form(self, forms: Mapping[str, int]) -> Query:
        """Each form is scored as if it were as common as all of them, so that a rare one does not win."""

        def rarity(count: int) -> float:
            return math.log(1 + (self.size + 1) / (count + 0.5))

        queries = (Query.term_query(self._index.schema, "title", form, "freq") for form in forms)
        weights = (rarity(sum(forms.values())) / rarity(count) for count in forms.values())
        return Query.disjunction_max_query(list(map(Query.boost_query, queries, weights)))

    def _key(self, key: str) -> Query:
        return Query.const_score_query(Query.term_query(self._index.schema, "key", key, "basic"), 1)

    def _records(self, query: Query, limit: int = RECORDS_PER_QUERY) -> list[Record]:
        return [record.tidied() for record in self._stored(Record, query, limit)]

    def _stored(self, kind: type[Stored], query: Query, limit: int = RECORDS_PER_QUERY) -> list[Stored]:
        with reading_index(self._directory):
            hits = self._searcher.search(query, limit, count=False).hits
            return [kind.model_validate_json(self._searcher.doc(address)["stored"][0]) for _, address in hits]


class Writer:
    def __init__(self, writer: tantivy.IndexWriter) -> None:
        self._writer = writer

    def replace(self, source: Source, records: Iterable[Record]) -> Source:
        """Put these records in the place of whatever a source of this name had."""
        self._writer.delete_documents_by_term("source", source.name)
        count, volumes = 0, Counter[str]()
        for record in map(Record.tidied, records):
            if title := words(record.title):
                other_titles = map(squashed, (main_title(record.title), *record.other_titles))
                keys = {"".join(title), *other_titles, *dois_of(record), *numbers_of(record)} - {""}
                if record.source == RETRACTION_WATCH:
                    self._add(source, [_RETRACTED + key for key in ("", *keys)], record)
                else:
                    place = place_of(record)
                    keys.update(author_keys(record), facet_keys(record), [place.key] if place else [])
                    self._add(source, keys, record, " ".join(word for word in title if word not in _STOP_WORDS))
                count += 1
                if source.complete and (name := volume_of(record)):
                    volumes[name] += 1
        if not count:
            raise UserError(f"{source.name} holds no records. The catalogue is unchanged.")
        source = source.model_copy(update={"format": SOURCE_FORMAT, "records": count, "volumes": dict(volumes)})
        self._add(source, [_SOURCES_KEY], source)
        return source

    def _add(self, source: Source, keys: Iterable[str], content: BaseModel, title: str = "") -> None:
        document = Document()
        document.add_text("source", source.name)
        document.add_text("title", title)
        document.add_bytes("stored", content.model_dump_json(exclude_defaults=True).encode())
        for key in keys:
            document.add_text("key", key)
        with writing_index():
            self._writer.add_document(document)


def _any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("source", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("key", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("title", tokenizer_name="whitespace", index_option="freq")
    builder.add_bytes_field("stored", stored=True)
    return builder.build()
