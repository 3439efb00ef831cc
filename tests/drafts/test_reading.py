"""Reading each kind of file. The works are all in the starter list."""

import gzip
import io
import json

import pypdfium2
import pytest

from guard.drafts.readers import table
from guard.drafts.readers.free_text import read_free_text
from tests.helpers.drafts import BIB, FOREST_LINE, MEMORY_LINE, PARENT, is_all_correct

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
CSL = [
    {"id": "rf", "type": "article-journal", "title": "Random Forests", "author": [{"given": "Leo", "family": "Breiman"}], "container-title": "Machine Learning", "issued": {"date-parts": [[2001, 10]]}},
    {"id": "lstm", "title": "Long Short-Term <i>Memory</i>", "author": [{"literal": "Sepp Hochreiter"}, {"given": "J.", "family": "Schmidhuber"}], "container-title": "Neural Computation", "issued": {"raw": "1997"}},
]  # fmt: skip
TEXTS = {
    "bare.txt": f"{FOREST_LINE}\n{MEMORY_LINE}\n",
    "titled.txt": f"Reading for week 3\n\n1) {FOREST_LINE}\n\n\n2) {MEMORY_LINE}",
    "wrapped.txt": "REFERENCES\nBreiman, L. (2001). Random forests. Machine\n    Learning, 45(1), 5–32.\nHochreiter, S., & Schmidhuber,\n    J. (1997). Long short-term mem-\n    ory. Neural Computation, 9(8).",
    "paper.md": f"# Notes\n\nAs Breiman (2001) showed, it works.\n\n## References\n\n### Old\n- {FOREST_LINE}\n- {MEMORY_LINE}\n\n## Appendix\n\n- Step one, in 2020.",
    "bullets.md": "Sure!\n\n1. **Random Forests** by Leo Breiman\n   - Introduced bagged trees with random features.\n   - Published in *Machine Learning*, 2001.\n\n2. " + MEMORY_LINE + "\n   - A classic.",
    "labels.txt": f"References\n[Breiman, 2001] {FOREST_LINE}\n[Hochreiter and Schmidhuber, 1997] {MEMORY_LINE}",
    "spaces.md": f"-\xa0{FOREST_LINE}\n-\xa0{MEMORY_LINE}",
    "one-line.txt": f"[1] {FOREST_LINE} {MEMORY_LINE}",
    "mixed.txt": f"1. {FOREST_LINE}\n\nAnd as BibTeX:\n@article{{a, title={{Long Short-Term Memory}}, author={{Hochreiter, S. and Schmidhuber, J.}}, journal={{Neural Computation}}, year=1997}}",
    "odd.bib": "@IEEEtranBSTCTL{c, CTLuse_url={no}}\n@article\n{a, title={Random Forests}, % checked, ok\nauthor={Leo Breiman}, keywords={a}, keywords={b}, journal={Machine Learning}, year=2001}\n"
    "@article{b, title={Long Short-Term Memory}, author={Hochreiter, S. and others}, journal={Neural Computation}, year=1997}",
    "chat.md": "Title: Random Forests\nAuthor: Leo Breiman\nJournal: Machine Learning\nYear: 2001\n\n| Title | Authors | Venue | Year |\n|-|-|-|-|\n| Long Short-Term Memory | Hochreiter and Schmidhuber | Neural Computation | 1997 |",
    "inline.tex": "\\cite{a,b}\n\\begin{thebibliography}{9}\n\\bibitem[{Breiman[a]}]{a} Leo Breiman. \\newblock Random forests. \\newblock {\\em Machine Learning}, 2001. % 1999\n"
    '\\bibitem{b} \\bibfield{author}{\\bibinfo{person}{Sepp Hochreiter} {and} \\bibinfo{person}{J{\\"u}rgen Schmidhuber}.} \\bibinfo{year}{1997}\\natexlab{a}.\n'
    "\\newblock \\showarticletitle{Long short-term memory}. \\newblock \\bibinfo{journal}{\\emph{Neural Computation}} \\bibinfo{volume}{9}.\n\\end{thebibliography}",
    "biblatex.bbl": "\\entry{a}{article}{}\n\\name{author}{1}{}{%\n{{hash=1}{%\nfamily={Breiman},\nfamilyi={B\\bibinitperiod},\ngiven={Leo}}}%\n}\n\\field{journaltitle}{Machine Learning}\n\\field{title}{Random Forests}\n\\field{year}{2001}\n\\endentry\n"
    "\\entry{b}{article}{}\n\\true{moreauthor}\n\\name{author}{1}{}{{{hash=2}{family={Hochreiter},given={Sepp}}}}\n\\field{journaltitle}{Neural Computation}\n\\field{title}{Long Short-Term Memory}\n\\field{year}{1997}\n\\endentry",
    "export.RIS": "Provider: a library\n\nTY  - JOUR\nAU  - Breiman, Leo\nTI  - Random Forests\nJO  - Machine Learning\nPY  - 2001///\nER  -\n\nty  - jour\nA1  - Hochreiter, S.\nA1  - Schmidhuber, J.\nT1  - Long Short-Term Memory\nT2  - Neural Computation\nY1  - 1997/11/01",
    "old.ris": "TY  - JOUR\rAU  - Breiman, Leo\rTI  - Random Forests\rBT  - Machine Learning\rPY  - 2001\rER  - \rTY\xa0 – JOUR\rAU  - Hochreiter, S.\rAU  - Schmidhuber, J.\rTI\xa0 - Long Short-Term Memory\rJF  - Neural Computation\rPY  - 1997",
    "export.nbib": "\nPMID- 1\nDP  - 2001 Oct\nTI  - Random\n      Forests.\nAB  - Trees, as in\n      TI  - 1999\nFAU - Breiman, Leo\nAU  - Breiman L\nTA  - Mach Learn\nPT  - Journal Article\n\n"
    "PMID- 9377276\nDP  - 1997 Nov 15\nTI  - Long short-term memory.\nAU  - Hochreiter S\nAU  - Schmidhuber J\nJT  - Neural computation\nCIN - Nature. 2015\n",
    "endnote.xml": '<?xml version="1.0" encoding="UTF-8"?>\n<xml><records>\n<record><ref-type name="Journal Article">17</ref-type><contributors><authors><author>Breiman, Leo</author></authors><secondary-authors><author>Prado, E.</author></secondary-authors></contributors><titles><title>Random\x01Forests</title></titles><periodical><full-title>Machine Learning</full-title></periodical><dates><year>2001</year></dates><electronic-resource-num>S0885 [pii]</electronic-resource-num></record>\n'
    "<record><contributors><authors><author>Hochreiter, S.</author><author>Schmidhuber, J.</author></authors></contributors><titles><title><style>Long </style><style>Short-Term Memory</style></title><secondary-title>Neural Computation</secondary-title></titles><dates><year>1997</year></dates></record></records></xml>",
    "scopus.csv": '"Authors","Author full names","Author(s) ID","Title","Year","Source title","Abstract","Document Type","Source"\n"Breiman L.","Breiman, Leo (7003)","7003","Random forests","2001","Machine Learning","On ""trees"",\nin 1999","Article","Scopus"\n'
    '"Hochreiter S.; Schmidhuber J.","","1;2","Long Short-Term Memory; [Langes Kurzzeitgedächtnis für Netze]","1997","Neural Computation","[No abstract available]","Article","Scopus"\n',
    "old-scopus.csv": 'Authors,Author(s) ID,Title,Year,Source title\n"Breiman L.","7003;","Random forests",2001,"Machine Learning"\n"Hochreiter S., Schmidhuber J.","1;2;","Long Short-Term Memory",1997,"Neural Computation"\n',
    "savedrecs.txt": 'PT\tAU\tAF\tTI\tSO\tDT\tAB\tPD\tPY\tDI\nJ\tBreiman, L\tBreiman, Leo\tRandom forests\tMACHINE LEARNING\tArticle\t"Trees vote\tOCT\t2001\t\t\n'
    'J\tHochreiter, S; Schmidhuber, J\t\tLong short-term memory\tNEURAL COMPUTATION\tArticle\tCells remember"\tNOV 15\t1997\t\t\n',
    "savedrecs.csv": "Publication Type;Authors;Book Authors;Article Title;Source Title;Publication Date;Publication Year\nJ;Breiman, L;;Random forests;MACHINE LEARNING;OCT;2001\n;;;;;;\n"
    'J;"Hochreiter, S; Schmidhuber, J";;Long short-term memory;NEURAL COMPUTATION;NOV 15;1997\n',
    "plain-savedrecs.txt": "FN Clarivate Analytics Web of Science\nVR 1.0\nPT J\nAU Breiman, L\nTI Random forests\nSO MACHINE LEARNING\nCR Amit Y, 1997, NEURAL COMPUT, DOI 10.1162/neco.1997.9.7.1545\nPY 2001\nER\n\n"
    "PT J\nAU Hochreiter, S\n   Schmidhuber, J\nTI Long short-term\n   memory\nSO NEURAL COMPUTATION\nPY 1997\nER\n\nEF",
    "zotero.csv": '"Key","Item Type","Publication Year","Author","Title","Publication Title","DOI","Url","Date Added","Extra"\n"ABCD2345","journalArticle","2001","Breiman, Leo","Random Forests","Machine Learning","","","2024-05-01 10:00:00","See arXiv:1706.03762"\n'
    '"EFGH6789","journalArticle","1997","Hochreiter, Sepp; Schmidhuber, Jürgen","Long Short-Term Memory","Neural Computation","","","2024-05-01 10:00:00",""\n',
    "own.csv": 'Reading list\n\nWork, Authors, Journal, Year\nRandom Forests, Leo Breiman, Machine Learning, 2001\nWork, Authors, Journal, Year\nLong Short-Term Memory, "Hochreiter, S.; Schmidhuber, J.", Neural Computation, 1997',
    "csv-in-prose.md": 'Here they are:\n\n```csv\nTitle,Authors,Journal,Year\nRandom Forests,Leo Breiman,Machine Learning,2001\nLong Short-Term Memory,"Hochreiter, S., Schmidhuber, J.",Neural Computation,1997\n```\n',
    "export.json": json.dumps(CSL, indent=1),
}  # fmt: skip


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize("name", TEXTS)
def test_each_format_as_people_save_it(check, name, mark, line_end):
    text = TEXTS[name].replace("\n", line_end)
    result = check(mark + text, name)
    assert is_all_correct(result.references)
    assert (result.code, result.problems) == (0, [])
    for reference in result.references:
        year = reference["fields"]["year"]
        assert text[year["start"] : year["end"]] == year["text"]
        assert reference["line"] == len((text[: reference["start"]] + "x").splitlines())


