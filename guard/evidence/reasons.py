"""A finding's reason, in words."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import shorten

from guard.evidence.authorship import well_known_author
from guard.evidence.citation import Citation, Evidence
from guard.evidence.faults import Faults
from guard.evidence.finding import Finding, JudgedDetail
from guard.evidence.matching.difference import Difference, How
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.matching.titles import resembles
from guard.evidence.records import Notice, Record
from guard.references import Detail, Field
from guard.text import in_a_list, squashed

NOTICES: dict[Notice, str] = {
    "retraction": "It has been retracted.",
    "withdrawal": "It has been withdrawn.",
    "partial retraction": "A part of it has been retracted.",
    "expression of concern": "Its publisher has issued an expression of concern about it.",
}
_ABOUT_NAMES: dict[How, str] = {
    "omitted": "The record also has",
    "repeated": "Named twice",
    "displaced": "The record's first author is",
    "spelling": "The record spells it otherwise",
}
_NAMES = {"doi": "DOI", "url": "link", "isbn": "ISBN", "pmid": "PMID", "arxiv": "arXiv id"}
LONGEST_VALUE = 150


def field_name(field: str) -> str:
    return _NAMES.get(field, field)


def remarks(details: Mapping[Detail, JudgedDetail]) -> list[str]:
    return [detail.remark for detail in details.values() if detail.remark]


def identified(
    citation: Citation, finding: Finding, convictions: Mapping[Field, Sequence[Difference]], faults: Faults
) -> str:
    sentences = [NOTICES[finding.notice]] if finding.notice else []
    differences = (difference for field in convictions if field not in faults for difference in convictions[field])
    sentences += [*map(_difference, differences), *faults.values(), *remarks(finding.details)]
    if finding.record and "title" not in citation.values:
        sentences.insert(0, f"{_way_to(finding.record, citation)} “{finding.record.title}”{_credit(finding.record)}.")
    source = (finding.record and finding.record.source) or "the catalogue"
    if finding.verdict == "verified":
        sentences.append(f"Confirmed by {source}.")
    elif finding.verdict == "unchecked":
        sentences.append(_unconfirmed(citation, finding))
    return " ".join([*sentences, *_open_fields(finding)])


def unidentified(citation: Citation, evidence: Evidence) -> str:
    if "title" not in citation.values:
        if not citation.identifiers and (citation.pmid or citation.isbns or (citation.volume and citation.first_page)):
            key = "PMID" if citation.pmid else "ISBN" if citation.isbns else "journal, volume and page"
            return f"No title could be read from it, and no record was found by its {key}."
        if not citation.identifiers:
            return "No title could be read from it, and it has no DOI or arXiv id to look up instead."
        if any(map(evidence.registered.get, citation.identifiers)):
            return f"Its {_identifier(citation)} is registered, but no source has its record."
        return f"No source that was asked has its {_identifier(citation)}, and it has no title to search for."
    if any(squashed(record.title) == squashed(citation.values["title"]) for record in evidence.records):
        return " ".join(
            ["A record has this title, but too little else agrees to take it for the same work.", *evidence.gaps]
        )
    if citation.kind != "paper":
        kind = "books" if citation.kind == "book" else "theses, reports, laws, software and web pages"
        return f"No record has it, but the sources lack many {kind}."
    if evidence.should_hold:
        sources = " or ".join(evidence.should_hold)
        return f"It is not in {sources}, but may be there under another title, or be a workshop's paper."
    return " ".join(["No record has it.", *evidence.gaps])


def known_author(citation: Citation, evidence: Evidence) -> str | None:
    records, title = [*evidence.author_records, *evidence.records], citation.values.get("title")
    if not title or not citation.unclear.isdisjoint(("title", "authors")) or citation.kind == "other":
        return None
    name = well_known_author(citation.values.get("authors", ""), records)
    if not name or any(resembles(title, record.title) for record in records):
        return None
    return f"The sources have several works by {name}, but none with this title."


def contradicted(fields: Sequence[Field], values: Mapping[Field, str]) -> str:
    differences = (
        f"the {field_name(field)} “{shorten(values[field], LONGEST_VALUE, placeholder='…')}”"
        if field in values
        else f"another work under that {field_name(field)}"
        for field in fields
    )
    return f"It is as the conversation gives it, but public records have {in_a_list(differences)}."


def copied(finding: Finding, miscopied: Sequence[Field | Detail], public: Finding) -> str:
    """`public` is the finding by the public records alone."""
    differing = list(map(field_name, miscopied))
    sentences = [NOTICES[finding.notice]] if finding.notice else []
    if differing:
        sentences.append(f"It differs from the source in the conversation in its {in_a_list(differing)}.")
    wrong = {*(field for field, status in finding.statuses.items() if status == "wrong"), *finding.wrong_details}
    if public.is_contradicted or wrong.difference(miscopied):
        sentences.append(public.reason)
    elif not differing:
        sentences.append("It matches a source in the conversation.")
        if public.verdict == "verified" and public.record:
            sentences.append(f"Confirmed by {public.record.source or 'the catalogue'}.")
    return " ".join(dict.fromkeys([*sentences, *(() if public.is_contradicted else _open_fields(finding))]))


def _identifier(citation: Citation) -> str:
    return "arXiv id" if citation.identifiers == citation.arxiv_ids else "DOI"


def _way_to(record: Record, citation: Citation) -> str:
    if citation.is_at_page_of(record) and set(citation.identifiers).isdisjoint(dois_of(record)):
        return "Its volume and page are those of"
    return f"Its {_identifier(citation) if citation.identifiers else 'PMID' if citation.pmid else 'ISBN'} resolves to"


def _credit(record: Record) -> str:
    first_author = " ".join([*record.authors[:1], *(["et al."] if record.authors[1:] else [])])
    credit = ", ".join(str(part) for part in (first_author, record.year) if part)
    return f" ({credit})" if credit else ""


def _difference(difference: Difference) -> str:
    if difference.field != "authors":
        return f"The record has another {field_name(difference.field)}."
    lead = _ABOUT_NAMES.get(difference.how, "Not among the record's authors")
    return f"{lead}: {'; '.join(difference.names).removesuffix('.')}."


def _unconfirmed(citation: Citation, finding: Finding) -> str:
    if "title" not in citation.values:
        return "No title could be read from it, and the record does not confirm the rest."
    if finding.statuses["title"] != "correct":
        return "A record is probably of this work, but does not confirm its title."
    return "A record has its title, but " + (
        "does not confirm its authors." if "authors" in citation.values else "it names no authors."
    )


def _open_fields(finding: Finding) -> Iterator[str]:
    unknown: list[str] = [field for field, status in finding.statuses.items() if status == "unknown"]
    unknown += (name for name, detail in finding.details.items() if detail.status == "unknown")
    disputed = [
        *finding.disputed.items(),
        *((name, one.disputed) for name, one in finding.details.items() if one.disputed),
    ]
    if finding.verdict == "verified" and unknown:
        yield f"Not compared: {', '.join(map(field_name, unknown))}."
    if disputed:
        values = (
            f"{field_name(field)} “{shorten(value, LONGEST_VALUE, placeholder='…')}”" for field, value in disputed
        )
        yield f"A record, which may be faulty or of another version, has the {' and the '.join(values)}."
