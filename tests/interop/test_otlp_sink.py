"""The OTLP sink against the Collector's receiver (in otel-tui) and the official message classes."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import termios
import threading
import time

import peers
import test_forward_otlp
from harness import LogTest, event

DECODE = """
import sys
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
print(MessageToJson(ExportLogsServiceRequest.FromString(sys.stdin.buffer.read())))
"""


class Decoded(LogTest):
    forward = test_forward_otlp.OtlpSink.forward

    def test_official_classes_read_our_bytes(self):
        python = peers.conda("opentelemetry-proto") / "bin" / "python"
        self.ingest([event(principal="alice@example.com", trace_id="ff" * 16, attrs={"a": "b"})])
        self.forward(lambda _: (200, b""))
        decoded = subprocess.check_output([python, "-c", DECODE],
                                          input=b"".join(request.body for request in self.seen))
        logs = [log for resource in json.loads(decoded)["resourceLogs"]
                for log in resource["scopeLogs"][0]["logRecords"]]
        self.assertEqual([log["eventName"] for log in logs],
                         ["aalog.action"] * 5 + ["aalog.checkpoint"])
        self.assertEqual(logs[0]["timeUnixNano"], "1772323200000000000")
        self.assertEqual(logs[0]["traceId"], "/" * 21 + "w==")
        values = {pair["key"]: pair["value"] for pair in logs[0]["attributes"]}
        self.assertEqual(values["user.id"], {"stringValue": "alice@example.com"})
        self.assertEqual(values["aalog.index"], {"intValue": "0"})
        self.assertEqual(values["aalog.attrs"]["kvlistValue"]["values"],
                         [{"key": "a", "value": {"stringValue": "b"}}])


class Collector(LogTest):
    def wait_for(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_takes_http_and_grpc(self):
        program = peers.conda("otel-tui") / "bin" / "otel-tui"
        http, grpc = peers.free_port(), peers.free_port()
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 300, 0, 0))
        receiver = subprocess.Popen(
            [program, "--host", "127.0.0.1", "--http", str(http), "--grpc", str(grpc),
             "--disable-internal-metrics"],
            stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True,
            env={**os.environ, "TERM": "xterm"},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.addCleanup(receiver.wait)
        self.addCleanup(receiver.kill)
        screen = bytearray()

        def watch():
            while True:
                screen.extend(os.read(ours, 65536))

        threading.Thread(target=watch, daemon=True).start()
        self.wait_for(lambda: peers.listens(http) and peers.listens(grpc))
        # More than gRPC's 4 MiB, so that a connection is used again.
        self.ingest([event(n, operation="read", resource="r" * 900) for n in range(5000)])
        for url in (f"otlp+http://127.0.0.1:{http}", f"otlp+grpc://127.0.0.1:{grpc}"):
            for query in ("", "?compression=gzip"):
                self.ingest([event(operation="last")])
                done = self.aalog("forward", "--to", url + query, "--once")
                self.assertNotIn("HTTP", done.stderr)

        def shows_our_records():
            os.write(ours, b"\t")  # the next page
            time.sleep(0.3)
            return b"aalog.action" in screen

        self.wait_for(shows_our_records)
