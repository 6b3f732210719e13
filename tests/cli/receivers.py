"""Stand-ins for the receivers of HTTP sinks. Splunk's and Sentinel's are written from their makers' documentation."""

import json
import re
import ssl
import threading
import time
import urllib.parse
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import ROOT, LogTest

Request = namedtuple("Request", "method path headers body time")
Reply = namedtuple("Reply", "status body headers", defaults=(b"", {}))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, self.path, self.headers, body, time.monotonic())
        self.server.requests.append(request)
        status, content, headers = Reply(*self.server.answer(request))
        if not isinstance(content, bytes):
            content, headers = json.dumps(content).encode(), {"Content-Type": "application/json", **headers}
        self.send_response_only(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_DELETE = do_POST


class Server(ThreadingHTTPServer):
    """`answer` takes a Request, and returns the fields of a Reply. A body that is not bytes is sent as JSON."""

    def __init__(self, answer, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.requests = answer, []
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client may hang up."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Splunk:
    """One HTTP Event Collector. An acknowledgement is given once, and only on the channel that posted."""

    TOKEN = "0b5d3c1e-hec-token"

    def __init__(self, acks=False):
        self.acks, self.events, self.channels = acks, [], {}

    def __call__(self, request):
        if request.headers["Authorization"] != f"Splunk {self.TOKEN}":
            return 403, {"text": "Invalid token", "code": 4}
        channel = request.headers["X-Splunk-Request-Channel"]
        if request.path == "/services/collector/ack":
            return self.poll(channel, json.loads(request.body)["acks"])
        if request.path != "/services/collector/event":
            return 404, {"text": "The requested URL was not found on this server.", "code": 404}
        for number, line in enumerate(request.body.splitlines()):
            if self.is_invalid(line):
                return 400, {"text": "Invalid data format", "code": 6, "invalid-event-number": number}
            self.events.append(json.loads(line))
        if not self.acks:
            return 200, {"text": "Success", "code": 0}
        waiting = self.channels.setdefault(channel, [])
        waiting.append(True)
        return 200, {"text": "Success", "code": 0, "ackId": len(waiting) - 1}

    def is_invalid(self, line):
        return False

    def poll(self, channel, ids):
        if not self.acks:
            return 400, {"text": "ACK is disabled", "code": 14}
        if channel not in self.channels:
            return 400, {"text": "Invalid data channel", "code": 11}
        waiting, answers = self.channels[channel], {}
        for number in ids:
            answers[str(number)] = number < len(waiting) and waiting[number]
            if answers[str(number)]:
                waiting[number] = False
        return 200, {"acks": answers}


class Sentinel:
    """Microsoft's token endpoint and Logs Ingestion API, with the rule of examples/sentinel-deployment.json."""

    TENANT, CLIENT, SECRET = "contoso.example", "11111111-app", "s3cr~t+&= value"
    STREAM = "/dataCollectionRules/dcr-0a1b/streams/Custom-Aalog"
    TYPES = {"datetime": str, "string": str, "int": int, "long": int, "boolean": bool, "dynamic": (dict, list)}

    def __init__(self, life=3599):
        deployment = json.loads((ROOT / "examples" / "sentinel-deployment.json").read_text())
        self.columns = {column["name"]: self.TYPES[column["type"]] for column in deployment["variables"]["columns"]}
        self.life, self.issued, self.valid = life, 0, set()
        self.rows, self.dropped = [], set()

    @classmethod
    def url(cls, server):
        return f"sentinel+{server.url}{cls.STREAM}?tenant={cls.TENANT}&client_id={cls.CLIENT}&authority={server.url}"

    def __call__(self, request):
        if request.path == f"/{self.TENANT}/oauth2/v2.0/token":
            return self.issue(dict(urllib.parse.parse_qsl(request.body.decode())))
        if request.headers["Authorization"] not in self.valid:
            return self.error(401, "InvalidToken", f"Cannot validate {request.headers['Authorization']}")
        if request.path != self.STREAM + "?api-version=2023-01-01":
            return self.error(400, "InvalidStream", "The stream was not configured in the data collection rule")
        if len(request.body) > 1 << 20:
            return self.error(413, "ContentLengthLimitExceeded", "Maximum allowed content length: 1048576 bytes")
        self.rows += map(self.store, json.loads(request.body))
        return (204,)

    def issue(self, form):
        if form != {"grant_type": "client_credentials", "client_id": self.CLIENT, "client_secret": self.SECRET,
                    "scope": "https://monitor.azure.com/.default"}:
            return 401, {"error": "invalid_client", "error_description":
                         f"AADSTS7000215: Invalid client secret {form['client_secret']}\r\nTrace ID: {time.time()}"}
        self.issued += 1
        self.valid.add(f"Bearer access-token-{self.issued}")
        return 200, {"token_type": "Bearer", "expires_in": self.life, "access_token": f"access-token-{self.issued}"}

    def store(self, row):
        """Azure says nothing about a column that it drops, or a value that it truncates."""
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", row["TimeGenerated"])
        kept = {name: value for name, value in row.items()
                if isinstance(value, self.columns.get(name, ())) and len(json.dumps(value)) <= 1 << 16}
        self.dropped |= row.keys() - kept.keys()
        return kept

    @staticmethod
    def error(status, code, message):
        return status, {"error": {"code": code, "message": message}}


def indexes(events):
    """Of the records among OCSF events, in order of arrival."""
    return [item["unmapped"]["index"] for item in events if "index" in item["unmapped"]]


class ReceiverTest(LogTest):
    def environment(self, **extra):
        secrets = {"AALOG_SPLUNK_TOKEN": Splunk.TOKEN, "AALOG_SENTINEL_SECRET": Sentinel.SECRET}
        return super().environment(**{**secrets, **extra})

    def listen(self, answer, certificate=None):
        return self.enterContext(Server(answer, certificate))

    def once(self, url, *words, **options):
        return self.one("forward", "--to", url, "--once", *words, **options)

    def fails(self, url, *words, status=3, **options):
        """Returns the diagnostics of a run that gives up at its first failure."""
        return self.aalog("forward", "--to", url, "--once", "--retry-for", 0, *words, status=status, **options).stderr

    def cursor(self):
        return self.one("forward", "--status")
