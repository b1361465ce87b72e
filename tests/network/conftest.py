"""Servers and outlets are tested only in a network namespace with nothing but loopback, which `make test` creates."""

import os
import subprocess
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def require_isolated_network():
    routes = Path("/proc/net/route")
    is_isolated = os.environ.get("EYELINE_TEST_ISOLATED") and len(routes.read_text().splitlines()) <= 1
    if not is_isolated:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Linux's unshare and ip; run tests/isolate pytest")


@pytest.fixture
def launch():
    """Start processes that end with the test."""
    with ExitStack() as stack:

        def launch(*arguments, **options):
            process = stack.enter_context(subprocess.Popen([*map(str, arguments)], text=True, **options))
            stack.callback(process.kill)
            return process

        yield launch


@pytest.fixture
def serve_directory(monkeypatch):
    """Return a function that serves a directory on loopback until the test ends, and returns its URL."""
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    with ExitStack() as stack:

        def start_server(directory, tls_context=None):
            handler = partial(SimpleHTTPRequestHandler, directory=directory)
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            if tls_context:
                server.socket = tls_context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            stack.callback(server.shutdown)
            return f"{'https' if tls_context else 'http'}://127.0.0.1:{server.server_port}"

        yield start_server
