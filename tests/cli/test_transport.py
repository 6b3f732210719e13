"""The wire side of `aalog serve`: HTTP/1.1, HTTP/2, gRPC, TLS, limits and draining."""

import select
import signal
import socket
import ssl
import struct

from harness import event
from serving import PATIENCE, wait_for
from wire import (BODY, DATA, END_HEADERS, END_STREAM, EXPORT, GOAWAY, HEADERS, PREFACE, RST_STREAM, WireTest, frame,
                  header_block)


class Http1(WireTest):
    def test_pipelined_requests_are_answered_in_order_after_a_half_close(self):
        self.start()
        chunks = b"".join(b"1;x=y\r\n%c\r\n" % byte for byte in BODY) + b"0\r\nA: b\r\n\r\n"
        client = self.dial(self.head() + BODY + self.head(size=0, token="wrong")
                           + self.head("Transfer-Encoding: chunked", size=None) + chunks
                           + b"GET http://test/healthz?a HTTP/1.1\r\nHost: test\r\n\r\n"
                           + b"HEAD /nowhere HTTP/1.1\r\nHost: test\r\n\r\n")
        client.shutdown(socket.SHUT_WR)
        replies = self.rest(client).split(b"HTTP/1.1 ")[1:]
        self.assertEqual([reply[:3] for reply in replies], b"200 401 200 200 404".split())
        self.assertTrue(replies[-1].endswith(b"\r\n\r\n"))
        self.assertEqual(len(self.rows("query")), 2)

    def test_a_refusal_reaches_a_client_that_is_still_sending(self):
        self.start(body_size=4096, header_size=1024)
        large = b" " * (8 << 20)
        self.expect(self.dial(self.head(size=len(large)) + large), 413)
        self.expect(self.dial(self.head(size=len(large), token="wrong") + large), 401)
        chunked = self.head("Transfer-Encoding: chunked", size=None)
        self.expect(self.dial(chunked + b"800000\r\n" + large), 413)
        self.expect(self.dial(self.head("X: " + "x" * (1 << 20))), 431)
        self.expect(self.dial(self.head(size=4096) + BODY.ljust(4096)), 200)
        waiting = self.dial(self.head("Expect: 100-continue", size=4097))
        self.assertTrue(self.rest(waiting).startswith(b"HTTP/1.1 413"))

    def test_malformed_requests_store_nothing(self):
        self.start()
        for sent in (b"\x16\x03\x01 hello", self.head("Transfer-Encoding: chunked") + BODY,
                     self.head("Content-Length: 1") + BODY, self.head("A b: c") + BODY,
                     self.head(size=len(BODY) + 1) + BODY):
            with self.subTest(sent=sent):
                client = self.dial(sent)
                client.shutdown(socket.SHUT_WR)
                self.expect(client, 400)
        self.assertEqual(self.rows("query"), [])

    def test_slow_and_silent_clients_are_cut_off(self):
        self.start(header_timeout="1s", body_timeout="1s", idle_timeout="1s")
        silent, idle = self.dial(), self.dial(self.head() + BODY)
        slow = [self.dial(b"POST /v1/events HTTP/1.1\r\nX: "), self.dial(self.head(size=100000))]

        def all_answered():
            waiting = set(slow) - set(select.select(slow, [], [], 0)[0])
            for client in waiting:
                client.sendall(b"x")
            return not waiting

        wait_for(all_answered)
        for client in slow:
            self.expect(client, 408)
        self.assertEqual(self.rest(silent), b"")
        self.assertTrue(self.rest(idle).startswith(b"HTTP/1.1 200"))

    def test_only_admitted_requests_use_up_connections(self):
        self.start(connections=1, header_timeout="600s")
        unfinished = b"GET /healthz HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n"
        idle = [self.dial(sent) for sent in (b"", unfinished) * 50]
        busy = self.admitted()
        self.assertEqual(self.rest(idle[0]), b"")
        self.assertEqual(self.expect(self.dial(self.head() + BODY), 503).headers["Retry-After"], "1")
        busy.sendall(BODY)
        self.expect(busy, 200)
        self.expect(self.dial(self.head() + BODY), 200)

    def test_bodies_share_one_allowance(self):
        self.start(body_size=4096, buffered_size=4096)
        holder = self.admitted(size=4096)
        holder.sendall(b" " * 4090)
        wait_for(lambda: self.collector.send([event()]).status == 503)
        holder.close()
        wait_for(lambda: self.collector.send([event()]).status == 200)

    def test_draining_finishes_a_request_that_has_begun(self):
        self.start()
        idle, busy = self.dial(), self.admitted()
        self.collector.process.send_signal(signal.SIGTERM)
        self.assertEqual(self.rest(idle), b"")
        busy.sendall(BODY)
        self.assertEqual(self.expect(busy, 200).headers["Connection"], "close")
        self.assertEqual(self.collector.process.wait(PATIENCE), 0)
        self.assertEqual(len(self.rows("query")), 1)


