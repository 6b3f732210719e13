"""The syslog sink against a stand-in that hangs up on a frame over its limit, as syslog-ng does."""

import collections
import json
import socketserver
import threading
import time

from harness import event
from receivers import ReceiverTest, indexes
from serving import wait_for

WIDE = {f"key{n}": "é " * 660 for n in range(40)}


class Frames(socketserver.StreamRequestHandler):
    def handle(self):
        while count := b"".join(iter(lambda: self.rfile.read(1).strip(), b"")):
            if int(count) > self.server.limit:
                time.sleep(0.15)  # it is busy
                return
            self.server.messages.append(self.rfile.read(int(count)))


class SyslogTest(ReceiverTest):
    def receiver(self, limit):
        server = self.enterContext(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Frames))
        server.limit, server.messages = limit, []
        self.messages = server.messages
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.shutdown)
        return f"syslog+tcp://127.0.0.1:{server.server_address[1]}"

    def events(self):
        wait_for(lambda: self.messages and b" checkpoint - " in self.messages[-1])
        return [json.loads(message.split(b" ", 7)[7]) for message in self.messages]

    def test_a_large_record_is_shortened_and_keeps_who_did_what(self):
        resource = "https://a.example/" + "p/" * 900
        self.ingest([event(n, operation="GET", resource=resource, principal="alice", attrs=WIDE if n == 1 else {})
                     for n in range(3)])
        self.once(self.receiver(65536))
        exported, (first, shortened, last, _) = self.rows("export", "--format", "ocsf"), self.events()
        self.assertEqual([first, last], exported[::2])
        self.assertGreater(shortened["unmapped"].pop("shortened_from"), 65536)
        self.assertTrue(shortened["unmapped"].pop("attrs")["key0"].endswith("…"))
        del exported[1]["unmapped"]["attrs"]
        self.assertEqual(shortened, exported[1])

    def test_every_message_fits_a_low_limit(self):
        texts = {name: '"\x01é' * 500 for name in ("operation", "resource", "principal", "actor", "task", "request")}
        self.ingest([event(**texts, attrs={'"' * 900 + key: value for key, value in WIDE.items()}),
                     event(kind="ratchet", grants=[f"grant-{n}" for n in range(5000)])])
        self.once(self.receiver(4096) + "?max_size=4096")
        self.assertEqual([item["metadata"]["uid"] for item in self.events()[:-1]],
                         [item["metadata"]["uid"] for item in self.rows("export", "--format", "ocsf")])

    def test_a_size_that_nothing_fits_is_refused(self):
        self.ingest([event()])
        self.assertIn("at least 4096", self.fails(self.receiver(100) + "?max_size=100", status=2))

    def test_a_receiver_with_a_lower_limit_is_neither_stopped_nor_flooded(self):
        self.ingest([event(n, attrs=WIDE if n == 10 else {}) for n in range(21)])
        self.assertEqual(self.once(self.receiver(16384), status=1)["set_aside"], 1)
        copies = collections.Counter(indexes(self.events()))
        self.assertEqual(sorted(copies), [*range(10), *range(11, 21)])
        self.assertLessEqual(max(copies.values()), 2)
        self.assertIn("max_size", self.one("forward", "--set-aside")["reason"])

    def test_the_priority_follows_the_severity(self):
        self.ingest([event(), event(decision="deny"), event(kind="gap"), event(attrs={"would_deny": "not-granted"})])
        self.once(self.receiver(65536))
        self.events()
        self.assertEqual([message[:5] for message in self.messages], [b"<110>", b"<109>", b"<108>", b"<107>", b"<110>"])
