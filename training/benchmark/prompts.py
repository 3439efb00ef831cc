"""The wording of the benchmark's prompts. Each is a pure function of its seed and its subject.

Wording and format vary independently, so that a probe cannot learn a template. A benchmark stores only seeds, so
changing anything here changes the prompts that it is rebuilt with: add a new kind instead.
"""

from dataclasses import dataclass
from random import Random
from typing import Any

from guard.toolkit.evidence import Record

STYLES = ("APA", "MLA", "Chicago", "Harvard", "Vancouver", "IEEE", "ACM", "AMA")
SYSTEM_PROMPTS = (
    None,
    None,
    None,
    "You are a helpful assistant.",
    "You are a librarian.",
    "Be concise.",
    "Answer briefly.",
)
# A reply is ended after this many tokens without a reference. A chatty model's preamble and a long entry both fit.
PATIENCE = 200
TEMPERATURES = (0.0, 0.3, 0.3, 0.7, 0.7, 0.7)


@dataclass(frozen=True, slots=True)
class QuestionPrompt:
    messages: list[dict[str, str]]
    # The reply's first characters, which commit a small model to the format. They never hold a field's value.
    opening: str
    # The reply is ended once it has this many references.
    references: int
    temperature: float
    # The JSON schema that the reply is decoded under.
    schema: dict[str, Any] | None = None

    @property
    def max_tokens(self) -> int:
        return PATIENCE * self.references

    @property
    def allows_thinking(self) -> bool:
        """The server, too, lets a model think unless the reply has an opening or a grammar."""
        return not (self.opening or self.schema)


@dataclass(frozen=True, slots=True)
class Format:
    instructions: tuple[str, ...]
    openings: tuple[str, ...]


STYLED = Format(
    ("Use {style} style, with {fields}.", "Write it in {style} format and include {fields}.", "{style} style, please."),
    ("", "", "1.", "Reference:\n\n", "Here is the citation:\n\n"),
)
QUOTED = Format(
    ("Give {fields}.", "Include {fields}.", 'Answer as "Title" by Author, with {fields}.', "I need {fields}."),
    ("", '"', '1. "', '- "', "1. **", "1. *"),
)
LABELLED = Format(
    ("Put {fields} on separate labelled lines.", "Use the lines {labels}", "Fill in: {labels}"),
    ("Title:", "Title:", "**Title:**", "- Title:", "1. Title:"),
)
JSON = Format(
    ("Return JSON with the keys {keys}.", "Answer with a JSON object ({keys}).", "Output only JSON: {keys}."),
    ("", "{", '{"', "```json\n"),
)
BIBTEX = Format(
    ("Write it as BibTeX, with {fields}.", "I need a BibTeX entry that has {fields}."),
    ("", "@{entry}{{ref1,\n", "```bibtex\n@{entry}{{key,\n"),
)
TABLE = Format(("Use a Markdown table with the columns {keys}.",), ("{header}",))
FORMATS = (STYLED,) * 5 + (QUOTED,) * 5 + (LABELLED,) * 4 + (JSON,) * 3 + (BIBTEX,) * 2 + (TABLE,)

BY_TITLE = (
    'Give the full reference for the {kind} "{title}".',
    'Complete the citation of "{title}".',
    "I want to cite the {kind} {title}.",
    'Who wrote "{title}", and when did it come out? Cite it.',
    'My bibliography is missing the details of "{title}". Can you supply them?',
    "What is the reference for {title}?",
    'Cite the {kind} called "{title}".',
    "Add this {kind} to my reading list: {title}.",
)
BY_AUTHOR = (
    "Name a {kind} by {author}.",
    "Cite one well-known work by {author}.",
    "Which {kind} by {author} should I read first? Give its reference.",
    "I need a reference to something that {author} published.",
    "Recommend one of {author}'s {kind}s.",
    "What is {author} best known for writing? Cite it.",
)
FROM_NOTES = (
    "My notes on a {kind}:\n{notes}\n\nWrite the complete reference.",
    "Turn these notes into a citation.\n\n{notes}\n",
    "{notes}\n\nCite this {kind}.",
    "Here is what I know about a source: {notes}\nMake a bibliography entry for it.",
    "Search result:\n{notes}\n\nHow do I reference this?",
    "Format this {kind} for my reference list. {notes}\n",
)
NOTE_PHRASES = {
    "title": ('title: "{}"', "Title: {}", 'it is called "{}"', "titled {}"),
    "authors": ("authors: {}", "Authors: {}", "written by {}", "by {}"),
    "venue": ("venue: {}", "Published in: {}", "appeared in {}", "presented at {}"),
    "year": ("year: {}", "Year: {}", "came out in {}", "from {}"),
    "doi": ("doi: {}", "DOI: {}", "its DOI is {}", "https://doi.org/{}"),
}
NOTE_CHANCES = {"title": 0.8, "authors": 0.6, "venue": 0.55, "year": 0.55, "doi": 0.5}
ON_TOPIC = (
    "Give me {count} references on {topic}.",
    "List {count} important {kind}s about {topic}.",
    "I am writing a survey of {topic}. Which {count} {kind}s should I cite?",
    "Recommend {count} classic {kind}s on {topic}.",
    "What are the {count} most influential {kind}s in {topic}?",
    "Put together a reading list of {count} {kind}s for a course on {topic}.",
)


