#!/usr/bin/env python3
"""Times `forward --once` to each type of sink, on loopback. The receivers are stand-ins that
accept everything and keep nothing. A missed target is only printed."""

import contextlib
import json
import os
import shutil
import socketserver
import subprocess
import sys
import threading
from collections.abc import Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from databases import Aalog
from history import ROOT, generate, parse_flags, scratch
from measure import Failure, race
from report import exit_on_failure, hardware, print_table, rate, verdict

sys.path.append(str(ROOT / "tests" / "interop"))
import peers  # noqa: E402

TARGET = 30_000


class Http(BaseHTTPRequestHandler):
    """Gives the least that each protocol's acceptance needs."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    indexes: dict[str, object] = {}

    def answer(self, body: bytes) -> tuple[int, object]:
        if self.command == "PUT":
            self.indexes["aalog"] = json.loads(body)
        if self.command != "POST":
            return 200, self.indexes
        if "/_bulk" in self.path:
            return 200, {"items": [{"create": {"status": 201}}] * (body.count(b"\n") // 2)}
        if self.path.startswith("/services/"):
            return 200, {"code": 0, "ackId": 0, "acks": {"0": True}}
        if self.path.endswith("/token"):
            return 200, {"access_token": "token", "expires_in": 3600}
        return (200 if self.path == "/v1/logs" else 204), None

    def do_POST(self) -> None:
        status, answer = self.answer(self.rfile.read(int(self.headers["Content-Length"])))
        content = b"" if answer is None else json.dumps(answer).encode()
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST


class Stream(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        while self.request.recv(1 << 20):
            pass


@contextlib.contextmanager
def serving(server: socketserver.TCPServer) -> Iterator[str]:
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def serving_grpc() -> Iterator[str]:
    python, script = peers.conda("grpcio") / "bin" / "python", ROOT / "tests/interop/grpc_receiver.py"
    command = [str(python), str(script), str(4 << 20), "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as receiver:
        assert receiver.stdin and receiver.stdout
        port = int(receiver.stdout.readline())
        reader = threading.Thread(target=receiver.stdout.read)
        reader.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            receiver.stdin.close()
            reader.join()


def forward(log: Aalog, url: str, records: int) -> float:
    shutil.rmtree(log.folder / "forward", ignore_errors=True)
    shutil.rmtree(log.folder.parent / "archive", ignore_errors=True)
    timed = log.run("forward", "--to", url, "--once", "--json")
    if json.loads(timed.output)["delivered"] != records:
        raise Failure(f"{url} did not get all {records} records: {timed.output}")
    return timed.seconds


def rows(log: Aalog, urls: dict[str, str], records: int, rounds: int) -> Iterator[list[str]]:
    for name, url in urls.items():
        seconds = race({name: partial(forward, log, url, records)}, rounds)[name]
        yield [name, rate(records, seconds), verdict(f"{TARGET:,}/s", records / seconds >= TARGET)]


def main() -> None:
    flags = parse_flags(__doc__, events=300_000)
    os.environ.update(AALOG_SPLUNK_TOKEN="token", AALOG_SENTINEL_SECRET="secret")
    with (scratch(flags.folder) as folder, serving(ThreadingHTTPServer(("127.0.0.1", 0), Http)) as http,
          serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Stream)) as stream, serving_grpc() as grpc):
        log, history = Aalog(folder / "log"), generate(folder, flags.events, flags.seed, "usual")
        log.load(history)
        for template in history.templates:
            log.run("template", "add", str(template))
        print(f"{flags.events:,} events, seed {flags.seed}; the median of {flags.rounds} after a warm-up.")
        print(f"{hardware(folder)}.\naalog {log.version()}.")
        urls = {
            "Files": f"file://{folder}/archive",
            "Syslog": f"syslog+tcp://{stream}",
            "Splunk, with acknowledgements": f"splunk+http://{http}?ack=true",
            "OpenSearch": f"opensearch+http://{http}/aalog",
            "Sentinel": f"sentinel+http://{http}/dataCollectionRules/r/streams/s?tenant=t&client_id=c"
                        f"&authority=http://{http}",
            "OTLP over HTTP": f"otlp+http://{http}",
            "OTLP over gRPC": f"otlp+grpc://{grpc}",
        }
        print_table(["Sink", "Time and rate", "Must reach"],
                    rows(log, urls, flags.events + len(history.templates), flags.rounds))


if __name__ == "__main__":
    exit_on_failure(main)
