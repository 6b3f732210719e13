"""A damaged log says so, or answers as before. AALOG_FLIPS=1000 makes the long run."""

import collections
import json
import os
import random
import re
import shutil
import struct
import subprocess
import sys

from harness import AALOG, LogTest, event

FLIPS = int(os.environ.get("AALOG_FLIPS", "100"))
BLOCK = 4096
RECORDS = 2 * BLOCK + 60
QUESTIONS = ("export",), ("query", "--json", "--principal", "user3@example.com")


def sample(n):
    task = f"task-{n // 50}"
    if n % 50 == 0:
        return event(n, "task.start", "broker", task=task, principal=f"user{n // 50 % 7}@example.com")
    return event(n, id=str(n), task=task, resource=f"db://ledger/{n * 7919 % 1000}")


class DamageTest(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest(map(sample, range(RECORDS)))
        self.answers = [self.aalog(*words).stdout for words in QUESTIONS]
        self.database = self.log / "log.mdb"

    def flip(self, *offsets):
        self.assertTrue(offsets)
        content = bytearray(self.database.read_bytes())
        for offset in offsets:
            content[offset] ^= 0x10
        self.database.write_bytes(content)

    def find(self, pattern):
        return [found.end() for found in re.finditer(re.escape(pattern), self.database.read_bytes())]

    def damage_second_block(self):
        self.flip(*self.find(struct.pack("<I", 1) + b"\x80\x20"))  # its format and first index

    def test_other_blocks_stay_readable(self):
        self.damage_second_block()
        lines = self.answers[0].splitlines()
        done = self.aalog("export", status=1)
        self.assertEqual(done.stdout.splitlines(), lines[:BLOCK] + lines[2 * BLOCK:])
        for words in ["export"], ["query"], ["behalf", "user3@example.com"], ["status"]:
            self.assertEqual(self.aalog(*words, status=1).stderr.count("4096 to 8191 are left"), 1)
        self.aalog("query", "--until", "2026-03-01T00:10:00Z")
        self.assertFalse(self.one("verify", status=1)["ok"])
        self.aalog("forward", "--to", f"file://{self.folder}/out.jsonl", "--once", status=3)

    def test_no_catalog_comes_of_a_partial_scan(self):
        sound = self.database.read_bytes()
        for path in self.log.glob("catalog.sqlite*"):
            path.unlink()
        self.damage_second_block()
        self.assertIn("attribution", self.aalog(*QUESTIONS[1], status=1).stderr)
        self.database.write_bytes(sound)
        self.assertEqual(self.aalog(*QUESTIONS[1]).stdout, self.answers[1])

    def test_ingest_goes_on(self):
        self.damage_second_block()
        counts = self.ingest([sample(1), sample(BLOCK + 1)])
        self.assertEqual((counts["duplicates"], counts["accepted"]), (1, 1))

    def test_a_backup_repairs_a_block_and_undoes_nothing(self):
        backup, other = self.folder / "backup", self.folder / "other"
        self.aalog("backup", backup)
        self.ingest([event(id="later")])
        self.aalog("erase", "--principal", "user3@example.com", "--why", "a request", "--yes")
        export = self.aalog("export").stdout
        self.damage_second_block()
        self.aalog("verify", status=1)
        self.aalog("ingest", "-", "--log", other, stdin=json.dumps([sample(n) for n in range(RECORDS)]))
        self.assertIn("nothing was repaired", self.aalog("reindex", "--backup", other, status=3).stderr)
        self.assertIn("1 damaged block", self.aalog("reindex", "--backup", backup).stderr)
        self.aalog("verify")
        self.assertTrue(self.aalog("export").stdout == export)

    def test_reindex_mends_a_summary(self):
        self.flip(*self.find(b"\x80\x20\x80\x20"))  # its first index and count
        self.assertIn("reindex", self.aalog("query", status=3).stderr)
        self.aalog("reindex")
        self.aalog("verify")
        self.assertEqual([self.aalog(*words).stdout for words in QUESTIONS], self.answers)

    def ask(self, *words):
        done = subprocess.run([AALOG, *words], capture_output=True, encoding="utf-8",
                              env=self.environment(), timeout=60)
        self.assertIn(done.returncode, (0, 1, 3), words)
        self.assertTrue(done.returncode == 0 or done.stderr or "FAILED" in done.stdout, words)
        return done

    def judge(self):
        verified = self.ask("verify").returncode == 0
        for words, answer in zip(QUESTIONS, self.answers):
            done = self.ask(*words)
            if verified or done.returncode == 0:
                self.assertTrue((done.returncode, done.stdout) == (0, answer), (words, done.stderr))
            whole_lines = done.stdout.split("\n")[:-1]
            self.assertFalse(set(whole_lines) - set(answer.split("\n")), words)
        return "harmless" if verified else "detected"

    def test_flips_and_truncations(self):
        sound = {path.name: path.read_bytes() for path in sorted(self.log.iterdir())}
        names = [name for name in sound if sound[name]]
        used = [offset for offset, byte in enumerate(sound["log.mdb"]) if byte]
        outcomes = collections.Counter()
        for seed in range(FLIPS):
            chance = random.Random(seed)
            name = "log.mdb" if chance.random() < 0.7 else chance.choice(names)
            content = bytearray(sound[name])
            offset = chance.randrange(len(content))
            if name == "log.mdb":  # anywhere, in data, or among a page's own pointers
                offset = chance.choice(
                    [offset, chance.choice(used), offset // 4096 * 4096 + chance.randrange(160)])
            if chance.random() < 0.15:
                del content[offset:]
            else:
                content[offset] ^= chance.randrange(1, 256)
            shutil.rmtree(self.log)
            self.log.mkdir()
            for each, original in sound.items():
                (self.log / each).write_bytes(content if each == name else original)
            with self.subTest(seed=seed, file=name, offset=offset):
                outcomes[self.judge()] += 1
        self.assertGreater(outcomes["detected"], FLIPS // 10)
        if "AALOG_FLIPS" in os.environ:
            print(json.dumps(outcomes), file=sys.stderr)
