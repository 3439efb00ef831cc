"""Text that is not UTF-8 is read, and a fix leaves it in its encoding."""

import io
import json
import shutil
import subprocess

import pytest

from guard.drafts.files import decode
from tests.helpers.commands import BIN
from tests.helpers.drafts import BIB, ERROR, FOREST_LINE, MEMORY_LINE
from tests.helpers.paths import DATA

CHINESE = "参考文献\n林示例. 面向GPU的稀疏矩阵存储方法[J]. 示例学报, 2021.\n"
RUSSIAN = "Колмогоров А. Н. Три подхода к определению понятия «количество информации». 1965.\n"
SAVED = [
    ("utf-8", "", "Müller"),
    ("utf-8", "\ufeff", "Müller"),
    ("cp1252", "", "Jürgen’s list – for Zoë"),
    ("cp1251", "", RUSSIAN),
    ("gbk", "", CHINESE),
    ("utf-16-le", "\ufeff", "Müller"),
    ("utf-16-be", "\ufeff", "Müller"),
    ("utf-32-le", "\ufeff", "Müller"),
]
HERONS = "@article{h, title={Counting Herons from a Moving Train}, author={%s}, journal={Ibis}, year=2019, doi={10.5555/h}}\n"


@pytest.mark.parametrize("text", ["é", "ü\n", "ÄÖÜäöüß", "∑∫√ αβγ ±", "|é|è|", "{é}" * 40, "Ã¼ Ã©", "📄📄", "% Encoding: Cp1252\nJürgen", "\x1b[2J\x07\x9b", "~{a~}"])  # fmt: skip
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode()) == decode(text.encode("utf-8-sig")) == text


@pytest.mark.parametrize("name", "Jürgen José François Søren Muñoz Åsa Gaël Weiß".split())
@pytest.mark.parametrize("other_entries", [0, 1, 100])
def test_a_western_file_with_one_accent(name, other_entries):
    text = f"{name} Marlowe. Counting herons from a moving train. Ibis, 2019.\n" + BIB * other_entries
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(("encoding", "entry"), [("gbk", CHINESE), ("cp1251", RUSSIAN)])
def test_one_entry_in_another_script_among_many(encoding, entry):
    text = BIB * 50 + entry + BIB * 50
    assert decode(text.encode(encoding)) == text


def test_the_samples_in_older_encodings(check, tmp_path):
    assert check((DATA / "files/latin1.bib").read_bytes(), "a.bib").verdicts == ["verified"] * 2
    cases = map(json.loads, (DATA / "more-cases.jsonl").read_text().splitlines())
    [content] = (case["input"].encode(case["expect"]["encoding"]) for case in cases if case["id"] == "cp1252-bib")
    result = check(content, "a.bib", "--fix")
    assert (result.verdicts, result.code, (tmp_path / "a.bib").read_bytes()) == (["verified"], 0, content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_prose(check, encoding):
    assert check(f"{FOREST_LINE}\r\n{MEMORY_LINE}".encode(encoding)).verdicts == ["verified"] * 2


@pytest.mark.parametrize(("encoding", "mark", "remark"), SAVED)
@pytest.mark.parametrize("name", ["a.bib", "main.tex"])
def test_a_fix_changes_no_other_byte(check, tmp_path, encoding, mark, remark, name):
    text = f"{mark}{remark}\r\n{ERROR}"
    (tmp_path / "a.bib").write_bytes(text.encode(encoding))
    (tmp_path / "main.tex").write_bytes(f"{mark}{remark}\\cite{{error}}\\bibliography{{a}}".encode(encoding))
    assert decode((tmp_path / "a.bib").read_bytes()) == text.removeprefix(mark)
    assert check(None, name, "--fix").code == 0
    assert (tmp_path / "a.bib").read_bytes() == text.replace("1991", "2001").encode(encoding)


@pytest.mark.skipif(not shutil.which("patch"), reason="there is no patch")
@pytest.mark.parametrize("name", ["a.bib", "-"])
def test_a_diff_applies_to_a_file_in_an_older_encoding(tmp_path, name):
    (path := tmp_path / "a.bib").write_bytes(content := f"% For Jürgen\n{ERROR}".encode("cp1252"))
    command = [BIN / "citeprobe", "check", name, "--offline", "--diff"]
    diff = subprocess.run(command, cwd=tmp_path, input=content, capture_output=True).stdout
    subprocess.run(["patch", path], input=diff, check=True)
    assert path.read_bytes() == content.replace(b"1991", b"2001")


def test_a_diff_of_utf_16_says_that_it_will_not_apply(citeprobe, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(ERROR.encode("utf-16"))))
    diff = citeprobe("check", "-", "--offline", "--diff").out
    assert "will not apply. Use --fix" in diff and "year=2001" in diff