class Http2(WireTest):
    def grpc(self, body, path=EXPORT, **options):
        return self.curl(path, "--http2-prior-knowledge", "-H", "Content-Type: application/grpc",
                         body=body, **options)

    def dial_http2(self, sent):
        return self.dial(PREFACE + sent)

    def call(self, stream):
        fields = {":method": "POST", ":scheme": "http", ":path": EXPORT, ":authority": "test",
                  "content-type": "application/grpc", "authorization": f"Bearer {self.token}"}
        return frame(HEADERS, END_HEADERS, stream, header_block(fields))

    def first(self, client, wanted):
        """The payload of the first frame of a kind."""
        with client.makefile("rb") as stream:
            while True:
                head = stream.read(9)
                payload = stream.read(int.from_bytes(head[:3], "big"))
                if head[3] == wanted:
                    return payload

    def test_events_arrive_with_prior_knowledge_or_an_offer_to_upgrade(self):
        self.start()
        large = BODY + b"\n" * (5 << 20)  # more than one flow-control window
        self.assertIn(b"HTTP/2 200", self.curl("/v1/events", "--http2-prior-knowledge", body=large))
        self.assertIn(b"HTTP/1.1 200", self.curl("/v1/events", "--http2"))
        self.assertEqual(len(self.rows("query")), 2)

    def test_grpc_statuses(self):
        self.start(body_size=4096)
        self.assertIn(b"\0\0\0\0\0grpc-status: 0\r\n", self.grpc(bytes(5)))
        self.assertIn(b"grpc-status: 16\r\n", self.grpc(bytes(5), token="wrong"))
        self.assertIn(b"grpc-status: 12\r\n", self.grpc(bytes(5), path="/no.Such/Method"))
        self.assertIn(b"grpc-status: 8\r\n", self.grpc(b"\0\0\0\x10\x01"))
        for body in (bytes(4), bytes(10), b"\0\0\0\0\1", b"\1\0\0\0\0", b"\2\0\0\0\0"):
            self.assertRegex(self.grpc(body), rb"grpc-status: 3\r\ngrpc-message: the gRPC")

    def test_a_message_may_straddle_frames(self):
        self.start()
        pieces = b"".join(frame(DATA, 0, 1, bytes([byte])) for byte in b"\0\0\0\0\2\x0a\0")
        client = self.dial_http2(self.call(1) + pieces + frame(DATA, END_STREAM, 1))
        self.assertEqual(self.first(client, DATA), bytes(5))

    def test_a_client_that_keeps_resetting_is_sent_away(self):
        self.start()
        client = self.dial_http2(b"".join(
            self.call(stream) + frame(RST_STREAM, 0, stream, struct.pack(">I", 8))
            for stream in range(1, 600, 2)))
        self.assertEqual(self.first(client, GOAWAY)[4:8], struct.pack(">I", 11))

    def test_draining_finishes_a_call_that_has_begun(self):
        self.start()
        client = self.dial_http2(self.call(1) + self.call(3) + frame(DATA, END_STREAM, 3, bytes(5)))
        self.first(client, DATA)
        self.collector.process.send_signal(signal.SIGTERM)
        self.assertEqual(self.first(client, GOAWAY), struct.pack(">II", 3, 0))
        client.sendall(frame(DATA, END_STREAM, 1, bytes(5)))
        self.assertEqual(self.first(client, DATA), bytes(5))
        client.close()
        self.assertEqual(self.collector.process.wait(PATIENCE), 0)


class Tls(WireTest):
    def start_tls(self, more=""):
        self.certificate, key = self.identity("server")
        self.collector = self.serve(
            config=f"[tls]\ncertificate = {self.certificate}\nkey = {key}\n{more}")

    def post(self, identity=None):
        context = ssl.create_default_context(cafile=self.certificate)
        if identity:
            context.load_cert_chain(*identity)
        with context.wrap_socket(self.dial(), server_hostname="127.0.0.1") as client:
            client.sendall(self.head() + BODY)
            self.expect(client, 200)

    def test_alpn_chooses_the_protocol(self):
        self.start_tls()
        self.assertTrue(self.collector.url.startswith("https://"))
        large = BODY + b"\n" * (1 << 20)
        for flag, status in (("--http2", b"HTTP/2 200"), ("--http1.1", b"HTTP/1.1 200")):
            reply = self.curl("/v1/events", flag, "--cacert", self.certificate, body=large)
            self.assertIn(status, reply)
        self.post()
        self.assertEqual(len(self.rows("query")), 3)

    def test_a_client_needs_a_certificate_from_the_authority(self):
        known = self.identity("known")
        self.start_tls(f"client_ca = {known[0]}\n")
        for identity in (None, self.identity("stranger")):
            self.assertRaises(OSError, self.post, identity)
        self.post(known)
        self.assertEqual(len(self.rows("query")), 1)

    def test_a_stalled_handshake_is_cut_off(self):
        self.start_tls("[limits]\nheader_timeout = 1s\n")
        self.assertEqual(self.rest(self.dial(b"\x16\x03\x01")), b"")

    def test_a_key_of_another_certificate_is_named(self):
        certificate, key = self.identity("one")[0], self.identity("other")[1]
        config = self.write("bad.ini", f"[tls]\ncertificate = {certificate}\nkey = {key}\n")
        done = self.aalog("serve", "--listen", "127.0.0.1:0", "--config", config, status=3)
        self.assertIn(str(key), done.stderr)
