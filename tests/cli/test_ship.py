"""`ship` against a real collector, and against a stand-in for replies that it would not give."""

import contextlib
import http.server
import json
import os
import socket
import subprocess
import threading
import time
import unittest
from pathlib import Path

from harness import AALOG, event, json_lines
from serving import PATIENCE, ServeTest, wait_for


class ShipTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.token = self.add_token("edge", components=["network"])
        self.path = self.write("app.log", "")
        self.spool = self.folder / "spool"
        self.stderr = self.folder / "ship.stderr"

    def append(self, *seconds, **fields):
        with open(self.path, "a") as file:
            file.write(json_lines(event(n, component="network", **fields) for n in seconds))

    def words(self, url, *more):
        return ["ship", "--to", url, "--spool", self.spool, "--json", *more]

    def once(self, url, *more, status=0, token=None):
        return self.aalog(*self.words(url, "--once", *more, self.path), status=status,
                          AALOG_TOKEN=token or self.token)

    def start(self, url, *more, **options):
        with open(self.stderr, "a") as stderr:
            process = subprocess.Popen([AALOG, *self.words(url, *more, self.path)], stderr=stderr,
                                       env=self.environment(AALOG_TOKEN=self.token),
                                       stdout=subprocess.DEVNULL, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def await_message(self, text):
        wait_for(lambda: text in self.stderr.read_text(), text)

    def holds_open(self, process):
        status = self.path.stat()
        with contextlib.suppress(FileNotFoundError):
            return any(os.path.samestat(link.stat(), status) for link in Path(f"/proc/{process.pid}/fd").iterdir())

    def actions(self):
        return self.rows("query", "--kind", "action")

    def silent_url(self):
        """A port of our own that refuses connections."""
        held = socket.socket()
        self.addCleanup(held.close)
        held.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{held.getsockname()[1]}"

    def stand_in(self, answer):
        """Serves `answer(body)`, which gives a status, headers and a body."""
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                status, headers, body = answer(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def test_once_sends_what_is_new_under_the_tokens_name(self):
        url = self.serve().url
        self.append(1, 1)
        self.assertEqual(json.loads(self.once(url).stdout)["accepted"], 2)
        self.append(1)
        counts = json.loads(self.once(url + "/v1/events").stdout)
        self.assertEqual((counts["accepted"], counts["duplicates"]), (1, 0))
        self.assertEqual([row["source"] for row in self.actions()], ["edge"] * 3)
        self.assertEqual(self.one("ingest", self.path)["accepted"], 0)

    def test_outlasts_an_outage_and_its_own_death_with_only_redacted_events_on_disk(self):
        collector = self.serve()
        process = self.start(collector.url, "--follow", "--secret-pattern", "ACME-[0-9]+")
        self.append(1)
        wait_for(self.actions)
        collector.kill()
        self.append(2, 2, payload="the-prompt", rule="ACME-12345")
        self.await_message("cannot deliver")
        process.kill()
        process.wait()
        self.path.unlink()
        kept = b"".join(path.read_bytes() for path in self.spool.iterdir())
        self.assertIn(b"payload_hmac", kept)
        for secret in ("the-prompt", "ACME-12345", self.token):
            self.assertNotIn(secret.encode(), kept)
        for path in (self.spool, *self.spool.iterdir()):
            self.assertEqual(path.stat().st_mode & 0o077, 0, path)

        process = self.start(collector.url)
        self.serve(port=collector.port)
        wait_for(lambda: len(self.actions()) >= 3)
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)
        self.assertEqual(len(self.actions()), 3)

    def test_a_full_spool_leaves_lines_in_their_file_even_one_that_is_then_deleted(self):
        collector = self.serve()
        collector.stop()
        self.append(*range(200))
        process = self.start(collector.url, "--spool-limit", "8KiB")
        self.await_message("spool is full")
        for first in 200, 400:
            self.append(*range(first, first + 200))
            wait_for(lambda: self.holds_open(process))
            self.path.unlink()
        self.append(600)
        self.serve(port=collector.port)
        wait_for(lambda: len(self.actions()) == 601)
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)
        self.assertEqual(self.rows("query", "--kind", "gap"), [])

    def test_only_64_deleted_files_wait_and_older_ones_are_a_gap(self):
        self.append(*range(20))
        process = self.start(self.silent_url(), "--spool-limit", "1KiB")
        self.await_message("spool is full")
        for number in range(20, 85):
            self.assertNotIn("gap", self.stderr.read_text())
            self.append(number)
            wait_for(lambda: self.holds_open(process))
            self.path.unlink()
        self.await_message("too many deleted files were waiting to be read; recorded a gap")

    def test_lines_that_waited_in_a_file_that_is_gone_at_the_next_start_are_a_gap(self):
        self.append(*range(200))
        process = self.start(self.silent_url(), "--spool-limit", "8KiB")
        self.await_message("spool is full")
        self.append(200)
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)
        self.path.unlink()
        self.append(201)
        self.once(self.serve().url, "--yes")
        self.assertEqual(len(self.actions()), 201)
        gap = self.one("query", "--kind", "gap")
        self.assertEqual((gap["time"], gap.get("records")), ("2026-03-01T00:03:19.000000Z", None))
        self.assertIn("before it was read to its end", gap["attrs"]["cause"])

    def test_events_that_wait_for_one_collector_go_to_another_only_with_yes(self):
        self.append(1)
        first, second = self.silent_url(), self.serve().url
        self.once(first, "--retry-for", "0", status=3)
        self.once(first.upper() + "/v1/events/", "--retry-for", "0", status=3)
        self.assertIn("--yes", self.once(second, status=2).stderr)
        self.assertEqual(self.actions(), [])
        self.once(second, "--yes")
        self.assertEqual(len(self.actions()), 1)
        self.once(first)  # nothing waits

    def test_a_pipe_that_was_being_read_at_a_kill_is_a_gap(self):
        url = self.serve().url
        process = self.start(url, "-", stdin=subprocess.PIPE)
        with process.stdin:
            process.stdin.write(json_lines([event(7, component="network")]).encode())
            process.stdin.flush()
            wait_for(self.actions)
            process.kill()
            process.wait()
        for _ in range(2):
            self.once(url, "-")
            self.assertEqual(self.one("query", "--kind", "gap")["time"], "2026-03-01T00:00:07.000000Z")

    def test_a_full_spool_drops_only_a_pipes_oldest_and_sends_an_exact_gap(self):
        self.append(*range(500), source="file")
        process = self.start(self.silent_url(), "--spool-limit", "8KiB", "-", stdin=subprocess.PIPE)
        with process.stdin:
            process.stdin.write(json_lines(event(n, component="network", source="proxy-1")
                                           for n in range(500)).encode())
        self.await_message("events of a pipe")
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 1)
        self.once(self.serve().url, "--yes")
        gap = self.one("query", "--kind", "gap")
        self.assertEqual(gap["records"] + len(self.actions()), 1000)
        minutes, seconds = divmod(gap["records"] - 1, 60)
        self.assertEqual([gap[key] for key in ("source", "component", "time", "until")],
                         ["proxy-1", "network", "2026-03-01T00:00:00.000000Z",
                          f"2026-03-01T00:{minutes:02}:{seconds:02}.000000Z"])

    def test_a_wrong_token_is_reported_and_once_drops_nothing(self):
        url = self.serve().url
        self.append(*range(100))
        done = self.once(url, "--retry-for", "0", "--spool-limit", "1KiB", status=3, token="wr0ng")
        self.assertIn("401", done.stderr)
        self.assertNotIn("wr0ng", done.stderr)
        token_file = self.write("token", f"\ufeff{self.token}\r\n")
        self.once(url, "--token-file", token_file, "--spool-limit", "1KiB", token="wr0ng")
        self.assertEqual(len(self.actions()), 100)

    def test_refusals_here_and_there_are_reported(self):
        self.write("app.log", json_lines([event(component="broker")]) + "nonsense\n")
        self.append(1)
        done = self.once(self.serve().url, status=1)
        self.assertIn("app.log:2:", done.stderr)
        self.assertIn('component "broker"', done.stderr)
        gap = self.one("query", "--kind", "gap")
        self.assertEqual((gap["source"], gap["component"], gap["records"]), ("edge", "network", 1))

    def test_stdin_survives_a_lost_reply_without_duplicates(self):
        collector = self.serve()
        times = []

        def lose_first_reply(body):
            reply = collector.post("/v1/events", body)
            times.append(time.monotonic())
            return (503, {"Retry-After": 1}, b"") if len(times) == 1 else (200, {}, reply.body)

        self.aalog(*self.words(self.stand_in(lose_first_reply), "-"),
                   stdin=json_lines([event(component="network")] * 2))
        self.assertEqual(len(self.actions()), 2)
        self.assertGreaterEqual(times[1] - times[0], 1)

    def test_413_splits_and_an_event_that_never_fits_is_a_gap_until_a_later_run_delivers_it(self):
        collector = self.serve()
        url = self.stand_in(lambda body: (413, {}, b"") if len(body) > 1000 else
                            (200, {}, collector.post("/v1/events", body).body))
        self.append(*range(10))
        self.append(10, rule="long " * 300)
        self.append(*range(11, 20))
        self.once(url, status=1)
        times = [row["time"] for row in self.actions()]
        self.assertEqual((len(times), times), (19, sorted(times)))
        self.assertEqual(self.one("query", "--kind", "gap")["records"], 1)
        self.once(url, status=1)
        self.once(collector.url, "--yes")
        self.assertEqual((len(self.actions()), len(self.rows("query", "--kind", "gap"))), (20, 1))

    def test_neither_a_redirect_nor_any_200_is_delivery(self):
        collector = self.serve()
        self.append(1)
        for reply in ((307, {"Location": collector.url + "/v1/events"}, b""), (200, {}, b"hello"),
                      (200, {}, b'{"accepted": 0, "duplicates": 0, "rejected": 0}')):
            self.once(self.stand_in(lambda _, reply=reply: reply), "--retry-for", "0", "--yes", status=3)
        self.assertEqual(self.actions(), [])
        self.once(collector.url, "--yes")
        self.assertEqual(len(self.actions()), 1)

    def test_a_given_key_makes_the_digests_of_the_log(self):
        self.append(1, payload="text")
        self.once(self.serve().url, "--digest-key", self.log / "digest.key")
        self.assertEqual(self.one("ingest", self.path)["duplicates"], 1)

    def test_tls_needs_a_trusted_collector_and_may_need_our_certificate(self):
        certificate, key = self.folder / "cert.pem", self.folder / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=t",
                        "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out",
                        certificate], check=True, capture_output=True)
        url = self.serve(config=f"[tls]\ncertificate={certificate}\nkey={key}\n"
                                f"client_ca={certificate}\n").url
        trust, identity = ("--tls-ca", certificate), ("--tls-cert", certificate, "--tls-key", key)
        self.append(1)
        for half in (trust, identity):
            self.once(url, "--retry-for", "0", *half, status=3)
        self.once(url, *trust, *identity)
        self.assertEqual(len(self.actions()), 1)

    def test_bad_usage_and_a_second_shipper(self):
        url = self.silent_url()
        self.once(url, "--spool-limit", "lots", status=2)
        self.once(url, token="two\nlines", status=2)
        self.assertNotIn("hunter2", self.once(url.replace("//", "//a:hunter2@"), status=2).stderr)
        self.append(1)
        self.start(url)
        self.await_message("cannot deliver")
        self.assertIn("in use", self.once(url, status=3).stderr)


if __name__ == "__main__":
    unittest.main()
