"""The server's options. This module loads no web framework, so the help can read it."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from guard.engine.settings import ModelSettings
from guard.errors import UserError
from guard.evidence.settings import EvidenceSettings
from guard.proxy.protocols.modes import MODES, Offer
from guard.settings import Option, Positive, Seconds, ServiceKey, flag_of


def _origins(value: Any) -> list[str]:
    """The sites, each written as a browser sends it."""
    sites = [site.strip().rstrip("/").lower() for site in (value.split(",") if isinstance(value, str) else value)]
    if not all(re.fullmatch(r"\*|[a-z-]+://[^/\s]+", site) for site in sites):
        raise ValueError("should list sites without a path, such as https://chat.example.org, or be *")
    return sites


def _modes(value: Any) -> list[str]:
    names = re.split("[,+]", value) if isinstance(value, str) else value
    modes = list(dict.fromkeys(name.strip().lower() for name in names))
    if Offer().fault_of(modes):
        raise ValueError(f"should be off, or one or more of {', '.join(mode for mode in MODES if mode != 'off')}")
    return modes


class ServerSettings(ModelSettings, EvidenceSettings):
    host: Annotated[str, Option("the address to listen on", "HOST")] = "127.0.0.1"
    port: Annotated[int, Option("the port to listen on; 0 takes any free one", "PORT")] = 8000
    api_key: Annotated[
        str | None, Field(repr=False), Option("the key that clients must send, except for /health and the page", "KEY")
    ] = None
    no_api_key: Annotated[bool, Option("ask for no key, even where other machines can reach the server")] = False
    allow_origin: Annotated[
        tuple[str, ...],
        BeforeValidator(_origins),
        Option("other web sites whose pages may call the server, or * for all", "URL,URL"),
    ] = ()
    max_requests: Annotated[Positive, Option("how many chats may run or wait at once; more get a 429", "N")] = 256
    drain: Annotated[Seconds, Option("how long replies may go on once the server is told to stop", "SECONDS")] = 30
    mode: Annotated[
        tuple[str, ...],
        BeforeValidator(_modes),
        Option("the mode of a request that names none", "MODE", default_text="flag"),
    ] = ("flag",)
    deadline: Annotated[Seconds, Option("how long a reply may wait for its references to be checked", "SECONDS")] = 5
    upstream: Annotated[
        str | None, Option("guard this server, which has OpenAI's or Anthropic's API, and load no model", "URL")
    ] = None
    upstream_key: Annotated[ServiceKey, Option("the API key of the --upstream server", "KEY")] = None
    upstream_api: Annotated[
        Literal["same", "chat"],
        Option("send the --upstream server the API that each client used, or translate all to chat completions"),
    ] = "same"
    pack: Annotated[
        Path | None, Option("the folder of the model's trained probes", "DIR", default_text="found by its weights")
    ] = None
    batch_size: Annotated[Positive, Option("how many replies the model writes at once; more wait", "N")] = 32
    prefix_cache: Annotated[int, Option("memory that saves re-reading a chat's earlier turns; 0 for none", "MB")] = 1024

    @classmethod
    def load(cls, **given: Any) -> Self:
        """A variable may be meant for another command, so only a flag that can have no effect is refused."""
        settings = super().load(**given)
        for name in (*ModelSettings.model_fields, "pack", "batch_size", "prefix_cache") if settings.upstream else ():
            if name in given:
                raise UserError(f"{flag_of(name)} has no effect with --upstream, since no model is loaded here.")
        for name in () if settings.upstream else ("upstream_key", "upstream_api"):
            if name in given:
                raise UserError(f"{flag_of(name)} has no effect without --upstream.")
        return settings

    @model_validator(mode="after")
    def _refuse_key_and_no_key(self) -> Self:
        if self.api_key and self.no_api_key:
            raise UserError("Give --api-key or --no-api-key, not both. Either may come from the environment.")
        return self
