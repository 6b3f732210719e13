"""Runs the real program, named by $AALOG, on a real log in a scratch folder."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import outboxes

ROOT = Path(__file__).resolve().parents[2]
AALOG = Path(os.environ.get("AALOG", ROOT / "build" / "aalog")).resolve()


def event(second=0, kind="action", component="harness", **fields):
    """An event that many seconds after 2026-03-01T00:00:00Z."""
    return {"time": 1772323200 + second, "kind": kind, "component": component, **fields}


def json_lines(events):
    return "".join(json.dumps(item) + "\n" for item in events)


class LogTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="aalog-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.addCleanup(outboxes.end_senders, self.folder)
        self.log = self.folder / "log"

    await_outbox = staticmethod(outboxes.await_delivery)

    def environment(self, **extra):
        return {**os.environ, "AALOG_DIR": str(self.log), "TZ": "UTC",
                "XDG_CONFIG_HOME": str(self.folder / "config"), **extra}

    def aalog(self, *words, stdin="", status=0, **environment):
        """Runs a command, checks its exit status, and returns the finished process."""
        done = subprocess.run([AALOG, *map(str, words)], input=stdin, capture_output=True,
                              encoding="utf-8", env=self.environment(**environment), timeout=120)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def rows(self, *words, **options):
        """The JSON lines that a command prints with --json."""
        lines = self.aalog(*words, "--json", **options).stdout.split("\n")
        return [json.loads(line) for line in lines if line]

    def one(self, *words, **options):
        (row,) = self.rows(*words, **options)
        return row

    def ingest(self, events):
        return self.one("ingest", "-", stdin=json_lines(events))

    def write(self, name, content):
        """Writes text, bytes or a JSON value to a scratch file, and returns its path."""
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content)
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
