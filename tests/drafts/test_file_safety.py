"""No file is lost or changed by surprise, and a failure is one line."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from guard.drafts import accepted, checking
from guard.evidence.records import Record
from guard.evidence.sources.cache import AnswerCache
from guard.files import replacing
from guard.text import CONTROL_CODE
from tests.helpers.commands import BIN

WRONG = "@book{kuhn,\n title={The Structure of Scientific Revolutions},\n author={Thomas S. Kuhn},\n year={1862}\n}\n"
RIGHT = WRONG.replace("1862", "1962")
HERONS = {"title": "Counting Herons from a Moving Train", "authors": ["Ada Marlowe"], "year": 2019}
NOBODY = 65534
as_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")


@pytest.fixture
def open_folder():
    """One that any user can reach, as pytest's own are not."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


def restricted(restriction, *arguments):
    """The command in a process that runs `restriction` once it has loaded what it needs."""
    script = f"""
import os, resource, encodings.utf_8_sig, guard.evidence.importing
from guard import cli
from guard import api
api.check_text({WRONG!r}, offline=True)
import guard.cli.catalog, guard.cli.check
{restriction}
cli.main()"""
    return subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)


def unprivileged(*arguments):
    # It can still read the package, wherever that is.
    restriction = f"""
from guard.evidence import catalog
records = list(catalog.read_records(catalog.STARTER))
catalog.read_records = lambda path: records
if os.getuid() == 0: os.setgid({NOBODY}), os.setuid({NOBODY})"""
    return restricted(restriction, *arguments)


def test_a_planted_link_is_not_written_through(citeprobe, tmp_path):
    (victim := tmp_path / "victim").write_text("precious")
    (tmp_path / "a.bib").write_text(WRONG)
    for name in ("a.bib", accepted.NAME):
        (tmp_path / f".{name}.partial").symlink_to(victim)
    assert citeprobe("check", "a.bib", "--offline", "--accept", "all").code == 0
    (tmp_path / accepted.NAME).unlink()
    assert citeprobe("check", "a.bib", "--offline", "--fix").code == 0
    assert (victim.read_text(), (tmp_path / "a.bib").read_text()) == ("precious", RIGHT)


def test_what_a_killed_writer_left_is_removed_and_a_live_ones_is_not(tmp_path):
    script = "import os, sys, pathlib, guard.files\nwith guard.files.replacing(pathlib.Path(sys.argv[1])): os._exit(0)"
    subprocess.run([sys.executable, "-c", script, tmp_path / "a"], check=True)
    with replacing(tmp_path / "a") as outer:
        outer.write_text("outer")
        with replacing(tmp_path / "a") as inner:
            inner.write_text("inner")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["outer"]


@pytest.mark.parametrize("reason", ["read-only", "hard links"])
def test_a_file_that_cannot_be_replaced_is_left_and_the_others_are_fixed(citeprobe, tmp_path, reason):
    for name in ("a.bib", "b.bib"):
        (tmp_path / name).write_text(WRONG)
    (tmp_path / "a.bib").chmod(0o444) if reason == "read-only" else (tmp_path / "twin").hardlink_to("a.bib")
    result = citeprobe("check", "a.bib", "b.bib", "--offline", "--fix")
    assert (result.code, reason in result.err) == (2, True)
    assert [(tmp_path / name).read_text() for name in ("a.bib", "b.bib")] == [WRONG, RIGHT]


@as_root
def test_a_fix_keeps_the_owner_and_the_mode_of_a_links_target(citeprobe, tmp_path):
    (target := tmp_path / "target").write_text(WRONG)
    target.chmod(0o640)
    os.chown(target, NOBODY, NOBODY)
    (tmp_path / "a.bib").symlink_to(target)
    assert citeprobe("check", "a.bib", "--offline", "--fix").code == 0
    status = target.stat()
    assert (target.read_text(), status.st_uid, status.st_gid, status.st_mode & 0o777) == (RIGHT, NOBODY, NOBODY, 0o640)


@as_root
def test_another_users_file_is_not_taken_over(open_folder, monkeypatch):
    monkeypatch.setenv("CITEPROBE_HOME", str(open_folder))
    (path := open_folder / "a.bib").write_text(WRONG)
    path.chmod(0o666)
    result = unprivileged("check", path, "--offline", "--fix")
    assert (result.returncode, "another owner" in result.stderr, path.read_text()) == (2, True, WRONG)


