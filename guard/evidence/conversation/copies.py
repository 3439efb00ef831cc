"""Judging a reference that a reply copies from the conversation.

A faithful copy is never accused, whatever the public records say. A miscopy is restored, unless they bear it out.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from guard.evidence import reasons
from guard.evidence.amendment import record_value
from guard.evidence.citation import Citation
from guard.evidence.conversation.details import judge_copied_details
from guard.evidence.conversation.works import SuppliedWork
from guard.evidence.finding import Finding, JudgedDetail, Severity, Status
from guard.evidence.matching.authors import align
from guard.evidence.matching.difference import Difference
from guard.evidence.matching.identifiers import normal_doi
from guard.evidence.matching.match import Match
from guard.evidence.matching.names import is_organisation
from guard.evidence.matching.titles import similarity
from guard.evidence.matching.venues import venue_of
from guard.evidence.records import CONVERSATION
from guard.references import Detail, Field, Tagger
from guard.references.clarity import other_words
from guard.references.editing.correction import Correction
from guard.references.links import carries_identifier, link_key, links_in
from guard.references.prose.titles import names_people
from guard.text import squashed

# What the conversation says of a field. A value is "stated" where it is written beside the work, but as another field.
# The conversation is "silent" where it lacks the value, or a difference may be harmless.
Fidelity = Literal["copied", "stated", "miscopied", "silent"]
_BENEFIT_OF_DOUBT: tuple[Fidelity, ...] = ("copied", "stated", "silent", "miscopied")
_IDENTITY: tuple[Field, ...] = ("title", "authors")
ALIKE_DOIS = 90
_SLIPS = ("spelling", "small words", "omitted", "repeated")
# A link with another label, such as "Code:", leads to something other than the work.
_LINK_LABEL = re.compile(r"(?:^|[.!?)\n|])[\s*_-]{0,9}([A-Za-z][A-Za-z ]{1,24})[*_]{0,2}:[\s*_<]{0,4}$")
_LINK_WORDS = frozenset("source read more here full text pdf online see open access web website address".split())


def judge_copy(citation: Citation, originals: Sequence[SuppliedWork], public: Finding) -> Finding:
    """`public` is what the catalogue and the services found."""
    if not originals:
        return public
    if public.reading and not any(work.is_trusted for work in originals):
        citation = public.reading.citation
    elif public.reading:
        public = replace(public, statuses={}, expected={}, disputed={}, reading=None, link_faults={})
    fidelity = {field: _fidelity(field, citation, originals) for field in citation.values}
    copied = [field for field in fidelity if fidelity[field] in ("copied", "stated")]
    contradicted = [field for field in copied if _is_contradicted(field, public)]
    if contradicted or public.verdict == "not_found":
        public = _without_accusation(public, contradicted)
    elif public.correction and not public.correction.values.keys().isdisjoint(copied):
        public = replace(public, correction=None)
    if not (trusted := [work for work in originals if work.is_trusted]):
        return _beside_untrusted(public, copied)
    return _beside_trusted(citation, trusted, public, fidelity)


def judge_beside_unread(finding: Finding) -> Finding:
    """A work that the records lack, or give to others, may be from a part of the conversation that was not read."""
    if finding.severity != "fabricated" and finding.statuses.get("title") != "wrong":
        return replace(finding, may_withdraw=False)
    return replace(
        _without_accusation(finding, []),
        reason=f"{finding.reason} It may be from a part of the conversation that could not be read.",
        disputed=finding.disputed | finding.expected,
        nearest=finding.nearest,
        caveat=None if finding.record else "No record has it.",
    )


def _fidelity(field: Field, citation: Citation, originals: Sequence[SuppliedWork]) -> Fidelity:
    found = (_fidelity_to(work, field, citation) for work in originals)
    fidelity = min(found, key=_BENEFIT_OF_DOUBT.index)
    is_open = field in citation.unclear or any(field in work.open_fields for work in originals)
    if fidelity == "miscopied" and (is_open or (field == "authors" and not _credits_someone(citation))):
        return "silent"
    return fidelity


def _credits_someone(citation: Citation) -> bool:
    """In a sentence, other words stand where a name could: "by Region", "(Executive Summary, 2024)", "Acme's"."""
    names, lexicon = citation.values["authors"], Tagger.shipped().lexicon
    if not citation.is_free_text or is_organisation(names) or (" " in names and f"by {names}" in citation.text):
        return True
    is_owner = re.search(rf"{re.escape(names)}['’]s? [A-Z]", citation.text)
    if is_owner and " " not in names and "year" not in citation.values:
        return lexicon.get(names.lower()) == "name"
    return names_people(names, lexicon, is_introduced=True)


def _fidelity_to(work: SuppliedWork, field: Field, citation: Citation) -> Fidelity:
    value = citation.values[field]
    # A DOI in a description may be any work's, unless it is all but this one's.
    is_near = field == "doi" and similarity(normal_doi(value), normal_doi(work.record.doi or "")) >= ALIKE_DOIS
    match = Match.of(replace(citation, is_own_doi=True) if is_near else citation, work.record)
    if field == "authors" and (fidelity := _fidelity_of_names(work, citation, match)):
        return fidelity
    if match.agrees(field):
        return "copied"
    if work.states(field, value):
        return "stated" if match.differs(field) and not match.differs(field, "omitted") else "copied"
    return "silent" if all(_is_harmless(found, citation) for found in match.differences(field)) else "miscopied"


def _fidelity_of_names(work: SuppliedWork, citation: Citation, match: Match) -> Fidelity | None:
    """The cases in which a copy is held to another standard than a memory."""
    written, authors = citation.values["authors"], work.record.authors
    if not authors:
        return None
    if match.comparisons["authors"] is None:
        # One of the two is a team. It can be named more fully, or by its initials.
        is_same = written.isupper() or work.states("authors", written) or work.is_credited_in(written)
        return None if is_same or not is_organisation(authors[0]) else "miscopied"
    if not match.author_share and work.is_credited_in(citation.text) and not work.states("authors", written):
        return "silent"  # What was taken for the source's author is cited as its publisher.
    is_renamed = bool(align(written, authors).having("renamed", "misnamed"))
    is_short = any(
        found.how == "omitted" and not _is_harmless(found, citation) for found in match.differences("authors")
    )
    is_strange = not match.differs("authors") and work.strangers(written)
    return "miscopied" if is_strange or is_short or (is_renamed and match.differs("authors")) else None


def _is_harmless(difference: Difference, citation: Citation) -> bool:
    record = difference.record
    if difference.field == "venue":
        kinds = {citation.venue.kind, venue_of(record).kind}
        return difference.how != "other" or not kinds <= {"journal", "conference"}
    if difference.how == "omitted":
        # An answer often credits a work to its first authors alone.
        alignment = align(citation.values["authors"], record.authors)
        return min(alignment.missing, default=0) >= len(alignment.people)
    if difference.how == "extended":
        return all(" " not in name for name in record.authors)
    # A title can be read with the words around it.
    is_within = difference.field == "title" and squashed(record.title) in squashed(citation.values["title"])
    return is_within or difference.how in ("part", "subtitle")


def _is_contradicted(field: Field, public: Finding) -> bool:
    """A work's absence contradicts nothing, and nor does a name that looks like a placeholder."""
    return public.statuses.get(field) == "wrong" and (field in public.expected or field in public.link_faults)


