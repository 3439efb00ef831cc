"""The services' answers, kept between runs. Only answers are kept, never failures."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from guard.errors import UserError
from guard.evidence.records import Record

FORMAT = 1
DAY = 86_400
# Records change little, though they can be retracted. What is absent today may be indexed tomorrow.
FOUND_FOR, ABSENT_FOR = 14 * DAY, DAY
_RECORDS = TypeAdapter(list[Record])


class AnswerCache:
    """It can always be filled again, so one that is damaged is started afresh, whenever the damage shows."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._open()
            except sqlite3.DatabaseError as error:
                if not _is_damage(error) or not self._may_be_cache():
                    raise
                self._start_afresh()
        except (OSError, sqlite3.Error) as error:
            raise UserError(f"Cannot use the cache {path} ({error}). Delete it, or choose another --cache.") from error

    def get(self, question: str) -> list[Record] | None:
        row = self._run("SELECT records FROM answers WHERE question = ? AND expires > ?", question, time.time())
        # A damaged answer is asked for again.
        with suppress(ValidationError):
            return [record.tidied() for record in _RECORDS.validate_json(row[0])] if row else None
        return None

    def put(self, question: str, records: list[Record], seconds: float | None = None) -> None:
        expires = time.time() + (seconds or (FOUND_FOR if records else ABSENT_FOR))
        content = _RECORDS.dump_json(records, exclude_defaults=True)
        self._run("REPLACE INTO answers VALUES (?, ?, ?)", question, content, expires)

    def close(self) -> None:
        self._database.close()

    def _open(self) -> None:
        self._database = sqlite3.connect(self._path, isolation_level=None, timeout=10)
        if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise UserError(f"{self._path} was written by a later citeprobe. Upgrade, or choose another --cache.")
        tables = [name for (name,) in self._database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        if tables and "answers" not in tables:
            raise UserError(f"{self._path} is another program's database. Choose another --cache.")
        self._database.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {FORMAT};
            CREATE TABLE IF NOT EXISTS answers (question TEXT PRIMARY KEY, records BLOB, expires REAL)"""
        )
        self._database.execute("DELETE FROM answers WHERE expires < ?", [time.time()])

    def _run(self, statement: str, *values: object) -> Any:
        """A full disk, a long lock or damage costs a request, and should not cost an answer."""
        try:
            return self._database.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            if _is_damage(error):
                with suppress(OSError, sqlite3.Error):
                    self._start_afresh()
            return None

    def _may_be_cache(self) -> bool:
        """A slip in `--cache` can name a file of the user's, which must not be deleted."""
        with self._path.open("rb") as file:
            return self._path.name in ("cache", "cache.sqlite") or b"CREATE TABLE answers" in file.read(65_536)

    def _start_afresh(self) -> None:
        self._database.close()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self._path.resolve()}{suffix}").unlink(missing_ok=True)
        self._open()


def _is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
