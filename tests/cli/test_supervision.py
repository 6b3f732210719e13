"""What `serve` tells whoever runs it: --check, the service manager's socket, /readyz, the metrics and `status`."""

import os
import shutil
import signal
import socket
import uuid

from harness import event
from receivers import Server
from serving import PATIENCE, ServeTest, wait_for


class Check(ServeTest):
    def check(self, config, *words, status=0):
        return self.aalog("serve", "--check", "--config", self.write("check.ini", config), *words, status=status)

    def files(self):
        """Any reader touches LMDB's table of readers."""
        return {path: path.stat().st_mtime_ns for path in self.folder.rglob("*")
                if path.name != "check.ini" and "lock" not in path.name}

    def test_it_finds_a_log_that_serve_could_not_write(self):
        self.ingest([event()])
        for name in ("digest.key", "signing.key", "log.mdb"):
            sound = (self.log / name).read_bytes()
            self.write(f"log/{name}", "junk")
            self.check("", status=3)
            self.write(f"log/{name}", sound)
            self.check("")

    def test_it_starts_and_writes_nothing(self):
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        config = (f"[serve]\nlisten = {address}\n[checkpoint]\npublish = witness\n[retention]\nkeep = 1s\n"
                  f"[sink a]\nurl = file://{self.folder}/archive\n[sink b]\nurl = syslog+tcp://{address}\n")
        self.assertIn("valid", self.check(config).stdout)
        self.assertEqual(self.files(), {})
        self.add_token("test")
        before = self.files()
        self.check(config)
        self.assertEqual(self.files(), before)
        taken.setblocking(False)
        self.assertRaises(BlockingIOError, taken.accept)

    def test_it_names_each_mistake(self):
        self.write("junk", "hunter2")
        for config, status, cause in (
            ("[serve]\nlisen = x\n", 2, "check.ini:2"),
            ("[serve]\nlisten = 4318\n", 2, "HOST:PORT"),
            ("[serve]\nlisten = 0.0.0.0:4318\n", 2, "--allow-plaintext"),
            ("[tls]\ncertificate = junk\nkey = junk\n", 3, "PEM certificate"),
            ("[checkpoint]\npublish = junk/witness\n", 3, "cannot publish checkpoints in"),
            ("[sink a]\nurl = splunk+https://me:hunter2@127.0.0.1:1\n", 2, "may not hold a login"),
            ("[sink a]\nurl = splunk+https://127.0.0.1:1?indx=a\nsecret_file = junk\n", 2, "indx"),
            ("[sink a]\nurl = splunk+https://127.0.0.1:1\nsecret_file = missing\n", 3, "missing"),
        ):
            with self.subTest(cause):
                done = self.check(config, status=status)
                self.assertIn(cause, done.stderr)
                self.assertNotIn("hunter2", done.stderr)
        self.check("[serve]\nlisten = 0.0.0.0:4318\n", "--allow-plaintext")
        self.check("", "--listen", "[::1]:4318")

    def test_it_reads_the_files_in_the_logs_folder(self):
        self.add_token("test")
        for name, content in ("tokens.json", '[{"name": "x"}]'), ("aliases", "  alias first\n"):
            path = self.write(f"log/{name}", content)
            self.assertIn(name, self.check("", status=3).stderr)
            path.unlink()


class Notify(ServeTest):
    address = ""

    def environment(self, **extra):
        return super().environment(NOTIFY_SOCKET=self.address, **extra)

    def listen(self, address):
        self.address = address
        manager = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        manager.bind(address.replace("@", "\0"))
        manager.settimeout(PATIENCE)
        return manager

    def test_it_tells_of_start_reload_and_stop(self):
        for address in str(self.folder / "notify"), f"@aalog-test-{uuid.uuid4()}":
            manager, collector = self.listen(address), self.serve(config="")
            self.assertEqual(manager.recv(99), b"READY=1")
            self.assertEqual(collector.send([event()]).status, 200)
            self.write("aalog.ini", "typo")
            collector.process.send_signal(signal.SIGHUP)
            self.assertRegex(manager.recv(99), rb"^RELOADING=1\nMONOTONIC_USEC=\d+$")
            self.assertEqual(manager.recv(99), b"READY=1")
            self.assertEqual(collector.stop(), 0)
            self.assertEqual(manager.recv(99), b"STOPPING=1")

    def test_it_is_not_ready_unless_it_listens(self):
        manager = self.listen(str(self.folder / "notify"))
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.aalog("serve", "--listen", f"127.0.0.1:{taken.getsockname()[1]}", status=3)
        self.aalog("serve", "--check")
        manager.setblocking(False)
        self.assertRaises(BlockingIOError, manager.recv, 99)


