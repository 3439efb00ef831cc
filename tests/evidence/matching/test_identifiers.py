import pytest

from guard.evidence.matching.identifiers import find_arxiv_doi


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
