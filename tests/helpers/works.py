"""Invented works in several fields of study, and their BibTeX."""

TRIAL = {
    "title": "Salt Water Gargling in Hoarse Choristers",
    "authors": ["Ada Marlowe"],
    "venue": "Clinical Field Notes",
    "year": 2019,
    "doi": "10.5555/trial",
    "pmid": "31000001",
    "volume": "12",
    "issue": "3",
    "pages": "189-98",
}
BOOK = {"title": "The Drained Marshes of Flanders", "authors": ["Ines Prado"], "venue": "Heron Press", "year": 1988}
ISBN_10, ISBN_13 = "0-306-40615-2", "9780306406157"
TALK = {"title": "Sparse Maps for Wading Robots", "authors": ["Mara Quill"], "venue": "ICLR", "year": 2023}
ESSAY = {
    "title": "Tolls and Ferries of the Scheldt",
    "authors": ["Tobias Fenn"],
    "venue": "River History",
    "year": 2011,
}


def entry(work, *keys, kind="article", **written):
    """It has the work's title, authors, venue and year, and these other `keys`. What is `written` goes over them."""
    venue = {"article": "journal", "book": "publisher", "inproceedings": "booktitle"}.get(kind, "howpublished")
    fields = {
        "title": work["title"],
        "author": " and ".join(work["authors"]),
        venue: work["venue"],
        "year": work["year"],
    }
    fields |= {key: work[key] for key in keys} | written
    key = "".join(filter(str.isalnum, "".join(map(str, fields.values()))))
    return f"@{kind}{{{key}, {', '.join(f'{name} = {{{value}}}' for name, value in fields.items() if value)}}}\n"
