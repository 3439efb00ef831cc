"""The tools as an MCP server."""

from collections.abc import Awaitable, Callable
from functools import wraps
from inspect import getdoc
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations
from starlette.types import ASGIApp, Receive, Scope, Send

from guard.errors import UserError
from guard.mcp.tools import Tools
from guard.version import __version__

INSTRUCTIONS = (
    "References that are written from memory are often wrong or invented. Find works with search_works, take BibTeX "
    "from get_bibtex, and pass any text that cites works to check_references before you show or save it."
)


def new_server(tools: Tools) -> MCPServer:
    server = MCPServer("citeprobe", instructions=INSTRUCTIONS, version=__version__, log_level=None, subscriptions=False)
    for tool in (tools.check_references, tools.search_works, tools.get_bibtex):
        description = " ".join((getdoc(tool) or "").split())
        server.add_tool(_explaining(tool), description=description, annotations=ToolAnnotations(read_only_hint=True))
    return server


def new_http_app(tools: Tools) -> ASGIApp:
    """It keeps no session, so any replica can answer. Whoever serves it must check the key and the origin."""
    server = new_server(tools)
    # The SDK's check would refuse any host but loopback.
    security = TransportSecuritySettings(enable_dns_rebinding_protection=False)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        # This makes a new session manager.
        server.streamable_http_app(
            json_response=True, json_cancel_on_disconnect=True, stateless_http=True, transport_security=security
        )
        async with (manager := server.session_manager).run():
            await manager.handle_request(scope, receive, send)

    return answer


def _explaining(tool: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """The SDK hides the message of any other error from the agent."""

    @wraps(tool)
    async def call(**arguments: Any) -> Any:
        try:
            return await tool(**arguments)
        except UserError as error:
            raise ToolError(str(error)) from error

    return call
