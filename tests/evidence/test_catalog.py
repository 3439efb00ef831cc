import gzip
import json
import os
import shlex
import subprocess

import pytest

from guard.evidence import catalog
from tests.helpers.commands import BIN
from tests.helpers.mock_services import openalex_work
from tests.helpers.reports import wrong_fields
from tests.helpers.works import BOOK, ISBN_10, ISBN_13, TRIAL, entry

WORK = {
    "title": "Counting Herons from a Moving Train",
    "authors": ["Jürgen Marlowe"],
    "venue": "Field Notes",
    "year": 2019,
}
DRAFT = "[1] J. Marlowe. Counting herons from a moving train. Field Notes, 2019."
DBLP = b"""<?xml version="1.0" encoding="ISO-8859-1"?>\n<!DOCTYPE dblp SYSTEM "dblp-2023-06-28.dtd">\n<dblp>
<www key="homepages/1"><author>J&uuml;rgen Marlowe</author><title>Home Page</title></www><article key="journals/fn/M19">
<author>J&uuml;rgen Marlowe 0002</author><title>Counting <i>Herons</i> from a Moving Train.</title><year>2019</year>
<journal>Field Notes</journal><ee>https://doi.org/10.5555/A</ee></article></dblp>"""
BIBTEX = b'@string{fn = "Field Notes"}\n@article{m, title={Counting {H}erons from a Moving Train},\n author={Marlowe, J{\\"u}rgen}, journal=fn, year=2019}'
FILES = {
    "rows.JSONL": b"\xef\xbb\xbf" + json.dumps(WORK | {"url": ["a list"], "colour": "red"}).encode() + b"\r\n\r\n",
    "dblp.xml.gz": gzip.compress(DBLP),
    "library.bib": BIBTEX,
    "part_0000.gz": gzip.compress(
        f"{json.dumps(openalex_work(WORK))}\n{json.dumps(openalex_work(WORK | {'title': None}))}".encode()
    ),
}


def volumes(sizes, venue="ICML"):
    return [
        {"title": f"Study {number} of year {year}", "venue": venue, "year": year}
        for year, size in sizes.items()
        for number in range(size)
    ]


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_read_and_adding_it_twice_changes_nothing(citeprobe, check, tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert citeprobe("catalog", "add", name, "--catalog", "c").out == f"{name}: 1 record\n"
    assert "already" in citeprobe("catalog", "add", name, "--catalog", "c").out
    assert citeprobe("catalog", "info", "--catalog", "c").out.startswith("1 record")
    [reference] = check(DRAFT, "draft.txt", "--catalog", "c").references
    assert {field["status"] for field in reference["fields"].values()} == {"correct"}


def test_a_changed_file_replaces_its_earlier_records(check, add_records):
    add_records([WORK])
    add_records([WORK | {"year": 2024}])
    assert wrong_fields(check(DRAFT).references[0]) == ["year"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bad.jsonl", b'{"title": "A"}\n{"year": 1}', "line 2"),
        ("bad.jsonl.gz", gzip.compress(b'{"title": "A"}\n' * 9999)[:-20], "Cannot read"),
        ("bad.xml", DBLP[:-20], "not a whole dblp"),
        ("bad.bib", BIBTEX + b"\n\n@article{b, title={{B}}", "line 5"),
        ("empty.jsonl", b"", "no records"),
    ],
)
def test_a_bad_file_leaves_the_catalogue_as_it_was(citeprobe, check, add_records, tmp_path, name, content, message):
    add_records([WORK])
    before = citeprobe("catalog", "info").out
    (tmp_path / "good.bib").write_bytes(BIBTEX)
    (tmp_path / name).write_bytes(content)
    result = citeprobe("catalog", "add", "good.bib", name)
    assert (result.code, message in result.err) == (2, True)
    assert (citeprobe("catalog", "info").out, check(DRAFT).verdicts) == (before, ["verified"])


def test_a_kill_leaves_the_catalogue_as_it_was(citeprobe, check, add_records, tmp_path):
    add_records([WORK])
    add_records(volumes({2020: 2}), "first.jsonl")
    before = citeprobe("catalog", "info").out
    (tmp_path / "first.jsonl").write_text("".join(json.dumps(row) + "\n" for row in volumes({2020: 5000})))
    os.mkfifo(tmp_path / "second.jsonl")
    # Opening the pipe returns once the command has written the first file and come to the second.
    with (
        subprocess.Popen([BIN / "citeprobe", "catalog", "add", "first.jsonl", "second.jsonl"]) as adding,
        (tmp_path / "second.jsonl").open("w"),
    ):
        adding.kill()
    assert (citeprobe("catalog", "info").out, check(DRAFT).verdicts) == (before, ["verified"])
    assert citeprobe("catalog", "add", "first.jsonl").out == "first.jsonl: 5,000 records\n"


