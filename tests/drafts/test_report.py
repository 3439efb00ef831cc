import pytest

from tests.helpers.drafts import ERROR, FABRICATED, OPEN_YEAR, SLIP


@pytest.mark.parametrize(
    ("draft", "severity", "codes"),
    [
        (SLIP, "slip", [1, 0, 0]),
        (ERROR, "error", [1, 1, 0]),
        (FABRICATED, "fabricated", [1, 1, 1]),
        (OPEN_YEAR % 1, None, [0, 0, 0]),
    ],
)
def test_fail_on_names_the_least_severity_that_fails(check, draft, severity, codes):
    results = [check(draft, "a.bib", "--fail-on", least) for least in ("slip", "error", "fabricated")]
    assert ([result.code for result in results], results[0].references[0]["severity"]) == (codes, severity)
