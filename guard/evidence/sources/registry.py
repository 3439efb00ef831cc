"""The services, in the order that they are asked. Their options, metrics and trust all follow from this list."""

from guard.evidence.sources import crossref, datacite, doi, openalex
from guard.evidence.sources.service import Service

SERVICES: list[type[Service]] = [
    crossref.Crossref,
    datacite.DataCite,
    openalex.OpenAlex,
    # It comes last, so that it is asked only about DOIs that no other service holds.
    doi.DoiRegistry,
]
