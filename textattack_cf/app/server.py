"""Serving the page, to this machine alone unless told otherwise."""

from __future__ import annotations

import io
import logging
import socket
import warnings
from collections.abc import Awaitable, Callable
from importlib.resources import files
from ipaddress import ip_address
from itertools import islice

import gradio as gr
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware

from textattack_cf.app.decisions import Decisions
from textattack_cf.app.page import DOWNLOAD, Page
from textattack_cf.app.workbench import Workbench
from textattack_cf.augmenting.output import spellings
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input

logger = logging.getLogger(__name__)

LISTED_ROWS = 2000
# The browser itself then refuses anything from another host. Gradio needs inline code and eval.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


def listen(host: str, port: int) -> socket.socket:
    """Take the port before any model loads, so that a busy one costs no time."""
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
    """Start it with `run([listener])`."""
    listed = list(islice(rows or (), LISTED_ROWS))
    if rows and len(rows) > LISTED_ROWS:
        logger.warning("The page lists the first %d rows of %d.", LISTED_ROWS, len(rows))
    columns = list(listed[0].fields) if listed else ["text", "text_pair"]
    bench.warm_up(dict.fromkeys(columns if listed else columns[:1], "A text."))
    spelt = spellings((row.label for row in rows or ()), bench.classifier.label_names)
    label_column = (rows and rows.label_column) or "label"
    # Gradio's own, at every click, and nothing that a user could mend.
    warnings.filterwarnings("ignore", message="'HTTP_422", module="gradio")
    app = FastAPI(openapi_url=None)

    @app.get(f"/{DOWNLOAD}")
    def download() -> Response:
        file = io.StringIO(newline="")
        decisions.export(file, columns, label_column, spelt)
        headers = {"Content-Disposition": f"attachment; filename={DOWNLOAD}"}
        return Response(file.getvalue(), media_type="text/csv", headers=headers)

    @app.middleware("http")
    async def confine(request: Request, then: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await then(request)
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    host, port = listener.getsockname()[:2]
    if ip_address(host).is_loopback:
        # Or another site could point its own name at this machine, and read the page.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", host, f"[{host}]"])
    else:
        logger.warning("The page has no login: whoever reaches it can read and change all in it.")
    gr.mount_gradio_app(
        app,
        Page(bench, decisions, listed, columns).blocks,
        "/",
        server_name=host,
        server_port=port,
        theme=gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"]),
        css=files(__package__).joinpath("page.css").read_text(encoding="utf-8"),
        footer_links=[],
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
        max_file_size=0,
    )
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    # An open tab never hangs up, and cutting it off at Ctrl-C is no error.
    logging.getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)
    return server
