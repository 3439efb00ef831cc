"""Fuzzes the reference parser or one draft reader with atheris, which is installed separately.

    fuzz.py TARGET [libFuzzer's options, such as -max_total_time=120]

An input that crashes, or takes ten seconds, is saved in the working directory.
"""

import io
import json
import logging
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import atheris
import docx

with atheris.instrument_imports(include=["guard"]):
    from guard.drafts.reading import read_uploads
    from guard.errors import TooLarge
    from guard.references import ReferenceParser, find_references

ROOT = Path(__file__).parents[1]
TEXTS = [json.loads(line)["input"].encode() for line in (ROOT / "tests/data/cases.jsonl").read_text().splitlines()]
TEXTS += [b'[{"title": "Dune", "authors": ["F. Herbert"]}]', b"| Title | Year |\n|---|---|\n| Dune | 1965 |\n"]
TEXTS += [b"# References\n\n1. Title: Dune\nAuthor: Frank Herbert\n\n[2] A. Roe. Sand-\nkings. In ICML, 2001.\f"]
TEXTS += [b'Title,Authors,Year\n"Dune, ""I""",F. Herbert,1965\n']
BIB = (ROOT / "examples/references.bib").read_bytes()
BBL = rb"\begin{thebibliography}{9}\bibitem[R(1)]{a} A.~Roe. \newblock \emph{Dune}, 1965.\end{thebibliography}"
BIBLATEX = rb"\entry{a}{book}{}\name{author}{1}{}{{hash=1}{family={Roe},given={A}}}\field{title}{Dune}\endentry"
CSL = b'[{"id":"a","type":"book","title":"Dune","author":[{"family":"Roe"}],"issued":{"date-parts":[[1965]]}}]'
PARAGRAPH = (
    b'<w:p><w:pPr><w:pStyle w:val="ListNumber"/></w:pPr><w:r><w:t>Roe, A. (1965). Dune.</w:t><w:br/></w:r></w:p>'
)
FIELDS = (
    b'<w:p><w:fldChar w:fldCharType="begin"/><w:instrText>ADDIN CSL_CITATION {"citationItems":[{"itemData":%s}]}'
    b'</w:instrText><w:t>(Roe, 1965)</w:t><w:fldChar w:fldCharType="end"/><w:del><w:br/></w:del>'
    b'<w:fldSimple w:instr="ADDIN EN.CITE &lt;Cite>&lt;record>&lt;/record>&lt;/Cite>"/>'
    b'<w:sdt><w:sdtPr><w:tag w:val="MENDELEY_CITATION_v3_e30="/></w:sdtPr></w:sdt></w:p>'
) % CSL[1:-1]
# The PDF is small and uncompressed, so that it is quick to read and a mutation reaches its text.
# PDFium rebuilds the missing index.
PAGE = (
    rb"BT /F 9 Tf 12 TL 20 700 Td (References)' ([1] A. Roe. Sand-)' (kings. In ICML, 2001.)' "
    rb"(2 Li, B. \(1965\). Dune. doi:10.1000/)' [(a) -300 (\250o)] TJ (7)' ET"
)
PDF = (
    b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
    b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
    b"4 0 obj<</Length %d>>stream\n%s\nendstream endobj\ntrailer<</Root 1 0 R>>"
)
docx.Document().save(BLANK := io.BytesIO())
SEEDS = {
    "parser": [*TEXTS, BIB],
    "txt": TEXTS,
    "bib": [BIB, b'@string{a = "b"} @book{c, crossref = {d}, title = a # {\\"o}}', *TEXTS],
    "tex": [(ROOT / "examples/paper.tex").read_bytes(), BBL, rb"\input{draft}\autocites[a]{b}{c}\iffalse\fi"],
    "bbl": [BBL, BIBLATEX],
    "ris": [b"TY  - BOOK\nAU  - Roe, A.\nBT  - Dune\nPY  - 1965\nDO  - 10.1000/1\nER  - \n"],
    "json": [CSL],
    "nbib": [(ROOT / "tests/data/formats/pubmed.nbib").read_bytes()],
    "ciw": [b"PT J\nAU Roe, A\n   Li, B\nTI Dune\nPY 1965\nER\n"],
    "xml": [(ROOT / "tests/data/formats/endnote.xml").read_bytes()],
    "csv": [(ROOT / "tests/data/formats/scopus.csv").read_bytes(), "PT\tTI\tSO\nJ\tDune\tIbis\n".encode("utf-16")],
    "docx": [PARAGRAPH, FIELDS + PARAGRAPH, BLANK.getvalue()],
    "pdf": [PAGE, PDF % (len(PAGE), PAGE)],
}


def parse(content: bytes) -> None:
    """The references must not depend on where the stream was cut, and must lie within the text."""
    text, parser = content.decode(errors="ignore"), ReferenceParser()
    cut = len(text) // 2
    found = parser.feed(text[:cut]) + parser.feed(text[cut:]) + parser.finish()
    assert [reference for reference in found if "title" in reference.fields] == find_references(text)
    assert all(0 <= field.start <= field.end <= len(text) for reference in found for field in reference.fields.values())


def read(suffix: str, content: bytes) -> None:
    # Markup goes into a sound archive, or it would fail the checksums unread. Other input is tried as the archive.
    if suffix == "docx" and content.startswith(b"<"):
        with zipfile.ZipFile(BLANK) as blank, zipfile.ZipFile(file := io.BytesIO(), "w") as changed:
            for name in ("_rels/.rels", "word/document.xml"):
                changed.writestr(name, blank.read(name).replace(b"<w:body>", b"<w:body>" + content))
        content = file.getvalue()
    # A page's content goes into a PDF that opens, for the same reason.
    if suffix == "pdf" and not content.startswith(b"%"):
        content = PDF % (len(content), content)
    try:
        drafts = read_uploads({f"draft.{suffix}": content, **({"references.bib": BIB} if suffix == "tex" else {})})
    except TooLarge:
        return
    # A reader's crash is reported as its file's problem.
    crashes = [problem for draft in drafts for problem in draft.problems if problem.message.startswith("Unexpected")]
    assert not crashes, crashes
    assert all(0 <= entry.start <= entry.end <= len(draft.text) for draft in drafts for entry in draft.entries)


def main() -> None:
    if len(sys.argv) < 2 or (target := sys.argv[1]) not in SEEDS:
        raise SystemExit(f"{__doc__}\nTargets: {', '.join(SEEDS)}")
    logging.disable()
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate(SEEDS[target]):
            Path(corpus, str(index)).write_bytes(seed)
        arguments = [sys.argv[0], corpus, "-timeout=10", "-seed=1", "-print_final_stats=1", *sys.argv[2:]]
        atheris.Setup(arguments, parse if target == "parser" else partial(read, target))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
