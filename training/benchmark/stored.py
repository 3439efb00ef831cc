"""The labelled benchmark that a pack ships with: outputs, labels, and a hash in place of each record."""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from guard.toolkit.engine import Checkpoint, TextStream
from guard.toolkit.evidence import Record
from guard.toolkit.files import UserError, replacing
from guard.toolkit.packs import FinishReason, Token
from training.benchmark.labels import LabelledReference
from training.benchmark.plan import Question, QuestionKind, Split
from training.benchmark.recall.source_checks import Check
from training.benchmark.replies import RecordedReply

FORMAT = 2
BENCHMARK = "benchmark.jsonl.gz"


class Header(BaseModel):
    format: int = FORMAT
    model: str
    fingerprint: str


class BenchmarkRow(BaseModel):
    id: int
    kind: QuestionKind
    split: Split
    work: str | None = None
    topic: str | None = None
    style: str | None = None
    count: int | None = None
    # The prompt is kept as a checksum, which shows that a rebuilt prompt is the one that was asked.
    prompt: int
    thought: str | None = None
    text: str
    tokens: list[int]
    logprobs: list[float]
    finish_reason: FinishReason
    references: list[LabelledReference] = []
    # Only the recall benchmark has checks. Its figures count repeated references, which get no label.
    checks: list[Check] | None = None

    @property
    def is_scarce(self) -> bool:
        """Whether it is a chat, or recalls some value rightly."""
        values = (value for reference in self.references for value in reference.fields.values())
        return self.kind == "chat" or any(not (value.wrong or value.copied) for value in values)

    def question(self, works: Mapping[str, Record]) -> Question:
        if self.work and self.work not in works:
            raise UserError("The benchmark asks about works that are not in --works. Give the files it was made from.")
        asked = self.model_dump(include={"id", "kind", "split", "topic", "style", "count"})
        question = Question(**asked, work=works.get(self.work or ""))
        if _checksum(question) != self.prompt:
            raise UserError(f"Prompt {self.id} of the benchmark cannot be rebuilt: its wording has changed.")
        return question

    def reply(self, checkpoint: Checkpoint, opening: str) -> RecordedReply:
        stream, tokens = TextStream(), []
        stream.add(opening.encode())
        for token, logprob in zip(self.tokens, self.logprobs, strict=True):
            tokens.append(Token(token, logprob, *stream.add(checkpoint.token_bytes(token))))
        return RecordedReply(
            id=self.id, text=self.text, tokens=tokens, finish_reason=self.finish_reason, thought=self.thought or ""
        )


def write_benchmark(
    path: Path,
    header: Header,
    questions: Mapping[int, Question],
    replies: Mapping[int, RecordedReply],
    labels: Sequence[LabelledReference],
    checks: Sequence[Check] = (),
) -> None:
    rows = {row.id: row for row in _rows(questions, replies, labels)}
    for check in checks:
        row = rows[check.reply]
        row.checks = [*(row.checks or ()), check.model_copy(update={"record": None})]
    lines = (row.model_dump_json(exclude_none=True) + "\n" for row in [header, *rows.values()])
    with replacing(path) as partial:
        partial.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


def read_benchmark(path: Path) -> tuple[Header, list[BenchmarkRow]]:
    try:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            header = Header.model_validate_json(lines.readline())
            if header.format > FORMAT:
                raise UserError(f"{path} has format {header.format}. Upgrade citeprobe to read it.")
            return header, [BenchmarkRow.model_validate_json(line) for line in lines]
    except (OSError, EOFError, ValueError) as error:
        raise UserError(f"{path} is not a pack's {BENCHMARK}: {str(error).splitlines()[0]}") from error


def rebuild_questions(rows: Sequence[BenchmarkRow], works: Iterable[Record]) -> list[Question]:
    wanted = {row.work for row in rows}
    found: dict[str, Record] = {}
    for work in works:
        if (digest := work.digest) in wanted:
            found.setdefault(digest, work)
    return [row.question(found) for row in rows]


def _rows(
    questions: Mapping[int, Question], replies: Mapping[int, RecordedReply], labels: Sequence[LabelledReference]
) -> Iterator[BenchmarkRow]:
    by_reply = defaultdict(list)
    for reference in labels:
        by_reply[reference.reply].append(reference)
    for number, reply in replies.items():
        question = questions[number]
        yield BenchmarkRow(
            id=number,
            kind=question.kind,
            split=question.split,
            work=question.work.digest if question.work else None,
            topic=question.topic,
            style=question.style,
            count=question.count,
            prompt=_checksum(question),
            thought=reply.thought or None,
            text=reply.text,
            tokens=[token.id for token in reply.tokens],
            logprobs=[float(f"{round(token.logprob, 4):.2g}") for token in reply.tokens],
            finish_reason=reply.finish_reason,
            references=by_reply[number],
        )


def _checksum(question: Question) -> int:
    prompt = question.prompt
    return zlib.crc32("\n".join([*(message["content"] for message in prompt.messages), prompt.opening]).encode())
