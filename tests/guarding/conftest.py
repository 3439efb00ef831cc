import pytest

from guard.evidence.catalog import Catalog, Source
from guard.evidence.records import Record
from guard.evidence.verifier import Verifier


@pytest.fixture(scope="session")
def verifier():
    """Its catalogue holds ICML whole around 2019, and knows one author well."""
    volumes = [
        Record(title=f"Study {year} {n}", venue="ICML", year=year) for year in (2018, 2019, 2020) for n in range(20)
    ]
    subjects = ("Herons", "Voles", "Newts", "Swifts", "Otters", "Moths")
    oeuvre = [Record(title=f"A Year among {subject}", authors=("Petra Marlowe",), year=2001) for subject in subjects]
    near = Record(title="Folding Laundry with Patient Robots", authors=("Bo Lund",), year=2015, doi="10.1000/laundry")
    catalog = Catalog.of([near])
    with catalog.writing(memory=15_000_000) as writer:
        writer.replace(Source(name="volumes", digest="", complete=True), [*volumes, *oeuvre])
    return Verifier(catalog, None)
