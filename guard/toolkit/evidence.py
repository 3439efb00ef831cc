"""What training may use of `guard.evidence`: records, the judge, and the sources."""

from guard.evidence.catalog import Catalog, default_directory
from guard.evidence.citation import Citation, Evidence, Values
from guard.evidence.faults import evident_faults
from guard.evidence.finding import Finding, Status
from guard.evidence.judgement import judge
from guard.evidence.matching.authors import share_an_author
from guard.evidence.matching.titles import main_title, resembles
from guard.evidence.records import STARTER, Record, read_records, reading, text_lines
from guard.evidence.settings import ServiceSettings, open_services, open_verifier
from guard.evidence.sources.failures import Unavailable
from guard.evidence.sources.openalex import OpenAlex
from guard.evidence.verifier import Verifier

__all__ = [
    "STARTER",
    "Catalog",
    "Citation",
    "Evidence",
    "Finding",
    "OpenAlex",
    "Record",
    "ServiceSettings",
    "Status",
    "Unavailable",
    "Values",
    "Verifier",
    "default_directory",
    "evident_faults",
    "judge",
    "main_title",
    "open_services",
    "open_verifier",
    "read_records",
    "reading",
    "resembles",
    "share_an_author",
    "text_lines",
]
