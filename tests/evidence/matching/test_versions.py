import pytest

from guard.evidence.citation import Citation, Evidence
from guard.evidence.judgement import judge
from tests.helpers.matching import ADAM, PREPRINT, PUBLISHED


@pytest.mark.parametrize(
    ("values", "versions", "expected"),
    [
        ({"venue": "arXiv", "year": "2014"}, [PREPRINT, PUBLISHED], ["correct", "correct"]),
        ({"venue": "ICLR", "year": "2015"}, [PREPRINT, PUBLISHED], ["correct", "correct"]),
        ({"venue": "ICLR", "year": "2014"}, [PREPRINT, PUBLISHED], ["correct", "wrong"]),
        ({"venue": "ICML", "year": "2015"}, [PREPRINT, PUBLISHED], ["wrong", "correct"]),
        ({"venue": "arXiv", "year": "2014"}, [PUBLISHED], ["unknown", "unknown"]),
        ({"venue": "ICLR", "year": "2015"}, [PREPRINT], ["unknown", "unknown"]),
        ({"doi": "https://doi.org/10.5555/ADAM"}, [PREPRINT, PUBLISHED], ["correct"]),
        ({"doi": "10.48550/arXiv.1412.6980"}, [PREPRINT, PUBLISHED], ["correct"]),
        ({"doi": "10.48550/arXiv.1412.6981"}, [PREPRINT, PUBLISHED], ["wrong"]),
        ({"doi": "10.5555/eve"}, [PREPRINT, PUBLISHED], ["wrong"]),
        ({"doi": "10.5555/eve"}, [PREPRINT], ["unknown"]),
    ],
)
def test_a_preprint_and_its_publication_are_one_work_but_keep_their_own_fields(values, versions, expected):
    work = {"title": ADAM["title"], "authors": "Kingma and Ba"} | ({} if "year" in values else {"year": "2015"})
    statuses = judge(Citation(work | values), Evidence(versions)).statuses
    assert [statuses[field] for field in values] == expected
