"""Feeds each reader repeated fragments of its own syntax at two sizes, and fails on growth that is faster than linear.

    linear_growth.py [READER ...]

Each reader has some frames, which are texts with a hole, and some fragments. A case fills one frame's hole with
repeats of one fragment. The comparison of each field with a record is tried in the same way.
"""

import io
import signal
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, product
from pathlib import Path
from typing import NamedTuple, NoReturn

import docx

from guard.drafts.reading import read_drafts
from guard.evidence.citation import Citation, Evidence
from guard.evidence.conversation.supplied import Supplied
from guard.evidence.judgement import judge
from guard.evidence.records import Record
from guard.guarding.history import MARK, earlier_risks, feedback, without_notes
from guard.guarding.markers import dangling_markers
from guard.references import Field, ReferenceParser, find_references
from guard.references.editing.correction import Container, Correction
from guard.references.editing.corrector import changes
from guard.references.editing.withdrawal import notice_place, without_json, without_text

# Sizes are in characters. A case that is suspect at one size is measured at the next, where noise counts for less.
SIZES, STEP = (2_000, 8_000, 32_000, 128_000), 4
# From one size to the next, linear work grows 4 times and quadratic work 16 times.
SUSPECT_GROWTH, MOST_GROWTH = 5.5, 8
NEGLIGIBLE_SECONDS, MOST_SECONDS = 0.004, 30
# The hole marks where a frame takes its fragments. A fresh word is a different word in each repeat of a fragment.
HOLE, FRESH_WORD = "…", "¤"

CITED = "Roe, A. (2001). Counting herons from a train. Field Notes, 4(1), 5-9."
RECORD = Record(title="Counting herons from a train", authors=("Ann Roe",), venue="Field Notes", year=2001)
VALUES: dict[Field, str] = {"title": RECORD.title, "authors": "Ann Roe", "venue": "Field Notes", "year": "2001"}
CORRECTIONS = [
    Correction({"title": "Counting Egrets"}, {}),
    Correction({"authors": "Ann Roe; Bo Li"}, {}, {0: "Roe, A."}),
    Correction({"year": "2002"}, {}),
    Correction({"doi": "10.5555/b"}, {}),
    Correction({"venue": "Ibis"}, {}, container=Container("journal", "1", "2", "3-4")),
]
docx.Document().save(BLANK_DOCUMENT := io.BytesIO())

MARKS = [*' \t.,:?-*_"()[{}<\\1aA', "a ", "A. ", "¤ "]
LINKS = ["](", "http://a", "10.1000/a ", "arXiv:", "/a"]
NAMES = ["Ann Roe, ", "Ann ¤ and ", "¤, A., ", "author ", " et al", "van "]
PROSE = ["It was so in 2001. ", "The herons were counted, and it took all day.\n", f"{CITED} ", f"{CITED}\n"]
MARKDOWN = [*"~`|#\n", "- a\n", "1. A\n", "Title: a\n", "Author: A ", "| a ", "@misc{a, b={", "```\n"]
JSON = ['\\"', '"a",', '{"a":', '"¤":{},', '{"title":"A","author":"B"},', f'"{CITED}",']
LATEX = [
    *"{}$%\\ \n[a~&",
    "{a}",
    "\\a",
    "\\a{",
    "\\a[",
    '\\"',
    "\\url{",
    "\\hskip",
    "\\emph{",
    "\\begin{a}",
    "$a",
    "\\[",
]
WORD_FIELD = (
    """<w:fldSimple w:instr='ADDIN CSL_CITATION {"citationItems": [{"itemData": {"title": "¤", "author": "Roe"}}]}'>"""
    "<w:t>(Roe)</w:t></w:fldSimple>"
)
REPLY_FRAMES = [
    "Roe, A. (2001). Counting … herons. Field Notes, 4(1). doi:10.5555/a",
    "Title: Counting herons\nAuthors: Ann … Roe\nVenue: Field … Notes\nYear: 2001",
    "Roe, A. (2001). Counting herons. Field Notes, 4(1), 5-9. …",
    '…x: "Counting herons" by Ann Roe … (2001)',
    '{"title": "Counting herons", "authors": ["Ann Roe", "…"], "venue": "Field Notes", "year": 2001}',
    "@article{a, title={A … b}, author={Ann … Roe},…journal={Field Notes}, year=2001}",
]


