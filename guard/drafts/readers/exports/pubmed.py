"""PubMed's own format, which is saved as .nbib or .txt."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from guard.drafts.draft import Draft
from guard.drafts.readers.exports.mapping import Vocabulary, exported_work

_VOCABULARY = Vocabulary(
    title=("TI", "TT", "BTI"),
    authors=("FAU", "AU", "CN"),
    # JT has additions that nobody cites, as in "Lancet (London, England)".
    venue=("TA", "JT"),
    year=("DP",),
    doi=("DOI",),
    kind=("PT",),
    volume=("VI",),
    issue=("IP",),
    pages=("PG",),
    publisher=("PB",),
    isbn=("ISBN",),
    pmid=("PMID",),
)
# A shorter tag is padded to four characters.
_TAG = re.compile(r"(?i)(?<![^\r\n])[ \t]*+(?:([A-Z]{4}) ?|([A-Z]{2,3})[ \xa0]{1,2})[-–](?=\s|\Z)")
_SIGNS = (re.compile(r"(?i)(?<![^\r\n])[ \t]*+PMID ?[-–]\s+\d"), re.compile(r"(?i)(?<![^\r\n])[ \t]*+B?TI\s+[-–]\s"))
# A value's further lines are indented by this much.
HANGING_INDENT = 6


def is_pubmed(text: str) -> bool:
    return all(sign.search(text) for sign in _SIGNS)


def count_pubmed(text: str) -> int:
    return len(_SIGNS[0].findall(text))


def read_pubmed(draft: Draft) -> None:
    for number, (record, start, end) in enumerate(_records(draft.text), start=1):
        draft.files.admit(number)
        record["DOI"] = [value for value in record["AID"] + record["LID"] if value.lower().endswith("[doi]")][:1]
        if record["BTI"]:
            record["PT"] = ["book"]
        elif not record["PT"]:
            record["PT"] = ["article"]
        label = "".join(record["PMID"]).partition(" ")[0] or str(number)
        exported_work(record, _VOCABULARY).add_to(draft, start, end, label)


def _records(text: str) -> Iterator[tuple[defaultdict[str, list[str]], int, int]]:
    """A record starts at its PMID. Where that line was lost, a second date or title shows that another has begun."""
    record, start = defaultdict[str, list[str]](list), 0
    tags = _tags(text)
    for tag, following in zip_longest(tags, tags[1:]):
        name = (tag[1] or tag[2]).upper()
        if record and (name == "PMID" or (name in ("DP", "TI") and name in record)):
            yield record, start, tag.start()
            record = defaultdict(list)
        if not record:
            start = tag.start()
        record[name].append(" ".join(text[tag.end() : following.start() if following else None].split()))
    if record:
        yield record, start, len(text)


def _tags(text: str) -> list[re.Match[str]]:
    """A value's further lines can start with what looks like a tag, as in "DNA - a review"."""
    tags = [(tag, len(tag[0]) - len(tag[0].lstrip())) for tag in _TAG.finditer(text)]
    margin = min((indent for _, indent in tags), default=0)
    return [tag for tag, indent in tags if indent < margin + HANGING_INDENT]