@pytest.mark.parametrize(
    "name",
    ["bare.txt", "inline.tex", "export.RIS", "export.json", "export.nbib", "endnote.xml", "scopus.csv", "zotero.csv"],
)
def test_standard_input_is_told_by_its_content(check, monkeypatch, name):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXTS[name].encode())))
    assert is_all_correct(check(None, "-").references)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.tex").write_text(
        "\\documentclass{article}\n\\input{parts/one}\n% \\input{gone}\n\\verb|\\cite{no}|\n\\citenamefont{Smith}\\bibliography{IEEEabrv,refs}\\end{document}\\bibitem{left} Over."
    )
    (tmp_path / "parts/one.tex").write_text("\\input{main}\n\\textcite[see][3]{rf}\n\\autocites[1]{lstm}[2]{missing}")
    (tmp_path / "refs.bib").write_text(BIB + PARENT)
    return tmp_path


def test_latex_follows_its_files_and_checks_what_it_cites(check, project):
    result = check(None, "main.tex")
    assert is_all_correct(result.references)
    assert [(row["label"], row["line"]) for row in result.references + result.problems] == [
        ("rf", 1),
        ("lstm", 6),
        ("missing", 3),
    ]
    assert [file["path"] for file in result.files] == ["main.tex", "parts/one.tex", "refs.bib"]


