import asyncio

import pytest

from guard.evidence.citation import Citation
from guard.evidence.settings import open_verifier
from guard.evidence.verifier import Verifier

TITLE = "Batch Normalization: Accelerating Deep Network Training by Reducing Internal Covariate Shift"
VALUES = {"title": TITLE, "authors": "Ioffe and Szegedy", "year": "2015"}
ENTRY, OTHER = f"**{TITLE}** by Ioffe and Szegedy (2015)", "Very Deep Convolutional Networks"
LINK, DOI = "https://arxiv.org/abs/1409.1556", "10.1109/CVPR.2016.90"
VERIFIER = Verifier(None, None)


def finding_of(text, **values):
    return asyncio.run(VERIFIER.verify([Citation.from_text(values, text)]))[0]


@pytest.mark.parametrize(
    "text",
    [
        f"[{TITLE}]({LINK}) – Ioffe and Szegedy, 2015",
        f"{ENTRY}. {LINK}",
        f"{ENTRY}. https://arxiv.org/html/1409.1556v2",
        f"{ENTRY}, arXiv:1409.1556",
        f"{ENTRY}. Technical report, Google, arXiv:1409.1556",
        f"{ENTRY}. It speeds up the training of nets. [Read it here]({LINK})",
        f"{ENTRY}: it speeds up the training of nets.\n   - Link: {LINK}",
    ],
)
def test_a_link_to_another_work_is_named(text):
    finding = finding_of(text, **VALUES)
    assert finding.verdict == "mismatch" and f"belongs to another work, “{OTHER}" in finding.reason


@pytest.mark.parametrize(
    "description",
    [
        f"It speeds up the training of nets such as [VGG]({LINK}).",
        f"Tested on [VGG]({LINK}).",
        "Builds on VGG (arXiv:1409.1556).",
        f"See also {LINK}",
        f"It was later used in ResNet (https://doi.org/{DOI}).",
    ],
)
def test_a_link_in_the_description_is_not_the_entrys(description):
    values = VALUES | ({"doi": DOI} if DOI in description else {})
    assert finding_of(f"{ENTRY}. {description}", **values).verdict == "verified"


@pytest.mark.parametrize(
    ("text", "values", "verdict", "words"),
    [
        (LINK, {}, "verified", f"Its arXiv id resolves to “{OTHER}"),
        (f"https://doi.org/{DOI}", {"doi": DOI}, "verified", "Its DOI resolves to “Deep Residual Learning"),
        ("arXiv:1409.99999", {}, "mismatch", "is malformed"),
        ("arXiv:2409.99999", {}, "unchecked", "No source that was asked has its arXiv id"),
        (f"Counting herons by train. {LINK}", {}, "unchecked", f"resolves to “{OTHER}"),
        ("K. Simonyan et al., arXiv:1409.1556", {"authors": "K. Simonyan et al."}, "verified", OTHER),
        ("A. Quill, arXiv:1409.1556", {"authors": "A. Quill"}, "mismatch", OTHER),
        ("A. Quill, Nature 3, 77 (2016)", {"authors": "A. Quill", "venue": "Nature"}, "unchecked", "No title"),
    ],
)
def test_only_its_identifier_settles_an_entry_without_a_title(text, values, verdict, words):
    finding = finding_of(text, **values)
    assert finding.verdict == verdict and words in finding.reason


@pytest.mark.parametrize(
    ("text", "arxiv_id"), [("A. Quill [hep-th/9711200].", "hep-th/9711200"), ("math.GT/0309136", "math/0309136")]
)
def test_an_old_id_needs_no_word_before_it(text, arxiv_id):
    assert Citation.from_text({}, text).arxiv == f"10.48550/arxiv.{arxiv_id}"


def test_a_bare_doi_that_does_not_exist_is_told(services, tmp_path):
    async def verify():
        async with open_verifier(None, services.settings(tmp_path / "cache")) as verifier:
            return await verifier.verify([Citation.from_text({"doi": "10.1038/herons"}, "10.1038/herons")])

    [finding] = asyncio.run(verify())
    assert (finding.verdict, finding.reason) == ("mismatch", "The DOI is not registered.")
