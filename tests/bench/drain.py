"""A syslog receiver on loopback that keeps nothing, so that forwarding needs no disk."""

import contextlib
import socketserver
import threading
from collections.abc import Iterator


class Discard(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        while self.request.recv(1024 * 1024):
            pass


@contextlib.contextmanager
def drain() -> Iterator[str]:
    """Yields the sink's URL."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Discard) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"syslog+tcp://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
