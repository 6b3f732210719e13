"""Runs `aalog serve` on a free loopback port, for tests that talk to it over real sockets."""

import http.client
import json
import signal
import subprocess
import time
from collections import namedtuple

from harness import AALOG, LogTest, json_lines

COMPONENTS = ("broker", "engine", "harness", "ratchet", "network", "model")
PATIENCE = 60


class Reply(namedtuple("Reply", "status headers body")):
    @property
    def json(self):
        return json.loads(self.body)


def wait_for(condition, what="the condition"):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return result


class Collector:
    """A running `aalog serve`. Its requests carry `token`, unless they are given another."""

    def __init__(self, words, environment, stderr_path, token):
        self.token = token
        self.stderr_path = stderr_path
        with open(stderr_path, "ab") as stderr:
            self.process = subprocess.Popen([AALOG, "serve", *map(str, words)], env=environment,
                                            stdout=subprocess.PIPE, stderr=stderr, text=True)
        with self.process.stdout:
            self.first_line = self.process.stdout.readline()
        if not self.first_line.startswith("listening on "):
            self.kill()
            raise AssertionError(f"serve did not start: {self.diagnostics()}")
        self.url = self.first_line.split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    def diagnostics(self):
        return self.stderr_path.read_text()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def request(self, method, path, body=None, headers=None, token=None):
        """One request on a new connection. With token="" it has no Authorization header."""
        token = self.token if token is None else token
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        connection = self.connect()
        try:
            connection.request(method, path, body.encode() if isinstance(body, str) else body,
                               headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body, **options):
        return self.request("POST", path, body, **options)

    def send(self, events, **options):
        return self.post("/v1/events", json_lines(events), **options)

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)


class ServeTest(LogTest):
    token = None

    def add_token(self, name, *limits, components=COMPONENTS):
        """Returns the secret."""
        flags = [word for component in components for word in ("--component", component)]
        return self.aalog("token", "add", name, *flags, *limits).stdout.strip()

    def serve(self, *words, port=0, config=None):
        """Starts a collector, and stops it after the test. Its token, "test", may say anything."""
        self.token = self.token or self.add_token("test")
        if config is not None:
            words += ("--config", self.write("aalog.ini", config))
        collector = Collector(("--listen", f"127.0.0.1:{port}", *words), self.environment(),
                              self.folder / "serve.stderr", self.token)
        self.addCleanup(self.stop_cleanly, collector)
        return collector

    def stored(self):
        """How many records the verified log has, besides those of its tokens and configuration."""
        return self.one("verify")["records"] - len(self.rows("query", "--kind", "log.admin"))

    def stop_cleanly(self, collector):
        if collector.process.returncode is None:
            try:
                self.assertEqual(collector.stop(), 0, collector.diagnostics())
            finally:
                collector.kill()
