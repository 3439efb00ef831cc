import pytest

from guard.evidence.matching.titles import compare_title
from guard.evidence.records import Record
from tests.helpers.matching import PUBLISHED, hows


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("adam - a method for stochastic optimization.", "correct"),
        ("{A}dam: A Method for \\emph{Stochastic} Optimization", "correct"),
        ("Adam", "correct"),
        ("📚 Adam: A Method for Stochastic Optimization ⭐️", "correct"),
        ("Adam: A Method for Convex Optimization", "other"),
        ("Adam: A Method for Stochastic Optimisation", "correct"),
        ("Adam: A Method for Stochastc Optimization", "spelling"),
        ("Adam: The Method of Stochastic Optimization", "small words"),
        ("Adam: A Method for Stochastic Optimization. arXiv e-prints", "part"),
        ("Adam: Not a Method for Stochastic Optimization", "other"),
    ],
)
def test_titles(written, expected):
    assert hows(compare_title(written, PUBLISHED)) == expected


@pytest.mark.parametrize(
    ("written", "known"),
    [
        ("β-VAE", "beta-VAE"),
        ("$\\beta$-VAE", "beta-VAE"),
        ("An image is worth 16× 16 words: Transformers at scale", "An Image is Worth 16x16 Words: Transformers at Scale"),
        ("Gaze prediction in dynamic 360 videos", "Gaze Prediction in Dynamic 360° Videos"),
        ("Sparse recovery using l1-constrained programming", "Sparse recovery using $$\\ell _1$$ constrained programming"),
    ],
)  # fmt: skip
def test_mathematics_may_be_set_in_any_way(written, known):
    assert compare_title(written, Record(title=known)) == []