class Reader(NamedTuple):
    read: Callable[[str], object]
    frames: Sequence[str]
    fragments: Sequence[str]


def read_draft(suffix: str, text: str) -> None:
    content = word_file(text) if suffix == "docx" else text.encode()
    # The draft is read from disk, since a large upload would be refused before its reader ran.
    with tempfile.TemporaryDirectory() as folder:
        (draft := Path(folder, f"draft.{suffix}")).write_bytes(content)
        read_drafts([draft])


def word_file(body: str) -> bytes:
    with zipfile.ZipFile(BLANK_DOCUMENT) as blank, zipfile.ZipFile(file := io.BytesIO(), "w") as changed:
        for name in ("[Content_Types].xml", "_rels/.rels", "word/document.xml"):
            changed.writestr(name, blank.read(name).replace(b"<w:body>", f"<w:body>{body}".encode()))
    return file.getvalue()


def stream(text: str) -> None:
    parser = ReferenceParser()
    for start in range(0, len(text), 4):
        parser.feed(text[start : start + 4])
        _ = parser.settled
    parser.finish()


def cite_and_correct(text: str) -> None:
    for reference in find_references(text):
        Citation.from_reference(reference, text)
        for correction in CORRECTIONS:
            if correction.values.keys() <= reference.fields.keys():
                changes(reference, correction, text)
        notice_place(reference, text)
        if reference.syntax == "json":
            without_json(reference, text, 0)
        else:
            without_text(reference, text, "")


def judge_field(field: Field, text: str) -> None:
    """Judges the value against an ordinary record, and against one whose value is as long and a little different."""
    other = text[::-1] if field == "authors" else f"{text[: len(text) // 2]}x{text[len(text) // 2 :]}"
    names = tuple(filter(str.strip, other.replace(" dna ", ",").split(",")))
    records = [RECORD, RECORD.model_copy(update={field: names if field == "authors" else other})]
    judge(Citation(VALUES | {field: text}), Evidence(records, should_hold=["the catalogue"]))


def read_notes(text: str) -> None:
    without_notes(text)
    earlier_risks([text])
    feedback(text)


def read_sources(text: str) -> None:
    Supplied([{"role": "tool", "content": text}]).originals(Citation(VALUES))


def read_answer(text: str) -> None:
    """The answer to a prompt that supplies the work."""
    supplied = Supplied([{"role": "system", "content": f"[1] {CITED} https://example.com/herons"}])
    references = ReferenceParser(find_titles=supplied.titles_in).read(text)
    dangling_markers(text, references, supplied, "")


