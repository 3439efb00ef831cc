import pytest

from tests.helpers.drafts import FOREST, WRONG


@pytest.fixture
def draft(tmp_path, add_records):
    add_records([FOREST])
    (tmp_path / "refs.bib").write_bytes(WRONG.encode())
    return tmp_path / "refs.bib"
