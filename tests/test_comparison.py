import gzip
from datetime import date

import pytest
from guard.evidence.matching.comparison import best_match, compare, evident_faults, versions_of

from guard.errors import UserError
from guard.evidence.citation import Citation
from guard.evidence.matching.names import compare_authors, strangers
from guard.evidence.matching.titles import compare_title
from guard.evidence.matching.venues import compare_venue, is_side_track
from guard.evidence.records import STARTER, Record, read_records

RESNET = ("Kaiming He", "Xiangyu Zhang", "Shaoqing Ren", "Jian Sun")
ADAM = {"title": "Adam: A Method for Stochastic Optimization", "authors": ("Diederik P. Kingma", "Jimmy Ba")}
PREPRINT = Record(**ADAM, venue="arXiv", year=2014, arxiv="1412.6980")
PUBLISHED = Record(**ADAM, venue="ICLR", year=2015, doi="10.5555/adam")


@pytest.mark.parametrize(
    ("written", "known", "expected"),
    [
        ("Kaiming He, Xiangyu Zhang, Shaoqing Ren, and Jian Sun", RESNET, "correct"),
        ("Kaiming He, Xiangyu Zhang, Shaoqing Ren, Jian Sun", RESNET, "correct"),
        ("He, K., Zhang, X., Ren, S., & Sun, J.", RESNET, "correct"),
        ("He K, Zhang X, Ren S, Sun J", RESNET, "correct"),
        ("HE, K.; ZHANG, X.; REN, S.; SUN, J.", RESNET, "correct"),
        ("He, Kaiming, Xiangyu Zhang, Shaoqing Ren, and Jian Sun", RESNET, "correct"),
        ("He Kaiming, Zhang Xiang-Yu, Ren Shaoqing, Sun Jian", RESNET, "correct"),
        ("He, Zhang, Ren and Sun", RESNET, "correct"),
        ("He et. al.", RESNET, "correct"),
        ("He, Kaiming and Zhang, Xiangyu and others", RESNET, "correct"),
        ("Kaiming He and Xiangyu Zhang", RESNET, "wrong"),
        ("He, J., et al.", RESNET, "wrong"),
        ("Kevin He et al.", RESNET, "wrong"),
        ("K. He, X. Zhang, S. Ren, J. Sun, and G. Hinton", RESNET, "wrong"),
        ("K. He, K. He, S. Ren, J. Sun", RESNET, "wrong"),
        ("et al.", RESNET, "wrong"),
        ("Jiajun Zhang, Chengqing Zong", ("Jiajun Zhang", "Chengqing Zong"), "correct"),
        ("van der Maaten, L.", ("Laurens van der Maaten",), "correct"),
        ("Maaten, Laurens van der", ("Laurens van der Maaten",), "correct"),
        ("L. Kaiser", ("Łukasz Kaiser 0001",), "correct"),
        ('Schmidhuber, J{\\"u}rgen', ("Jürgen Schmidhuber",), "correct"),
        ("Juergen Schmidhuber", ("Jürgen Schmidhuber",), "correct"),
        ("García Márquez, G.", ("Gabriel García Márquez",), "correct"),
        ("Y. Le Cun", ("Yann LeCun",), "correct"),
        ("Tolkien JRR", ("J.R.R. Tolkien",), "correct"),
        ("Scott Fitzgerald", ("F. Scott Fitzgerald",), "correct"),
        ("Tom Cormen", ("Thomas H. Cormen",), "correct"),
        ("Michael B. Jordan", ("Michael I. Jordan",), "wrong"),
        ("Brian Herbert", ("Frank Herbert",), "wrong"),
        ("{Food and Agriculture Organization}", ("Food and Agriculture Organization",), "correct"),
        ("K. He, X. Zhang", ("Kaiming He", "others"), "unknown"),
        ("K. He", (), "unknown"),
        ("[Your Name]", (), "wrong"),
    ],
)
def test_authors(written, known, expected):
    assert compare_authors(written, Record(title="A work", authors=known)) == expected


def test_a_translator_may_be_left_out_of_a_book_but_not_its_author():
    book = Record(title="The Idiot", authors=("Fyodor Dostoyevsky", "Constance Garnett"), type="book")
    assert [compare_authors(name, book) for name in book.authors] == ["correct", "wrong"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("adam - a method for stochastic optimization.", "correct"),
        ("{A}dam: A Method for \\emph{Stochastic} Optimization", "correct"),
        ("Adam", "correct"),
        ("Adam: A Method for Convex Optimization", "wrong"),
        ("Adam: Not a Method for Stochastic Optimization", "wrong"),
    ],
)
def test_titles(written, expected):
    assert compare_title(written, PUBLISHED) == expected


