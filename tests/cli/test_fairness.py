"""One token, or none, cannot starve another in `aalog serve`. Nothing here is timed: each test shows
that the quiet token is served while the noisy one's requests are still under way."""

import collections
import gzip
import json
import random
import re
import resource
import select
import signal
import socket
import ssl
import struct

from harness import event, json_lines
from otlp_requests import field
from serving import wait_for
from wire import (BODY, DATA, END_HEADERS, END_STREAM, EXPORT, HEADERS, PREFACE, SETTINGS, WireTest, frame,
                  header_block)

MIB = 1 << 20
GZIP = "Content-Encoding: gzip"


def unanswered(clients):
    poll = select.poll()
    for client in clients:
        poll.register(client, select.POLLIN)
    return len(clients) - len(poll.poll(0))


def frames(client):
    with client.makefile("rb") as stream:
        while head := stream.read(9):
            yield head[3], stream.read(int.from_bytes(head[:3], "big"))


class FairnessTest(WireTest):
    def setUp(self):
        super().setUp()
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.quiet = self.add_token("quiet")

    def assert_quiet_is_served(self):
        self.assertEqual(self.collector.send([event()], token=self.quiet).json.get("accepted"), 1)
        self.assertIn(b"HTTP/2 200", self.curl("/v1/events", "--http2-prior-knowledge", token=self.quiet))
        self.assertIn(b"grpc-status: 0", self.curl(EXPORT, "--http2-prior-knowledge", "-H",
                                                   "Content-Type: application/grpc", body=bytes(5), token=self.quiet))
        self.assertEqual(self.collector.get("/v1/checkpoint", token=self.quiet).status, 200)
        self.assertEqual(self.collector.get("/healthz", token="").status, 200)

    def request_block(self, method="POST", path="/v1/events", **fields):
        return header_block({":method": method, ":scheme": "http", ":path": path, ":authority": "test", **fields})


class Uploads(FairnessTest):
    def test_one_token_has_every_connection_and_another_still_gets_one(self):
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))  # as a service usually starts
        self.start(body_timeout="600s")
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        stalled = [self.admitted() for _ in range(1000)]
        self.expect(self.dial(self.head() + BODY), 503)
        self.assert_quiet_is_served()
        self.assertEqual(unanswered(stalled), 1000)
        stalled[0].sendall(BODY)
        self.expect(stalled[0], 200)

    def test_one_token_has_every_byte_until_another_needs_them(self):
        self.start(body_timeout="600s")
        stalled = [self.admitted(size=64 * MIB) for _ in range(2)]
        for client in stalled:
            client.sendall(b" " * (64 * MIB - 1))
        wait_for(lambda: self.rest(self.half_closed(self.head(size=3))).startswith(b"HTTP/1.1 503"))
        self.assert_quiet_is_served()
        self.assertEqual(unanswered(stalled), 2)
        self.assertEqual(self.collector.post("/v1/events", BODY.ljust(8 * MIB), token=self.quiet).status, 200)
        self.expect(stalled[1], 503)
        stalled[0].sendall(b" ")
        self.expect(stalled[0], 200)

    def half_closed(self, sent):
        client = self.dial(sent)
        client.shutdown(socket.SHUT_WR)
        return client

    def test_open_streams_are_bounded_and_shared(self):
        self.start(body_timeout="600s")
        block = self.request_block(authorization=f"Bearer {self.token}", padding="x" * 16000)
        for _ in range(20):
            self.dial(PREFACE + b"".join(frame(HEADERS, END_HEADERS, 2 * n + 1, block) for n in range(100)))
        wait_for(lambda: self.collector.send([], headers={"Padding": "x" * 30000}).status == 503)
        self.assert_quiet_is_served()

    def test_unread_replies_count_against_their_token(self):
        grants = [{"id": f"g{n}", "operation": f"{n}" + "x" * 500} for n in range(500)]
        self.aalog("template", "add", self.write("large.json", {"name": "large", "version": 1, "grants": grants}))
        self.start()
        block = self.request_block("GET", "/v1/templates/large", authorization=f"Bearer {self.token}")
        no_window = frame(SETTINGS, 0, 0, struct.pack(">HI", 4, 0))
        for _ in range(2):
            self.dial(PREFACE + no_window + b"".join(
                frame(HEADERS, END_HEADERS | END_STREAM, 2 * n + 1, block) for n in range(70)))
        wait_for(lambda: self.collector.send([]).status == 503)
        self.assert_quiet_is_served()

    def test_however_the_noisy_tokens_divide_the_limits(self):
        noisy = [self.add_token(f"noisy-{n}") for n in range(4)]
        for seed in range(4):
            with self.subTest(seed=seed):
                choice = random.Random(seed)
                self.start(connections=16, body_size="64 KiB", buffered_size="128 KiB", body_timeout="600s")
                clients = []
                for _ in range(60):
                    size = choice.choice((0, 100, 5000, 60000))
                    clients.append(self.dial(self.head(size=size + 1, token=choice.choice(noisy[:seed + 1]))
                                             + b" " * size))
                wait_for(lambda: unanswered(clients) <= 16 + 2)
                self.assert_quiet_is_served()
                self.assertGreater(unanswered(clients), 0)
                self.collector.kill()

    def test_over_tls(self):
        certificate, key = self.identity("server")
        self.collector = self.serve(config=f"[tls]\ncertificate = {certificate}\nkey = {key}\n"
                                           "[limits]\nconnections = 8\nbody_timeout = 600s\n")
        context = ssl.create_default_context(cafile=certificate)
        stalled = [context.wrap_socket(self.dial(), server_hostname="127.0.0.1") for _ in range(8)]
        for client in stalled:
            self.addCleanup(client.close)
            client.sendall(self.head("Expect: 100-continue"))
            self.assertIn(b" 100 ", client.recv(100))
        for _ in range(200):
            self.dial(b"\x16\x03\x01")
        for flag in ("--http1.1", "--http2"):
            self.assertIn(b" 200", self.curl("/v1/events", flag, "--cacert", certificate, token=self.quiet))
        for client in stalled:
            client.sendall(BODY)
            self.expect(client, 200)


