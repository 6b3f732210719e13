"""The benchmark's scripts, on a short history. Nothing is timed."""

import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import peers

AALOG = Path(os.environ.get("AALOG", peers.ROOT / "build/aalog")).resolve()


class BenchTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def bench(self, script: str, events: int, program: Path = AALOG) -> subprocess.CompletedProcess[str]:
        return subprocess.run([sys.executable, peers.ROOT / "tests/bench" / script, "--events", str(events),
                               "--rounds", "1", "--folder", self.folder],
                              env={**os.environ, "AALOG": str(program)}, capture_output=True, text=True)

    def test_the_answers_agree(self) -> None:
        peers.conda("duckdb-cli")
        done = self.bench("compare.py", 20_000)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout.count(": met") + done.stdout.count(": MISSED"), 20)
        self.assertIn("The answers agree.", done.stdout)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_wrong_answer_is_noticed(self) -> None:
        peers.conda("duckdb-cli")
        liar = self.folder / "liar"
        for command, title, lie in [("behalf", "One principal", 's/"actions":/&1/'),
                                    ("task", "One task", "$d"),
                                    ("resource", "Who changed one resource", "s/user/usurper/"),
                                    ("query", "--count-by", "/deny/d")]:
            with self.subTest(command):
                real = f'{shlex.quote(str(AALOG))} "$@"'
                liar.write_text(f'#!/bin/sh\n[ "$1" = {command} ] || exec {real}\n'
                                f"{real} | sed {shlex.quote(lie)}\n")
                liar.chmod(0o700)
                done = self.bench("compare.py", 2_000, liar)
                self.assertEqual(done.returncode, 1, done.stderr)
                self.assertRegex(done.stderr, f"{title}.*: the answers differ")

    def test_the_answers_on_traces_are_those_that_were_generated(self) -> None:
        done = self.bench("traces.py", 20_000)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout.count("At most twice"), 2)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_every_sink_gets_every_record(self) -> None:
        peers.conda("grpcio")
        done = self.bench("sinks.py", 5_000)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout.count("30,000/s: "), 7)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_every_decision_is_an_allow(self) -> None:
        done = self.bench("decisions.py", 10_000)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout.count("3,000/s: "), 3)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_every_heap_is_watched_on_both_histories(self) -> None:
        done = self.bench("scale.py", 20_000)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("Rate within 20%", done.stdout)
        self.assertIn("Within twice", done.stdout)
        self.assertEqual(done.stdout.count("| `prune "), 2)
        self.assertRegex(done.stdout, r"\| `ingest` \|.*\| [1-9][\d.]* MiB \|")
        self.assertEqual(list(self.folder.iterdir()), [])
