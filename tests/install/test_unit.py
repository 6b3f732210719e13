"""The systemd unit is strict, and still allows what `serve` does."""

import ctypes
import errno
import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

from harness import event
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


def allow_only(calls):
    """Installs a seccomp filter with libseccomp, as systemd does: any other call fails with EPERM."""
    allow, refuse = 0x7fff0000, 0x00050000 | errno.EPERM
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(refuse))
    for name in calls:
        library.seccomp_rule_add(rules, allow, library.seccomp_syscall_resolve_name(name.encode()), 0)
    if library.seccomp_load(rules) != 0:
        raise OSError("cannot load the filter")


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

    def test_serve_finishes_an_erasure_and_prunes_under_the_filter(self):
        log = self.home / "log"
        for name in "ann", "bob":
            self.aalog("ingest", "-", "--log", log, stdin=json.dumps(event(principal=name)))
        (log / "log.mdb.new").mkdir()
        self.aalog("erase", "--log", log, "--subject", "ann", "--why", "asked", "--yes", status=3)
        (log / "log.mdb.new").rmdir()
        (log / "aalog.ini").write_text("[retention]\nkeep = 1s\n")
        (log / "aalog.ini").chmod(0o644)
        calls, owner = self.allowed_calls(), log.stat()
        self.assertNotIn("chown", calls)
        identity = {"user": owner.st_uid, "group": (log / "log.mdb").stat().st_gid}
        collector = subprocess.Popen([self.prefix / "bin/aalog", "serve", "--log", log, "--listen", "127.0.0.1:0"],
                                     stdout=subprocess.DEVNULL, start_new_session=True, **identity,
                                     preexec_fn=lambda: allow_only(calls), **self.options())
        self.addCleanup(self.kill_group, collector)
        wait_for(lambda: self.rows("status", "--log", log)[0]["pruned"], "a prune")
        self.assertIn("Seccomp:\t2", Path(f"/proc/{collector.pid}/status").read_text())
        collector.terminate()
        self.assertEqual(collector.wait(PATIENCE), 0)
        (status,) = self.rows("status", "--log", log)
        self.assertEqual((status.get("unfinished_erasure"), status["failing"]), (None, []))
        self.assertFalse((log / "log.mdb.new").exists())

    def test_it_waits_for_the_word_of_serve_and_checks_before_a_reload(self):
        self.assertEqual(self.settings("Type"), ["notify"])
        self.assertEqual(self.settings("ExecReload")[0], self.settings("ExecStart")[0] + " --check")

    def test_exposure_is_low(self):
        self.run_ok("systemd-analyze", "security", "--offline=true", f"--threshold={EXPOSURE_MAX}",
                    self.unit)
