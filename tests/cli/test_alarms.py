"""No false alarm on a sound log, and no false calm on one that is not."""

import base64
import hashlib
import json
import resource
import subprocess
import sys

from harness import AALOG, ROOT, LogTest, event


class AlarmTest(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(n, id=str(n), principal=f"user{n % 3}") for n in range(9)])

    def erase(self, **options):
        self.aalog("erase", "--principal", "user1", "--why", "a request", "--yes", **options)

    def run_within(self, limit, size, words):
        return subprocess.run([AALOG, *words], capture_output=True, text=True, env=self.environment(), timeout=60,
                              preexec_fn=lambda: resource.setrlimit(limit, (size, size)))

    def test_a_lack_of_memory_is_no_finding(self):
        if self.run_within(resource.RLIMIT_AS, 4 << 30, ["--version"]).returncode != 0:
            self.skipTest("a sanitizer needs more address space")
        self.ingest([event(n, id=f"bulk-{n}") for n in range(8200)])
        self.erase()
        self.aalog("key", "rotate")
        self.aalog("query", "--principal", "user0")
        # The log's map takes 512 MiB of address space.
        for limit, first, step in (resource.RLIMIT_AS, 512 << 20, 3 << 20), (resource.RLIMIT_DATA, 2 << 20, 1 << 19):
            statuses = set()
            for number in range(40):
                words = [("verify",), ("query", "--verify", "--limit", "1")][number % 2]
                done = self.run_within(limit, first + number * step + (number >= 38) * (1 << 30), words)
                self.assertNotRegex(done.stdout + done.stderr, "FAILED|damaged", (limit, number))
                statuses.add(done.returncode)
            self.assertEqual(statuses - {127}, {0, 3})  # 127 is the dynamic loader's

    def test_each_flipped_byte_of_the_checkpoint_file_shows(self):
        path = self.log / "checkpoint"
        older = path.read_bytes()
        self.aalog("key", "rotate")
        for sound in older, path.read_bytes():
            path.write_bytes(sound)
            self.aalog("verify")
            for at in range(sound is older, len(sound), 5):
                path.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1:])
                self.aalog("verify", status=1)
        path.write_bytes(sound[:-9] + b"AAAA" + sound[-5:])
        self.assertEqual(self.one("verify", status=1)["repair"], "aalog reindex")
        self.aalog("reindex")
        self.aalog("verify")

    def test_a_short_signature_under_our_key_is_rejected(self):
        note = self.aalog("checkpoint").stdout
        mark, name, signature = note.splitlines()[-1].split()
        ours = base64.b64decode(signature)
        for extra, status in ((ours[:3], 1), (ours[:4], 1), (ours[:5], 1), (ours[:-1], 1), (ours + b"\0", 1),
                              (bytes(4) + ours[4:9], 0)):
            path = self.write("saved", f"{note}{mark} {name} {base64.b64encode(extra).decode()}\n")
            self.aalog("verify", "--checkpoint", path, status=status)

    def test_verify_proof_hints_at_a_rotation(self):
        old_key = self.aalog("key").stdout.strip()
        old_proof = self.write("old.proof", self.aalog("prove", "1").stdout)
        new_key = self.aalog("key", "rotate").stdout.strip()
        bundle = self.write("new.bundle", self.aalog("bundle").stdout)
        for proof, key in (old_proof, new_key), (bundle, old_key):
            self.assertIn("rotated", self.aalog("verify-proof", proof, "--verifier-key", key, status=1).stdout)

    def test_the_export_script_wants_each_stub_listed(self):
        self.erase()
        checkpoint = self.write("saved", self.aalog("checkpoint").stdout)
        lines = self.aalog("export").stdout.splitlines()

        def check(index, entry):
            export = [*lines[:index], json.dumps(entry), *lines[index + 1:]]
            return subprocess.run([sys.executable, ROOT / "examples/check-export.py", checkpoint],
                                  input="\n".join(export), text=True, capture_output=True).returncode

        leaf = hashlib.sha256(b"\0" + lines[2].encode()).hexdigest()
        self.assertEqual(check(1, json.loads(lines[1])), 0)
        self.assertEqual(check(2, {"erased": True, "index": 2, "leaf": leaf}), 1)
        self.assertEqual(check(2, {"erased": True, "index": 1, "leaf": leaf}), 1)
        self.assertEqual(check(2, {"chain": leaf, "count": 1, "index": 2, "nodes": [leaf], "pruned": True}), 1)
        for count in 0, -1, -2:
            self.assertEqual(check(2, {"chain": leaf, "count": count, "index": 2, "nodes": [leaf], "pruned": True}), 1)
        self.assertEqual(check(1, {**json.loads(lines[1]), "principal": "forged"}), 1)

    def test_status_shows_an_erasure_that_failed(self):
        obstacle = self.log / "log.mdb.new"
        obstacle.mkdir()
        self.erase(status=3)
        self.assertTrue(self.one("status")["unfinished_erasure"])
        self.assertIn("old pages", self.aalog("status").stdout)
        obstacle.rmdir()
        self.erase()
        self.assertNotIn("unfinished_erasure", self.one("status"))

    def test_status_works_with_a_damaged_cursor(self):
        for name in "one", "two":
            self.aalog("forward", "--to", f"file://{self.folder}/{name}", "--once")
        next((self.log / "forward").glob("*.cursor")).write_text('{"sink": ')
        damaged, sound = self.one("status")["sinks"]
        if "last_error" in sound:
            damaged, sound = sound, damaged
        self.assertIn("is damaged", damaged["last_error"])
        self.assertEqual((damaged["lag_records"], sound["lag_records"]), (9, 0))
        self.assertIn("position is unknown", self.aalog("status").stdout)
        self.aalog("prune", "--before", "now", status=1)
