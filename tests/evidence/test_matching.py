import gzip
from datetime import date

import pytest

from guard.errors import UserError
from guard.evidence.citation import Citation, Evidence
from guard.evidence.faults import evident_faults
from guard.evidence.judgement import judge
from guard.evidence.matching.authors import compare_authors
from guard.evidence.matching.identifiers import find_arxiv_doi
from guard.evidence.matching.titles import compare_title
from guard.evidence.matching.venues import compare_venue, read_venue
from guard.evidence.records import STARTER, Record, read_records

RESNET = ("Kaiming He", "Xiangyu Zhang", "Shaoqing Ren", "Jian Sun")
ADAM = {"title": "Adam: A Method for Stochastic Optimization", "authors": ("Diederik P. Kingma", "Jimmy Ba")}
PREPRINT = Record(**ADAM, venue="arXiv", year=2014, arxiv="1412.6980")
PUBLISHED = Record(**ADAM, venue="ICLR", year=2015, doi="10.5555/adam")


def hows(comparison):
    return "unknown" if comparison is None else ", ".join(difference.how for difference in comparison) or "correct"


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
        ("Kaiming He and Xiangyu Zhang", RESNET, "omitted"),
        ("He, J., et al.", RESNET, "replaced"),
        ("Kevin He et al.", RESNET, "replaced"),
        ("K. He, X. Zhang, S. Ren, J. Sun, and G. Hinton", RESNET, "extended"),
        ("K. He, K. He, S. Ren, J. Sun", RESNET, "repeated, omitted"),
        ("et al.", RESNET, "unknown"),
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
        ("Michael B. Jordan", ("Michael I. Jordan",), "replaced"),
        ("Brian Herbert", ("Frank Herbert",), "replaced"),
        ("{Food and Agriculture Organization}", ("Food and Agriculture Organization",), "correct"),
        ("K. He, X. Zhang", ("Kaiming He", "others"), "unknown"),
        ("K. He", (), "unknown"),
        ("Yann LeCun, Andrew Ng", RESNET, "other"),
        ("K. He, G. Hinton, X. Zhang, S. Ren, J. Sun", RESNET, "added"),
        ("Kaiming He, Xiangyu Zhang, Shaoqing Ren, Eric Sun", RESNET, "renamed"),
        ("Kaiming He, Xavier Zhang, Shaoqing Ren, Jian Sun", RESNET, "misnamed"),
        ("Kaiming He, Xiangyu Zhnag, Shaoqing Ren, Jian Sun", RESNET, "spelling"),
        ("Lowe, David G.", ("G. LoweDavid",), "correct"),
        ("Laskin, Misha and Wildes, Richard P", ("Michael Laskin", "Rick Wildes"), "correct"),
        ("Jelinek, Frederick and Kumar, Akash", ("Fredrick Jelinek", "Aakash Kumar"), "correct"),
        ("Moreno-Noguer, Francesc and Philip, S Yu", ("Francesc Moreno", "Philip S. Yu"), "correct"),
        ("Amir Gholami", ("Amir Gholaminejad",), "correct"),
    ],
)
def test_authors(written, known, expected):
    assert hows(compare_authors(written, Record(title="A work", authors=known))) == expected


