"""The systemd unit is strict, and still allows what `serve` does."""

import os
import re
import signal
import socket
from pathlib import Path

from installed import AS_ORDINARY_USER, PATIENCE, InstalledTest
from serving import wait_for

EXPOSURE_MAX = 15  # of 100

BUSY_CONFIG = """
[retention]
keep = 365d
[checkpoint]
publish = {home}/witness
every = 1s
[sink archive]
url = file://{home}/archive
[sink network]
url = syslog+tcp://localhost:{port}
"""


class UnitTest(InstalledTest):
    def setUp(self):
        super().setUp()
        self.unpack()
        self.unit = self.prefix / "lib/systemd/system/aalog.service"

    def settings(self, key):
        return re.findall(rf"^{key}=(.*)$", self.unit.read_text(), re.MULTILINE)

    def expand(self, names):
        calls = {name for name in names if not name.startswith("@")}
        for group in set(names) - calls:
            listing = self.run_ok("systemd-analyze", "syscall-filter", group)
            calls |= self.expand(re.findall(r"^ +([@\w-]+)$", listing, re.MULTILINE))
        return calls

    def allowed_calls(self):
        allowed = set()
        for line in self.settings("SystemCallFilter"):
            calls = self.expand(line.lstrip("~").split())
            allowed = allowed - calls if line.startswith("~") else allowed | calls
        return allowed

    def trace_busy_collector(self):
        """It stores, answers, publishes, forwards, reloads and stops."""
        config, trace = self.home / "aalog.ini", self.home / "trace"
        syslog = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        syslog.settimeout(PATIENCE)
        self.run_ok(*AS_ORDINARY_USER, "mkdir", "witness")
        config.write_text(BUSY_CONFIG.format(home=self.home, port=syslog.getsockname()[1]))
        config.chmod(0o644)
        sender = self.aalog("token", "add", "sender", "--component", "harness").strip()
        reader = self.aalog("token", "add", "reader", "--read").strip()
        tracer, url = self.start_collector(*AS_ORDINARY_USER, "strace", "-f", "-o", trace,
                                           "aalog", "serve", "--config", config)
        collector = int(Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text())
        self.post(url, sender, id="traced")
        self.assertIn('"traced"', self.run_ok("env", f"AALOG_TOKEN={reader}", "aalog", "query",
                                              "--server", url, "--json"))
        wait_for(lambda: list(self.home.glob("witness/*.checkpoint")), "a checkpoint")
        wait_for(lambda: list(self.home.glob("archive/*")), "the file sink")
        with syslog.accept()[0] as connection:
            self.assertTrue(connection.recv(1))
        os.kill(collector, signal.SIGHUP)
        self.post(url, sender, id="after-reload")
        os.kill(collector, signal.SIGTERM)
        self.assertEqual(tracer.wait(PATIENCE), 0)
        return trace.read_text()

    def test_the_sandbox_allows_what_serve_does(self):
        trace = self.trace_busy_collector()
        calls = set(re.findall(r"^\d+ +(\w+)\(", trace, re.MULTILINE))
        self.assertLessEqual({"connect", "setpriority", "fdatasync"}, calls)
        self.assertEqual(calls - self.allowed_calls(), set())
        families = set(re.findall(r" socket(?:pair)?\((AF_\w+)", trace))
        # getaddrinfo() asks netlink which addresses the machine has, and does without an answer.
        self.assertLessEqual(families - {"AF_NETLINK"},
                             set(self.settings("RestrictAddressFamilies")[0].split()))

    def test_exposure_is_low(self):
        self.run_ok("systemd-analyze", "security", "--offline=true", f"--threshold={EXPOSURE_MAX}",
                    self.unit)
