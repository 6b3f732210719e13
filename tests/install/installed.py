"""An installed aalog, and an ordinary user who runs it far from the checkout."""

import json
import os
import pwd
import signal
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path

from harness import ROOT, event

IS_ROOT = os.geteuid() == 0
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
PATIENCE = 60


def package():
    """What `make deb` built."""
    (path,) = (ROOT / "build").glob("aalog_*.deb")
    return path


def as_user(name):
    """The words that run a command as that user."""
    return ["setpriv", f"--reuid={name}", "--regid", str(pwd.getpwnam(name).pw_gid),
            "--clear-groups"]


AS_ORDINARY_USER = as_user("nobody") if IS_ROOT else []


def files_under(folder):
    return {path for path in folder.rglob("*") if not path.is_dir()}


class InstalledTest(unittest.TestCase):
    """`home` is the ordinary user's, and `prefix` is where aalog is installed."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="aalog-install-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.folder.chmod(0o755)
        self.prefix = self.folder / "root" / "usr"
        self.home = self.folder / "home"
        self.home.mkdir()
        self.give_to_user(self.home)

    def give_to_user(self, path):
        if IS_ROOT:
            self.run_ok("chown", "-R", "nobody", path)

    def options(self):
        environment = {"PATH": f"{self.prefix}/bin:{SYSTEM_PATH}", "HOME": str(self.home),
                       "LC_ALL": "C.UTF-8"}
        return {"cwd": self.home, "env": environment, "encoding": "utf-8"}

    def finish(self, *words, stdin="", status=0):
        done = subprocess.run(list(map(str, words)), input=stdin, capture_output=True,
                              timeout=10 * PATIENCE, **self.options())
        self.assertEqual(done.returncode, status, f"{words}\n{done.stdout}{done.stderr}")
        return done

    def run_ok(self, *words, **options):
        return self.finish(*words, **options).stdout

    def unpack(self):
        self.run_ok("dpkg-deb", "--extract", package(), self.prefix.parent)

    def aalog(self, *words, **options):
        return self.run_ok(*self.program(), *words, **options)

    def program(self):
        return [*AS_ORDINARY_USER, self.prefix / "bin" / "aalog"]

    def rows(self, *words):
        return [json.loads(line) for line in self.aalog(*words, "--json").splitlines()]

    def commands(self):
        """Each command's name and summary, as `aalog help` lists them."""
        listing = self.aalog("help").split("Collect:")[1]
        rows = [line for line in listing.splitlines() if line.startswith("  ")]
        self.assertGreater(len(rows), 30)
        return {row[:20].strip(): row[20:].strip() for row in rows}

    def flags(self, command):
        listing = self.aalog("help", *command.split()).split("\nFlags:\n")[1]
        return {line.split()[0] for line in listing.splitlines()}

    def start_collector(self, *words):
        """Returns the process and its URL."""
        process = subprocess.Popen([*map(str, words), "--listen", "127.0.0.1:0"],
                                   stdout=subprocess.PIPE, start_new_session=True, **self.options())
        self.addCleanup(self.kill_group, process)
        with process.stdout:
            first_line = process.stdout.readline()
        self.assertRegex(first_line, r"^listening on http://127\.0\.0\.1:\d+$")
        return process, first_line.split()[-1]

    @staticmethod
    def kill_group(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def post(self, url, token, **fields):
        request = urllib.request.Request(f"{url}/v1/events", json.dumps(event(**fields)).encode(),
                                         {"Authorization": f"Bearer {token}"})
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=PATIENCE) as reply:
            self.assertEqual(json.load(reply)["accepted"], 1)

    def check_main_job(self, examples, config):
        """From the installed examples and configuration alone."""
        self.aalog("template", "add", examples / "nightly-reconciliation.json")
        history = self.run_ok(examples / "generate-history")
        ingested = json.loads(self.aalog("ingest", "-", "--json", stdin=history))
        self.assertEqual(ingested["accepted"], len(history.splitlines()))

        (behalf,) = self.rows("behalf", "alice@example.com")
        self.assertGreater(behalf["effects"]["read"]["records"], 0)
        (review,) = self.rows("review")
        self.assertTrue(review["proposals"])

        token = self.aalog("token", "add", "harness-1", "--component", "harness").strip()
        collector, url = self.start_collector(*self.program(), "serve", "--config", config)
        self.post(url, token, id="posted")
        collector.terminate()
        self.assertEqual(collector.wait(PATIENCE), 0)

        exported = [json.loads(line) for line in self.aalog("export").splitlines()]
        self.assertEqual([row["sender"] for row in exported if row.get("id") == "posted"],
                         ["harness-1"])
        (verdict,) = self.rows("verify")
        self.assertEqual((verdict["ok"], verdict["records"]), (True, len(exported)))
        self.assertGreater(len(exported), ingested["accepted"])