def test_downloads_by_name_and_a_challenge_page(citeprobe, check, services):
    urls = ["--dblp-url", f"{services.url}/files/dblp", "--acl-url", f"{services.url}/files/acl"]
    services.scripted["files"] = [
        (200, {}, gzip.compress(DBLP)),
        (200, {}, gzip.compress(BIBTEX)),
        (200, {}, "<html>Making sure you're not a bot!"),
    ]
    assert citeprobe("catalog", "add", "dblp", "acl", *urls).out == "dblp: 1 record\nacl: 1 record\n"
    assert "web page in place of" in citeprobe("catalog", "add", "dblp", *urls).err
    assert check(DRAFT).verdicts == ["verified"]


def test_the_recorded_dblp_excerpt(citeprobe, check, shared):
    assert citeprobe("catalog", "add", shared / "data/recorded/dblp/dblp-excerpt.xml").code == 0
    draft = "[1] H. O. Sousa, R. Campos, and A. M. Jorge. tieval: An evaluation framework for temporal information extraction systems. In SIGIR, 2023. doi:10.1145/3539618.3591892"
    assert {field["status"] for field in check(draft).references[0]["fields"].values()} == {"correct"}


@pytest.mark.parametrize(
    ("sizes", "venue", "verdict"),
    [
        ({2019: 120, 2020: 130, 2021: 140}, "International Conference on Machine Learning", "not_found"),
        ({2019: 120, 2020: 130, 2021: 140}, "ICML Workshop on Herons", "unchecked"),
        ({2019: 120, 2020: 130, 2021: 140}, "Nature", "unchecked"),
        ({2020: 20}, "ICML", "not_found"),
        ({2019: 300, 2020: 100, 2021: 300}, "ICML", "unchecked"),
        ({2019: 120, 2020: 110}, "ICML", "unchecked"),
        ({2018: 120, 2019: 120}, "ICML", "unchecked"),
    ],
)
def test_absence_counts_only_in_a_volume_that_is_held_whole(check, add_records, sizes, venue, verdict):
    add_records(volumes(sizes), "records.jsonl", "--complete")
    [reference] = check(
        f"@inproceedings{{k, title={{Study of herons}}, author={{A. Marlowe}}, booktitle={{{venue}}}, year=2020}}"
    ).references
    assert (reference["verdict"], len(reference["nearest"])) == (verdict, 3 * (verdict == "not_found"))


def test_a_folder_that_is_not_a_catalogue_is_left_alone(citeprobe, tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps(WORK))
    assert "holds other files" in citeprobe("catalog", "add", "rows.jsonl", "--catalog", ".").err
    assert "no catalogue" in citeprobe("check", "--offline", "rows.jsonl", "--catalog", "missing").err


def test_an_export_from_dblp_is_not_taken_for_the_whole_of_it(citeprobe, check, tmp_path):
    rows = "".join(f'<inproceedings key="{year}"><author>Ann Roe</author><title>Tides {year}.</title><booktitle>ICML</booktitle><year>{year}</year></inproceedings>' for year in (2019, 2020))  # fmt: skip
    (tmp_path / "ann.xml").write_text(f"<dblp>{rows}</dblp>")
    assert citeprobe("catalog", "add", "ann.xml").out == "ann.xml: 2 records\n"
    text = "@inproceedings{a, title={Drainage Maps of Small Islands}, author={Bo Li}, booktitle={ICML}, year=2020}"
    assert check(text, "a.bib").verdicts == ["unchecked"]


@pytest.mark.parametrize("names", [("a.jsonl", "b.jsonl"), ("b.jsonl", "a.jsonl")])
def test_a_copy_of_a_file_that_is_being_replaced_is_added(citeprobe, add_records, tmp_path, names):
    add_records([{"title": "One"}], "a.jsonl")
    (tmp_path / "a.jsonl").rename(tmp_path / "b.jsonl")
    (tmp_path / "a.jsonl").write_text('{"title": "Two"}')
    citeprobe("catalog", "add", *names)
    assert citeprobe("catalog", "info").out.startswith("2 records")