@pytest.mark.parametrize(
    ("written", "known", "expected"),
    [
        ("NIPS", "Advances in Neural Information Processing Systems 30: Annual Conference, Long Beach, CA", "correct"),
        ("Proc. IEEE Conf. Comput. Vis. Pattern Recognit.", "CVPR", "correct"),
        ("Proceedings of the Thirty-Second International Conference on Machine Learning", "ICML", "correct"),
        ("J Mach Learn Res", "Journal of Machine Learning Research", "correct"),
        ("Neural Comput", "Neural Computation", "correct"),
        ("Proc Natl Acad Sci", "PNAS", "correct"),
        ("Expert Systems with Applications", "ESWA", "correct"),
        ("CoRR", "arXiv", "correct"),
        ("Machine Learning", "ICML", "wrong"),
        ("Machine Learning", "Journal of Machine Learning Research", "wrong"),
        (
            "International Conference on Computer Vision",
            "Computer Vision - ECCV 2016 - 14th European Conference",
            "wrong",
        ),
        ("International Conference on Machine Learning and Data Science", "ICML", "wrong"),
        ("Nature", "Science", "wrong"),
        ("Nature", "Nature Communications", "wrong"),
        ("MICCAI", "Lecture Notes in Computer Science", "unknown"),
        ("ICLR", "arXiv", "unknown"),
        ("ICLR", None, "unknown"),
    ],
)
def test_venues(written, known, expected):
    assert compare_venue(written, known) == expected


@pytest.mark.parametrize(
    ("values", "versions", "expected"),
    [
        ({"venue": "arXiv", "year": "2014"}, [PREPRINT, PUBLISHED], ["correct", "correct"]),
        ({"venue": "ICLR", "year": "2015"}, [PREPRINT, PUBLISHED], ["correct", "correct"]),
        ({"venue": "ICLR", "year": "2014"}, [PREPRINT, PUBLISHED], ["correct", "wrong"]),
        ({"venue": "ICML", "year": "2015"}, [PREPRINT, PUBLISHED], ["wrong", "correct"]),
        ({"venue": "arXiv", "year": "2014"}, [PUBLISHED], ["unknown", "unknown"]),
        ({"venue": "ICLR", "year": "2015"}, [PREPRINT], ["unknown", "unknown"]),
        ({"doi": "https://doi.org/10.5555/ADAM"}, [PREPRINT, PUBLISHED], ["correct"]),
        ({"doi": "10.48550/arXiv.1412.6980"}, [PREPRINT, PUBLISHED], ["correct"]),
        ({"doi": "10.48550/arXiv.1412.6981"}, [PREPRINT, PUBLISHED], ["wrong"]),
        ({"doi": "10.5555/eve"}, [PREPRINT, PUBLISHED], ["wrong"]),
        ({"doi": "10.5555/eve"}, [PREPRINT], ["unknown"]),
    ],
)
def test_a_preprint_and_its_publication_are_one_work_but_keep_their_own_fields(values, versions, expected):
    assert list(compare(values, versions).values()) == expected


def test_a_greek_symbol_equals_its_name():
    assert {compare_title(title, Record(title="beta-VAE")) for title in ("β-VAE", "$\\beta$-VAE")} == {"correct"}


def test_strangers_are_named_whole():
    assert strangers("He, Kevin and Zhang, Xiangyu and Ren, S. T.", Record(title="A", authors=RESNET[:2])) == [
        "He, Kevin",
        "Ren, S. T.",
    ]


def test_some_faults_need_no_source():
    late = str(date.today().year + 2)
    assert evident_faults({"authors": "John Doe", "year": late, "doi": "10.1145/XXXXXXX"}) == {"authors", "year", "doi"}
    assert not evident_faults({"authors": "John Smith", "year": "2020", "doi": "10.1016/S0022-2836(05)80360-2"})


def test_authors_choose_between_works_with_one_title():
    book = Record(title="Deep Learning", authors=("Ian Goodfellow",), year=2016)
    article = Record(title="Deep learning", authors=("Yann LeCun", "Geoffrey Hinton"), year=2015)
    match = best_match({"title": "Deep Learning", "authors": "LeCun, Y.", "year": "2016"}, [book, article])
    assert versions_of(match, [book, article]) == [article]


def test_every_starter_work_agrees_with_itself():
    works = list(read_records(STARTER))
    assert len({work.title for work in works}) > 300
    for work in works:
        values = {
            "title": work.title,
            "authors": ", ".join(work.authors),
            "venue": work.venue,
            "year": str(work.year),
            "doi": work.doi,
        }
        assert set(compare({field: value for field, value in values.items() if value}, [work]).values()) == {
            "correct"
        }, work


@pytest.mark.parametrize(("name", "pack"), [("works.jsonl", bytes), ("WORKS.JSONL.GZ", gzip.compress)])
def test_works_files_are_read_as_people_save_them(tmp_path, name, pack):
    text = '\ufeff{"title": "A", "year": "2001", "authors": null}\r\n\r\n{"title": "B", "colour": "red"}'
    (tmp_path / name).write_bytes(pack(text.encode()))
    assert list(read_records(tmp_path / name)) == [Record(title="A", year=2001), Record(title="B")]


def test_a_bad_row_is_reported_with_its_line(tmp_path):
    (tmp_path / "works.jsonl").write_text('{"title": "A"}\n\n{"title": "B", "year": "soon"}')
    with pytest.raises(UserError, match=r"works.jsonl, line 3: .* year: "):
        list(read_records(tmp_path / "works.jsonl"))


def test_a_journals_name_is_no_side_track_and_a_thesis_with_a_doi_is_no_paper():
    venues = [
        "Demography",
        "Journal of Democracy",
        "Computers in Industry",
        "ACL System Demonstrations",
        "EMNLP (Industry)",
    ]
    assert list(map(is_side_track, venues)) == [False, False, False, True, True]
    assert Citation.from_text({"title": "Tides", "doi": "10.5555/1"}, "Tides. PhD thesis. 10.5555/1").kind == "other"
