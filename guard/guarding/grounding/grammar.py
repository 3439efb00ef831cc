"""The grammar, in llguidance's Lark, for what follows a title: its fields can have only the record's values."""

import json

from guard.evidence.records import Record
from guard.references.editing.names import MOST_NAMES, name_parts, names_like

_KEY_END = r'["*]* ?[:=]'
_OPENING = r'[* ]*\[?\s{0,12}[{"*]?'
_CUES = {
    "AUTHORS": rf"by |[Aa]uthors?(\(s\))?{_KEY_END}",
    "YEAR": rf"[Yy]ear{_KEY_END}",
    "VENUE": rf"([Vv]enue|[Jj]ournal|booktitle|[Cc]onference){_KEY_END}",
    "DOI": rf"(doi|DOI){_KEY_END}|https:\/\/doi\.org\/",
}
# A paragraph's end and the brace that opens another object are no glue, since another entry may follow them.
_GLUE = r'[ .,;:()"“”*_|}\]–—-]{0,8}(\n[ \t]{0,12}["*-]{0,3} ?\*{0,2})?'
_LISTS = (
    "Ann Roe and Bob Doe",
    "Ann Roe, Bob Doe",
    "Ann Roe & Bob Doe",
    "Roe, A., & Doe, B.",
    "A. Roe and B. Doe",
    "Roe A, Doe B",
)
_CUT_LISTS = ("Roe et al.", "Ann Roe et al.", "Ann Roe, Bob Doe, Cy Poe et al.", "Roe, A., et al.", "A. Roe et al.")


def rest_of_entry(record: Record, has_authors: bool) -> str:
    """Whatever no cue introduces is free, as a description is. `has_authors` says that they came ahead of the title."""
    values = {
        "AUTHORS": [] if has_authors else _author_lists(record),
        "YEAR": [str(record.year)] if record.year and not has_authors else [],
        "VENUE": [record.venue] if record.venue and not set('"{}\\') & set(record.venue) else [],
        "DOI": [record.doi, f"https://doi.org/{record.doi}"] if record.doi else [],
    }
    known = {name: texts for name, texts in values.items() if texts}
    steps = [f"(/{_CUES[name]}/ /{_OPENING}/)? {name}" for name in known]
    cues = "|".join([*(_CUES[name] for name in known), *([r"(1[89]|20)\d"] if "YEAR" in known else [])])
    if not known:
        return "start: /(?s:.*)/"
    return "\n".join(
        [
            "start: REST",
            "REST: STEP? STEP? STEP? STEP? FREE",
            f"STEP: /{_GLUE}/ ({' | '.join(steps)})",
            f"FREE: /(?s:.*)/ & ~/{_GLUE}({cues})(?s:.*)/",
            *(
                f"{name}: {' | '.join(json.dumps(text, ensure_ascii=False) for text in texts)}"
                for name, texts in known.items()
            ),
        ]
    )


def _author_lists(record: Record) -> list[str]:
    authors = record.authors
    lists = [names_like(like, authors) for like in (*_LISTS, *_CUT_LISTS)]
    inverted = [", ".join(filter(None, name_parts(name)[::-1])) for name in authors]
    for names in (authors, inverted):
        ending = " and others" if len(names) > MOST_NAMES else ""
        lists.append(" and ".join(names[:MOST_NAMES]) + ending)
    lists += ['", "'.join(authors[:MOST_NAMES])]
    return list(dict.fromkeys(lists))
