"""Configuring, reloading and stopping `aalog serve`, and a disk that fails under it."""

import resource
import signal
import socket

from harness import event, json_lines
from serving import PATIENCE, ServeTest, wait_for


class Configuration(ServeTest):
    def refusal(self, content):
        path = self.write("aalog.ini", content)
        return self.aalog("serve", "--listen", "127.0.0.1:0", "--config", path, status=2).stderr

    def test_a_mistake_names_its_line(self):
        for content, message in (
            ("[serve]\n\nlisen = x\n", ':3: unknown key "lisen" in [serve]; did you mean "listen"?'),
            ("# note\n[limit]\n", ':2: unknown section "limit"; did you mean "limits"?'),
            ("listen = x\n", ':1: "listen" comes before any [section]'),
            ("[serve]\nlisten\n", ":2: expected"),
            ("[limits]\nconnections = 1\nconnections = 2\n", ':3: "connections" is set twice'),
            ("[limits]\nbody_size = 5 MB\n", ':2: body_size is "5 MB", but takes a size'),
            ("[coverage]\nsilence = 5\n", "a duration"),
            ("[coverage]\nexpect = a # b\n", ":2: a comment needs a line of its own"),
            ("[import]\n", "needs a name"),
            ("[import json]\nmap = tsak=id\n", ":2: "),
            ("[import mine]\n", "[import mine]: "),
            ("[tls]\nkey = k.pem\n", "both certificate and key"),
            ("[serve]\n".encode("utf-16"), "not UTF-8"),
        ):
            with self.subTest(message):
                self.assertIn(message, self.refusal(content))
        self.assertFalse(self.log.exists())

    def test_reads_the_log_folders_file_as_an_editor_saves_it(self):
        self.token = self.add_token("test")
        self.write("log/aalog.ini", "\ufeff; note\r\n[serve] \r\n\tpublic_metrics=True ")
        self.assertEqual(self.serve().get("/metrics", token="").status, 200)

    def test_plaintext_beyond_loopback_is_refused(self):
        # An address kept for documentation, which no machine could bind.
        done = self.aalog("serve", "--listen", "192.0.2.1:0", status=2)
        self.assertIn("--allow-plaintext", done.stderr)


class Signals(ServeTest):
    def test_reload_takes_good_files_and_keeps_the_old_for_bad(self):
        collector = self.serve(config="")
        collector.send([event(task="ACME-1234")])
        self.write("aalog.ini", "[serve]\npublic_metrics = true\n")
        self.write("log/secret-patterns", r"ACME-\d+")
        collector.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "reloaded" in collector.diagnostics())
        self.write("aalog.ini", "[serve]\npublic_metrics = maybe\n")
        collector.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "aalog.ini:2" in collector.diagnostics())

        self.assertIn(b"\naalog_reload_ok 0", collector.get("/metrics", token="").body)
        collector.send([event(task="ACME-1234")])
        self.assertEqual(["ACME" in row["task"] for row in self.rows("query")], [True, False])

    def test_drain_answers_a_request_that_has_begun(self):
        collector = self.serve()
        body = json_lines([event()]).encode()

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", collector.port)) != 0

        with socket.create_connection(("127.0.0.1", collector.port), PATIENCE) as client:
            client.sendall(f"POST /v1/events HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n"
                           f"Expect: 100-continue\r\nAuthorization: Bearer {self.token}\r\n\r\n"
                           .encode())
            self.assertIn(b" 100 ", client.recv(4096))
            collector.process.send_signal(signal.SIGTERM)
            wait_for(is_closed)
            client.sendall(body)
            self.assertIn(b" 200 ", client.recv(4096))
        self.assertEqual(collector.process.wait(PATIENCE), 0)
        self.assertEqual(len(self.rows("query")), 1)


class Storage(ServeTest):
    def limit_files(self, collector, size):
        resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE,
                         (size, resource.RLIM_INFINITY))

    def test_a_fault_is_503_until_it_ends(self):
        collector = self.serve()
        events = [event(n, task=f"task-{n}") for n in range(10000)]
        self.limit_files(collector, (self.log / "log.mdb").stat().st_size)
        for _ in range(2):
            reply = collector.send(events)
            self.assertEqual(reply.status, 503)
            self.assertIn("Retry-After", reply.headers)
        self.assertEqual(collector.get("/healthz").status, 503)
        self.assertIn(b"\naalog_storage_ok 0", collector.get("/metrics").body)
        self.assertEqual(collector.diagnostics().count("storage fault:"), 1)

        self.limit_files(collector, resource.RLIM_INFINITY)
        wait_for(lambda: collector.get("/healthz").status == 200, "recovery without any write")
        self.assertEqual(collector.send(events).json["accepted"], len(events))
        self.assertEqual(self.stored(), len(events))
        wait_for(lambda: list(self.log.glob("catalog*")), "the catalog")
