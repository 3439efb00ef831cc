from datetime import date

from guard.evidence.faults import evident_faults


def test_some_faults_need_no_source():
    late = str(date.today().year + 2)
    assert set(evident_faults({"authors": "John Doe", "year": late, "doi": "10.1145/XXXXXXX"})) == {
        "authors",
        "year",
        "doi",
    }
    assert not evident_faults({"authors": "John Smith", "year": "2020", "doi": "10.1016/S0022-2836(05)80360-2"})
