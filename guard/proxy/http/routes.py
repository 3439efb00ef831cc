"""Each route's limits. A route that is not named here needs the key, and has the default limits."""

from dataclasses import dataclass

from guard.proxy.protocols.registry import protocol_at

CHECK_PATH, EXPORT_PATH, MCP_PATH, PAGE_FILES = "/v1/citations/check", "/v1/works/export", "/mcp", "/page/"
# A check can hold its whole upload in memory, so few run at once.
MOST_CHECKS = 16


@dataclass(frozen=True)
class RouteGroup:
    """Routes that share a queue, and a label in the metrics."""

    name: str
    # How many of its requests may be in progress. None stands for --max-requests.
    most_requests: int | None = 256
    largest_body: int = 20_000_000


REPLIES = RouteGroup("chat", most_requests=None)
CHECKS = RouteGroup("check", most_requests=MOST_CHECKS, largest_body=50_000_000)
# An agent calls many tools at once.
TOOLS = RouteGroup("mcp", most_requests=64, largest_body=4_000_000)
EXPORTS = RouteGroup("export", most_requests=16, largest_body=1_000_000)
OTHERS = RouteGroup("other")
_GROUPS = {CHECK_PATH: CHECKS, EXPORT_PATH: EXPORTS, MCP_PATH: TOOLS}


def group_of(path: str) -> RouteGroup:
    return REPLIES if protocol_at(path) else _GROUPS.get(path, OTHERS)


def is_public(path: str) -> bool:
    """These routes read no body and answer at once, so they need neither the key nor a place in a queue."""
    return path in ("/", "/health") or path.startswith(PAGE_FILES)