def test_a_translator_may_be_left_out_of_a_book_but_not_its_author():
    book = Record(title="The Idiot", authors=("Fyodor Dostoyevsky", "Constance Garnett"), type="book")
    assert [hows(compare_authors(name, book)) for name in book.authors] == ["correct", "omitted"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("adam - a method for stochastic optimization.", "correct"),
        ("{A}dam: A Method for \\emph{Stochastic} Optimization", "correct"),
        ("Adam", "correct"),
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
        ("Machine Learning", "ICML", "other"),
        ("Machine Learning", "Journal of Machine Learning Research", "other"),
        (
            "International Conference on Computer Vision",
            "Computer Vision - ECCV 2016 - 14th European Conference",
            "other",
        ),
        ("International Conference on Machine Learning and Data Science", "ICML", "unrecognised"),
        ("Nature", "Science", "other"),
        ("Nature", "Nature Communications", "other"),
        ("MICCAI", "Lecture Notes in Computer Science", "unknown"),
        ("ICLR", "arXiv", "unknown"),
        ("ICLR", None, "unknown"),
        (
            "Proceedings of HLT/NAACL",
            "Proceedings of the 2003 Human Language Technology Conference of the North American Chapter of the Association for Computational Linguistics",
            "correct",
        ),
        (
            "ACL",
            "Proceedings of the 21st International Conference on Computational Linguistics and 44th Annual Meeting of the Association for Computational Linguistics",
            "correct",
        ),
        ("IEEE IT", "TIT", "correct"),
        ("IEEE T-IP", "TIP", "correct"),
        ("Information and Computation", "IANDC", "correct"),
        ("16th International Workshop on Quality of Service", "IWQoS", "correct"),
        ("Science", "SC", "other"),
        ("IEEE TSMC", "IEEE Transactions on Cybernetics", "unrecognised"),
        ("Fundamenta Informaticae", "FUIN", "unrecognised"),
        ("SIGMOD Record", "SIGMOD", "unrecognised"),
        ("ACM SIGPLAN Notices", "PPoPP", "unrecognised"),
        ("bioRxiv", "arXiv", "unknown"),
    ],
)
def test_venues(written, known, expected):
    assert hows(compare_venue(written, Record(title="A work", venue=known))) == expected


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
    work = {"title": ADAM["title"], "authors": "Kingma and Ba"} | ({} if "year" in values else {"year": "2015"})
    statuses = judge(Citation(work | values), Evidence(versions)).statuses
    assert [statuses[field] for field in values] == expected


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


def test_strangers_are_named_whole():
    [difference] = compare_authors("He, Kevin and Zhang, Xiangyu and Ren, S. T.", Record(title="A", authors=RESNET[:2]))
    assert difference.names == ("He, Kevin", "Ren, S. T.")


@pytest.mark.parametrize(
    ("text", "arxiv_id"),
    [
        ("CoRR, abs/1412.6980", "1412.6980"),
        ("https://arxiv.org/abs/hep-th/9901001v2", "hep-th/9901001"),
        ("https://www.sciencedirect.com/science/article/abs/pii/0893608089900208", None),
        ("https://example.org/abs/2101.00001", None),
    ],
)
def test_only_arxivs_links_hold_its_ids(text, arxiv_id):
    assert find_arxiv_doi(text) == (arxiv_id and f"10.48550/arxiv.{arxiv_id}")


def test_some_faults_need_no_source():
    late = str(date.today().year + 2)
    assert set(evident_faults({"authors": "John Doe", "year": late, "doi": "10.1145/XXXXXXX"})) == {
        "authors",
        "year",
        "doi",
    }
    assert not evident_faults({"authors": "John Smith", "year": "2020", "doi": "10.1016/S0022-2836(05)80360-2"})


def test_authors_choose_between_works_with_one_title():
    book = Record(title="Deep Learning", authors=("Ian Goodfellow",), year=2016)
    article = Record(title="Deep learning", authors=("Yann LeCun", "Geoffrey Hinton"), year=2015)
    citation = Citation({"title": "Deep Learning", "authors": "LeCun, Y.", "year": "2016"})
    assert judge(citation, Evidence([book, article])).record == article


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
        citation = Citation({field: value for field, value in values.items() if value})
        assert set(judge(citation, Evidence([work])).statuses.values()) == {"correct"}, work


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
    assert [read_venue(name).kind == "side track" for name in venues] == [False, False, False, True, True]
    assert Citation.from_text({"title": "Tides", "doi": "10.5555/1"}, "Tides. PhD thesis. 10.5555/1").kind == "other"
