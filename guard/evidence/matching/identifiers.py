"""DOIs and arXiv ids."""

import re
import unicodedata
from urllib.parse import unquote

from guard.evidence.records import Record
from guard.evidence.status import Status

_DOI_START = re.compile(r"^(?:https?://(?:dx\.)?doi\.org/|doi:\s*)")
_WELL_FORMED_DOI = re.compile(r"10\.\d{4,9}(?:\.\d+)*/\S+")
_UNFILLED = re.compile(r"x{4,}|\.\.\.")
ARXIV_PREFIX = "10.48550/arxiv."
# Four digits follow the month until 2014, and five since.
_ARXIV_ID = re.compile(
    r"(?:0[7-9]|1[0-4])(?:0[1-9]|1[0-2])\.\d{4}|(?:1[5-9]|[2-9]\d)(?:0[1-9]|1[0-2])\.\d{5}|[a-z-]+(?:\.[a-z]{2})?/\d{7}"
)
_ARXIV_MENTION = re.compile(
    r"(?i)(?:arxiv(?:\.org/(?:abs|pdf)/|[\s:.]+(?:preprint[\s:]+)?)|\babs/)(\d{4}\.[\dx]+|[a-z-]+(?:\.[a-z]{2})?/\d{7})"
)


def normal_doi(doi: str) -> str:
    doi = _DOI_START.sub("", unicodedata.normalize("NFKC", unquote(doi)).replace("\\", "").strip().lower())
    return re.sub(r"v\d+$", "", doi) if is_arxiv(doi) else doi


def is_malformed(doi: str) -> bool:
    doi = normal_doi(doi)
    if is_arxiv(doi):
        return not _ARXIV_ID.fullmatch(doi.removeprefix(ARXIV_PREFIX))
    return not _WELL_FORMED_DOI.fullmatch(doi) or bool(_UNFILLED.search(doi))


def compare_doi(written: str, record: Record) -> Status:
    """A preprint's DOI and the publisher's are both right, so each is compared only with its own kind."""
    doi = normal_doi(written)
    known = [own for own in dois_of(record) if is_arxiv(own) == is_arxiv(doi)]
    return "unknown" if not known else "correct" if doi in known else "wrong"


def is_arxiv(doi: str) -> bool:
    return doi.startswith(ARXIV_PREFIX)


def arxiv_year(doi: str) -> int | None:
    found = re.fullmatch(r"(\d\d)\d\d\.\d+", doi.removeprefix(ARXIV_PREFIX))
    return 2000 + int(found[1]) if found else None


def dois_of(record: Record) -> list[str]:
    """arXiv registers a DOI for every id, so an id is treated as that DOI throughout."""
    dois = [record.doi, record.arxiv and ARXIV_PREFIX + _restored(record.arxiv)]
    return list(dict.fromkeys(normal_doi(doi) for doi in dois if doi))


def find_arxiv_doi(text: str) -> str | None:
    """From `arXiv:1412.6980v2`, `abs/1412.6980` or a link, whether or not the id is well formed."""
    found = _ARXIV_MENTION.search(text)
    return normal_doi(ARXIV_PREFIX + found[1]) if found else None


def _restored(arxiv_id: str) -> str:
    """Ids that have been through a spreadsheet come back as numbers: 1703.034 for 1703.03400."""
    if not re.fullmatch(r"\d{3,4}\.\d+", arxiv_id):
        return arxiv_id.lower().removeprefix("arxiv:")
    number = float(arxiv_id)
    return f"{number:010.5f}" if number >= 1501 else f"{number:09.4f}"
