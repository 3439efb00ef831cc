import pytest

from tests.helpers.reports import values

WORKS = """
memory:
  type: Article
  title: {value: "Long {Short-Term} Memory", short: LSTM}
  author:
    - &sepp {name: Hochreiter, given-name: Sepp}
    - Schmidhuber, Jürgen
  serial-number: {doi: 10.1162/neco.1997.9.8.1735}
  parent: &journal
    - {title: Neural Computation, date: 1997-11-15}
2020:
  <<: {type: web, title: Unused}
  title: No
  author: *sepp
  parent: *journal
"""


def test_a_hayagriva_file_alone(check):
    result = check(WORKS, "works.yml")
    assert [(row["label"], row["verdict"]) for row in result.references] == [
        ("memory", "verified"),
        ("2020", "unchecked"),
    ]
    shared = {"venue": "Neural Computation", "year": "1997"}
    assert list(map(values, result.references)) == [
        shared | {"title": "Long Short-Term Memory", "authors": "Sepp Hochreiter; Schmidhuber, Jürgen", "doi": "10.1162/neco.1997.9.8.1735"},
        shared | {"title": "No", "authors": "Sepp Hochreiter"},
    ]  # fmt: skip


def test_a_folders_other_yaml_is_skipped(check, tmp_path):
    others = ["info: {title: An API, type: object}", "title: {{ broken", "- {id: 1, title: Home}", "on: push"]
    for number, text in enumerate([WORKS, *others]):
        (tmp_path / f"{number}.yaml").write_text(text)
    assert [file["path"] for file in check(None, ".").files] == ["0.yaml"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a0: &a0 [x]\n" + "".join(f"a{level + 1}: &a{level + 1} [*a{level}, *a{level}]\n" for level in range(40)), "too much text"),
        ("a: &a [*a]", "not defined before"),
        ("[" * 200 + "]" * 200, "50 levels"),
        ("a: b\n\tc: d", "line 2"),
    ],
    ids=["doubling", "circle", "deep", "tab"],
)  # fmt: skip
def test_yaml_that_cannot_be_read_says_why(check, text, message):
    result = check(text, "works.yml")
    assert result.code == 2 and message in result.problems[0]["message"]


def test_a_tag_is_not_obeyed(check):
    [reference] = check("k: {type: book, title: !!python/name:os.sep Dune}", "works.yml").references
    assert values(reference) == {"title": "Dune"}
