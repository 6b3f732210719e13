"""Talks to `aalog serve` byte by byte, for tests of what no ordinary client would send."""

import http.client
import socket
import struct
import subprocess

from harness import event, json_lines
from otlp_requests import varint
from serving import PATIENCE, ServeTest

BODY = json_lines([event()]).encode()
EXPORT = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY = 0, 1, 3, 4, 7
END_STREAM, END_HEADERS = 1, 4


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0)


def literal(text):
    """An HPACK string: its length, with a prefix of seven bits, and its bytes."""
    size = len(text)
    return (bytes([size]) if size < 127 else b"\x7f" + varint(size - 127)) + text.encode()


def header_block(fields):
    return b"".join(b"\0" + literal(name) + literal(value) for name, value in fields.items())


class WireTest(ServeTest):
    def start(self, **limits):
        lines = "".join(f"{key} = {value}\n" for key, value in limits.items())
        self.collector = self.serve(config="[limits]\n" + lines)

    def dial(self, sent=b""):
        client = socket.create_connection(("127.0.0.1", self.collector.port), PATIENCE)
        self.addCleanup(client.close)
        client.sendall(sent)
        return client

    def head(self, *lines, size=len(BODY), token=None):
        length = [] if size is None else [f"Content-Length: {size}"]
        return "\r\n".join(["POST /v1/events HTTP/1.1", "Host: test", *length, *lines,
                            f"Authorization: Bearer {token or self.token}", "", ""]).encode()

    def admitted(self, size=len(BODY)):
        """A client whose head has been accepted, and which has yet to send its body."""
        client = self.dial(self.head("Expect: 100-continue", size=size))
        self.assertEqual(client.recv(100), b"HTTP/1.1 100 Continue\r\n\r\n")
        return client

    def expect(self, client, status):
        with http.client.HTTPResponse(client) as response:
            response.begin()
            body = response.read()
        self.assertEqual(response.status, status, body)
        return response

    def rest(self, client):
        with client.makefile("rb") as stream:
            return stream.read()

    def curl(self, path, *words, body=BODY, token=None):
        """The head, body and trailers of a reply."""
        return subprocess.run(
            ["curl", "-q", "-sS", "--noproxy", "*", "-D", "-", "--data-binary", "@-", "-H",
             f"Authorization: Bearer {token or self.token}", *words, self.collector.url + path],
            input=body, capture_output=True, timeout=PATIENCE, check=True).stdout

    def identity(self, name):
        """The paths of a new self-signed certificate and its key."""
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key],
                       check=True, capture_output=True)
        return certificate, key