def _without_accusation(public: Finding, contradicted: Sequence[Field]) -> Finding:
    """The user's work may be another than the public records', so nothing that rests on them is held against it."""
    wrong = {field for field, status in public.statuses.items() if status == "wrong"}
    disputed = {field: public.expected[field] for field in contradicted if field in public.expected}
    caveat = reasons.contradicted(contradicted, disputed) if contradicted else None
    return Finding(
        "unchecked",
        caveat or "Its title is from the conversation, and no public record was found for it.",
        {field: "unknown" if field in wrong else status for field, status in public.statuses.items()},
        "error" if public.notice else None,
        public.record,
        disputed=disputed,
        notice=public.notice,
        unanswered=public.unanswered,
        reading=public.reading,
        details={
            name: JudgedDetail(one.text, "unknown") if one.status == "wrong" else one
            for name, one in public.details.items()
        },
        caveat=caveat,
        is_contradicted=bool(contradicted),
    )


def _beside_untrusted(public: Finding, copied: Sequence[Field]) -> Finding:
    wrong = {field for field, status in public.statuses.items() if status == "wrong"}
    if wrong and wrong <= set(copied):
        return _without_accusation(public, [])
    return public


def _beside_trusted(
    citation: Citation, originals: Sequence[SuppliedWork], public: Finding, fidelity: dict[Field, Fidelity]
) -> Finding:
    record = max(
        (work.record for work in originals), key=lambda record: _agreement(citation, Match.of(citation, record))
    )
    statuses = {field: _status(field, fidelity[field], public) for field in fidelity}
    miscopied = [field for field in fidelity if fidelity[field] == "miscopied" and statuses[field] == "wrong"]
    restored = {field: value for field in miscopied if (value := _supplied_value(field, citation, originals))}
    details = judge_copied_details(citation, originals, public)
    if (link := _judged_link(citation, originals)) and not (link.status == "unknown" and "url" in details):
        details["url"] = link
    wrong_details = {name: detail for name, detail in details.items() if detail.status == "wrong"}
    lost = {name: detail for name, detail in wrong_details.items() if detail is not public.details.get(name)}
    if "miscopied" in fidelity.values() and public.verdict == "verified" and not (miscopied or lost):
        return public
    wrong = [field for field, status in statuses.items() if status == "wrong"]
    is_confirmed = (
        all(statuses.get(field, "correct") == "correct" for field in _IDENTITY) and not public.is_contradicted
    )
    correction = public.correction
    if miscopied or lost:
        correction = None if public.is_contradicted else _restoration(citation, restored, link, lost, public)
    differences = [found for field in miscopied for found in Match.of(citation, record).differences(field)]
    finding = replace(
        public,
        verdict="mismatch" if wrong or wrong_details else "verified" if is_confirmed else "unchecked",
        statuses=statuses,
        severity=_severity(differences, set(wrong) - set(miscopied), bool(wrong_details), public)
        if wrong or wrong_details or public.notice
        else None,
        record=record,
        expected={field: value for field, value in (public.expected | restored).items() if field in wrong},
        disputed={field: value for field, value in public.disputed.items() if statuses.get(field) == "unknown"},
        details=details,
        nearest=(),
        correction=correction,
        may_withdraw=False,
        link_faults={place: fault for place, fault in public.link_faults.items() if place in (*wrong, *wrong_details)},
        caveat=public.caveat if public.is_contradicted else None,
    )
    return replace(finding, reason=reasons.copied(finding, [*miscopied, *lost], public))


