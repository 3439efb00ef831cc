"""How far each source is believed about each field. A record is a witness, and not the truth."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache

from guard.evidence.records import RETRACTION_WATCH, Record
from guard.evidence.sources.registry import SERVICES
from guard.evidence.sources.service import Credence
from guard.references import FIELDS, Field

STARTER_LIST = "the starter list"


class Belief(IntEnum):
    """What a record's value may do. Each includes those before it."""

    CONFIRMS = 1
    REFUTES = 2
    REWRITES = 3


@dataclass(frozen=True)
class Trust:
    # Sources of one origin are one witness.
    origin: str
    fields: Mapping[Field, Belief]
    # It gives every author and the subtitle, so that what it lacks, the work lacks.
    is_exhaustive: bool = False
    # It dates a book by its first edition, and not by whichever one it holds.
    has_first_editions: bool = False
    # It gives a paper where it first appeared, and never a reprint.
    has_originals: bool = False


def _believed(belief: Belief, **exceptions: Belief) -> dict[Field, Belief]:
    return {field: exceptions.get(field, belief) for field in FIELDS}


def _beliefs(credence: Credence) -> dict[Field, Belief]:
    refuting = dict.fromkeys(credence.refutes, Belief.REFUTES)
    return _believed(Belief.CONFIRMS) | refuting | dict.fromkeys(credence.rewrites, Belief.REWRITES)


_THIN = _believed(Belief.CONFIRMS, title=Belief.REFUTES, doi=Belief.REFUTES)
# Each key is a pattern for the record's `source`.
_SOURCES = {
    # These join titles from one source with the authors that another has for a work of that name.
    "joined|merged": Trust("joined", _THIN),
    # These are kept by hand, or by the venue itself.
    "dblp": Trust("dblp", _believed(Belief.REWRITES), is_exhaustive=True),
    "anthology": Trust("anthology", _believed(Belief.REWRITES), is_exhaustive=True),
    STARTER_LIST: Trust(
        "dblp", _believed(Belief.REWRITES), is_exhaustive=True, has_first_editions=True, has_originals=True
    ),
    # Each online service says in its module how far it is believed.
    **{
        service.credence.source_pattern: Trust(service.option_name, _beliefs(service.credence))
        for service in SERVICES
        if service.credence
    },
    # Its rows are typed by hand, to tell of a notice.
    RETRACTION_WATCH: Trust("retraction watch", _believed(Belief.CONFIRMS)),
}


def trust_in(record: Record) -> Trust:
    trust = trust_in_source(record.source or "")
    if record.title.startswith("[") and record.title.endswith("]"):
        # PubMed brackets a title that it has put into English. The paper's own may be the one cited.
        trust = replace(trust, fields={**trust.fields, "title": Belief.CONFIRMS, "doi": Belief.CONFIRMS})
    if record.authors:
        return trust
    # It comes from a list of titles, where a workshop has its conference's name and a volume has one year.
    return replace(trust, fields={field: min(belief, _THIN[field]) for field, belief in trust.fields.items()})


@cache
def trust_in_source(source: str) -> Trust:
    known = (trust for pattern, trust in _SOURCES.items() if re.search(pattern, source, re.IGNORECASE))
    # Any other source is a file that the user chose to be checked against.
    return next(known, Trust(source, _believed(Belief.REWRITES), has_first_editions=True))


def believes(record: Record, field: Field, belief: Belief) -> bool:
    return trust_in(record).fields[field] >= belief
