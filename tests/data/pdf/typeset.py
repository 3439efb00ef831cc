"""Typesets the PDFs beside this file. Needs pdflatex, bibtex, natbib and lineno; the tests need only the PDFs."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from guard.evidence.records import STARTER, read_records

WORKS = [
    work for work in read_records(STARTER) if not work.is_book and all(ord(character) < 256 for character in str(work))
][::3]
# Class options, packages, and the bibliography's style.
LAYOUTS = {
    "one-column-numeric": ("", "", "plain"),
    "one-column-author-year": ("", r"\usepackage{natbib}", "plainnat"),
    "two-column-numeric": ("twocolumn", "", "ieeetr"),
    "two-column-author-year": ("twocolumn", r"\usepackage{natbib}", "apalike"),
    "one-column-review": ("", r"\usepackage{natbib,lineno}\linenumbers", "abbrvnat"),
    "two-column-review": ("twocolumn", r"\usepackage[switch]{lineno}\linenumbers", "abbrv"),
}
SOURCE = r"""\documentclass[%s]{article} %s \pagestyle{myheadings} \markright{Under review as a conference paper}
\begin{document} \section{Introduction} %s \nocite{*} \bibliographystyle{%s} \bibliography{works}
\appendix \section{Interview Guide} \begin{enumerate} \item Describe your last working week.
\item Which tools did you give up in 2021, and why? \end{enumerate} \end{document}"""
PROSE = "Earlier work, from 1998 onwards, has looked at this question in several ways. " * 12


def bibtex(number, work):
    fields = {"author": " and ".join(work.authors), "title": work.title, "booktitle": work.venue, "year": work.year}
    fields |= {"pages": f"{number + 1}--{number + 12}"} | (
        {"doi": work.doi} if work.doi and "_" not in work.doi else {}
    )
    return (
        f"@inproceedings{{w{number},\n" + "".join(f"{name} = {{{value}}},\n" for name, value in fields.items()) + "}\n"
    )


if __name__ == "__main__":
    for name, (options, packages, style) in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "works.bib").write_text(
                "".join(bibtex(*pair) for pair in enumerate(WORKS)).replace("&", r"\&")
            )
            Path(folder, "paper.tex").write_text(SOURCE % (options, packages, PROSE, style))
            for program in ("pdflatex", "bibtex", "pdflatex", "pdflatex", "pdflatex"):
                subprocess.run(
                    [program, "paper"], cwd=folder, check=True, capture_output=True, stdin=subprocess.DEVNULL
                )
            shutil.copy(Path(folder, "paper.pdf"), Path(__file__).with_name(f"{name}.pdf"))
    Path(__file__).with_name("titles.txt").write_text("".join(f"{work.title}\n" for work in WORKS))
