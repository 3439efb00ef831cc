"""Small input has a small cost. Work is counted, or is so large when quadratic that the test would not end."""

import pytest

from guard.references import ReferenceParser, Tagger


@pytest.mark.parametrize("text", ["~" * 100_000 + "`", '["' + '\\"' * 100_000], ids=["fence", "string"])
def test_a_reply_that_is_never_closed(monkeypatch, text):
    monkeypatch.setattr(Tagger, "tag", lambda *_: [])
    assert not ReferenceParser().read(text)