ABSENT = "@article{k, title={Study of herons}, author={A. Marlowe}, journal={%s}, year=%d}"


def test_a_file_is_a_sample_until_it_is_said_to_be_complete(citeprobe, check, add_records):
    add_records(volumes({2019: 120, 2020: 130, 2021: 140}))
    assert check(ABSENT % ("ICML", 2020)).verdicts == ["unchecked"]
    assert citeprobe("catalog", "add", "--complete", "records.jsonl").out == "records.jsonl: 390 records\n"
    assert check(ABSENT % ("ICML", 2020)).verdicts == ["not_found"]


def test_a_journals_paper_may_be_in_an_issue_that_the_catalogue_does_not_have_yet(check, add_records):
    add_records(volumes(dict.fromkeys(range(2019, 2024), 10), "IEEE TPAMI"), "records.jsonl", "--complete")
    verdicts = [check(ABSENT % ("TPAMI", year)).verdicts for year in (2021, 2022, 2023)]
    assert verdicts == [["not_found"], ["unchecked"], ["unchecked"]]


def test_dblp_is_whole_only_for_computing_and_marks_what_was_withdrawn(citeprobe, check, services):
    row = '<article key="k"{0}><author>Ann Roe</author><title>Tides of {1} in {2}.</title><journal>{1}</journal><year>{2}</year></article>'
    rows = [
        row.format("", venue, year) for venue in ("J. ACM", "Proc. Natl. Acad. Sci. USA") for year in range(2018, 2024)
    ]
    rows.append(row.format(' publtype="withdrawn"', "Wales", 2020))
    services.scripted["files"] = [(200, {}, gzip.compress(f"<dblp>{''.join(rows)}</dblp>".encode()))]
    assert citeprobe("catalog", "add", "dblp", "--dblp-url", f"{services.url}/files/dblp").code == 0
    assert [check(ABSENT % (venue, 2020)).verdicts for venue in ("Journal of the ACM", "PNAS")] == [
        ["not_found"],
        ["unchecked"],
    ]
    result = check("@article{k, title={Tides of Wales in 2020}, author={Ann Roe}, journal={Wales}, year=2020}")
    assert (result.references[0]["notice"], result.summary["verified"], result.code) == ("withdrawal", 0, 1)


UNTITLED = (
    entry(TRIAL, "pmid", title="")
    + entry(TRIAL, "volume", title="", journal="Clin Field Notes", pages="189", year=2020)
    + entry(BOOK, kind="book", title="", isbn=ISBN_13)
)
WITH_DETAILS = {
    "rows.jsonl": f"{json.dumps(TRIAL)}\n{json.dumps(BOOK | {'type': 'book', 'isbn': ISBN_10})}",
    "library.bib": entry(TRIAL, "pmid", "volume", "pages") + entry(BOOK, kind="book", isbn=ISBN_10),
}


def found_titles(check):
    return [each["record"] and each["record"]["title"] for each in check(UNTITLED, "draft.bib").references]


@pytest.mark.parametrize("name", WITH_DETAILS)
def test_a_work_is_found_by_its_pmid_its_place_or_its_isbn(citeprobe, check, tmp_path, name):
    (tmp_path / name).write_text(WITH_DETAILS[name])
    citeprobe("catalog", "add", name)
    assert found_titles(check) == [TRIAL["title"], TRIAL["title"], BOOK["title"]]


def test_a_catalogue_without_those_keys_opens_and_says_how_to_get_them(citeprobe, check, add_records, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(catalog, "SOURCE_FORMAT", 1)
        earlier.setattr(catalog, "numbers_of", lambda record: [])
        earlier.setattr(catalog, "place_of", lambda record: None)
        add_records([TRIAL], "my rows.jsonl", "--complete")
    assert (check(entry(TRIAL), "draft.bib").verdicts, found_titles(check)) == (["verified"], [None] * 3)
    assert "`citeprobe catalog info` prints" in citeprobe("check", "--offline", "draft.bib").out
    _, *command = shlex.split(citeprobe("catalog", "info").out.splitlines()[-1])
    assert ("--complete" in command, citeprobe(*command).code) == (True, 0)
    assert (found_titles(check)[:2], "earlier" in citeprobe("catalog", "info").out) == ([TRIAL["title"]] * 2, False)
