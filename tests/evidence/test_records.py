import gzip

import pytest

from guard.errors import UserError
from guard.evidence.citation import Citation, Evidence
from guard.evidence.judgement import judge
from guard.evidence.records import STARTER, Record, read_records


def test_every_starter_work_agrees_with_itself():
    works = list(read_records(STARTER))
    assert len({work.title for work in works}) > 300
    for work in works:
        values = {
            "title": work.title,
            "authors": ", ".join(work.authors),
            "venue": work.venue,
            "year": str(work.year),
            "doi": work.doi,
        }
        citation = Citation({field: value for field, value in values.items() if value})
        assert set(judge(citation, Evidence([work])).statuses.values()) == {"correct"}, work


@pytest.mark.parametrize(("name", "pack"), [("works.jsonl", bytes), ("WORKS.JSONL.GZ", gzip.compress)])
def test_works_files_are_read_as_people_save_them(tmp_path, name, pack):
    text = '\ufeff{"title": "A", "year": "2001", "authors": null}\r\n\r\n{"title": "B", "colour": "red"}'
    (tmp_path / name).write_bytes(pack(text.encode()))
    assert list(read_records(tmp_path / name)) == [Record(title="A", year=2001), Record(title="B")]


def test_a_bad_row_is_reported_with_its_line(tmp_path):
    (tmp_path / "works.jsonl").write_text('{"title": "A"}\n\n{"title": "B", "year": "soon"}')
    with pytest.raises(UserError, match=r"works.jsonl, line 3: .* year: "):
        list(read_records(tmp_path / "works.jsonl"))