def test_a_folder_reports_each_entry_once(check, project):
    assert [reference["label"] for reference in check(None, ".").references] == ["rf", "lstm", "nc"]


def test_a_missing_bibliography_is_not_a_list_of_undefined_keys(check, project):
    (project / "refs.bib").unlink()
    result = check(None, "main.tex")
    assert (result.code, [problem["severity"] for problem in result.problems]) == (2, ["unreadable"])


def blank_pdf():
    document = pypdfium2.PdfDocument.new()
    document.new_page(100, 100)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message", "code"),
    [
        ("scan.pdf", blank_pdf(), "scan", 2),
        ("cut.pdf", b"%PDF-1.4 and no more", "damaged", 2),
        ("cut.docx", b"PK", "Word", 2),
        ("list.png", PNG, "picture. Run OCR", 2),
        ("list.pdf", PNG, "picture. Run OCR", 2),
        ("list.txt", b"\xff\xd8\xff\xe0\0\x10JFIF", "picture. Run OCR", 2),
        ("list.bib", gzip.compress(BIB.encode(), mtime=0), "not text", 2),
        ("program", bytes(range(256)) * 9, "not text", 2),
        ("list.xlsx", b"PK\3\4", "Save it as CSV", 2),
        ("pom.xml", "<project><name>a</name></project>", "EndNote XML, RIS or BibTeX", 2),
        ("sales.csv", "month,sum\nMay,4\n", "Add a header row", 3),
        ("cut.json", "[{", "not valid JSON", 2),
        ("missing.bib", None, "No such file", 2),
        ("recipe.md", "# Soup\n\n1. Boil the water.\n2. Add salt.", "under the heading “References”", 3),
        *((f"empty.{suffix}", "", "it is empty", 3) for suffix in ("bib", "txt", "json", "docx", "pdf", "xml")),
        ("blank.tex", "\ufeff \r\n", "it is empty", 3),
    ],
)
def test_a_file_that_gives_nothing_says_why(check, name, content, message, code):
    result = check(content, name)
    [problem] = result.problems
    assert (message in problem["message"], result.code) == (True, code)


