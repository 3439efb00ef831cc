"""The services' answers, kept between runs. Only answers are kept, never failures."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from guard.errors import UserError
from guard.evidence.records import Record

FORMAT = 1
DAY = 86_400
# Records change little, though they can be retracted. What is absent today may be indexed tomorrow.
FOUND_FOR, ABSENT_FOR = 14 * DAY, DAY
_RECORDS = TypeAdapter(list[Record])


class Cache:
    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, isolation_level=None, timeout=10)
            if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise UserError(f"{path} was written by a later citeprobe. Upgrade, or choose another --cache.")
            self._database.executescript(
                f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {FORMAT};
                CREATE TABLE IF NOT EXISTS answers (question TEXT PRIMARY KEY, records BLOB, expires REAL)"""
            )
            self._database.execute("DELETE FROM answers WHERE expires < ?", [time.time()])
        except (OSError, sqlite3.Error) as error:
            raise UserError(f"Cannot use the cache {path} ({error}). Delete it, or choose another --cache.") from error

    def get(self, question: str) -> list[Record] | None:
        query = "SELECT records FROM answers WHERE question = ? AND expires > ?"
        row = self._database.execute(query, [question, time.time()]).fetchone()
        return [record.tidied() for record in _RECORDS.validate_json(row[0])] if row else None

    def put(self, question: str, records: list[Record], seconds: float | None = None) -> None:
        expires = time.time() + (seconds or (FOUND_FOR if records else ABSENT_FOR))
        # A full disk or a long lock costs the next run a request, and should not cost this one its answer.
        with suppress(sqlite3.OperationalError):
            content = _RECORDS.dump_json(records, exclude_defaults=True)
            self._database.execute("REPLACE INTO answers VALUES (?, ?, ?)", [question, content, expires])

    def close(self) -> None:
        self._database.close()
