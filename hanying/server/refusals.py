"""Every error as LibreTranslate gives it: a status, and {"error": message}."""

import asyncio
from contextlib import suppress
from typing import Any

from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from hanying.server.batching import OverloadedError
from hanying.server.bodies import BodyTooLargeError
from hanying.server.schema import Error

LINGER_SECONDS = 2
REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": description}
    for status, description in {400: "Invalid request", 413: "Too large", 429: "Too busy; try again"}.items()
}


class EarlyResponse(JSONResponse):
    """Answers at once, then discards what the client still sends. Hanging up on it would lose it the answer."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


def answer_errors_as_json(app: FastAPI) -> None:
    for kind in (HTTPException, BodyTooLargeError, OverloadedError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        case BodyTooLargeError():
            message = f"Invalid request: the body exceeds the limit of {error.args[0]:,} bytes"
            return EarlyResponse({"error": message}, 413, {"Connection": "close"})
        case OverloadedError():
            return JSONResponse({"error": "The server is too busy. Try again shortly."}, 429, {"Retry-After": "1"})
        case ClientDisconnect():
            return Response(status_code=400)
    return JSONResponse({"error": "Cannot translate text. The server's log has the cause."}, 500)