class Readiness(ServeTest):
    def assert_failing(self, collector, duty, metric):
        wait_for(lambda: collector.get("/readyz", token="").json == {"error": f"failing: {duty}"}, duty)
        self.assertEqual([collector.get(path, token="").status for path in ("/readyz", "/healthz")], [503, 200])
        metrics = collector.get("/metrics").body.decode().splitlines()
        self.assertLessEqual({f"{metric} 0", "aalog_ready 0"}, set(metrics))
        self.assertEqual(self.one("status")["failing"], [duty])

    def assert_recovers(self, collector):
        wait_for(lambda: collector.get("/readyz", token="").status == 200, "recovery")
        self.assertIn(b"aalog_ready 1", collector.get("/metrics").body)
        self.assertEqual(self.one("status")["failing"], [])

    def test_failing_publishing_shows_even_after_serve_is_killed(self):
        config, obstacle = "[checkpoint]\npublish = witness\nevery = 1s\n", self.write("witness", "")
        collector = self.serve(config=config)
        self.assert_failing(collector, "publishing", "aalog_publishing_ok")
        self.assertEqual(collector.send([event()]).status, 200)
        self.assertTrue(self.one("status")["serve"]["running"])
        collector.kill()
        self.assertRegex(self.aalog("status").stdout,
                         r"checkpoint every 1s\n +failing since .*witness.*\nServe +not running")
        obstacle.unlink()
        self.assert_recovers(self.serve(config=config))
        self.assertIn("last_success", self.one("status")["serve"]["publishing"])

    def test_publishing_that_hangs_is_failing(self):
        self.token = self.add_token("test")
        collector = self.serve(config="[checkpoint]\npublish = witness\nevery = 1s\n")
        wait_for(lambda: list(self.folder.glob("witness/*.checkpoint")))
        pipe = self.folder / "witness" / f"{self.one('status')['records'] + 1:020}.checkpoint"
        os.mkfifo(pipe)
        collector.send([event()])
        try:
            self.assert_failing(collector, "publishing", "aalog_publishing_ok")
        finally:
            collector.kill()

    def test_failing_retention(self):
        self.token = self.add_token("test")
        self.write("log/aliases", "  alias first\n")
        collector = self.serve(config="[retention]\nkeep = 10s\n")
        self.assert_failing(collector, "retention", "aalog_retention_ok")
        self.assertIn("aliases:1", self.one("status")["serve"]["retention"]["why"])
        (self.log / "aliases").unlink()
        self.assert_recovers(collector)

    def test_a_failing_sink_holds_retention_back(self):
        receiver = self.enterContext(socket.socket())
        receiver.bind(("127.0.0.1", 0))
        collector = self.serve(config="[retention]\nkeep = 1s\n"
                                      f"[sink siem]\nurl = syslog+tcp://127.0.0.1:{receiver.getsockname()[1]}\n")
        collector.send([event()])
        self.assert_failing(collector, "sinks", 'aalog_sink_ok{sink="siem"}')
        wait_for(lambda: b"\naalog_retention_held_back 1" in collector.get("/metrics").body)
        collector.stop()
        self.assertRegex(self.aalog("status").stdout, "(?s)not reaching siem.*held back since .*siem has yet to take")

    def test_a_sink_that_cannot_start(self):
        self.token = self.add_token("test")
        config = f"[sink archive]\nurl = file://{self.folder}/archive\n"
        self.serve(config=config).stop()
        (cursor,) = self.log.glob("forward/*.cursor")
        cursor.write_text("{")
        collector = self.serve(config=config)
        self.assert_failing(collector, "sinks", 'aalog_sink_ok{sink="archive"}')
        cursor.unlink()
        self.assert_recovers(collector)

    def test_changes_that_cannot_be_recorded(self):
        collector = self.serve()
        aliases = self.write("log/aliases", b"\xff")
        self.assert_failing(collector, "recording", "aalog_recording_ok")
        aliases.unlink()
        self.assert_recovers(collector)

    def test_status_says_what_it_cannot_read(self):
        self.serve(config="").stop()
        self.write("aalog.ini", "typo")
        self.write("log/serve-state", "{")
        self.assertRegex(self.aalog("status").stdout, "(?s)aalog.ini:1.*keep unknown; minimum unknown.*Serve +unknown")


class StuckSinks(ServeTest):
    def assert_failing(self, collector, cause):
        wait_for(lambda: collector.get("/readyz").status == 503)
        self.assertIn(b'aalog_sink_ok{sink="siem"} 0', collector.get("/metrics").body)
        self.assertIn(cause, self.aalog("status").stdout)
        self.assertEqual(collector.get("/healthz").status, 200)

    def test_one_whose_cursor_is_ahead_of_the_log(self):
        self.ingest([event()])
        shutil.copytree(self.log, self.folder / "older")
        self.ingest([event(n) for n in range(1, 20)])
        config = f"[sink siem]\nurl = file://{self.folder}/archive\n"
        self.aalog("forward", "--once", "--config", self.write("aalog.ini", config))
        shutil.copytree(self.log / "forward", self.folder / "older" / "forward")
        self.log = self.folder / "older"
        self.assert_failing(self.serve(config=config), "20 records were sent")

    def test_one_that_takes_only_checkpoints(self):
        self.ingest([event(n) for n in range(150)])
        server = self.enterContext(Server(lambda request: (400 if b"aalog.leaf" in request.body else 200,)))
        self.assert_failing(self.serve(config=f"[sink siem]\nurl = otlp+{server.url}\n"), "refuses every record")
