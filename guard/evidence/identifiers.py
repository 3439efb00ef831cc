"""DOIs and arXiv ids."""

import re
import unicodedata
from urllib.parse import unquote

from guard.evidence.records import Record
from guard.evidence.status import Status

_DOI_START = re.compile(r"^(?:https?://(?:dx\.)?doi\.org/|doi:\s*)")
_WELL_FORMED_DOI = re.compile(r"10\.\d{4,9}(?:\.\d+)*/\S+")
_UNFILLED = re.compile(r"x{4,}|\.\.\.")
_ARXIV_PREFIX = "10.48550/arxiv."
_ARXIV_ID = re.compile(r"\d\d(?:0[1-9]|1[0-2])\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7}")


def normal_doi(doi: str) -> str:
    return _DOI_START.sub("", unicodedata.normalize("NFKC", unquote(doi)).replace("\\", "").strip().lower())


def is_malformed(doi: str) -> bool:
    doi = normal_doi(doi)
    if arxiv_id := _arxiv_id(doi):
        return not _ARXIV_ID.fullmatch(arxiv_id)
    return not _WELL_FORMED_DOI.fullmatch(doi) or bool(_UNFILLED.search(doi))


def compare_doi(written: str, record: Record) -> Status:
    """A preprint's DOI and the publisher's are both right, so each is compared only with its own kind."""
    doi, known = normal_doi(written), normal_doi(record.doi or "")
    if doi == known:
        return "correct"
    if arxiv_id := _arxiv_id(doi):
        known_id = record.arxiv or _arxiv_id(known)
        return "unknown" if not known_id else "correct" if _same_arxiv_id(arxiv_id, known_id) else "wrong"
    return "wrong" if known and not _arxiv_id(known) else "unknown"


def _arxiv_id(doi: str) -> str | None:
    return re.sub(r"v\d+$", "", doi.removeprefix(_ARXIV_PREFIX)) if doi.startswith(_ARXIV_PREFIX) else None


def _same_arxiv_id(one: str, other: str) -> bool:
    # Ids that have been through a spreadsheet come back as numbers: 1703.034 for 1703.03400.
    if all(re.fullmatch(r"\d+\.\d+", arxiv_id) for arxiv_id in (one, other)):
        return round(float(one), 5) == round(float(other), 5)
    return one == other.lower()