def herons(*authors):
    return {"title": "Counting Herons from a Moving Train", "authors": authors, "venue": "Ibis", "year": 2019, "doi": "10.5555/h"}  # fmt: skip


# Windows-1250 and Mac Roman are taken for Windows-1252, in which "è" is another byte.
@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "mac-roman"])
def test_new_letters_are_latex_so_that_a_wrong_guess_does_no_harm(check, add_records, tmp_path, encoding):
    add_records([herons("Ada Marlowe", "Hélène Dvořák")])
    result = check(("% For Jürgen\n" + HERONS % "Ada Marlowe and Bo Quill").encode(encoding), "a.bib", "--fix")
    fixed = "% For Jürgen\n" + HERONS % r"Ada Marlowe and H{\'e}l{\`e}ne Dvo{\v{r}}{\'a}k"
    assert (result.verdicts, (tmp_path / "a.bib").read_bytes()) == (["verified"], fixed.encode(encoding))


def test_a_western_file_that_is_taken_for_chinese_keeps_its_bytes(check, tmp_path):
    content = f"% Göös\n{ERROR}".encode("cp1252")
    assert "ö" not in decode(content), "The guess is right now, so this test needs another sample."
    assert check(content, "a.bib", "--fix").code == 0
    assert (tmp_path / "a.bib").read_bytes() == content.replace(b"1991", b"2001")


def test_cyrillic_is_written_as_itself_into_an_entry_that_has_it(check, add_records, tmp_path):
    add_records([herons("Андрей Колмогоров", "Владимир Левенштейн")])
    check((HERONS % "Андрей Колмогоров and Борис Примеров").encode("cp1251"), "a.bib", "--fix")
    assert (tmp_path / "a.bib").read_bytes() == (HERONS % "Андрей Колмогоров and Владимир Левенштейн").encode("cp1251")


def test_a_correction_that_cannot_be_written_is_refused_and_the_others_are_made(citeprobe, add_records, tmp_path):
    add_records([herons("Ada Marlowe", "Владимир Левенштейн")])
    text = "% For Jürgen\n" + HERONS % "Ada Marlowe and Bo Quill" + ERROR
    (tmp_path / "a.bib").write_bytes(text.encode("cp1252"))
    result = citeprobe("check", "a.bib", "--offline", "--fix")
    assert (result.code, "a.bib:2: h is not corrected" in result.err, "Save the file as UTF-8" in result.err) == (
        1,
        True,
        True,
    )
    assert (tmp_path / "a.bib").read_bytes() == text.replace("1991", "2001").encode("cp1252")


def test_a_name_that_a_wrong_guess_garbles_is_not_accused(check, add_records):
    add_records(
        [{"title": "Herons of the Vltava", "authors": ["Jiří Marlowe-Dvořák"], "venue": "Field Notes", "year": 2020}]
    )
    entry = "@article{a, title={Herons of the Vltava}, author={Marlowe-Dvořák, Jiří}, journal={Field Notes}, year=2020}"
    [reference] = check(entry.encode("cp1250"), "old.bib").references
    assert ("ř" in reference["fields"]["authors"]["text"], reference["severity"]) == (False, None)
