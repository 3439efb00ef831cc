"""The folder where one model's training run keeps its work, so that any stage can resume."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from training.pipeline.sizes import SIZES, Size

FORMAT = 2


class RunSettings(BaseModel):
    format: int = FORMAT
    model: str
    fingerprint: str
    # The layers whose states are stored, in the order that they are stored in.
    layers: list[int]
    # The rest are kept as they were last given, so that the bare command resumes the same run.
    size: Size = SIZES["quick"]
    replays: int | None = None
    absence_weight: float = 0
    works: list[Path] = []
    qa: list[Path] = []
    text: Path | None = None
    wikitext: Path | None = None


@dataclass(frozen=True)
class Run:
    directory: Path

    @property
    def settings(self) -> Path:
        return self.directory / "settings.json"

    @property
    def plan(self) -> Path:
        return self.directory / "plan.jsonl"

    @property
    def most_cited(self) -> Path:
        return self.directory / "most-cited.jsonl"

    @property
    def replies(self) -> Path:
        return self.directory / "replies"

    @property
    def reused(self) -> Path:
        """A benchmark's replies, in the order that they are read again in."""
        return self.directory / "reused.jsonl"

    @property
    def checks(self) -> Path:
        return self.directory / "checks.jsonl"

    @property
    def labels(self) -> Path:
        return self.directory / "labels.jsonl"

    def fits(self, inputs: object) -> Path:
        """The folder for whatever is fitted to the labels. Other labels, or other `inputs`, get another folder."""
        digest = hashlib.sha256(self.labels.read_bytes() + repr(inputs).encode())
        return self.directory / "fits" / digest.hexdigest()[:16]

    @property
    def trials(self) -> Path:
        return self.directory / "trials"
