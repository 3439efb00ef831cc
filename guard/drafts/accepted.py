"""Findings that an author has looked at and accepted. They are kept in a file beside the draft."""

import hashlib
import json
from collections.abc import Collection, Container, Iterable, Iterator
from itertools import combinations
from pathlib import Path

from filelock import SoftFileLock, Timeout
from pydantic import BaseModel

from guard.drafts.draft import Entry
from guard.errors import UserError
from guard.evidence.finding import Finding
from guard.evidence.matching.identifiers import ARXIV_PREFIX
from guard.files import replacing, rewrite
from guard.references import Detail, Field
from guard.text import squashed

FORMAT = 1
NAME = ".citeprobe-accepted.json"
LOCK_SECONDS = 30


class Accepted(BaseModel):
    format: int = FORMAT
    # Each finding's id, with words that tell a reader of the file what it was.
    findings: dict[str, str] = {}


def is_accepted(entry: Entry, finding: Finding, accepted: Collection[str]) -> bool:
    """A finding stays accepted when fewer of its fields are found wrong than were then, or more of them are read."""
    if not accepted:
        return False
    wrong = _wrong_fields(finding)
    others = [name for name in entry.citation.values if name not in wrong]
    return all(name in accepted for name in _detail_ids(entry, finding)) and any(
        _finding_id(entry, finding, [*wrong, *once_wrong], once_unread) in accepted
        for once_wrong in _subsets(others)
        for once_unread in _subsets([name for name in others if name not in once_wrong])
    )


def _subsets(fields: list[Field]) -> Iterator[tuple[Field, ...]]:
    return (subset for count in range(len(fields) + 1) for subset in combinations(fields, count))


def _finding_id(entry: Entry, finding: Finding, wrong: list[Field], unread: Container[Field] = ()) -> str:
    """Survives moving, renumbering and reformatting the entry. Changing a value, or a new fault, makes a new one."""
    read = entry.citation.values.items()
    values: list[tuple[str, str]] = sorted((name, squashed(value)) for name, value in read if name not in unread)
    values += [("arxiv", entry.citation.arxiv)] if entry.citation.arxiv else []
    notice = finding.retracted or finding.notice or False
    return hashlib.sha256(json.dumps([values, sorted(wrong), notice]).encode()).hexdigest()[:12]


def _detail_ids(entry: Entry, finding: Finding) -> dict[str, Detail]:
    """Each wrong detail is accepted on its own. An arXiv id is a part of the finding's own id, wherever it stands."""
    work, arxiv = _finding_id(entry, finding, []), (entry.citation.arxiv or "?").removeprefix(ARXIV_PREFIX)
    return {
        hashlib.sha256(json.dumps([work, name, squashed(detail.text)]).encode()).hexdigest()[:12]: name
        for name, detail in finding.wrong_details.items()
        if arxiv not in detail.text.lower()
    }


def _wrong_fields(finding: Finding) -> list[Field]:
    return [name for name, status in finding.statuses.items() if status == "wrong"]


def load_accepted(directory: Path) -> Accepted:
    path = directory / NAME
    try:
        accepted = Accepted.model_validate_json(path.read_text(encoding="utf-8-sig")) if path.exists() else Accepted()
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path}. Mend it or delete it. ({str(error).splitlines()[0]})") from error
    if accepted.format > FORMAT:
        raise UserError(f"{path} was written by a later citeprobe. Upgrade to read it.")
    return accepted


def accept(directory: Path, findings: Iterable[tuple[Entry, Finding]]) -> None:
    try:
        # This kind of lock works on network drives, and leaves no file among the user's.
        with SoftFileLock(directory / f"{NAME}.lock", timeout=LOCK_SECONDS):
            accepted = load_accepted(directory)
            for entry, finding in findings:
                name = entry.citation.values.get("title") or entry.label or ", ".join(entry.citation.identifiers)
                accepted.findings[_finding_id(entry, finding, _wrong_fields(finding))] = f"{name}: {finding.reason}"
                accepted.findings |= {key: f"{name}: {detail}" for key, detail in _detail_ids(entry, finding).items()}
            path, content = directory / NAME, f"{accepted.model_dump_json(indent=1)}\n".encode()
            if path.exists():
                rewrite(path, content)
            else:
                with replacing(path) as partial:
                    partial.write_bytes(content)
    except Timeout as error:
        raise UserError(f"Another citeprobe holds {error.lock_file}. If none is running, delete it.") from error
    except OSError as error:
        raise UserError(f"Cannot write {directory / NAME}: {error.strerror}") from error
