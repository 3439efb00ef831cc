import asyncio
from base64 import b64decode

import pytest

from guard.drafts.checking import Checked, check
from guard.drafts.proposals import proposals
from guard.drafts.reading import read_uploads
from guard.evidence.finding import Finding
from guard.evidence.records import Record
from guard.evidence.verifier import Verifier
from tests.helpers.drafts import ERROR, SLIP

CLOCKS = Record(title="Tidal Clocks", authors=("Zoë Prado",), venue="ICML", year=2021, source="dblp")
INVENTED = "@inproceedings{gone, title={Sand Clocks}, author={Bo Fenn}, pages={1--9}%s}\n"


def taken(content, change):
    for edit in reversed(change.edits):
        content = content[: edit.start] + b64decode(edit.base64) + content[edit.end :]
    return content


def replacements(content, *nearest):
    [draft] = read_uploads({"refs.bib": content})
    finding = Finding("not_found", "No record has it.", severity="fabricated", nearest=nearest)
    return [change for file in proposals([Checked(draft, [(draft.entries[0], finding)])]) for change in file.changes]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_one_correction_changes_only_its_own_bytes(encoding):
    text = f"% Müller and Schäfer{'' if encoding == 'cp1252' else ' 🙂'}\n{SLIP}{ERROR}".replace("\n", "\r\n")
    content = text.encode(encoding)
    [file] = proposals(asyncio.run(check(read_uploads({"refs.bib": content}), Verifier(None, None))))
    assert taken(content, file.changes[-1]) == text.replace("1991", "2001").encode(encoding)


@pytest.mark.parametrize(("encoding", "name"), [("utf-8", "Zoë"), ("cp1252", 'Zo{\\"e}')])
def test_a_nearest_work_keeps_the_key_the_line_ends_and_the_authors_own_fields(encoding, name):
    text = INVENTED % ', ids={old}, Annote="Für Kapitel 2", keywords=mine'
    content = text.replace("\n", "\r\n").encode(encoding)
    [change] = replacements(content, CLOCKS)
    assert taken(content, change).decode(encoding).split("\r\n") == [
        "@inproceedings{gone,",
        f"  author = {{Prado, {name}}},",
        "  title = {Tidal Clocks},",
        "  booktitle = {ICML},",
        "  year = {2021},",
        "  ids = {old},",
        '  annote = "Für Kapitel 2",',
        "  keywords = mine,",
        "}",
        "",
    ]


def test_a_nearest_work_is_offered_as_far_as_its_record_is_believed():
    updates = [{"notice": "retraction"}, {}, {"year": None}, {"source": "joined"}]
    changes = replacements((INVENTED % "").encode(), *(CLOCKS.model_copy(update=update) for update in updates))
    assert {change.nearest: change.doubtful for change in changes} == {
        1: [],
        2: ["year"],
        3: ["authors", "venue", "year"],
    }


def test_an_entry_that_others_inherit_from_is_not_replaced():
    assert replacements(f"{INVENTED % ''}@inbook{{part, title={{Ebb}}, crossref = {{Gone}}}}".encode(), CLOCKS) == []
