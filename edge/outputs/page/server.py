"""Serves the page, read-only: to this computer alone, or to others behind a token."""

import hashlib
import hmac
import json
import logging
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from edge.core.config import LOOPBACK_NAMES, Web
from edge.core.errors import EXPECTED_ERRORS
from edge.outputs.page.content import PageContent

log = logging.getLogger(__name__)

STATIC = Path(__file__).parent / "static"
TYPES = {".html": "text/html; charset=utf-8", ".js": "text/javascript", ".css": "text/css"}
FILES = {f"/{path.name}": path for path in STATIC.iterdir() if path.suffix in TYPES} | {
    "/": STATIC / "index.html"
}
MAX_CONNECTIONS = 32
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


class _Server(ThreadingHTTPServer):
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, settings: Web, token: str | None, content: PageContent) -> None:
        self.content, self.key = content, token and _digest(token)
        self._room = threading.Semaphore(MAX_CONNECTIONS)
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        super().__init__((settings.host, settings.port), _Handler)

    def server_bind(self) -> None:
        # HTTPServer looks this computer's name up, which can hang with no network.
        TCPServer.server_bind(self)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._room.acquire(blocking=False)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._room.release()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        address, key = urlsplit(self.path), self.server.key
        # Cookies are shared between ports, and one computer may serve two stands.
        cookie = f"cropstand{self.server.server_address[1]}={key}"
        with suppress(ConnectionError, TimeoutError):
            if key is None:
                # Another site's name, pointed at this computer, must not read the page.
                host = re.sub(r":\d+$", "", self.headers.get("Host", ""))
                allowed = host in map(_in_url, LOOPBACK_NAMES)
            elif hmac.compare_digest(_digest(parse_qs(address.query).get("token", [""])[0]), key):
                lasting = f"{cookie}; HttpOnly; SameSite=Lax; Max-Age=31536000"
                return self._send(HTTPStatus.SEE_OTHER, {"Location": "/", "Set-Cookie": lasting})
            else:
                offered = self.headers.get("Cookie", "").split(";")
                allowed = any(
                    hmac.compare_digest(part.strip().encode(), cookie.encode()) for part in offered
                )
            if not allowed:
                return self.send_error(
                    HTTPStatus.FORBIDDEN,
                    explain="Add ?token= and the token to the address" if key else None,
                )
            self._answer(address.path)

    def _answer(self, path: str) -> None:
        content = self.server.content
        if path in FILES:
            self._send(
                HTTPStatus.OK, {"Content-Type": TYPES[FILES[path].suffix]}, FILES[path].read_bytes()
            )
        elif path == "/view.jpg":
            jpeg = content.view() or b""
            self._send(
                HTTPStatus.OK if jpeg else HTTPStatus.NO_CONTENT,
                {"Content-Type": "image/jpeg"},
                jpeg,
            )
        elif ask := {"/state.json": content.state, "/season.json": content.season}.get(path):
            try:
                body = json.dumps(ask()).encode()
            except EXPECTED_ERRORS:
                return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
            self._send(HTTPStatus.OK, {"Content-Type": "application/json"}, body)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, status: HTTPStatus, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in {**HEADERS, **headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing is logged, since an address may hold the token."""


@contextmanager
def serve_page(settings: Web, content: PageContent) -> Iterator[str | None]:
    """Gives the page's address, or None if the port cannot be had: measuring matters more."""
    token = settings.token()
    try:
        server = _Server(settings, token, content)
    except OSError as error:
        log.warning(
            "the page is not served at %s:%d: %s", settings.host, settings.port, error.strerror
        )
        yield None
        return
    with server:
        threading.Thread(target=server.serve_forever, args=(0.2,), name="page", daemon=True).start()
        try:
            yield f"http://{_in_url(settings.host)}:{server.server_address[1]}/"
        finally:
            server.shutdown()
