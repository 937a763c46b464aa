"""Keeps web pages from using a server that is meant for this machine alone.

Any site that the user visits can make the browser post to 127.0.0.1, and by pointing its own name at that address can
read the answers too. The first shows in the Origin header, the second in the Host header.
"""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class HostGuard:
    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self.app, self.names = app, {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not self._allows(Headers(scope=scope)):
            message = "This server answers only to the names that it was given. Add another with --allow-host NAME."
            await JSONResponse({"error": message}, 403)(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _allows(self, headers: Headers) -> bool:
        try:
            host = urlsplit(f"//{headers.get('host', '')}")
            origin = urlsplit(headers["origin"]) if "origin" in headers else host
        except ValueError:
            return False
        is_extension = origin.scheme.endswith("-extension")  # which the user installed, unlike a site
        return host.hostname in self.names and (is_extension or origin.hostname in self.names)
