"""How much a training run does."""

from dataclasses import dataclass
from typing import Literal

SizeName = Literal["quick", "paper"]


@dataclass(frozen=True)
class Size:
    questions: int
    surveys: int
    # The most right, and the most wrong, values of a field that the analysis and the neurons take from a split.
    sample: int
    trial_prompts: int
    items: int
    qa_items: int
    # A full run has every ablation and control of the two papers, and spends rationed searches.
    is_full: bool
    chats: int = 600
    half_known: int = 200


SIZES: dict[SizeName, Size] = {
    "quick": Size(questions=3000, surveys=50, sample=300, trial_prompts=100, items=500, qa_items=1000, is_full=False),
    "paper": Size(
        questions=9000,
        surveys=1200,
        chats=1500,
        sample=1000,
        half_known=500,
        trial_prompts=256,
        items=8000,
        qa_items=10_000,
        is_full=True,
    ),
}
# The counts that an option can override, each with that option's help.
COUNTS = {
    "questions": "how many prompts the model answers",
    "surveys": "how many prompts the recall benchmark has",
    "chats": "how many more prompts are worded as in a chat",
    "half_known": "how many values that the model gets right only sometimes the mitigations are tried on",
    "sample": "how many right, and how many wrong, values the analysis and the neurons take from each split",
    "trial_prompts": "how many prompts each setting of a mitigation is tried on",
    "items": "how many works the wack stage asks about",
    "qa_items": "how many questions the wack stage takes from each --qa file",
}
