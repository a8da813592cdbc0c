"""Serves the page, read-only: to this computer alone, or to others behind a token."""

import gzip
import hashlib
import hmac
import logging
import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta, timezone
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pydantic_core import to_json

from edge.core.config import LOOPBACK_NAMES, Web
from edge.core.errors import EXPECTED_ERRORS
from edge.outputs.page.content import Answer, BadQuestion, PageContent

log = logging.getLogger(__name__)

STATIC = Path(__file__).parent / "static"
TYPES = {".html": "text/html; charset=utf-8", ".js": "text/javascript", ".css": "text/css"}
FILES = {f"/{path.name}": path for path in STATIC.iterdir() if path.suffix in TYPES} | {
    "/": STATIC / "index.html"
}
MAX_CONNECTIONS = 32
LAST_TIME = 1e11  # seconds since 1970 that are still a date
PICTURE_PX = (320, 2208)  # the least and the most that may be asked for, along the longer side
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": ("default-src 'self'; img-src data:; frame-ancestors 'none'"),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _questions(
    content: PageContent, query: dict[str, str]
) -> dict[str, Callable[[], Answer | None]]:
    longest_px = min(max(int(query.get("px", 0)), PICTURE_PX[0]), PICTURE_PX[1])
    if not 0 <= (time := float(query.get("time", 0))) <= LAST_TIME:
        raise ValueError("not a time")
    zone = timezone(timedelta(minutes=int(query.get("utc_offset_min", 0))))
    return {
        "/setup.json": content.setup,
        "/state.json": content.state,
        "/latest.json": content.latest,
        "/alerts.json": content.alerts,
        "/distances.json": content.distances,
        "/view.json": lambda: content.view(longest_px, time),
        "/kept.json": lambda: content.kept(time, longest_px),
        "/season.json": lambda: content.season(query.get("trait", ""), zone),
    }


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
        query = dict(parse_qsl(address.query))
        # Cookies are shared between ports, and one computer may serve two stands.
        cookie = f"cropstand{self.server.server_address[1]}={key}"
        with suppress(ConnectionError, TimeoutError):
            if key is None:
                # Another site's name, pointed at this computer, must not read the page.
                host = re.sub(r":\d+$", "", self.headers.get("Host", ""))
                if host not in map(_in_url, LOOPBACK_NAMES):
                    return self.send_error(HTTPStatus.FORBIDDEN)
            elif hmac.compare_digest(_digest(query.get("token", "").strip()), key):
                lasting = f"{cookie}; HttpOnly; SameSite=Lax; Max-Age=31536000"
                return self._send(HTTPStatus.SEE_OTHER, {"Location": "/", "Set-Cookie": lasting})
            elif not any(
                hmac.compare_digest(part.strip().encode(), cookie.encode())
                for part in self.headers.get("Cookie", "").split(";")
            ):
                return self._refuse(address.path)
            self._answer(address.path, query)

    def _refuse(self, path: str) -> None:
        """The page's own files say nothing about this stand, and hold the field for the token."""
        if path in FILES:
            self._send_file(HTTPStatus.FORBIDDEN if path == "/" else HTTPStatus.OK, FILES[path])
        else:
            self.send_error(HTTPStatus.FORBIDDEN)

    def _answer(self, path: str, query: dict[str, str]) -> None:
        content = self.server.content
        if path in FILES:
            return self._send_file(HTTPStatus.OK, FILES[path])
        if path == "/view.jpg":
            content.watch()
            return self._send_if_any("image/jpeg", content.picture())
        try:
            ask = _questions(content, query).get(path)
        except (ValueError, OverflowError):
            return self.send_error(HTTPStatus.BAD_REQUEST)
        if ask is None:
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            answer = ask()
        except BadQuestion:
            return self.send_error(HTTPStatus.BAD_REQUEST)
        except EXPECTED_ERRORS:
            return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
        self._send_if_any(
            "application/json", to_json(answer, inf_nan_mode="null") if answer else None
        )

    def _send_file(self, status: HTTPStatus, path: Path) -> None:
        self._send(status, {"Content-Type": TYPES[path.suffix]}, path.read_bytes())

    def _send_if_any(self, kind: str, body: bytes | None) -> None:
        self._send(HTTPStatus.OK if body else HTTPStatus.NO_CONTENT, {"Content-Type": kind}, body)

    def _send(self, status: HTTPStatus, headers: dict[str, str], body: bytes | None = None) -> None:
        body = body or b""
        if body and "gzip" in self.headers.get("Accept-Encoding", ""):
            body, headers = gzip.compress(body, 3), headers | {"Content-Encoding": "gzip"}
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
