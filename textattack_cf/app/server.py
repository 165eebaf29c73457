"""The page's HTTP server: its routes, its error replies, and its guards against other sites."""

from __future__ import annotations

import json
import logging
import socket
from collections.abc import Awaitable, Callable
from ipaddress import ip_address
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from textattack_cf.app.decisions import Decisions
from textattack_cf.app.page import Page
from textattack_cf.app.workbench import Workbench
from textattack_cf.errors import UsageError, first_line, with_flags
from textattack_cf.inputs.objects import Input

logger = logging.getLogger(__name__)

_HEADERS = {
    # With this the browser loads nothing from another host, and runs no script inside a text.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "frame-ancestors 'self'"
    ),
    "Cache-Control": "no-cache",
}


def listen(host: str, port: int) -> socket.socket:
    """Open the server's socket. Call it before loading models, so a busy port is told at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another with `port=`."
        ) from error


def build_server(
    bench: Workbench, decisions: Decisions, rows: Input | None, listener: socket.socket
) -> uvicorn.Server:
    """Return the server for the page. Start it with `run([listener])`."""
    page, app = Page(bench, decisions, rows), FastAPI(openapi_url=None)
    about_the_text = page.rows, page.row, page.predict, page.effects, page.search, page.watch
    about_a_result = page.score, page.read, page.decide, page.decisions
    for method in (*about_the_text, *about_a_result):
        app.post(f"/{method.__name__}", response_class=_Json, response_model=None)(method)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))

    @app.get("/")
    def index() -> Response:
        return Response(page.html().encode(errors="replace"), media_type="text/html")

    @app.get("/accepted.jsonl")
    def download(model: str | None = None) -> Response:
        headers = {"Content-Disposition": "attachment; filename=accepted.jsonl"}
        # Half of a surrogate pair becomes its escape in JSON.
        content = page.download(model).encode(errors="backslashreplace")
        return Response(content, 200, headers, "application/jsonl")

    @app.middleware("http")
    async def guard(request: Request, handle: Callable[[Request], Awaitable[Response]]) -> Response:
        # Another site's page cannot post JSON here, as the browser would first ask us by CORS.
        if request.method == "POST" and request.headers.get("Content-Type") != "application/json":
            return Response(status_code=415)
        try:
            response = await handle(request)
        except UsageError as error:
            response = _Json({"error": with_flags(str(error))}, 400)
        except Exception as error:  # The user's own model may raise anything.
            logger.debug("A request failed", exc_info=True)
            response = _Json({"error": f"That failed ({first_line(error)})."}, 500)
        response.headers.update(_HEADERS)
        return response

    host = listener.getsockname()[0]
    if ip_address(host).is_loopback:
        # This stops DNS rebinding: another site pointing its name here, and reading the page.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", host, f"[{host}]"])
    else:
        logger.warning("The page has no login: whoever reaches it can read and change all in it.")
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))


class _Json(JSONResponse):
    """JSON in ASCII, since a text may hold a lone surrogate, which UTF-8 cannot encode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()
