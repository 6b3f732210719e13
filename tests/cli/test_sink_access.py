"""How a sink logs in and whom it trusts: whole Authorization values, extra headers, pinned certificates."""

import subprocess

from harness import event
from receivers import ReceiverTest, Splunk

SECRET = "c2VjcmV0LWtleQ=="


def accept(request):
    return (200,)


class AccessTest(ReceiverTest):
    def setUp(self):
        super().setUp()
        self.ingest([event()])

    def certificate(self, name, *extra):
        paths = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-subj", "/CN=SplunkServerDefaultCert",
                        "-out", paths[0], "-keyout", paths[1], *(extra or ["-nodes"])], check=True, capture_output=True)
        return paths

    def test_a_secret_with_a_space_is_the_whole_authorization(self):
        server = self.listen(accept)
        self.once(f"otlp+{server.url}", AALOG_OTLP_TOKEN=f"ApiKey {SECRET}")
        self.assertEqual(server.requests[0].headers.get_all("Authorization"), [f"ApiKey {SECRET}"])
        self.once(f"splunk+{self.listen(Splunk()).url}", AALOG_SPLUNK_TOKEN=f"Splunk {Splunk.TOKEN}")

    def test_every_http_sink_sends_headers_and_never_shows_them(self):
        failure = {"code": "No", "type": "no", "message": f"Unknown key {SECRET}"}
        server = self.listen(lambda request: (401, {"error": {**failure, "reason": str(request.headers)}}))
        saved = self.write("headers", f"\ufeff# Gateway\r\nauthorization:Basic {SECRET} \r\n\r\nX-Org : a: b-team\r\n")
        for url in ("otlp+{}", "splunk+{}", "opensearch+{}/i", "sentinel+{}/dataCollectionRules/r/streams/s"):
            said = self.fails(url.format(server.url), "--headers-file", saved)
            headers = server.requests[-1].headers
            self.assertEqual((headers.get_all("Authorization"), headers["X-Org"]), ([f"Basic {SECRET}"], "a: b-team"))
            self.assertIn("401", said)
            for text in (said, *(path.read_text() for path in self.log.glob("forward/*"))):
                self.assertNotIn(SECRET, text)
                self.assertNotIn("b-team", text)

    def test_a_configured_sink_has_headers_and_a_pin(self):
        certificate = self.certificate("stock")
        server = self.listen(accept, certificate)
        self.write("headers", "X-Key: value")
        config = self.write("aalog.ini", f"[sink s]\nurl = otlp+{server.url}\nheaders_file = headers\n"
                                         "tls_pin = stock.pem\n")
        self.once("s", "--config", config)
        self.assertEqual(server.requests[0].headers["X-Key"], "value")

    def test_bad_headers_are_refused_without_being_quoted(self):
        server = self.listen(accept)
        for text, cause in ((f"A: b\n{SECRET}", "line 2"), (f"A: {SECRET}\x1b", "line 1"), ("A:", "line 1"),
                            ("Content-Type: text/plain", "aalog must set"), ("", "not set"), ("# A: b", "empty")):
            said = self.fails(f"otlp+{server.url}", "--headers-env", "HEADERS", status=2, HEADERS=text)
            self.assertIn(cause, said)
            self.assertNotIn(SECRET, said)
        self.assertIn("takes no headers", self.fails(f"file://{self.folder}/out", "--headers-env", "HEADERS", status=2,
                                                     HEADERS="A: b"))
        self.assertEqual(server.requests, [])

    def test_a_pin_reaches_a_server_whose_certificate_has_another_name(self):
        stock, other = self.certificate("stock"), self.certificate("other")
        server = self.listen(Splunk(), stock)
        url = f"splunk+{server.url}"
        self.assertIn("does not match", self.fails(url, "--tls-ca", stock[0]))
        self.assertIn("pinned certificate", self.fails(url, "--tls-pin", other[0]))
        chain = self.write("chain.pem", other[0].read_text() + stock[0].read_text())
        self.assertIn("pinned certificate", self.fails(url, "--tls-pin", chain))
        self.assertIn("certificate", self.fails(url, "--tls-pin", stock[0], "--tls-ca", other[0]))
        self.assertIn("in PEM", self.fails(url, "--tls-pin", stock[1], status=2))
        self.assertEqual(server.requests, [])
        self.assertEqual(self.once(url, "--tls-pin", stock[0])["delivered"], 1)

    def test_a_pin_without_tls_is_refused(self):
        server = self.listen(accept)
        for url in (f"otlp+{server.url}", f"syslog+tcp://127.0.0.1:{server.server_port}"):
            self.assertIn("no TLS", self.fails(url, "--tls-pin", self.certificate("stock")[0], status=2))

    def test_a_key_with_a_pass_phrase_fails_at_once(self):
        certificate, key = self.certificate("ours", "-passout", "pass:phrase")
        port = self.listen(accept, self.certificate("theirs")).server_port
        for scheme in ("otlp+https", "syslog+tls"):
            said = self.fails(f"{scheme}://127.0.0.1:{port}", "--tls-cert", certificate, "--tls-key", key, status=2)
            self.assertIn("pass phrase", said)
