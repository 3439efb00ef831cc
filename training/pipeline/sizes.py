"""How much a training run does."""

import argparse
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Size:
    questions: int
    surveys: int
    # The most right, and the most wrong, values of a field that the analysis and the neurons take from a split.
    sample: int
    trial_prompts: int
    items: int
    qa_items: int
    # With every ablation and control of the two papers, and OpenAlex's rationed searches.
    is_full: bool


SIZES = {
    "quick": Size(questions=3000, surveys=50, sample=300, trial_prompts=100, items=500, qa_items=1000, is_full=False),
    "paper": Size(
        questions=9000, surveys=1200, sample=1000, trial_prompts=256, items=8000, qa_items=10_000, is_full=True
    ),
}
COUNTS = {
    "questions": "prompts that the model answers",
    "surveys": "prompts of the recall benchmark",
    "sample": "values of each class and split, for the analysis and the neurons",
    "trial_prompts": "prompts for each setting of a mitigation",
    "items": "works that wack asks about",
    "qa_items": "and questions, of each --qa file",
}


def chosen_size(options: argparse.Namespace, earlier: Size) -> Size:
    size = SIZES[options.size] if options.size else earlier
    return replace(size, **{name: count for name in COUNTS if (count := getattr(options, name)) is not None})
