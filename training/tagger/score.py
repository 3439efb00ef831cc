"""How often the whole parser gets each field exactly right."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from guard.toolkit.references import FIELDS, Field, Reference, ReferenceParser, Tagger, Written, trim
from training.tagger.examples import FieldSpans, MarkedText


@dataclass(frozen=True)
class ParsedField:
    """A field as labelled and as parsed. Either is None where there is none."""

    field: Field
    labelled: str | None
    parsed: str | None


def parsed_fields(example: MarkedText, tagger: Tagger) -> Iterator[list[ParsedField] | Reference]:
    """For each labelled reference, its five fields; then each parsed reference that matches no labelled one."""
    parsed = ReferenceParser(tagger).read(example.text)
    for spans in example.references:
        match = max(parsed, key=lambda reference: _overlap(reference, spans), default=None)
        fields = {}
        if match and _overlap(match, spans):
            parsed.remove(match)
            fields = {field: (written.start, written.end) for field, written in match.fields.items()}
        yield [ParsedField(field, _text(example, field, spans), _text(example, field, fields)) for field in FIELDS]
    yield from parsed


def score(examples: Iterable[MarkedText], tagger: Tagger) -> str:
    """Cells of a Markdown row. A field counts where either side has it, so misses and inventions are both errors."""
    results = [result for example in examples for result in parsed_fields(example, tagger)]
    references = [result for result in results if isinstance(result, list)]
    cells = [str(len(references))]
    for index in range(len(FIELDS)):
        present = [row[index] for row in references if row[index].labelled or row[index].parsed]
        right = sum(field.labelled == field.parsed for field in present)
        cells.append(f"{right / len(present):.1%} of {len(present)}" if present else "none")
    return " | ".join([*cells, str(len(results) - len(references))])


def _overlap(reference: Reference, spans: FieldSpans) -> int:
    return sum(
        max(0, min(written.end, end) - max(written.start, start))
        for written in reference.fields.values()
        for start, end in spans.values()
    )


def _text(example: MarkedText, field: Field, spans: FieldSpans) -> str | None:
    """The field's text without the punctuation at its edges, on which labellers differ."""
    start, end = spans.get(field, (0, 0))
    written = trim(field, Written(example.text[start:end], start, end))
    return written.value.rstrip(".") if written else None