def _agreement(citation: Citation, match: Match) -> tuple[int, int]:
    return sum(map(match.agrees, citation.values)), sum(map(match.differs, citation.values))


def _status(field: Field, fidelity: Fidelity, public: Finding) -> Status:
    public_status = public.statuses.get(field, "unknown")
    if fidelity == "copied":
        return "unknown" if public.is_contradicted and public_status != "correct" and field != "title" else "correct"
    if fidelity == "miscopied":
        # The model may know better than the user's source.
        is_borne_out = public_status == "correct" and public.statuses.get("authors", "correct") == "correct"
        return "correct" if is_borne_out else "wrong"
    return "unknown" if fidelity == "stated" and public_status == "wrong" else public_status


def _supplied_value(field: Field, citation: Citation, originals: Sequence[SuppliedWork]) -> str | None:
    values = [value for work in originals if (value := record_value(field, work.record, citation))]
    agree = (Match.of(Citation({field: values[0]}), work.record) for work in originals) if values else ()
    return values[0] if values and not any(match.differs(field) for match in agree) else None


def _judged_link(citation: Citation, originals: Sequence[SuppliedWork]) -> JudgedDetail | None:
    """A link with a DOI is judged as that DOI. One with an arXiv id may be right though the source lacks it."""
    links = [link for link in citation.links if not (citation.doi and link_key(link) == citation.doi)]
    known = {link_key(link) for work in originals for link in links_in(work.description)}
    known |= {link_key(f"arxiv.org/abs/{work.record.arxiv}") for work in originals if work.record.arxiv}
    if not links:
        return None
    if copy := next((link for link in links if link_key(link) in known), None):
        return JudgedDetail(copy, "correct")
    host = link_key(links[0]).partition("/")[0]
    urls = ((work.record.url, work.is_loose) for work in originals if work.record.url and not work.is_page)
    supplied = {
        link_key(url): url
        for url, is_loose in urls
        if (not is_loose and "://" in links[0]) or link_key(url).startswith(f"{host}/")
    }
    rivals = [url for url in supplied.values() if carries_identifier(url) or not carries_identifier(links[0])]
    if not rivals or _leads_elsewhere(links[0], rivals[0], citation.text):
        return JudgedDetail(links[0], "unknown")
    # The link keeps its style, with or without a scheme.
    whole = rivals[0] if "://" in rivals[0] else f"https://{rivals[0]}"
    expected = whole if "://" in links[0] else whole.partition("://")[2]
    return JudgedDetail(links[0], "wrong", expected if len(rivals) == len(links) == 1 else None)