class Strangers(FairnessTest):
    def test_they_displace_no_connection_that_has_shown_a_token(self):
        self.start(header_timeout="600s")
        known = self.dial(self.head(token=self.quiet) + BODY)
        self.expect(known, 200)
        strangers = [self.dial(sent) for sent in (b"", b"POST /v1/events HTTP/1.1\r\nX: ") * 800]
        self.assertEqual(self.rest(strangers[0]), b"")
        self.assert_quiet_is_served()
        known.sendall(self.head(token=self.quiet) + BODY)
        self.expect(known, 200)

    def test_a_token_with_many_idle_connections_loses_its_own(self):
        self.start(connections=8)
        known = self.dial(self.head(token=self.quiet) + BODY)
        self.expect(known, 200)
        for _ in range(200):
            self.expect(self.dial(self.head(size=0)), 200)
        known.sendall(self.head(token=self.quiet) + BODY)
        self.expect(known, 200)

    def test_they_cannot_make_a_connection_hold_many_heads(self):
        self.start(body_timeout="600s")
        block = self.request_block("GET", "/healthz", padding="x" * 8000)
        client = self.dial(PREFACE + b"".join(frame(HEADERS, END_HEADERS, 2 * n + 1, block) for n in range(100)))
        answers = (payload for kind, payload in frames(client) if kind == DATA)
        self.assertEqual([next(answers) for _ in range(100)], [b'{"ok":true}\n'] * 100)
        self.expect(self.dial(self.head(*(f"h{n}: x" for n in range(200)))), 431)
        many = [word for n in range(200) for word in ("-H", f"h{n}: x")]
        self.assertIn(b"HTTP/2 431", self.curl("/v1/events", "--http2-prior-knowledge", *many))
        self.expect(self.dial(self.head(*(f"h{n}: x" for n in range(100))) + BODY), 200)


