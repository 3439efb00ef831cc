"""Citation managers' fields and tracked changes, in Word files that are put together from their XML."""

import base64
import io
import json
import re
import zipfile
from xml.sax.saxutils import escape, quoteattr

import pytest

from guard.drafts.readers.word.text import word_text
from tests.helpers.drafts import FOREST_LINE, MEMORY_LINE, is_all_correct
from tests.helpers.paths import DATA
from tests.helpers.reports import values

FOREST = {"type": "article-journal", "title": "Random Forests", "author": [{"family": "Breiman", "given": "Leo"}], "container-title": "Machine Learning", "volume": "45", "page": "5-32", "issued": {"date-parts": [["2001"]]}}  # fmt: skip
MEMORY = {"type": "article-journal", "title": "Long Short-Term Memory", "author": [{"family": "Hochreiter", "given": "Sepp"}, {"family": "Schmidhuber", "given": "Jürgen"}], "container-title": "Neural Computation", "issued": {"date-parts": [[1997]]}}  # fmt: skip
NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def document(*paragraphs, notes=()):
    relation = '<Relationships><Relationship Type="a/%s" Target="%s"/></Relationships>'
    body = "".join(f"<w:p>{text if text.startswith('<') else run(text)}</w:p>" for text in paragraphs)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("_rels/.rels", relation % ("officeDocument", "word/document.xml"))
        archive.writestr("word/document.xml", f"<w:document {NAMESPACE}><w:body>{body}</w:body></w:document>")
        if notes:
            archive.writestr("word/_rels/document.xml.rels", relation % ("footnotes", "footnotes.xml"))
            xml = "".join(f"<w:footnote><w:p>{note}</w:p></w:footnote>" for note in notes)
            archive.writestr("word/footnotes.xml", f"<w:footnotes {NAMESPACE}>{xml}</w:footnotes>")
    return file.getvalue()


def run(text, element="t"):
    return f"<w:r><w:{element}>{escape(text)}</w:{element}></w:r>"


def step(kind, inside=""):
    return f'<w:r><w:fldChar w:fldCharType="{kind}">{inside}</w:fldChar></w:r>'


def field(code, shown):
    pieces = "".join(run(code[start : start + 7], "instrText") for start in range(0, len(code), 7))
    return step("begin") + pieces + step("separate") + "".join(map(run, shown)) + step("end")


def csl(items):
    return json.dumps({"citationItems": [{"id": 1, "itemData": item} for item in items]}, ensure_ascii=False)


def endnote_xml(items):
    cites = ""
    for item in items:
        authors = "".join(f"<author>{name['family']}, {name['given']}</author>" for name in item["author"])
        cites += (
            f'<Cite><Year>1900</Year><record><ref-type name="Journal Article">17</ref-type><contributors><authors>{authors}</authors></contributors>'
            f"<titles><title>{item['title']}</title><secondary-title>{item['container-title']}</secondary-title></titles>"
            f"<dates><year>{item['issued']['date-parts'][0][0]}</year></dates></record></Cite>"
        )
    return f"<EndNote>{cites}</EndNote>"


def zotero(items, shown="[1]"):
    return field(f" ADDIN ZOTERO_ITEM CSL_CITATION {csl(items)} RNDa1", shown)


def mendeley(items, shown="[1]"):
    return f"<w:fldSimple w:instr={quoteattr(f'ADDIN CSL_CITATION {csl(items)}')}>{run(shown)}</w:fldSimple>"


def mendeley_cite(items, shown="[1]"):
    tag = "MENDELEY_CITATION_v3_" + base64.b64encode(csl(items).encode()).decode()
    return f'<w:sdt><w:sdtPr><w:tag w:val="{tag}"/></w:sdtPr><w:sdtContent>{run(shown)}</w:sdtContent></w:sdt>'


def endnote(items, shown="[1]"):
    return field(f" ADDIN EN.CITE {endnote_xml(items)}", shown)


def endnote_attached(items, shown="[1]"):
    encoded = base64.encodebytes(f"{endnote_xml(items)}\0".encode()).decode()
    begin = step("begin", f"<w:fldData>{encoded}</w:fldData>")
    inner = begin + run(" ADDIN EN.CITE.DATA ", "instrText") + step("end")
    link = field(' HYPERLINK \\l "_ENREF_1" ', shown)
    return begin + run(" ADDIN EN.CITE ", "instrText") + inner + step("separate") + link + step("end")


MANAGERS = [zotero, mendeley, mendeley_cite, endnote, endnote_attached]


@pytest.mark.parametrize("cite", MANAGERS)
def test_each_work_is_one_row_before_there_is_a_bibliography(check, cite):
    content = document(
        "Draft", run("Trees vote ") + cite([FOREST, MEMORY], "[1,2]"), cite([FOREST]), notes=[cite([MEMORY])]
    )
    result = check(content, "a.docx")
    assert is_all_correct(result.references) and not result.problems
    assert [(row["label"], row["line"]) for row in result.references] == [("Breiman2001", 2), ("Hochreiter1997", 2)]
    assert {word_text(content).text[row["start"] : row["end"]] for row in result.references} == {"[1,2]"}


@pytest.mark.parametrize("cite", MANAGERS)
def test_a_field_in_a_note(check, cite):
    assert is_all_correct(check(document("Draft", notes=[cite([FOREST]), cite([MEMORY])]), "a.docx").references)