def test_two_runs_that_accept_at_once_keep_both_findings(tmp_path, monkeypatch):
    from guard.api import check_files

    results, report = [], checking.report
    monkeypatch.setattr(checking, "report", lambda checked: results.append(checked) or report(checked))
    for year in ("1861", "1862"):
        (tmp_path / f"{year}.bib").write_text(WRONG.replace("1862", year))
        check_files(tmp_path / f"{year}.bib", offline=True)
    both_have_read, load = threading.Barrier(2), accepted.load_accepted

    def load_and_wait(directory):
        loaded = load(directory)
        with suppress(threading.BrokenBarrierError):
            both_have_read.wait(0.2)
        return loaded

    monkeypatch.setattr(accepted, "load_accepted", load_and_wait)
    with ThreadPoolExecutor() as pool:
        list(pool.map(checking.accept_findings, results, [["all"]] * 2))
    assert len(load(tmp_path).findings) == 2
    assert [path.name for path in tmp_path.glob(".*")] == [accepted.NAME]


def test_a_read_only_catalogue_is_read(add_records, open_folder):
    add_records([HERONS], "records.jsonl", "--catalog", catalog := open_folder / "catalog")
    for path in [catalog, *catalog.iterdir()]:
        path.chmod(0o555)
    (draft := open_folder / "a.txt").write_text('"Counting Herons from a Moving Train" by Ada Marlowe (2019)')
    result = unprivileged("check", draft, "--offline", "--catalog", catalog)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("pattern", ["*.store", "*.term", "*.idx", "meta.json", "catalog.json"])
def test_a_damaged_catalogue_is_one_line(citeprobe, add_records, tmp_path, pattern):
    add_records([HERONS], "records.jsonl", "--catalog", "c")
    for path in (tmp_path / "c").glob(pattern):
        path.write_bytes(b"[]" if path.name == "catalog.json" else b"\xff" * 40 + path.read_bytes()[40:])
    (tmp_path / "a.txt").write_text('"Counting Herons from a Moving Train" by Ada Marlowe (2019)')
    result = citeprobe("check", "a.txt", "--offline", "--catalog", "c")
    assert (result.code, result.err.count("\n"), "the catalogue in c" in result.err) == (2, 1, True)


def test_a_full_disk_leaves_the_catalogue_as_it_was(citeprobe, add_records, tmp_path):
    add_records([HERONS])
    (tmp_path / "more.jsonl").write_text(
        "".join(json.dumps({"title": os.urandom(50).hex()}) + "\n" for _ in range(500))
    )
    result = restricted("resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))", "catalog", "add", "more.jsonl")
    assert (result.returncode, result.stderr.count("\n"), "unchanged" in result.stderr) == (2, 1, True)
    assert citeprobe("catalog", "info").out.startswith("1 record")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("form", ["text", "json"])
