"""The services. Their options, metrics and trust all follow from this list.

Identifiers are looked up in this order. It also decides among searches that have the same chance.
"""

from guard.evidence.sources import crossref, datacite, doi, europepmc, openalex, openlibrary, semanticscholar
from guard.evidence.sources.service import Service

SERVICES: list[type[Service]] = [
    crossref.Crossref,
    datacite.DataCite,
    europepmc.EuropePmc,
    openlibrary.OpenLibrary,
    semanticscholar.SemanticScholar,
    openalex.OpenAlex,
    # It comes last, so that it is asked only about DOIs that no other service holds.
    doi.DoiRegistry,
]
