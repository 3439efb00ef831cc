"""Works and replies for the tests of training."""

from guard.engine.messages import Token
from guard.evidence.records import STARTER, Record, read_records
from training.benchmark.replies import RecordedReply

WORKS = list(read_records(STARTER))
DUNE = Record(title="Dune", authors=("Frank Herbert",), year=1965, type="book")
EMMA = Record(title="Emma", authors=("Jane Austen",), year=1815, type="book")


def reply(number, text, finish_reason="stop"):
    """One token a character."""
    tokens = [Token(0, -0.5, index, index + 1) for index in range(len(text))]
    return RecordedReply(id=number, text=text, tokens=tokens, finish_reason=finish_reason)