class Decoding(FairnessTest):
    def post_later(self, body, *lines, path=b"/v1/events"):
        return self.dial(self.head(GZIP, *lines, size=len(body)).replace(b"/v1/events", path) + body)

    def test_a_queue_of_compression_bombs_is_overtaken_and_dropped_at_a_stop(self):
        self.start()
        bomb = gzip.compress(b"\n" * (4 * MIB)) * 15
        bombs = [self.post_later(bomb) for _ in range(150)]
        wait_for(lambda: unanswered(bombs) < len(bombs))
        self.assert_quiet_is_served()
        self.assertEqual(self.collector.post("/v1/events", BODY.ljust(2 * MIB), token=self.quiet).status, 200)
        self.assertGreater(unanswered(bombs), 0)
        self.collector.process.terminate()
        self.assertEqual(self.collector.stop(signal.SIGINT), 0)

    def test_hopeless_input_is_refused_whole(self):
        self.start()
        reply = self.collector.post("/v1/events", gzip.compress(BODY + b"x\n" * MIB))
        self.assertEqual(reply.status, 413)
        self.assertIn("nothing was stored", reply.json["error"])
        empty_records = gzip.compress(field(1, field(2, field(2) * (5 * MIB))))
        self.expect(self.post_later(empty_records, "Content-Type: application/x-protobuf", path=b"/v1/logs"), 413)
        self.assertEqual(self.stored(), 0)
        reply = self.collector.post("/v1/events", gzip.compress(BODY + b"x\n" * 100000))
        self.assertEqual((reply.json["accepted"], reply.json["rejected"]), (1, 100000))

    def test_a_huge_request_is_stored_whole_in_short_commits(self):
        self.start()
        body = json_lines(event(seq=n) for n in range(70000)) + "{}\n"
        reply = self.collector.post("/v1/events", gzip.compress(body.encode(), 1))
        self.assertEqual((reply.json["accepted"], reply.json["rejected"]), (70000, 1))
        self.assertEqual(self.collector.send(event(id=str(n)) for n in range(10000)).status, 200)
        commits = self.rows("query", "--count-by", "received")
        sizes = [row["count"] for row in sorted(commits, key=lambda row: row["received"])]
        self.assertEqual((sum(sizes[:-1]), sizes[-1]), (70000, 10000))
        self.assertLess(max(sizes), 35000)
        self.assertEqual([gap["type"] for gap in self.one("coverage")["gaps"]], ["refused"])

    def test_a_fault_between_those_commits_says_what_was_stored(self):
        self.start()
        noise = random.Random(1)  # which does not compress, so that each commit makes the file grow
        body = json_lines(event(seq=n, rule=str(noise.getrandbits(300))) for n in range(90000))
        room = (self.log / "log.mdb").stat().st_size + 2 * MIB
        resource.prlimit(self.collector.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        reply = self.collector.post("/v1/events", body)
        self.assertEqual(reply.status, 503)
        stored = int(re.search(r"only the first (\d+) valid events", reply.json["error"])[1])
        self.assertEqual(self.one("sql", "SELECT count(*) AS n, max(seq) + 1 AS end FROM events WHERE kind = 'action'"),
                         {"n": stored, "end": stored})


class Refusals(FairnessTest):
    def noted(self):
        counts = collections.Counter()
        records = self.rows("query", "--kind", "log.reject")
        for record in records:
            counts[record["sender"]] += record["records"]
        return len(records), counts

    def refuse_many(self, count):
        connection = self.collector.connect()
        self.addCleanup(connection.close)
        for n in range(count):
            connection.request("POST", "/v1/events", json.dumps({"source": f"s{n}"}) + "\nx\n",
                               {"Authorization": f"Bearer {self.token}"})
            self.assertEqual(json.load(connection.getresponse())["rejected"], 2)

    def test_a_token_causes_few_records_and_every_refusal_is_counted(self):
        self.start()
        self.refuse_many(400)
        self.collector.send([{}], token=self.quiet)
        self.assertEqual(self.noted()[1]["quiet"], 1)
        wait_for(lambda: self.noted()[1]["test"] == 800)
        self.refuse_many(10)
        self.assertEqual(self.collector.stop(), 0)
        records, counts = self.noted()
        self.assertEqual(counts, {"test": 820, "quiet": 1})
        self.assertLess(records, 200)
        self.assertTrue(self.one("coverage", "--source", "s399")["gaps"])