def _leads_elsewhere(link: str, supplied: str, text: str) -> bool:
    """To another version of the work, or to something that goes with it."""
    if carries_identifier(link) and ("arxiv" in link) != ("arxiv" in supplied):
        return True
    if link_key(link).startswith(tuple(link_key(supplied) + border for border in "/.?")) and not carries_identifier(
        link
    ):
        return True
    label = _LINK_LABEL.search(text.partition(link)[0][-50:])
    return bool(label and other_words(label[1]) - _LINK_WORDS)


def _restoration(
    citation: Citation,
    values: dict[Field, str],
    link: JudgedDetail | None,
    lost: dict[Detail, JudgedDetail],
    public: Finding,
) -> Correction | None:
    """A new venue would need its volume and pages, and a list that ends in "et al." is not all of the authors."""
    if citation.is_disowned:
        return None
    values = {
        field: value
        for field, value in values.items()
        if field != "venue" and not value.endswith("; others") and not _is_against_public(field, value, public)
    }
    if is_organisation(values.get("authors", "")):
        values["authors"] = "; ".join(
            f"{{{name}}}" if is_organisation(name) else name for name in values["authors"].split("; ")
        )
    links = (link.text, link.expected or link.text) if link and (link.expected or link.status == "correct") else None
    details = {name: (one.text, one.expected) for name, one in lost.items() if one.expected}
    details.pop("url", None)
    if not (values or details or (link and link.expected)):
        return None
    sources: dict[Field | Detail, str] = dict.fromkeys((*values, *details, "url"), CONVERSATION)
    return Correction(values, sources, link=links, details=details)


def _is_against_public(field: Field, value: str, public: Finding) -> bool:
    if public.record is None or field not in public.expected:
        return False
    return Match.of(Citation({field: value}), public.record).differs(field)


def _severity(
    differences: Sequence[Difference], publicly_wrong: set[Field], has_wrong_detail: bool, public: Finding
) -> Severity | None:
    if publicly_wrong and public.severity != "slip":
        return public.severity
    if has_wrong_detail or public.notice or any(difference.how not in _SLIPS for difference in differences):
        return "error"
    return "slip"
