"""Posts a history to `aalog serve`. The clients share the cores with it, so they do next to nothing:
the requests are made beforehand, and the replies are read afterwards."""

import contextlib
import itertools
import json
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from databases import Aalog
from history import History
from measure import Failure

BATCH = 100
CLIENTS = 4
COMPONENTS = ("broker", "engine", "harness", "network")


def batches(history: History) -> list[bytes]:
    with open(history.file, "rb") as lines:
        return list(iter(lambda: b"".join(itertools.islice(lines, BATCH)), b""))


@contextlib.contextmanager
def serving(log: Aalog) -> Iterator[int]:
    """Yields the port."""
    with subprocess.Popen(log.command("serve", "--listen", "127.0.0.1:0"), text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            if not (greeting := server.stdout.readline()):
                raise Failure("aalog serve did not start")
            yield int(greeting.rpartition(":")[2])
        finally:
            server.terminate()


def receive(connection: socket.socket) -> bytes:
    reply = b""
    while piece := connection.recv(65536):
        reply += piece
        head, _, body = reply.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)\r\n", head + b"\r\n")
        if body and length and len(body) >= int(length[1]):
            return reply
    raise Failure("aalog serve hung up")


def post_each(port: int, requests: list[bytes]) -> list[bytes]:
    replies = []
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for request in requests:
            connection.sendall(request)
            replies.append(receive(connection))
    return replies


def accepted(reply: bytes) -> int:
    if not reply.startswith(b"HTTP/1.1 200"):
        raise Failure(f"aalog serve answered {reply!r}")
    return int(json.loads(reply.partition(b"\r\n\r\n")[2])["accepted"])


def post_history(log: Aalog, history: History) -> float:
    """Seconds from the first request to the last reply, into an empty log."""
    log.empty()
    token = log.run("token", "add", "bench", *(f"--component={name}" for name in COMPONENTS))
    head = (f"POST /v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Authorization: Bearer {token.output.strip()}\r\nContent-Length: ").encode()
    requests = [b"%s%d\r\n\r\n%s" % (head, len(body), body) for body in batches(history)]
    with serving(log) as port, ThreadPoolExecutor(CLIENTS) as pool:
        start = time.perf_counter()
        replies = list(pool.map(lambda first: post_each(port, requests[first::CLIENTS]), range(CLIENTS)))
        seconds = time.perf_counter() - start
    if (total := sum(map(accepted, itertools.chain(*replies)))) != history.events:
        raise Failure(f"aalog serve accepted {total} of {history.events} events")
    log.check_holds(history)
    return seconds
