import json

import pytest

from tests.helpers.reports import values


def test_an_ris_record_may_have_any_unknown_tags(check):
    [reference] = check(
        "TY  - BOOK\nUK  - a\nZZ  - b\nBT  - Dune\nAU  - Herbert, Frank\nER  - \n", "refs.ris"
    ).references
    assert values(reference)["title"] == "Dune"


@pytest.mark.parametrize(("note", "verdict"), [("Beaten by arXiv:1706.03762", "verified"), ("arXiv:1706.03762 [cs]", "mismatch")])  # fmt: skip
def test_an_arxiv_id_that_a_note_mentions_is_not_the_entrys_own(check, note, verdict):
    ris = f"TY  - JOUR\nTI  - Random Forests\nAU  - Breiman, Leo\nN1  - {note}\nER  - \n"
    csl = json.dumps([{"title": "Random Forests", "author": [{"given": "Leo", "family": "Breiman"}], "note": note}])
    assert check(ris, "a.ris").verdicts == check(csl, "a.json").verdicts == [verdict]