@pytest.mark.parametrize(
    ("typed", "verdict"),
    [
        (FOREST_LINE, "verified"),
        (FOREST_LINE.replace("2001", "2011"), "mismatch"),
        (FOREST_LINE.replace("forests", "forrests"), "mismatch"),
        (FOREST_LINE.replace("Leo Breiman", "Petra Marlowe"), "mismatch"),
    ],
)
def test_the_bibliography_is_judged_and_not_its_field(check, typed, verdict):
    result = check(document(zotero([FOREST]), "References", typed, MEMORY_LINE), "a.docx")
    assert [(row["line"], row["verdict"]) for row in result.references] == [(3, verdict), (4, "verified")]


def test_an_entry_that_prints_no_title_is_found_by_its_fields(check):
    content = document(
        zotero([FOREST]), "References", "[1] L. Breiman, Mach. Learn. 45, 5 (2001).", f"[2] {MEMORY_LINE}"
    )
    assert [(row["line"], row["verdict"]) for row in check(content, "a.docx").references] == [
        (3, "verified"),
        (4, "verified"),
    ]


def test_a_field_that_the_bibliography_lacks_keeps_its_row(check):
    parts = [FOREST | {"title": f"Salt uptake in dune grasses. Part {number}"} for number in ("I", "II")]
    typed = "Leo Breiman. Salt uptake in dune grasses. Part II. Machine Learning, 2001."
    result = check(document(zotero([parts[0]]), "References", typed), "a.docx")
    assert [values(row)["title"] for row in result.references] == [part["title"] for part in parts]


def test_a_work_that_notes_give_in_full_and_in_short_is_one_row(check):
    full = 'Leo Breiman, "Random Forests," Machine Learning 45, no. 1 (2011): 5-32.'
    notes = [zotero([FOREST], shown) for shown in (full, "Ibid., 7.", 'Breiman, "Random Forests," 9.', full)]
    result = check(document("Draft", notes=[*notes, run(MEMORY_LINE)]), "a.docx")
    assert [values(row)["year"] for row in result.references] == ["2011", "1997"]


@pytest.mark.parametrize(("shown", "year"), [("(Breiman, 2011)", "2011"), ("(Breiman 2011)", "2001"), ("(Breiman, 2001, 1999)", "2001")])  # fmt: skip
def test_a_year_that_was_typed_into_a_citation(check, shown, year):
    assert [values(row)["year"] for row in check(document(zotero([FOREST], shown)), "a.docx").references] == [year]


def test_accepting_one_work_of_a_citation(check):
    items = [item | {"issued": {"date-parts": [[1980]]}} for item in (FOREST, MEMORY)]
    result = check(document(zotero(items)), "a.docx", "--accept", "Breiman1980")
    assert [row["accepted"] for row in result.references] == [True, False]


@pytest.mark.parametrize(
    "code",
    [
        'ADDIN ZOTERO_ITEM CSL_CITATION {"citationItems": [{"id": 1',
        'ADDIN ZOTERO_ITEM CSL_CITATION {"citationItems": [{"id": 1}]}',
        'ADDIN CSL_CITATION {"citationItems": [{"itemData": 1}]}',
        "ADDIN EN.CITE <EndNote><Cite><Author>Marlowe</Author></Cite></EndNote>",
        "ADDIN EN.CITE ",
    ],
)
def test_a_field_without_its_record_is_reported(check, code):
    result = check(document(zotero([FOREST]), field(code, "(Marlowe)")), "a.docx")
    assert (result.verdicts, [(row["line"], row["label"]) for row in result.problems]) == (
        ["verified"],
        [(2, "(Marlowe)")],
    )


@pytest.mark.parametrize("removal", ["del", "moveFrom"])
def test_a_removed_citation_is_not_read(check, removal):
    control = mendeley_cite([MEMORY]).replace("<w:r>", f"<w:{removal}><w:r>").replace("</w:r>", f"</w:r></w:{removal}>")
    content = document(zotero([FOREST]) + f"<w:{removal}>{zotero([MEMORY])}{run(MEMORY_LINE)}</w:{removal}>", control)
    assert [row["label"] for row in check(content, "a.docx").references] == ["Breiman2001"]


def test_tracked_changes_are_read_as_accepted(check, add_records):
    cases = map(json.loads, (DATA / "more-cases.jsonl").read_text().splitlines())
    [case] = (case for case in cases if case["id"] == "tracked-changes")

    def piece(match):
        if not match[1]:
            return run(match[0])
        return f"<w:{match[1]}>{run(match[2], 'delText' if match[1] == 'del' else 't')}</w:{match[1]}>"

    add_records(map(json.loads, (DATA / "more-catalog.jsonl").read_text().splitlines()))
    paragraphs = [re.sub(r"<(ins|del)>(.*?)</\1>|[^<]+", piece, line) for line in case["input"].split("\n")]
    assert is_all_correct(check(document(*paragraphs), "a.docx").references)


def test_a_paragraphs_end_differs_from_a_line_break_and_from_a_deleted_end():
    content = document(run("a") + "<w:br/>" + run("b"), "<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>" + run("c"), "d", notes=[run("e")])  # fmt: skip
    assert word_text(content).text == "a\nb\u2029\nc\nd\u2029\n# Notes\u2029\ne\u2029\n"


def test_each_entry_of_the_sample_is_a_paragraph():
    text = word_text((DATA / "files/undated_paragraph.docx").read_bytes()).text
    entries = text.partition("References\u2029\n")[2].split("\u2029\n")
    assert [entry.partition(",")[0] for entry in entries] == "He Hochreiter Jones Kahneman Lee Marchetti".split()
