"""DOIs, arXiv ids, PMIDs, ISBNs and the ids of the ACL Anthology."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote, unquote

from stdnum import isbn

from guard.evidence.matching.difference import Comparison, Difference
from guard.evidence.records import Record
from guard.references import Written
from guard.references.caching import remembering
from guard.references.details import ISBN
from guard.references.values import trim

_DOI_START = re.compile(r"^(?:https?://(?:dx\.)?doi\.org/|doi:\s*)")
_WELL_FORMED_DOI = re.compile(r"10\.\d{4,9}(?:\.\d{1,9}){0,9}/\S{1,300}")
_UNFILLED = re.compile(r"x{4,}|\.\.\.")
# JSTOR, Zenodo, figshare, ResearchGate, SSRN and bioRxiv register copies of what others publish.
_ARCHIVES = {"10.2307", "10.5281", "10.6084", "10.13140", "10.2139", "10.1101"}
# ACM, IEEE, the ACL and SIAM each register the proceedings of the conferences that they share.
_SOCIETIES = {"10.1145", "10.1109", "10.3115", "10.18653", "10.1137"}
ARXIV_PREFIX = "10.48550/arxiv."
# Four digits follow the month until 2014, and five since.
_ARXIV_ID = re.compile(
    r"(?:0[7-9]|1[0-4])(?:0[1-9]|1[0-2])\.\d{4}|(?:1[5-9]|[2-9]\d)(?:0[1-9]|1[0-2])\.\d{5}|[a-z-]+(?:\.[a-z]{2})?/\d{7}"
)
_ARXIV_MENTION = re.compile(
    # A bare `abs/` is dblp's volume. In a link's path it is any site's page for an abstract.
    r"(?i)(?:arxiv(?:\.org/(?:abs|pdf|html)/|[\s:.]+(?:preprint[\s:]+)?)|(?<![\w/-])abs/)"
    r"(\d{4}\.[\dx]+|[a-z-]+(?:\.[a-z]{2})?/\d{7}(?!\d))|"
    # Physicists give an id from before 2007 without the word arXiv.
    r"(?<![\w/-])((?:(?:hep|nucl)-[a-z]{2,3}|(?:astro|quant|math)-ph|cond-mat|gr-qc|q-bio|q-alg|alg-geom|chao-dyn|"
    r"physics|math|nlin|cs)(?:\.[a-z]{2})?/\d{7}(?!\d))"
)
_PUBMED_LINK = re.compile(r"(?i)(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed|pubmed\.gov)/(\d{1,10})\b")
# The Anthology's ids are like N19-1423 until 2019, and like 2020.acl-main.1 since.
_ANTHOLOGY_ID = re.compile(
    r"(?i)(?:aclanthology\.org|aclweb\.org/anthology(?:/[a-z]/[a-z]\d\d)?|10\.(?:18653|3115)/v1)/"
    r"([a-z]\d\d-\d{4}|\d{4}\.[a-z\d]{1,30}-[a-z\d]{1,30}\.\d{1,4})(?!\d)"
)

Scheme = Literal["doi", "arxiv", "pmid", "isbn", "anthology"]


def link_identifier(link: str) -> tuple[Scheme, str] | None:
    """What a link says that it leads to. It is never followed."""
    if pmid := _PUBMED_LINK.search(link):
        return "pmid", pmid[1]
    if "doi.org/" in link and (doi := trim("doi", Written(link, 0, len(link)))):
        return "arxiv" if is_arxiv(normal := normal_doi(doi.value)) else "doi", normal
    if "arxiv.org/" in link and (arxiv := find_arxiv_doi(link)):
        return "arxiv", arxiv
    return ("anthology", paper) if (paper := anthology_id(link)) else None


def anthology_id(link_or_doi: str) -> str | None:
    return found[1].capitalize() if (found := _ANTHOLOGY_ID.search(link_or_doi)) else None


def anthology_year(paper: str) -> int:
    if paper[0].isdigit():
        return int(paper[:4])
    return int(paper[1:3]) + (1900 if paper[1] > "4" else 2000)


def link_to(scheme: Scheme, identifier: str) -> str:
    sites = {"pmid": "pubmed.ncbi.nlm.nih.gov", "arxiv": "arxiv.org/abs", "anthology": "aclanthology.org"}
    return f"https://{sites.get(scheme, 'doi.org')}/{quote(identifier.removeprefix(ARXIV_PREFIX), safe='/:;')}"


def identifiers_of(record: Record, scheme: Scheme) -> list[str]:
    if scheme == "pmid":
        return [str(record.pmid)] if record.pmid else []
    if scheme == "isbn":
        return isbns_in(record.isbn if isinstance(record.isbn, str) else "; ".join(record.isbn or ()))
    if scheme == "anthology":
        return list(filter(None, [anthology_id(f"{record.url} {record.doi}")]))
    return [doi for doi in dois_of(record) if is_arxiv(doi) == (scheme == "arxiv")]


@remembering(100)
def isbns_in(text: str) -> list[str]:
    """Each in its form of 13 digits. One whose check digit is wrong is left out."""
    numbers = (re.sub(r"[^\dXx]", "", number) for number in ISBN.findall(text))
    return [isbn.to_isbn13(number) for number in numbers if isbn.is_valid(number)]


def is_faulty_isbn(text: str) -> bool:
    """What has not the length of one may be an ISSN or a shop's number, which exports put in the same field."""
    return bool(ISBN.search(text)) and not isbns_in(text)


