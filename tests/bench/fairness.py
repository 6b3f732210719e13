#!/usr/bin/env python3
"""How long a small post takes while another client misbehaves, under default settings.

    tests/bench/fairness.py [PART OF A NOISE'S NAME]
"""

import contextlib
import gzip
import http.client
import json
import os
import re
import resource
import selectors
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import Failure
from report import MIB, duration, exit_on_failure, hardware, mebibytes, print_table, verdict

ROOT = Path(__file__).resolve().parents[2]
AALOG = os.environ.get("AALOG", str(ROOT / "build" / "aalog"))
SECONDS = 5
EVENT = b'{"time":1772323200,"kind":"action","component":"harness"}\n'
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0"


@dataclass
class Noise:
    connections: int
    sent: bytes  # on each
    reads: bool = True


def post(token: str, body: bytes, path: str = "/v1/events", size: int | None = None) -> bytes:
    return (f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/x-protobuf\r\nContent-Length: {size or len(body)}\r\n\r\n").encode() + body


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def bomb(part: bytes) -> bytes:
    return gzip.compress(part * (MIB // len(part))) * 60


def otlp_bomb() -> bytes:
    """One request of millions of empty log records."""
    message = b"\x12\0" * (30 * MIB)
    for tag in (b"\x12", b"\x0a"):
        message = tag + varint(len(message)) + message
    return gzip.compress(message)


def streams(count: int, method: str, path: str, token: str, padding: int, ended: bool) -> bytes:
    """HTTP/2 requests. All but the first name their headers by index, with a byte for each."""
    def text(value: str) -> bytes:
        return (bytes([len(value)]) if len(value) < 127 else b"\x7f" + varint(len(value) - 127)) + value.encode()

    fields = {":method": method, ":scheme": "http", ":path": path, ":authority": "x",
              "authorization": f"Bearer {token}", "padding": "x" * 3500}
    first = b"".join(b"\x40" + text(name) + text(value) for name, value in fields.items())
    later = bytes(range(0xbe + len(fields) - 1, 0xbe, -1)) + b"\xbe" * padding
    return PREFACE + b"".join(
        len(block).to_bytes(3, "big") + struct.pack(">BBI", 1, 4 | ended, 2 * number + 1) + block
        for number, block in enumerate([first] + [later] * (count - 1)))


NOISES: dict[str, Callable[[str, str], Noise]] = {
    "None": lambda *_: Noise(0, b""),
    "No token: 3,000 unfinished heads": lambda *_: Noise(3000, b"POST / HTTP/1.1\r\nX: " + b"x" * 30000),
    "No token: 100,000 open streams": lambda *_: Noise(1000, streams(100, "GET", "/healthz", "", 8, False)),
    "No token: pipelining, unread": lambda *_: Noise(1000, b"GET / HTTP/1.1\r\nHost: a\r\n\r\n" * 5000, reads=False),
    "No token: header bombs": lambda *_: Noise(300, streams(100, "GET", "/", "", 2000, True)),
    "1,000 stalled uploads": lambda token, _: Noise(1000, post(token, b"", size=100)),
    "Two stalled uploads of 64 MiB": lambda token, _: Noise(2, post(token, b" " * (64 * MIB - 1), size=64 * MIB)),
    "100,000 open streams": lambda token, _: Noise(1000, streams(100, "POST", "/v1/events", token, 8, False)),
    "A flood of streams": lambda token, _: Noise(1000, streams(2000, "POST", "/v1/events", token, 8, True)),
    "Pipelined small posts": lambda token, _: Noise(1000, post(token, EVENT) * 500),
    "Pipelined posts of 1 MiB": lambda token, _: Noise(200, post(token, gzip.compress(EVENT * 17000)) * 20),
    "Bombs of bad lines": lambda token, _: Noise(100, post(token, bomb(b"x\n")) * 10),
    "Bombs of blank lines": lambda token, _: Noise(100, post(token, bomb(b"\n"))),
    "Bombs of one line": lambda token, _: Noise(100, post(token, bomb(b"x"))),
    "Bombs of valid lines": lambda token, _: Noise(100, post(token, bomb(EVENT))),
    "Bombs of empty OTLP records": lambda token, _: Noise(100, post(token, otlp_bomb(), "/v1/logs")),
    "Costly queries": lambda _, reader: Noise(20, post(reader, json.dumps(
        ["query", *(f"--where=resource!=*x/x/x/{n}*" for n in range(1500))]).encode(), "/v1/questions")),
}


def make_noise(port: int, noise: Noise) -> None:
    """Sends as fast as the collector reads, until it is killed."""
    selector = selectors.DefaultSelector()
    unsent = {}
    for _ in range(noise.connections):
        client = socket.create_connection(("127.0.0.1", port))
        client.setblocking(False)
        unsent[client.fileno()] = client, memoryview(noise.sent)
        selector.register(client, selectors.EVENT_WRITE | noise.reads * selectors.EVENT_READ)
    while True:
        for key, events in selector.select():
            client, rest = unsent[key.fd]
            try:
                if events & selectors.EVENT_READ and not client.recv(MIB):
                    raise ConnectionError
                if events & selectors.EVENT_WRITE:
                    unsent[key.fd] = client, (rest := rest[client.send(rest):])
                    if not rest and not noise.reads:
                        raise ConnectionError
                    if not rest:
                        selector.modify(client, selectors.EVENT_READ)
            except ConnectionError:
                selector.unregister(client)


@contextlib.contextmanager
def noisy(port: int, noise: Noise) -> Iterator[None]:
    if (child := os.fork()) == 0:
        try:
            make_noise(port, noise)
        finally:
            os._exit(1)
    try:
        yield
    finally:
        os.kill(child, 9)
        os.waitpid(child, 0)


def time_posts(port: int, token: str) -> list[float]:
    """Each is on a new connection, and must be stored."""
    times = []
    end = time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("POST", "/v1/events", EVENT, {"Authorization": f"Bearer {token}"})
            if (status := connection.getresponse().status) != 200:
                raise Failure(f"the quiet token got {status}")
        times.append(time.perf_counter() - start)
        time.sleep(0.02)
    return times


def measure(name: str, folder: Path) -> tuple[list[float], int]:
    """The times of the posts, and the collector's peak memory."""
    def aalog(*words: str, given: bytes = b"") -> str:
        return subprocess.run([AALOG, *words, "--log", folder], input=given, check=True,
                              capture_output=True).stdout.decode().strip()

    quiet, loud = (aalog("token", "add", token, "--component", "harness") for token in ("quiet", "noisy"))
    noise = NOISES[name](loud, aalog("token", "add", "reader", "--read"))
    aalog("ingest", "-", given=b"".join(
        EVENT.replace(b"}", b',"resource":"file:///%d/%s"}' % (n, b"x/" * 900)) for n in range(2000)))
    with subprocess.Popen([AALOG, "serve", "--listen", "127.0.0.1:0", "--log", folder], text=True,
                          stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            port = int(server.stdout.readline().rpartition(":")[2])
            with noisy(port, noise):
                times = time_posts(port, quiet)
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            assert peak
            return times, int(peak[1]) * 1024
        finally:
            server.kill()


def main() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    slowest = []

    def row(name: str) -> list[str]:
        with tempfile.TemporaryDirectory(dir=".") as scratch:
            times, memory = measure(name, Path(scratch, "log"))
        slowest.append(max(times))
        return [name, duration(statistics.median(times)), duration(max(times)), mebibytes(memory)]

    print(hardware(Path(".")))
    print_table(["Noise", "Median", "Slowest", "Peak memory"],
                (row(name) for name in NOISES if "".join(sys.argv[1:]) in name))
    print(f"\n{verdict('Every post within a second', max(slowest) < 1)}")


if __name__ == "__main__":
    exit_on_failure(main)
