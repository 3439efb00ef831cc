import csv
import io
import json

import pytest

from tests.helpers.reports import wrong_details

RECORD = {"title": "Counting Herons from a Moving Train", "authors": ["Ada Marlowe"], "venue": "Journal of Birds", "year": 2019, "volume": "12", "issue": "3", "pages": "189-198", "pmid": 31000001}  # fmt: skip
TITLE = RECORD["title"]
BIB = f'@article{{a, title={{{TITLE}}}, author={{Ada Marlowe}}, journal={{Journal of Birds}}, year=%s,\n number=3, volume={{%s}}, pages="%s", url={{https://pubmed.ncbi.nlm.nih.gov/%s}}}}\n'
WRONG, RIGHT = BIB % (2019, 3, "289--298", 4), BIB % (2019, 12, "189--198", 31000001)
FILES = {
    "a.bib": WRONG.replace("url={https://pubmed.ncbi.nlm.nih.gov/4}", "pmid={4}"),
    "a.txt": f"References\n\n1. Marlowe A. {TITLE}. Journal of Birds. 2019;3(3):289-98. PMID: 4.\n",
    "a.bbl": f"\\begin{{thebibliography}}{{1}}\\bibitem{{a}} Ada Marlowe.\n\\newblock {TITLE}.\n\\newblock \\emph{{Journal of Birds}}, 3\\penalty0 (3):\\penalty0 289--298, 2019. PMID: 4.\n\\end{{thebibliography}}",
    "a.nbib": f"PMID- 4\nTI  - {TITLE}\nAU  - Marlowe A\nTA  - Journal of Birds\nDP  - 2019\nVI  - 3\nIP  - 3\nPG  - 289-98\n",
    "a.json": json.dumps([{"type": "article-journal", "title": TITLE, "author": [{"family": "Marlowe"}], "container-title": "Journal of Birds", "issued": 2019, "volume": 3, "issue": "3", "page": "289-298", "PMID": "4"}]),
    "a.csv": f"Authors,Title,Year,Source title,Volume,Issue,Page start,Page end,PubMed ID\nMarlowe A.,{TITLE},2019,Journal of Birds,3,3,289,298,4\n",
    "a.ris": f"TY  - JOUR\nTI  - {TITLE}\nAU  - Marlowe, Ada\nJO  - Journal of Birds\nPY  - 2019\nVL  - 3\nIS  - 3\nSP  - 289\nEP  - 298\nSN  - 0899-7667\nUR  - https://pubmed.ncbi.nlm.nih.gov/4/\nER  - \n",
    "a.yml": f"a:\n  type: article\n  title: {TITLE}\n  author: Marlowe, Ada\n  date: 2019\n  page-range: 289-298\n  serial-number: {{pmid: '4'}}\n  parent: {{title: Journal of Birds, volume: 3, issue: 3}}\n",
}  # fmt: skip
RELEASED = """@article{rf, title={Random Forests}, author={Leo Breiman}, journal={Machine Learning}, year=1991, volume=45, pages={5--32}}
@misc{adam, title={Adam: A Method for Stochastic Optimization}, author={Kingma and Ba}, eprint={1409.1556}, url={https://arxiv.org/abs/1409.1556}}
"""
# These ids were written before details were checked.
ACCEPTED = dict.fromkeys(["ae41382fbc5a", "7d2f77a90d19"], "")


def test_every_format_gives_its_details(check, add_records):
    add_records([RECORD])
    for name, content in FILES.items():
        [reference] = check(content, name).references
        assert wrong_details(reference) == ["volume", "pages", "url" if name == "a.ris" else "pmid"], name
        assert (reference["verdict"], reference["details"]["issue"]["status"]) == ("mismatch", "correct"), name


@pytest.mark.parametrize(("output", "shown"), [("text", "pages:   289--298\n    record:  189-198"), ("sarif", "The record's pages: 189-198."), ("html", "Pages<td>289--298<td>189-198")])  # fmt: skip
def test_every_report_shows_them(citeprobe, add_records, tmp_path, output, shown):
    add_records([RECORD])
    (tmp_path / "a.bib").write_text(WRONG)
    assert shown in citeprobe("check", "--offline", "a.bib", "--format", output).out


def test_fix_mends_them(citeprobe, add_records, tmp_path):
    add_records([RECORD])
    (tmp_path / "a.bib").write_text(WRONG)
    [row] = csv.DictReader(io.StringIO(citeprobe("check", "--offline", "a.bib", "--format", "csv").out))
    assert (row["detail_volume"], row["detail_volume_status"], row["detail_volume_expected"]) == ("3", "wrong", "12")
    citeprobe("check", "--offline", "a.bib", "--fix")
    assert (tmp_path / "a.bib").read_text() == RIGHT


def test_a_bare_pmid_is_an_entry_of_its_own(check, add_records):
    add_records([RECORD])
    entries = ["Fenn T, 2000 Gen. Rel. Grav. 32 105", "PMID: 31000001", "https://pubmed.ncbi.nlm.nih.gov/31000001/"]
    result = check("References\n\n" + "".join(f"{number}. {entry}\n" for number, entry in enumerate(entries, 1)))
    assert result.verdicts == ["unchecked", "verified", "verified"]
    assert result.references[1]["reason"].startswith(f"Its PMID resolves to “{TITLE}”")
    assert [problem["message"] for problem in result.problems] == ["The same work is also listed as 2 (line 4)."]


def test_an_accepted_finding_returns_with_a_new_wrong_detail(check, add_records):
    add_records([RECORD])
    assert check(WRONG, "a.bib", "--accept", "a").code == 0
    assert check(WRONG.replace("{3}", "{12}"), "a.bib").code == 0
    assert check(WRONG.replace("{3}", "{4}"), "a.bib").code == 1


def test_findings_that_the_release_accepted_stay_quiet(check, tmp_path):
    (tmp_path / ".citeprobe-accepted.json").write_text(json.dumps({"format": 1, "findings": ACCEPTED}))
    result = check(RELEASED, "a.bib")
    assert (result.code, result.summary["accepted"]) == (0, 2)