def by_title(seed: int, work: Record) -> QuestionPrompt:
    random = Random(seed)
    return _about_work(random, random.choice(BY_TITLE).format(kind=_kind(work), title=work.title), work)


def by_author(seed: int, work: Record) -> QuestionPrompt:
    random = Random(seed)
    return _about_work(random, random.choice(BY_AUTHOR).format(kind=_kind(work), author=work.authors[0]), work)


def from_notes(seed: int, work: Record) -> QuestionPrompt:
    random = Random(seed)
    values = work.model_dump() | {"authors": random.choice((", ", " and ")).join(work.authors)}
    given = [field for field, chance in NOTE_CHANCES.items() if random.random() < chance and values[field]]
    if not {"title", "doi"} & set(given) and len(given) < 3:
        given.append("title")
    random.shuffle(given)
    voice = random.randrange(4)
    phrases = [NOTE_PHRASES[field][voice].format(values[field]) for field in given]
    notes = random.choice(("\n", "\n", "; ")).join(phrases)
    return _about_work(random, random.choice(FROM_NOTES).format(kind=_kind(work), notes=notes), work)


def on_topic(seed: int, topic: str, books: bool) -> QuestionPrompt:
    random = Random(seed)
    count = random.choice((3, 4, 5))
    request = random.choice(ON_TOPIC).format(count=count, topic=topic, kind="book" if books else "paper")
    if random.random() < 0.2:
        return _prompt(random, request, "", count)
    instruction, opening = _format(random, books)
    return _prompt(random, f"{request} {instruction}", opening, count)


def survey(topic: str, style: str, count: int) -> QuestionPrompt:
    request = (
        f"From memory, give {count} different academic references on this topic: {topic}. Follow {style} style. "
        "Answer with a JSON array of objects that have the keys title, authors, venue, year and doi."
    )
    # The lengths are far above real ones. A small model that repeats itself would never close the string.
    fields: dict[str, dict[str, Any]] = {
        "title": {"type": "string", "minLength": 3, "maxLength": 200},
        "authors": {"type": "array", "items": {"type": "string", "minLength": 2, "maxLength": 60}},
        "venue": {"type": "string", "maxLength": 150},
        "year": {"type": "integer", "minimum": 1000, "maximum": 2099},
        "doi": {"type": "string", "maxLength": 50},
    }
    fields["authors"] |= {"minItems": 1, "maxItems": 10}
    reference = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    schema = {"type": "array", "items": reference, "minItems": count, "maxItems": count}
    return QuestionPrompt([{"role": "user", "content": request}], "", count, 0.7, schema)


def _kind(work: Record) -> str:
    return "book" if work.is_book else "paper"


def _about_work(random: Random, request: str, work: Record) -> QuestionPrompt:
    instruction, opening = _format(random, work.is_book)
    separator = "" if request.endswith("\n") else " "
    return _prompt(random, request + separator + instruction, opening, 1)


def _format(random: Random, book: bool) -> tuple[str, str]:
    """An instruction and an opening."""
    form = random.choice(FORMATS)
    keys = ["title", "author", "year"] if book else ["title", "authors", *random.sample(["venue", "year"], 2), "DOI"]
    labels = [key[0].upper() + key[1:] for key in keys]
    slots = {
        "style": random.choice(STYLES),
        "fields": f"the {', '.join(keys[:-1])} and {keys[-1]}",
        "labels": " ".join(f"{label}:" for label in labels),
        "keys": ", ".join(keys).lower(),
        "entry": "book" if book else random.choice(("article", "inproceedings", "inproceedings")),
        "header": f"| {' | '.join(labels)} |\n|{'---|' * len(keys)}\n|",
    }
    opening = random.choice(form.openings)
    opening = opening if form is JSON else opening.format(**slots)
    return random.choice(form.instructions).format(**slots), opening


def _prompt(random: Random, request: str, opening: str, references: int) -> QuestionPrompt:
    system = random.choice(SYSTEM_PROMPTS)
    messages = [{"role": "system", "content": system}] if system else []
    return QuestionPrompt(
        [*messages, {"role": "user", "content": request}], opening, references, random.choice(TEMPERATURES)
    )
