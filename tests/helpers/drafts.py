"""References that the tests of drafts share. The real works among them are in the starter list."""

FOREST_LINE = "Leo Breiman. Random forests. Machine Learning, 45(1):5–32, 2001."
MEMORY_LINE = (
    "Sepp Hochreiter and Jürgen Schmidhuber. Long short-term memory. Neural Computation, 9(8):1735–1780, 1997."
)
BIB = """@Article{rf, Author = {Breiman, Leo}, TITLE = "Random Forests",
  % journal = {Nature},
  journal = {Machine Learning}, year = 2001}

% @article{old, title={Dropped}}
@article{lstm, author = {Hochreiter, Sepp AND Schmidhuber, J{\\"u}rgen}, title = {Long Short-Term
  Memory}, crossref = {nc}}
"""
PARENT = "@proceedings{nc, title={Neural Computation}, date={1997-11}}"


def is_all_correct(references):
    """Whether they are two references, each with four fields that are confirmed."""
    statuses = [[field["status"] for field in reference["fields"].values()] for reference in references]
    return statuses == [["correct"] * 4] * 2


WRONG = (
    '\ufeff% Müller  \r\n@string{v = "Nature"}\r\n'
    '@article{rf,\r\n\tTitle = "Random Forests" ,\r\n\tauthor={Breiman, Leo},journal = v,\r\n\tdate = {1999-10}, doi = {https://doi.org/10.5555/x}}\r\n'
    "@article{made-up, title={Herons of the Moon}, author={Doe, John}, year=2099}"
)
FOREST = {
    "title": "Random Forests",
    "authors": ["Leo Breiman"],
    "venue": "Machine Learning",
    "year": 2001,
    "doi": "10.1023/a:1010933404324",
}
SLIP = "@article{slip, title={Long Short-Term Memory}, author={Sepp Hochreiter}, journal={Neural Computation}, year=1997}\n"
ERROR = "@article{error, title={Random Forests}, author={Leo Breiman}, journal={Machine Learning}, year=1991}\n"
FABRICATED = "@misc{fabricated, title={Herons of the Moon}, author={Doe, John}, year=2020}\n"
OPEN_YEAR = "@article{open%d, title={Random Forests}, author={Leo Breiman}, journal={Machine Learning}, year=2002}\n"