def normal_doi(doi: str) -> str:
    doi = _DOI_START.sub("", unicodedata.normalize("NFKC", unquote(doi)).replace("\\", "").strip().lower())
    return re.sub(r"v\d+$", "", doi) if is_arxiv(doi) else doi


def is_malformed(doi: str) -> bool:
    doi = normal_doi(doi)
    if is_arxiv(doi):
        return not _ARXIV_ID.fullmatch(doi.removeprefix(ARXIV_PREFIX))
    return not _WELL_FORMED_DOI.fullmatch(doi) or bool(_UNFILLED.search(doi))


def compare_doi(written: str, record: Record) -> Comparison:
    """A preprint's DOI and the publisher's are both right, so each is compared only with its own kind."""
    doi = normal_doi(written)
    known = [other for other in dois_of(record) if is_arxiv(other) == is_arxiv(doi)]
    if not known:
        return None
    # A publisher's link goes on after the DOI.
    if any(doi == other or doi.startswith(f"{other}/") for other in known):
        return []
    # A DOI that is wrapped over two lines is read up to the break, which is at a mark.
    is_start = re.match(rf"{re.escape(doi)}\W", known[0])
    return [Difference("doi", "part" if is_start else "other", record)]


def is_arxiv(doi: str) -> bool:
    return doi.startswith(ARXIV_PREFIX)


def arxiv_year(doi: str) -> int | None:
    found = re.fullmatch(r"(\d\d)\d\d\.\d+", doi.removeprefix(ARXIV_PREFIX))
    return 2000 + int(found[1]) if found else None


def is_example(doi: str) -> bool:
    """Whether it has a prefix that manuals use, and no publisher."""
    return doi.startswith(("10.1000/", "10.1234/"))


def is_copy(doi: str) -> bool:
    """ACM's library also numbers other publishers' papers, under a prefix that is meant for tests."""
    return doi.partition("/")[0] in _ARCHIVES or bool(re.fullmatch(r"10\.5555/\d+(?:\.\d+)?", doi))


def is_second_doi(doi: str, other: str) -> bool:
    """Whether a publication whose DOI is `other` could have this one too."""
    registrant, other_registrant = doi.partition("/")[0], other.partition("/")[0]
    if registrant != other_registrant:
        return is_copy(doi) or is_copy(other) or {registrant, other_registrant} <= _SOCIETIES
    # ACM lists a paper in its proceedings and in a newsletter, under the same number.
    return registrant == "10.1145" and doi.rpartition(".")[2] == other.rpartition(".")[2]


def dois_of(record: Record) -> list[str]:
    """arXiv registers a DOI for every id, so an id is treated as that DOI throughout."""
    dois = [record.doi, record.arxiv and ARXIV_PREFIX + _restored(record.arxiv)]
    return list(dict.fromkeys(normal_doi(doi) for doi in dois if doi))


def find_arxiv_doi(text: str) -> str | None:
    """Reads `arXiv:1412.6980v2`, `abs/1412.6980` or a link, whether or not the id is well formed."""
    return next((doi for _, doi in arxiv_mentions(text)), None)


def arxiv_mentions(text: str) -> Iterator[tuple[int, str]]:
    """Where each id is mentioned, and its DOI, which leaves out the subject class of math.GT/0309136."""
    for found in _ARXIV_MENTION.finditer(text):
        yield found.start(), normal_doi(ARXIV_PREFIX + re.sub(r"\.\w\w/", "/", found[1] or found[2]))


def _restored(arxiv_id: str) -> str:
    """Ids that have been through a spreadsheet come back as numbers: 1703.034 for 1703.03400."""
    if not re.fullmatch(r"\d{3,4}\.\d+", arxiv_id):
        return arxiv_id.lower().removeprefix("arxiv:")
    number = float(arxiv_id)
    return f"{number:010.5f}" if number >= 1501 else f"{number:09.4f}"