READERS = {
    "sources": Reader(
        read_sources,
        [
            "…2001",
            f"Title: {RECORD.title}\n…",
            f'"{RECORD.title}" …2001',
            '<a title="A" …>2001</a>',
            '{"title": "A", "text": "…"}',
        ],
        [
            *MARKS,
            *LINKS,
            *NAMES,
            "<a>",
            "<a></a>",
            "</a>",
            '{"a":',
            "{'a': ",
            "Title: ¤\n",
            "by ¤ ",
            "[¤](http://a.b) ",
            f"{RECORD.title}\n\n",
        ],
    ),
    "answer": Reader(
        read_answer,
        ["…", f'"{RECORD.title}" …(2001)', f'…"{RECORD.title}" (2001)'],
        [
            *MARKS,
            *LINKS,
            *NAMES,
            *"`$",
            "a [7]",
            "[1]",
            "\n```",
            "\\(",
            "(Roe, 2002) ",
            '"¤ ¤" ',
            f"{RECORD.title} (2001) ",
        ],
    ),
    "parser": Reader(stream, ["…`", '["…', '{"a": "b", …', "Title: *a…"], [*MARKS, *LINKS, *PROSE, *MARKDOWN, *JSON]),
    "corrector": Reader(cite_and_correct, REPLY_FRAMES, [*MARKS, *LINKS, *NAMES, f"{CITED} ", "\n"]),
    "txt": Reader(
        partial(read_draft, "txt"),
        [f"…\nWorks that I used\n{CITED}", f"References\n{CITED}\n…"],
        [*" \n\f-1[", *PROSE, "a-\n", "A Roe\n", "References\n", "———. A. 2001.\n", "1. a\n", "  - a\n", "¤\f"],
    ),
    "bib": Reader(
        partial(read_draft, "bib"),
        ["…", "@book{a, title={A…}, author={…}}", "@book{a, … title={A}}", '@string{a="bb"}…@book{b, title=a}'],
        [*LATEX, *'@",#=', "@a{", "@a{a,}", "a=b,", "¤={a},", "a#", " and ", "@string{a=a#a}", "@a{¤,crossref={a}}"],
    ),
    "tex": Reader(
        partial(read_draft, "tex"),
        ["…", "\\cite…", "\\bibliography{…}"],
        [
            *"{[(<% as",
            *("cite", "\\cite", "\\cite[", "\\cite(", "\\cites{a}", "{a}", "\\cite{¤}", "\\input{", "\\input{¤}", "¤,"),
            *("\\verb|", "\\iffalse", "\\begin{comment}", "\\begin{filecontents}{a.bib}", "\\addbibresource["),
        ],
    ),
    "bbl": Reader(
        partial(read_draft, "bbl"),
        ["…", "\\bibitem{a}…", "\\entry{a}{book}{}\\name{author}…\\endentry"],
        [*LATEX, "\\bibitem[", "\\bibitem[{", "\\bibitem{a}", "\\entry{¤}{a}", "\\field{a}{", "hash=", "family={"],
    ),
    "ris": Reader(
        partial(read_draft, "ris"),
        ["…", "TY  - JOUR\nTI  - …\nPY  - …", "TY  - JOUR\n…"],
        [*" \n<&1a", "TY  - JOUR\n", "AU  - Roe\n", "a\n", "ER  - \n", "<a b=", "arxiv ", "UR  - a;\n"],
    ),
    "json": Reader(
        partial(read_draft, "json"),
        ["[…{}]", '[{"title": "…", "issued": "…"}]', '[{"title": "A", "author": […"B"]}]'],
        [*" [<1a", "{},", '{"title":"A"},', '{"family":"A"},', "<a b=", "\\ud800", "arxiv "],
    ),
    "nbib": Reader(
        partial(read_draft, "nbib"),
        ["…", "PMID- 1\nTI  - …\nAID - …"],
        [*" \n[1a-", "PMID- 1\n", "AU  - Roe\n", "TI  - A\n", "      a\n", "10.1000/"],
    ),
    "ciw": Reader(
        partial(read_draft, "ciw"), ["…", "PT J\nAU …\nTI …"], [*" \na", "PT J\n", "PT J\nTI A\n", "\n   Roe"]
    ),
    "xml": Reader(
        partial(read_draft, "xml"),
        ["…<records><titles>", "<records><ref-type/>…", "<records><record><titles><title>…</title></titles></record>"],
        [*" <a", "<?a>", "<record>", "<record></record>", "<a>", "<¤/>", "&amp;", "</title><title>"],
    ),
    "csv": Reader(
        partial(read_draft, "csv"),
        ["…", "Title,Source title,Url\n…", 'Title,Source title,Url\n"…",A,"…"', "TI\tSO\n…"],
        [*' ,;\t"\n[(&a', '""', ',"a', ',""a', '"a\n', "A,B\n", " [a", "10.1000/a&"],
    ),
    "csv-reply": Reader(
        cite_and_correct,
        ["Title,Authors,Year\n…", "Title,Authors,Year\nCounting …,Ann …,2001", "Title,…"],
        [*' ,;"\na', ',"a', ',""a', "A,B,2001\n", "Title,", "Roe, "],
    ),
    "docx-fields": Reader(
        partial(read_draft, "docx"),
        ["…", "<w:p>…</w:p>"],
        [
            *(f'<w:fldChar w:fldCharType="{step}"/>' for step in ("begin", "end")),
            *(WORD_FIELD, f"<w:p>{WORD_FIELD}</w:p><w:p><w:t>{CITED}</w:t></w:p>", "<w:sdt/>", "<w:del/>"),
        ],
    ),
    "docx": Reader(
        partial(read_draft, "docx"),
        ["…", "<w:p>…</w:p>"],
        ["<w:p/>", "<w:p>", "<w:br/>", "<w:t>a</w:t>", "<¤/>", f"<w:p><w:t>{CITED}</w:t></w:p>"],
    ),
    "notes": Reader(
        read_notes,
        [f"{MARK} …", f"{MARK}\n- …", f"{MARK}\n\n[citeprobe]: #…"],
        [*" a“\\\n", f"[{MARK} ", "\n- a", "[a](http:", "\n\n[citeprobe]: #", "0123abcd:t99,"],
    ),
    **{
        field: Reader(partial(judge_field, field), ["A… b"], [*MARKS, *LINKS, *NAMES, "Conference on ", "$a$ "])
        for field in ("title", "authors", "venue", "doi")
    },
}


