"""A web server for this machine alone."""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Answer = tuple[str, Iterable[bytes]] | None
"""A content type and the body's parts, or None for no such page."""
HTML = "text/html; charset=utf-8"


@contextmanager
def serve(answer: Callable[[str, list[str]], Answer]) -> Iterator[str]:
    """Yield the address, which holds a secret so that no other page or user can reach it.

    `answer` is given the method, and the parts of the path after the secret.
    """
    secret = secrets.token_urlsafe(16)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            parts = self.path.split("/")
            found = answer(self.command, parts[2:]) if parts[:2] == ["", secret] else None
            kind, body = found or (HTML, ())
            self.send_response(HTTPStatus.OK if found else HTTPStatus.NOT_FOUND)
            self.send_header("Content-Type", kind)
            self.send_header("Cache-Control", "no-store")
            with suppress(ConnectionError):  # the page was closed
                self.end_headers()
                self.wfile.writelines(body)

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{secret}"
        finally:
            server.shutdown()
