"""The forwarder's cursors, retries and refusals, against a scripted stand-in for Splunk's HEC."""

import json
import shutil
import subprocess
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import AALOG, LogTest, event

ACCEPT = (200, {"code": 0}, {})
TOO_LARGE = (413, {}, {})
BUSY = (503, {"code": 9}, {})
TOKEN = "tok-3f9a1c"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        lines = self.rfile.read(int(self.headers["Content-Length"])).decode().splitlines()
        self.server.requests.append((time.monotonic(), self.headers["Authorization"]))
        status, reply, headers = self.server.answer(lines)
        if status == 200:
            self.server.accepted += lines
        body = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def refusing(word):
    return lambda lines: TOO_LARGE if any(word in line for line in lines) else ACCEPT


class ForwardTest(LogTest):
    def environment(self, **extra):
        return super().environment(**{"AALOG_SPLUNK_TOKEN": TOKEN, **extra})

    def sink(self, answer=lambda lines: ACCEPT):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answer, server.accepted, server.requests = answer, [], []
        server.url = f"splunk+http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def add(self, *operations, **fields):
        self.ingest([event(operation=operation, **fields) for operation in operations])

    def once(self, sink, *words, **options):
        return self.one("forward", "--to", sink.url, "--once", *words, **options)

    def status(self, sink):
        return self.one("forward", "--status", "--to", sink.url)

    def start(self, *words):
        process = subprocess.Popen([AALOG, "forward", *words], env=self.environment(),
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def test_each_run_sends_what_is_new_in_order_and_then_a_checkpoint(self):
        sink = self.sink()
        operations = [f"op-{n}-" for n in range(5000)]
        self.add(*operations)
        self.assertEqual(self.once(sink)["delivered"], 5000)
        self.assertEqual(len(sink.accepted), 5001)
        for operation, line in zip(operations, sink.accepted):
            self.assertIn(operation, line)
        self.assertIn(self.aalog("checkpoint").stdout.split()[-1], sink.accepted[-1])
        self.assertEqual(self.once(sink)["delivered"], 0)
        self.add("late")
        self.assertEqual(self.status(sink)["lag_records"], 1)
        self.assertEqual(self.once(sink)["delivered"], 1)
        self.assertEqual(len(sink.accepted), 5003)

    def test_an_outage_loses_nothing_and_shows_in_the_status(self):
        sink = self.sink(lambda lines: BUSY)
        self.add("a", "b")
        self.once(sink, "--retry-for", 0, status=3)
        self.assertIn("503", self.status(sink)["last_error"])
        sink.answer = lambda lines: ACCEPT
        self.assertEqual(self.once(sink)["delivered"], 2)
        self.assertNotIn("last_error", self.status(sink))

    def test_retry_after_is_obeyed(self):
        answers = [(429, {}, {"Retry-After": 1})]
        sink = self.sink(lambda lines: answers.pop() if answers else ACCEPT)
        self.add("a")
        self.once(sink)
        self.assertGreaterEqual(sink.requests[1][0] - sink.requests[0][0], 1)

    def test_refused_records_are_found_by_halving_and_set_aside(self):
        sink = self.sink(refusing("poison"))
        self.add(*["poison" if n in (0, 11, 19) else f"op-{n}" for n in range(20)])
        outcome = self.once(sink, status=1)
        self.assertEqual((outcome["delivered"], outcome["set_aside"]), (17, 3))
        self.assertEqual(len(sink.accepted), 18)
        listed = self.status(sink)["latest_set_aside"]
        self.assertEqual([entry["index"] for entry in listed], [0, 11, 19])
        (unabridged,) = self.log.glob("forward/*.set-aside")
        self.assertEqual([json.loads(line) for line in unabridged.read_text().splitlines()], listed)
        self.assertIn("413", self.aalog("forward", "--status").stdout)
        self.assertEqual(self.once(sink)["set_aside"], 0)

    def test_a_sink_that_refuses_everything_drains_nothing(self):
        sink = self.sink(lambda lines: TOO_LARGE)
        self.add("a", "b", "c")
        self.once(sink, "--retry-for", 0, status=3)
        status = self.status(sink)
        self.assertEqual((status["next"], status["set_aside"]), (0, 0))

    def test_a_failing_sink_holds_up_no_other_and_its_cursor_is_locked(self):
        down, up = self.sink(lambda lines: BUSY), self.sink()
        self.add("first")
        process = self.start("--to", down.url, "--to", up.url)
        self.until(lambda: len(up.accepted) == 2)
        self.add("second")
        self.until(lambda: len(up.accepted) == 3)
        self.assertIn("already", self.aalog("forward", "--to", up.url, "--once", status=3).stderr)
        process.terminate()
        self.assertEqual(process.wait(60), 0)
        self.assertEqual(self.status(down)["lag_records"], 2)

    def test_a_record_waits_for_its_late_task_start(self):
        sink = self.sink()
        self.add("first")
        self.start("--to", sink.url)
        self.until(lambda: len(sink.accepted) == 2)
        self.add("early-bird", task="t1")
        time.sleep(1.5)
        self.ingest([event(kind="task.start", component="broker", task="t1",
                           principal="alice@example.com")])
        self.until(lambda: len(sink.accepted) == 4)
        self.assertIn("early-bird", sink.accepted[2])
        self.assertIn("alice@example.com", sink.accepted[2])

    def test_configured_sinks_are_the_default(self):
        sink = self.sink()
        self.add("a")
        (self.log / "aalog.ini").write_text(f"[sink siem]\nurl = {sink.url}\n")
        self.assertEqual(self.one("forward", "--once")["sink"], "siem")
        self.assertEqual(self.one("forward", "--once", "--to", "siem")["delivered"], 0)
        self.aalog("forward", "--once", "--to", "other", status=2)

    def test_a_cursor_of_another_log_is_refused(self):
        sink = self.sink()
        self.add("a")
        self.once(sink)
        first, self.log = self.log, self.folder / "second"
        self.add("b")
        shutil.copytree(first / "forward", self.log / "forward")
        done = self.aalog("forward", "--to", sink.url, "--once", status=3)
        self.assertIn("another log", done.stderr)

    def test_secrets_are_read_as_saved_and_never_repeated(self):
        sink = self.sink()
        self.add("a")
        self.once(sink, "--secret-file", self.write("token", "\ufeffhunter2\r\n"))
        self.assertEqual(sink.requests[0][1], "Splunk hunter2")
        for path in self.log.glob("forward/*"):
            self.assertNotIn("hunter2", path.read_text())
        for url in (sink.url.replace("//", "//bob:hunter2@"), sink.url + "?token=hunter2"):
            done = self.aalog("forward", "--to", url, "--once", status=2)
            self.assertNotIn("hunter2", done.stderr + done.stdout)
        wide = self.write("wide", "hunter2".encode("utf-16"))
        self.aalog("forward", "--to", sink.url, "--once", "--secret-file", wide, status=2)

    def test_a_log_that_regrew_differently_is_noticed(self):
        sink, backup = self.sink(), self.folder / "backup"
        self.add("a")
        shutil.copytree(self.log, backup)
        self.add("sent")
        self.once(sink)
        shutil.copytree(self.log / "forward", backup / "forward")
        self.log = backup
        self.add("other", "more")
        self.assertIn("not the one that was sent", self.aalog("forward", "--to", sink.url, "--once", status=3).stderr)


if __name__ == "__main__":
    unittest.main()