def test_a_full_disk_under_the_report(form):
    with Path("/dev/full").open("w") as full:
        command = [BIN / "citeprobe", "check", "-", "--offline", "--format", form]
        result = subprocess.run(command, input=WRONG, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (2, "error: No space left on device\n")


def test_an_unforeseen_failure_is_one_line_or_one_files_problem(citeprobe, check, tmp_path, monkeypatch):
    (tmp_path / "a.ris").write_text("TY  - JOUR")
    monkeypatch.setattr("rispy.loads", lambda *_, **__: 1 / 0)
    (tmp_path / "a.bib").write_text(WRONG)
    result = check(None, ".")
    assert (result.code, result.verdicts, len(result.problems)) == (2, ["mismatch"], 1)
    monkeypatch.setattr(checking, "summarise", lambda *_: 1 / 0)
    result = citeprobe("check", "a.bib", "--offline")
    assert (result.code, result.err) == (2, "error: Unexpected ZeroDivisionError: division by zero\n")


@pytest.mark.parametrize("command", ["input", "bibliography"])
def test_a_name_that_is_too_long_leaves_the_rest_checked(check, tmp_path, command):
    (tmp_path / "a.bib").write_text(WRONG)
    result = check(f"\\{command}{{{'a' * 300}}}\\bibliography{{a}}", "paper.tex")
    assert (result.verdicts, len(result.problems)) == (["mismatch"], 1)


def test_half_a_surrogate_pair_in_an_id(check):
    assert check('[{"id": "a\\ud800", "title": "Random Forests"}]', "a.json").references[0]["label"] == "a?"


@pytest.mark.parametrize("damaged", [slice(0, 100), slice(4096, 8192), slice(8192, 12288)], ids=["header", "table", "index"])  # fmt: skip
def test_a_damaged_cache_is_started_afresh(tmp_path, damaged):
    records = [Record(**HERONS)]
    with closing(AnswerCache(path := tmp_path / "cache.sqlite")) as cache:
        cache.put("question", records)
    content = bytearray(path.read_bytes())
    content[damaged] = b"\xff" * len(content[damaged])
    path.write_bytes(content)
    with closing(AnswerCache(path)) as cache:
        assert cache.get("question") is None
        cache.put("question", records)
        assert cache.get("question") == records


def test_a_damaged_answer_is_asked_again_and_another_file_is_not_taken_for_a_cache(citeprobe, tmp_path):
    with closing(AnswerCache(tmp_path / "cache")) as cache, closing(sqlite3.connect(tmp_path / "cache")) as database:
        cache.put("question", [])
        database.executescript("UPDATE answers SET records = '[{'")
        assert cache.get("question") is None
    (tmp_path / "a.bib").write_text(WRONG * 3)
    assert citeprobe("check", "a.bib", "--cache", "a.bib").code == 2
    assert (tmp_path / "a.bib").read_text() == WRONG * 3


def test_a_gzipped_challenge_page(citeprobe, services):
    services.scripted["files"] = [(200, {"Content-Encoding": "gzip"}, gzip.compress(b"<!doctype html><html>A bot?"))]
    assert "in a browser" in citeprobe("catalog", "add", "dblp", "--dblp-url", f"{services.url}/files/dblp").err


@pytest.mark.parametrize("option", ["--format=csv", "--format=json", "--format=html", "--diff", "--fix"])
def test_no_output_holds_a_control_code(citeprobe, tmp_path, option):
    (tmp_path / "\x1b[2J.bib").write_text(WRONG.replace("kuhn", "k\x1b]0;\x07\x9b").replace("1862}", "1862}, a={\x1b}"))
    result = citeprobe("check", ".", "--offline", option)
    assert result.code < 2
    assert not CONTROL_CODE.search(result.out + result.err)


@pytest.mark.skipif(not shutil.which("patch"), reason="there is no patch")
def test_a_diff_beside_control_codes_still_applies(citeprobe, tmp_path):
    (path := tmp_path / "\x1b.bib").write_text(WRONG + "% \x1b[2J\n")
    diff = citeprobe("check", path.name, "--offline", "--diff").out
    subprocess.run(["patch", "-p0"], input=diff, text=True, check=True)
    assert ("\x1b" in diff, path.read_text()) == (False, RIGHT + "% \x1b[2J\n")


DATED = {
    "a.json": '[{"title": "Random Forests", "author": [{"family": "Breiman"}], "issued": {"date-parts": [["%s"]]}}]',
    "a.ris": "TY  - JOUR\nTI  - Random Forests\nAU  - Breiman, Leo\nPY  - %s\nER  - \n",
    "a.bib": "@article{a, title={Random Forests}, author={Leo Breiman}, year={%s}}",
}


@pytest.mark.parametrize("name", DATED)
@pytest.mark.parametrize(
    ("date", "year", "problems"),
    [
        *((date, "1999", []) for date in ("1999.0", "12/05/1999", "1999.05.12")),
        *((date, None, []) for date in ("in press", "n.d.", "", "380 BC")),
        *((date, None, ["error"]) for date in ("99", "199O")),
        ("MCMXCIX", None, ["notice"]),
    ],
)
def test_a_year_is_read_or_reported(check, name, date, year, problems):
    result = check(DATED[name] % date, name)
    assert result.references[0]["fields"].get("year", {}).get("text") == year
    assert [problem["severity"] for problem in result.problems] == problems


def test_csl_values_of_other_shapes(check):
    item = {"title": "Random Forests", "author": [{"surname": "Roe"}], "container-title": {"en": "Ibis"}, "issued": {"date-parts": [[1999.0]]}}  # fmt: skip
    result = check(json.dumps([item]), "a.json")
    assert (list(result.references[0]["fields"]), len(result.problems), result.code) == (["title", "year"], 2, 1)


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_another_programs_database_is_not_taken_for_a_cache(citeprobe, tmp_path, is_encrypted):
    with closing(sqlite3.connect(path := tmp_path / "library.sqlite")) as database:
        database.execute("CREATE TABLE items (title)")
    path.write_bytes(content := path.read_bytes()[:: -1 if is_encrypted else 1])
    (tmp_path / "a.bib").write_text("@book{a, title={Sand Kings}}")
    assert (citeprobe("check", "a.bib", "--cache", path).code, path.read_bytes()) == (2, content)


def test_accepting_keeps_the_lists_link_and_permissions(citeprobe, tmp_path):
    (target := tmp_path / "shared.json").write_text("{}")
    target.chmod(0o600)
    (link := tmp_path / ".citeprobe-accepted.json").symlink_to(target)
    (tmp_path / "a.bib").write_text("@article{a, title={Sand Kings of Old}, author={John Doe}}")
    assert citeprobe("check", "--offline", "a.bib", "--accept", "all").code == 0
    assert (link.is_symlink(), target.stat().st_mode & 0o777, "Sand Kings" in target.read_text()) == (True, 0o600, True)
