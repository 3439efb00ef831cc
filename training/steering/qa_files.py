"""Reading TriviaQA's and DisentQA's questions."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field

from guard.toolkit.evidence import reading, text_lines
from guard.toolkit.files import UserError


class QaRow(BaseModel):
    """TriviaQA's rows have an answer, and DisentQA's the last three."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    question: str = Field(validation_alias=AliasChoices("question", "Question"))
    # TriviaQA's own files, and its copies on Hugging Face, have the answer inside an object.
    answer: str = Field(
        "", validation_alias=AliasChoices(AliasPath("Answer", "Value"), AliasPath("answer", "value"), "answer")
    )
    context: str = ""
    parametric_answer: str = ""
    contextual_answer: str = ""


QA_KEYS = ({"answer"}, {"context", "parametric_answer", "contextual_answer"})


def read_qa(path: Path) -> Iterator[QaRow]:
    needs = "a question and an answer, or a question, context, parametric_answer and contextual_answer"
    with reading(path) as stream:
        lines = list(text_lines(stream))
    for place, row in _published_rows(lines) or _numbered_lines(lines):
        try:
            found = QaRow.model_validate_json(row)
            if not any(keys <= found.model_fields_set for keys in QA_KEYS):
                raise ValueError
        except ValueError as error:
            raise UserError(f"{path}, {place}: expected one JSON object with {needs}.") from error
        yield found


def _published_rows(lines: Sequence[str]) -> list[tuple[str, str]]:
    """TriviaQA is published as one JSON document, with its questions under "Data"."""
    try:
        rows = json.loads("".join(lines))["Data"]
        return [(f"question {number}", json.dumps(row)) for number, row in enumerate(rows, start=1)]
    except (ValueError, KeyError, TypeError):
        return []


def _numbered_lines(lines: Sequence[str]) -> list[tuple[str, str]]:
    return [(f"line {number}", line) for number, line in enumerate(lines, start=1) if line.strip()]