def filled(frame: str, fragment: str, size: int) -> str:
    letters = str.maketrans("0123456789", "bcdfghklmn")
    words = (f"Wo{number}".translate(letters) for number in count(size))
    repeats = size // len(fragment.replace(FRESH_WORD, "Wobcdf")) // frame.count(HOLE)
    return frame.replace(HOLE, "".join(fragment.replace(FRESH_WORD, next(words)) for _ in range(repeats)))


def seconds_for(reader: Reader, text: str) -> float:
    signal.setitimer(signal.ITIMER_REAL, MOST_SECONDS)
    start = time.process_time()
    try:
        reader.read(text)
    except OutOfTime:
        return float("inf")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return time.process_time() - start


def excess_growth(reader: Reader, frame: str, fragment: str) -> str | None:
    before, growth = seconds_for(reader, filled(frame, fragment, SIZES[0])), 0.0
    for size in SIZES[1:]:
        seconds = seconds_for(reader, filled(frame, fragment, size))
        if seconds == float("inf"):
            return f"over {MOST_SECONDS} s for {size:,} characters"
        earlier_growth, growth, before = growth, seconds / max(before, 1e-6), seconds
        if seconds < NEGLIGIBLE_SECONDS:
            growth = 0
        elif growth < SUSPECT_GROWTH:
            return None
        # The growth must show twice in a row, since bounded work also grows quickly until it reaches its bound.
        elif growth > MOST_GROWTH and size == SIZES[-1] and earlier_growth > SUSPECT_GROWTH:
            return f"{growth:.0f} times as long for {STEP} times the text: {seconds:.2f} s for {size:,} characters"
    return None


class OutOfTime(BaseException):
    """It is not an `Exception`, so that no reader catches it."""


def stop(*_: object) -> NoReturn:
    raise OutOfTime


def main() -> None:
    if not READERS.keys() >= set(sys.argv[1:]):
        raise SystemExit(f"{__doc__}\nReaders: {', '.join(READERS)}")
    signal.signal(signal.SIGALRM, stop)
    failures = 0
    for name in sys.argv[1:] or READERS:
        reader, start = READERS[name], time.process_time()
        cases = list(product(reader.frames, reader.fragments))
        # The first call loads the tagger and the tables.
        reader.read(filled(*cases[0], 100))
        for frame, fragment in cases:
            if excess := excess_growth(reader, frame, fragment):
                failures += 1
                print(f"FAILED {name}: {fragment!r} in {frame!r}: {excess}", flush=True)
        print(f"{name}: {len(cases)} cases in {time.process_time() - start:.0f} s", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