def test_a_folder_is_read_with_its_sources_macros_and_without_its_other_json(check, tmp_path):
    (folder := tmp_path / "paper").mkdir()
    (folder / "main.tex").write_text(r"\cite{rf}\bibliography{abbr,refs}")
    (folder / "abbr.bib").write_text("@string{nc = {Neural Computation}}")
    (folder / "refs.bib").write_text(
        "@article{rf, author={Breiman, Leo}, title={Random Forests}, journal=nc, year=2001}"
    )
    (folder / "losses.json").write_text("[0.5, 0.4]")
    (folder / "log.json").write_text('{"title": 1}\n{"title": 2}\n')
    result = check(None, "paper")
    assert (result.verdicts, result.summary["problems"]) == (["mismatch"], 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_folders_exports_are_read_and_its_other_csv_and_xml_are_not(check, citeprobe, tmp_path, encoding):
    others = {"pom.xml": "<project/>", "data.xml": "<records><record>1</record></records>", "posts.csv": "title,author,year\nHello,Ada,2020\n"}  # fmt: skip
    for name, text in (others | {name: TEXTS[name] for name in ("endnote.xml", "scopus.csv")}).items():
        (tmp_path / name).write_text(text, encoding=encoding)
    (tmp_path / "report.csv").write_text(citeprobe("check", "scopus.csv", "--offline", "--format", "csv").out)
    result = check(None, ".")
    assert ([file["path"] for file in result.files], result.code) == (["endnote.xml", "scopus.csv"], 0)


def test_a_folder_without_drafts_says_so(check):
    assert "nothing in the folder" in check(None, ".").problems[0]["message"]


def test_one_line_in_the_table_adds_a_format(check, monkeypatch, tmp_path):
    reader = table.Reader(
        (".rtf",), read_free_text, signature=b"REV", extract=lambda content: content[3:].decode()[::-1]
    )
    monkeypatch.setattr(table, "READERS", (reader, *table.READERS))
    content = "REV" + TEXTS["bare.txt"][::-1]
    assert is_all_correct(check(content, "named.rtf").references)
    assert is_all_correct(check(content, "unnamed").references)
    assert [file["path"] for file in check(None, ".").files] == ["named.rtf"]
