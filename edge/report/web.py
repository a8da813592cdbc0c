"""The stand's page: read-only, and on loopback only."""

import json
import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np

from edge import traits
from edge.report import pages
from edge.report.overlays import as_jpeg

log = logging.getLogger(__name__)

LOOPBACK_NAMES = ("localhost", "127.0.0.1")


def _page(shown: Mapping[str, bytes]) -> str:
    health, corn, wheat, alert = (
        json.loads(shown.get(t, b"{}"))
        for t in ("health", "latest/corn", "latest/wheat", "latest/alert")
    )
    faults = [value for name, value in health.items() if name.endswith("fault") and value]
    tables = [
        pages.table(
            f"Plants at {corn.get('time')}",
            ("plot", "plant"),
            traits.PLANT + traits.GROWTH,
            corn.get("plants", []),
        ),
        pages.table(
            f"Canopy at {wheat.get('time')}", ("plot",), traits.CANOPY, wheat.get("plots", [])
        ),
    ]
    alerts = [f"{alert['time']}: {alert['text']}"] if alert else []
    return pages.render(
        "stand.html",
        title=health.get("stand", "cropstand"),
        faults=faults + alerts,
        tables=tables,
        health=health,
    )


@contextmanager
def serve_page(
    port: int, shown: Mapping[str, bytes], picture: Callable[[], np.ndarray | None]
) -> Iterator[str | None]:
    """Gives the page's address, or None if the port is taken: measuring matters more."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            with suppress(ConnectionError):
                # Another site's name, pointed at this computer, must not read the page.
                if self.headers.get("Host", "").split(":")[0] not in LOOPBACK_NAMES:
                    self.send_error(HTTPStatus.FORBIDDEN)
                elif self.path == "/":
                    self._send("text/html; charset=utf-8", _page(shown).encode())
                elif self.path == "/view.jpg" and (image := picture()) is not None:
                    self._send("image/jpeg", as_jpeg(image))
                else:
                    self.send_error(HTTPStatus.NOT_FOUND)

        def _send(self, kind: str, content: bytes) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.send_header("Cache-Control", "no-store")
            self.send_header("Cross-Origin-Resource-Policy", "same-origin")
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, format: str, *args: Any) -> None:
            log.debug(format, *args)

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        log.warning(
            "the page is not served, since port %d cannot be used: %s", port, error.strerror
        )
        yield None
        return
    with server:
        threading.Thread(target=server.serve_forever, args=(0.2,), name="page", daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        try:
            yield address
        finally:
            server.shutdown()
