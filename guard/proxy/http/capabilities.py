"""The route that tells a client what this server can do. It asks no upstream."""

from fastapi import FastAPI
from pydantic import BaseModel

from guard.drafts.readers.table import READERS
from guard.proxy.http.bodies import MOST_FILES
from guard.proxy.http.routes import CHECKS
from guard.proxy.protocols.modes import MODES, Offer


class Capabilities(BaseModel):
    default_modes: list[str]
    # Why each mode that cannot be used here is refused.
    refused_modes: dict[str, str]
    suffixes: list[str]
    most_files: int
    largest_upload: int


def serve_capabilities(app: FastAPI, offer: Offer) -> None:
    @app.get("/v1/capabilities")
    async def capabilities() -> Capabilities:
        return Capabilities(
            default_modes=list(offer.default_modes),
            refused_modes={mode: reason for mode, reason in offer.refusals.items() if mode in MODES},
            suffixes=[suffix for reader in READERS for suffix in reader.suffixes],
            most_files=MOST_FILES,
            largest_upload=CHECKS.largest_body,
        )
