"""One work in two versions, and a comparison in words."""

from guard.evidence.records import Record

ADAM = {"title": "Adam: A Method for Stochastic Optimization", "authors": ("Diederik P. Kingma", "Jimmy Ba")}
PREPRINT = Record(**ADAM, venue="arXiv", year=2014, arxiv="1412.6980")
PUBLISHED = Record(**ADAM, venue="ICLR", year=2015, doi="10.5555/adam")


def hows(comparison):
    return "unknown" if comparison is None else ", ".join(difference.how for difference in comparison) or "correct"
