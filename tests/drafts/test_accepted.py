from tests.helpers.drafts import WRONG
from tests.helpers.reports import wrong_fields


def test_an_accepted_finding_stays_quiet_when_another_field_is_read(check):
    entry = "@article{a, title={Random Forests}, author={Ann Roe and Leo Breiman and Bo Lund}, year=2001%s}"
    check(entry % "", "a.bib", "--accept", "a")
    [reference] = check(entry % ", journal={Machine Learning}", "a.bib").references
    assert (reference["verdict"], reference["accepted"]) == ("mismatch", True)


def test_an_accepted_finding_stays_quiet_until_the_entry_changes(citeprobe, check, draft):
    assert check(None, "refs.bib", "--accept", "rf", ":7").code == 0
    assert citeprobe("check", "--offline", "--diff", draft).out == ""
    moved = check("\n\n" + WRONG.lstrip("\ufeff").replace("made-up", "renamed"), "refs.bib")
    assert (moved.code, moved.summary["accepted"], moved.verdicts) == (0, 2, ["mismatch"] * 2)
    assert check(WRONG.replace("1999", "1998"), "refs.bib").code == 1
    assert "no finding to accept for: typo" in citeprobe("check", "--offline", draft, "--accept", "typo").err


def test_an_accepted_finding_returns_when_its_arxiv_id_changes(check, monkeypatch):
    entry = "@article{rf, author={Breiman, Leo}, title={Random Forests}, eprint={%s}}"
    with monkeypatch.context() as patch:
        patch.setenv("CITEPROBE_ACCEPT", ":1")
        assert check(entry % "1706.03762", "a.bib").code == 0
    assert (check(entry % "1706.03762", "a.bib").code, check(entry % "1412.6980", "a.bib").code) == (0, 1)


def test_an_accepted_finding_stays_quiet_when_less_is_found_wrong(check, add_records):
    entry = "@inproceedings{k, title={Counting Herons from a Moving Train}, author={Ada Marlowe}, booktitle={ICML}, year=2016}"
    row = {"title": "Counting Herons from a Moving Train", "authors": ["Ada Marlowe"], "venue": "ICLR", "year": 2019}
    add_records([row])
    assert wrong_fields(check(entry, "a.bib", "--accept", "k").references[0]) == ["venue", "year"]
    add_records([row | {"venue": "ICML"}])
    result = check(entry, "a.bib")
    assert (wrong_fields(result.references[0]), result.code) == (["year"], 0)
