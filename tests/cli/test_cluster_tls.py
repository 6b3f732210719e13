"""Every command that takes --cluster can reach one whose certificate is privately signed."""

import http.server
import ssl
import subprocess
import threading

from harness import LogTest

QUESTIONS = [["query"], ["behalf", "p"], ["task", "t"], ["tasks"], ["resource", "r"], ["coverage"],
             ["audit"], ["review"]]


class Doorman(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_error(403)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class ClusterTls(LogTest):
    def test_the_tls_flags_get_a_query_through(self):
        certificate, key = self.folder / "cert.pem", self.folder / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=t",
                        "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out",
                        certificate], check=True, capture_output=True)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
        context.load_cert_chain(certificate, key)
        context.verify_mode = ssl.CERT_REQUIRED
        server = http.server.HTTPServer(("127.0.0.1", 0), Doorman)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        threading.Thread(target=server.serve_forever).start()

        cluster = ("--cluster", f"opensearch+https://127.0.0.1:{server.server_port}/aalog")
        tls = ("--tls-ca", certificate, "--tls-cert", certificate, "--tls-key", key)
        for question in QUESTIONS:
            server.requests = 0
            self.aalog(*question, *cluster, status=3)
            self.assertEqual(server.requests, 0, question)
            self.aalog(*question, *cluster, *tls, status=3)
            self.assertGreater(server.requests, 0, question)
