import pytest

from guard.evidence.citation import Citation
from guard.evidence.matching.venues import compare_venue, read_venue
from guard.evidence.records import Record
from tests.helpers.matching import hows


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
