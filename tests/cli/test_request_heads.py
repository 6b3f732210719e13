"""Heads that HTTP forbids, or that ask for an interim reply."""

from wire import BODY, DATA, END_HEADERS, END_STREAM, HEADERS, PREFACE, WireTest, frame, header_block

CHUNKS = b"%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
HOST, LENGTH = "Host: test", f"Content-Length: {len(BODY)}"


class Http1(WireTest):
    def post(self, version, *headers):
        lines = [f"POST /v1/events HTTP/{version}", *headers, f"Authorization: Bearer {self.token}", "", ""]
        return self.dial("\r\n".join(lines).encode() + (BODY if LENGTH in headers else CHUNKS))

    def test_a_head_that_a_proxy_could_read_otherwise_is_refused_and_ends_the_connection(self):
        self.start()
        for status, cause, *request in [
                (400, "Host", "1.1", LENGTH),
                (400, "Host", "1.1", HOST, "host: other", LENGTH),
                (400, "Host", "1.1", HOST, HOST, LENGTH),
                (400, "Host", "1.1", "Host:", "Host:", LENGTH),
                (400, "Host", "1.0", HOST, HOST, LENGTH),
                (400, "Host", "1.1", "Host: user@test/a", LENGTH),
                (400, "HTTP/1.0", "1.0", "Connection: keep-alive", "Transfer-Encoding: chunked"),
                (400, "chunked", "1.1", HOST, "Transfer-Encoding: chunked, br"),
                (400, "chunked", "1.1", HOST, "Transfer-Encoding: identity"),
                (501, "chunked", "1.1", HOST, "Transfer-Encoding: br, chunked"),
                (501, "chunked", "1.1", HOST, "Transfer-Encoding: gzip", "Transfer-Encoding: chunked")]:
            with self.subTest(request=request):
                head, body = self.rest(self.post(*request)).decode().split("\r\n\r\n")
                self.assertEqual(head.split()[1], str(status))
                self.assertIn(cause, body)
        self.assertEqual(self.rows("query"), [])

    def test_what_http_allows_is_taken(self):
        self.start()
        for request in [("1.0", LENGTH), ("1.1", "Host:", LENGTH), ("1.1", "Host: [::1]:4318", LENGTH),
                        ("1.1", "Host: a_b.example:80", "Transfer-Encoding:  Chunked ")]:
            with self.subTest(request=request):
                self.expect(self.post(*request), 200)

    def test_a_host_beyond_the_limit_of_headers_is_not_called_missing(self):
        self.start()
        self.expect(self.post("1.1", *["A: b"] * 129, HOST), 431)


class Http2(WireTest):
    def ask(self, token):
        """Sends a head that expects a 100. Returns the socket, and a reader of the stream's frames."""
        fields = {":method": "POST", ":scheme": "http", ":path": "/v1/events", ":authority": "test",
                  "expect": "100-continue", "authorization": f"Bearer {token}"}
        client = self.dial(PREFACE + frame(HEADERS, END_HEADERS, 1, header_block(fields)))
        stream = client.makefile("rb")
        self.addCleanup(stream.close)

        def next_frame():
            while True:
                head = stream.read(9)
                payload = stream.read(int.from_bytes(head[:3], "big"))
                if head[8] == 1:
                    return head[3], head[4], payload

        return client, next_frame

    def test_a_100_comes_once_and_before_the_body(self):
        self.start()
        client, next_frame = self.ask(self.token)
        # HPACK: the name of static entry 8, :status, and "100" in Huffman's code. Later 0x88 is its 200.
        self.assertEqual(next_frame(), (HEADERS, END_HEADERS, b"\x48\x82\x08\x01"))
        client.sendall(frame(DATA, 0, 1, BODY[:9]) + frame(DATA, END_STREAM, 1, BODY[9:]))
        self.assertEqual(next_frame()[2][0], 0x88)
        self.assertIn(b'"accepted":1', next_frame()[2])

    def test_a_refusal_comes_instead(self):
        self.start()
        _, next_frame = self.ask("wrong")
        self.assertEqual([next_frame()[0], next_frame()[0]], [HEADERS, DATA])
