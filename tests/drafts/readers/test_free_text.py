from tests.helpers.drafts import FOREST_LINE
from tests.helpers.reports import values


def test_a_rule_stands_for_the_authors_before_and_an_initial_is_no_appendix(check):
    text = f"Works Cited\n{FOREST_LINE}\n---. Bagging predictors. Machine Learning, 1996.\nA Vaswani\nand N Shazeer. 2017. Herons in transformers. In ICML."
    assert [values(reference)["authors"] for reference in check(text).references] == [
        "Leo Breiman",
        "Leo Breiman",
        "A Vaswani and N Shazeer",
    ]
