"""The file and syslog sinks, and the Splunk sink against a stand-in."""

import http.server
import json
import socket
import subprocess
import threading

from harness import LogTest, event

AWKWARD = 'a\n12 <1>1 "] é'


class SinksTest(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(second, resource=AWKWARD) for second in range(3)])

    def forward(self, url):
        self.aalog("forward", "--to", url, "--once", AALOG_SPLUNK_TOKEN="token")

    def assert_all_arrived(self, events):
        self.assertEqual([item["unmapped"].get("resource") for item in events].count(AWKWARD), 3)

    def test_files_are_private_and_readable(self):
        self.forward(f"file://{self.folder}/out")
        files = sorted((self.folder / "out").iterdir())
        self.assertEqual({file.stat().st_mode & 0o777 for file in files}, {0o600})
        self.assert_all_arrived(map(json.loads, subprocess.check_output(["zstdcat", *files]).splitlines()))

    def test_agent_text_cannot_break_syslog_framing(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.forward(f"syslog+tcp://127.0.0.1:{server.getsockname()[1]}")
            with server.accept()[0] as peer, peer.makefile("rb") as stream:
                rest = stream.read()
        events = []
        while rest:
            size, rest = rest.split(b" ", 1)
            events.append(json.loads(rest[:int(size)].split(b" ", 7)[7]))
            rest = rest[int(size):]
        self.assert_all_arrived(events)

    def test_splunk_is_polled_until_it_acknowledges(self):
        events, polls = [], []

        class StandIn(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if self.path == "/services/collector/ack":
                    polls.append(body)
                    reply = {"acks": {"7": len(polls) % 2 == 0}}
                else:
                    events.extend(json.loads(line)["event"] for line in body.splitlines())
                    reply = {"code": 0, "ackId": 7}
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(reply).encode())

        with http.server.HTTPServer(("127.0.0.1", 0), StandIn) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self.forward(f"splunk+http://127.0.0.1:{server.server_port}")
            server.shutdown()
        self.assert_all_arrived(events)
        self.assertGreaterEqual(len(polls), 2)

    def splunk_answering(self, *replies, status):
        """Gives these replies and then success, and returns what `forward` printed."""
        replies = list(replies)

        class StandIn(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                code, reply = replies.pop(0) if replies else (200, {"code": 0})
                self.wfile.write(f"HTTP/1.0 {code} X\r\n\r\n{json.dumps(reply)}".encode())

        with http.server.HTTPServer(("127.0.0.1", 0), StandIn) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            self.aalog("forward", "--to", f"splunk+http://127.0.0.1:{server.server_port}", "--once", status=status,
                       AALOG_SPLUNK_TOKEN="token")
            server.shutdown()
        self.assertEqual(replies, [])
        return self.one("forward", "--status")

    def test_a_fault_of_splunk_sets_nothing_aside(self):
        status = self.splunk_answering((503, {"code": 9}), (403, {"code": 4}), (400, {"code": 7}), status=0)
        self.assertEqual((status["lag_records"], status["set_aside"]), (0, 0))

    def test_an_invalid_event_is_set_aside_and_the_rest_go_on(self):
        status = self.splunk_answering((400, {"code": 6, "invalid-event-number": 1}), status=1)
        self.assertEqual((status["lag_records"], status["set_aside"]), (0, 1))
