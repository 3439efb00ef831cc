import pytest

from guard.guarding.backend import ReplyRequest
from guard.proxy.backends.additions import body_of

PART = {"type": "text", "text": "Papers?"}


@pytest.mark.parametrize(
    ("content", "extended"), [("Papers?", "Papers? Works."), ([PART], [PART, {"type": "text", "text": " Works."}])]
)
def test_the_works_come_ahead_of_an_answer_that_the_client_has_begun(content, extended):
    begun = {"role": "assistant", "content": "1."}
    request = ReplyRequest(body={"messages": [{"role": "user", "content": content}, begun]}, offer=" Works.")
    assert body_of(request)["messages"] == [{"role": "user", "content": extended}, begun]
