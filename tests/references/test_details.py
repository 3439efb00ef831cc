import pytest

from guard.evidence.citation import Citation
from guard.references import ReferenceParser
from guard.references.details import details_of

LSTM = "Hochreiter, S., & Schmidhuber, J. (1997). Long short-term memory."
PLACE = {"volume": "9", "issue": "8", "pages": "1735-1780"}
DATES = ("1997, 12, 31", "1997. 12. 31", "1997 12 01", "1997, 12, 6-12", "31, 12, 1997", "12, 31, 1997")


def read(text):
    [reference] = ReferenceParser().read(text)
    citation = Citation.from_reference(reference, text)
    for written in details_of(reference, text).written.values():
        assert text[written.start : written.end] == written.value
    return {name: value for name, value in citation.details.items() if name not in citation.unclear_details}


@pytest.mark.parametrize(
    ("text", "details"),
    [
        (f"1. {LSTM} *Neural Computation*, *9*(8), 1735-1780.", PLACE),
        (f"1. {LSTM} Neural Computation, vol. 9, no. 8, pp. 1735-1780.", PLACE),
        ("1. Hochreiter S, Schmidhuber J. Long short-term memory. Neural Comput. 1997 Nov 15;9(8):1735-80. PMID: 9377276.", PLACE | {"pages": "1735-80", "pmid": "9377276"}),
        ("[1] Sepp Hochreiter and Jürgen Schmidhuber. 1997. Long short-term memory. Neural Computation 9, 8 (Nov. 1997), 1735-1780.", PLACE),
        ('1. Hochreiter, Sepp. "Long Short-Term Memory." *Neural Computation* 9.8 (1997): 1735-1780.', PLACE),
        ("[3] S. Weinberg, Phys. Rev. Lett. 19, 1264 (1967).", {"volume": "19", "pages": "1264"}),
        (f"1. {LSTM} *PLoS ONE*, 12(3), e0173664.", {"volume": "12", "issue": "3", "pages": "e0173664"}),
        (f"1. {LSTM} In *Proceedings of CVPR* (pp. 770–778). https://aclanthology.org/N19-1423", {"pages": "770–778", "url": "https://aclanthology.org/N19-1423"}),
        ("1. Kuhn, T. S. (1962). *The Structure of Scientific Revolutions*. University of Chicago Press. ISBN 0-226-45808-3.", {"publisher": "University of Chicago Press", "isbn": "0-226-45808-3"}),
        ("Title: Long short-term memory\nAuthors: Sepp Hochreiter\nJournal: Neural Computation\n**Volume:** 9, Issue: 8\nPages: 1735-1780\nPMID: 9377276\n", PLACE | {"pmid": "9377276"}),
        ('{"title": "Long short-term memory", "author": "Sepp Hochreiter", "volume": 9, "issue": "8", "pages": "1735-1780", "isbn": null, "abstract": "See p. 4."}', PLACE),
        ("| Title | Authors | Volume | Issue | Pages |\n|---|---|---|---|---|\n| Long short-term memory | Sepp Hochreiter | 9 | 8 | 1735-1780 |\n", PLACE),
        ("@article{a, title={Long short-term memory}, volume=9, number={8}, pages={1735-1780}, eprint={1409.1556}}", PLACE | {"arxiv": "1409.1556"}),
        ("@techreport{a, title={Long short-term memory}, number={207}, volume={abs/1409.1556}}", {"arxiv": "1409.1556"}),
        (f"1. {LSTM} Neural Comput. 1997 11 15;9(8):1735-1780.", PLACE),
        (f"1. {LSTM} *Neural Computation* 9, no. 8 (15 November 1997): 1735-1780.", PLACE),
        (f"1. {LSTM} *Neural Computation*, n.s., 9/8 (1997), 1735-1780.", PLACE),
        (f"1. {LSTM} *Neural Computation*, v. 9, n. 8, p. 1735-1780.", PLACE),
        (f"1. {LSTM} Neural Comput. 1997;9 Suppl 2:4S-9S.", {"volume": "9", "issue": "Suppl 2", "pages": "4S-9S"}),
        (f"1. {LSTM} Neural Comput. 1997;9(8 Pt 1):iii-v.", {"volume": "9", "issue": "8 Pt 1", "pages": "iii-v"}),
        (f"1. {LSTM} *Neural Computation*, vol. 9, Art. no. 550.", {"volume": "9", "pages": "550"}),
        ("1. Benedict Anderson, *Imagined Communities* (London: Verso, 1983), 6.", {"pages": "6"}),
        ("@article{a, title={Long short-term memory}, note={PMID: 9377276\nPublisher: MIT Press}}", {"pmid": "9377276"}),
        (f"1. {LSTM} Neural Comput [Internet]. 1997 Nov [cited 2020 Mar 3];9(8):1735-1780.", PLACE),
        ("1. Hochreiter, S. Long short-term memory. Neural Comput. 1997, 9, 1735.", {"volume": "9", "pages": "1735"}),
        ("1. Hochreiter, S. Long short-term memory. Neural Comput. 1997, 9, 31-45.", {"volume": "9", "pages": "31-45"}),
        *((f"1. Hochreiter, S. Long short-term memory. Neural Computation, {date}.", {}) for date in DATES),
        # A day, a description, a count, a second place and the DOI's own link are none of its details.
        (f"1. {LSTM} *The New Yorker*, 15 Feb.", {}),
        (f"1. {LSTM} *Neural Computation*. The proof that it needs is on p. 12.", {}),
        (f"1. {LSTM} *Neural Computation*. See p. 12.", {}),
        (f"1. {LSTM} *Neural Computation*. https://aclanthology.org/2023.acl-long.1 23", {}),
        (f"1. {LSTM} *Neural Computation*. 120-150 minutes to read.", {}),
        (f"1. {LSTM} *Neural Computation*, 45,000 citations.", {}),
        (f"1. {LSTM} *Neural Computation* 9, 1,735-1,780.", {}),
        (f"1. {LSTM} *Neural Computation*, pp. 1735-1780. Reprinted pp. 12-57.", {}),
        (f"1. {LSTM} *Neural Computation*; repr. Collected Papers, pp. 12-57.", {}),
        (f"1. {LSTM} *Neural Computation*. Erratum in: Neural Comput. PMID: 9377277.", {}),
        (f"1. {LSTM} *Neural Computation*. PMID: 9 377 276.", {}),
        ("[1] S. Hochreiter and J. Schmidhuber. Long short-term memory. Neural Computation, 1997. 3, 7", {}),
        (f"1. {LSTM} *Neural Computation*. https://doi.org/10.1162%2Fneco.1997.9.8.1735?utm_source=x", {}),
    ],
)  # fmt: skip
def test_what_is_read_cleanly(text, details):
    assert read(text) == details


@pytest.mark.parametrize(
    "text",
    [
        "1. Hanahan D, Weinberg RA. The hallmarks of cancer. Cell [Internet]. 2000 Jan 7 [cited 2020 Mar 3];9:1735-80.",
        f"1. {LSTM} *Neural Computation*, Band 9, Heft 8, S. 1735-80.",
        '{"title": "Long short-term memory", "author": "Sepp Hochreiter", "journal": "Neural Comput. 9(8), 1735-80"}',
    ],
)
def test_pages_in_an_unusual_place_are_read_with_doubt(text):
    [reference] = ReferenceParser().read(text)
    details = details_of(reference, text)
    pages = details.written["pages"]
    assert (text[pages.start : pages.end], "pages" in details.unclear) == ("1735-80", True)
