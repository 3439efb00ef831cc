"""Fuzzes the reference parser or one draft reader with atheris, which is installed apart.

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
BIB = (ROOT / "examples/references.bib").read_bytes()
BBL = rb"\begin{thebibliography}{9}\bibitem[R(1)]{a} A.~Roe. \newblock \emph{Dune}, 1965.\end{thebibliography}"
BIBLATEX = rb"\entry{a}{book}{}\name{author}{1}{}{{hash=1}{family={Roe},given={A}}}\field{title}{Dune}\endentry"
CSL = b'[{"id":"a","type":"book","title":"Dune","author":[{"family":"Roe"}],"issued":{"date-parts":[[1965]]}}]'
PARAGRAPH = (
    b'<w:p><w:pPr><w:pStyle w:val="ListNumber"/></w:pPr><w:r><w:t>Roe, A. (1965). Dune.</w:t><w:br/></w:r></w:p>'
)
SEEDS = {
    "parser": [*TEXTS, BIB],
    "txt": TEXTS,
    "bib": [BIB, b'@string{a = "b"} @book{c, crossref = {d}, title = a # {\\"o}}', *TEXTS],
    "tex": [(ROOT / "examples/paper.tex").read_bytes(), BBL, rb"\input{draft}\autocites[a]{b}{c}\iffalse\fi"],
    "bbl": [BBL, BIBLATEX],
    "ris": [b"TY  - BOOK\nAU  - Roe, A.\nBT  - Dune\nPY  - 1965\nDO  - 10.1000/1\nER  - \n"],
    "json": [CSL],
    "docx": [PARAGRAPH],
    "pdf": [(ROOT / "tests/data/pdf/two-column-numeric.pdf").read_bytes()],
}
docx.Document().save(BLANK := io.BytesIO())


def parse(data: bytes) -> None:
    """The references must not depend on where the stream was cut, and must lie within the text."""
    text, parser = data.decode(errors="ignore"), ReferenceParser()
    cut = len(text) // 2
    found = parser.feed(text[:cut]) + parser.feed(text[cut:]) + parser.finish()
    assert [own for own in found if "title" in own.fields] == find_references(text)
    assert all(0 <= own.start <= own.end <= len(text) for one in found for own in one.fields.values())


def read(suffix: str, data: bytes) -> None:
    # A document whose checksums hold gets past the archive. One with no markup is tried as the archive itself.
    if suffix == "docx" and data.startswith(b"<"):
        with zipfile.ZipFile(BLANK) as blank, zipfile.ZipFile(file := io.BytesIO(), "w") as changed:
            for name in blank.namelist():
                changed.writestr(name, blank.read(name).replace(b"<w:body>", b"<w:body>" + data))
        data = file.getvalue()
    try:
        drafts = read_uploads({f"draft.{suffix}": data, **({"references.bib": BIB} if suffix == "tex" else {})})
    except TooLarge:
        return
    assert all(0 <= own.start <= own.end <= len(draft.text) for draft in drafts for own in draft.entries)


def main() -> None:
    if len(sys.argv) < 2 or (target := sys.argv[1]) not in SEEDS:
        raise SystemExit(f"{__doc__}\nTargets: {', '.join(SEEDS)}")
    logging.disable()
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate([*SEEDS[target], *[BLANK.getvalue()] * (target == "docx")]):
            Path(corpus, str(index)).write_bytes(seed)
        arguments = [sys.argv[0], corpus, "-timeout=10", "-seed=1", "-print_final_stats=1", *sys.argv[2:]]
        atheris.Setup(arguments, parse if target == "parser" else partial(read, target))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
