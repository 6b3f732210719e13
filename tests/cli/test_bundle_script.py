"""examples/check-bundle.py and `verify-proof` give the same verdict on the same bundles."""

import base64
import hashlib
import json
import random
import subprocess
import sys

from harness import ROOT, LogTest, event

SCRIPT = ROOT / "examples/check-bundle.py"


def leaf(line):
    return hashlib.sha256(b"\0" + line.encode()).hexdigest()


class BundleTest(LogTest):
    def script(self, path, *words, status=0, **environment):
        done = subprocess.run([sys.executable, SCRIPT, path, *words], capture_output=True, encoding="utf-8",
                              env=self.environment(**environment), timeout=120)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        return done

    def both(self, bundle, *words, status=0, keys=None):
        """What the script printed."""
        path = self.write("bundle", bundle if isinstance(bundle, (str, bytes)) else "\n".join(bundle) + "\n")
        words = [*words, *(word for key in keys or [self.key] for word in ("--verifier-key", key))]
        self.aalog("verify-proof", path, *words, status=status)
        done = self.script(path, *words, status=status)
        self.assertEqual("ok:" in done.stdout, status == 0)
        return done.stdout + done.stderr


class Verdicts(BundleTest):
    def setUp(self):
        """A range from 0 to 7, in which 2 and 3 are pruned and 5 is erased."""
        super().setUp()
        self.ingest([event(0, "task.start", "broker", task="open"), event(1, task="open"), event(2), event(3),
                     event(4, task="open")])
        self.aalog("prune", "--before", "now")
        self.ingest([event(6, task="gone"), event(7, task="kept"), event(99, task="later"), event(99, id="b")])
        self.saved = self.write("saved", self.aalog("checkpoint").stdout)
        self.aalog("erase", "--task", "gone", "--why", "a request", "--yes")
        self.key = self.aalog("key").stdout
        self.lines = self.aalog("bundle", "--until", "2026-03-01T00:00:50Z").stdout.splitlines()
        self.header = json.loads(self.lines[0])

    def with_header(self, **changes):
        return [json.dumps({**self.header, **changes}), *self.lines[1:]]

    def replaced(self, index, *new):
        (at,) = (at for at, line in enumerate(self.lines) if json.loads(line).get("index") == index)
        return [*self.lines[:at], *(line.replace("LEAF", leaf(self.lines[at])) for line in new), *self.lines[at + 1:]]

    def test_sound_bundles_hold_however_they_were_saved(self):
        self.assertIn("from index 0 to 7, but for 1 erased and 2 pruned", self.both(self.lines))
        self.both("\ufeff" + "\r\n\r\n".join(self.lines) + " ")
        self.assertIn("holds these 3\nnot proved", self.both(self.aalog("bundle", "--task", "open").stdout))
        self.both(self.aalog("bundle").stdout)

    def test_no_line_can_be_dropped_repeated_moved_or_changed(self):
        chance = random.Random(1)
        for at, line in enumerate(self.lines):
            spot = chance.randrange(len(line))
            changed = line[:spot] + chr(ord(line[spot]) ^ 1) + line[spot + 1:]
            edits = [[*self.lines[:at], *new, *self.lines[at + 1:]] for new in ([], [line, line], [changed])]
            for edited in edits + [[*self.lines[:at - 1], line, self.lines[at - 1], *self.lines[at + 1:]]] * (at > 0):
                with self.subTest(at=at, edited=edited):
                    self.both(edited, status=1)

    def test_a_record_of_the_range_cannot_hide_behind_its_hash(self):
        for stand_in, cause in (('{"count":1,"index":1,"root":"LEAF"}', "hidden inside"),
                                ('{"erased":true,"index":1,"leaf":"LEAF"}', "record 1 is missing"),
                                ('{"count":1,"index":1,"pruned":true,"root":"LEAF"}', "record 1 is missing"),
                                ('{"erased":false,"index":1,"leaf":"LEAF"}', "neither"),
                                ('{"count":0,"index":1,"pruned":true,"root":"LEAF"}', "aligned"),
                                ('{"count":2,"index":1,"pruned":true,"root":"LEAF"}', "aligned"),
                                ('{"count":-1,"index":1,"root":"LEAF"}', "neither"),
                                ('{"count":1,"index":1,"root":"LEAF","task":"forged"}', "neither")):
            with self.subTest(stand_in=stand_in):
                self.assertIn(cause, self.both(self.replaced(1, stand_in), status=1))
        erasure = json.loads(self.lines[-1])
        self.assertEqual(erasure["kind"], "log.erase")
        hidden = self.replaced(erasure["index"], '{"count":1,"index":%d,"root":"LEAF"}' % erasure["index"])
        self.assertIn("record 6 is missing", self.both(hidden, status=1))

    def test_a_header_must_be_exact_and_its_range_true(self):
        for claim in ({"index": 0, "count": 9}, {"index": 0, "count": 6}, {"index": 3, "count": 5}, None,
                      {"index": 0, "count": 0}, {"index": False, "count": 8}, {"index": 0, "count": 8.0},
                      {"index": -1, "count": 9}, {"index": 0, "count": 8, "more": 1}, {"index": 0, "count": 1 << 64}):
            with self.subTest(claim=claim):
                self.both(self.with_header(range=claim), status=1)
        for changes in {"bundle": 2}, {"bundle": True}, {"bundle": 1.0}, {"checkpoint": 1}, {"key": self.key}:
            self.both(self.with_header(**changes), status=1)
        whole, *rest = self.aalog("bundle").stdout.splitlines()
        self.both([json.dumps({**json.loads(whole), "range": {"index": 0, "count": 99}}), *rest], status=1)
        for bundle in (['{"bundle":1,' + self.lines[0][1:], *self.lines[1:]], "", "{\n", b"\xff\n", "[" * 5000,
                       [*self.lines, "[]"], "\n".join(self.lines).encode("utf-16")):
            self.both(bundle, status=1)

    def test_only_the_auditors_key_vouches_for_the_checkpoint(self):
        note = self.header["checkpoint"]
        text, ours = note.split("\n\n")
        mark, name, encoded = ours.split()
        signature = base64.b64decode(encoded)

        def line(content, signer=name):
            return f"{mark} {signer} {base64.b64encode(content).decode()}\n"

        self.both(self.with_header(checkpoint=note + line(bytes(68), "witness")))
        for forged in (f"{text}\n\n", f"{text}\n\n{line(signature[:4] + bytes(64))}", f"{text}\nmore\n\n{ours}",
                       f"{text}\n\n{line(signature, 'other')}", note + line(signature[:-1]), note + line(signature[:3]),
                       note + line(signature + b"\0"), note + f"{mark} {name} !{encoded}\n", note + "junk\n", note[:-1],
                       note + line(bytes(68), "wit\aness"), note + line(bytes(68), "\ud800"), note + ours * 100):
            with self.subTest(forged=forged):
                self.both(self.with_header(checkpoint=forged), status=1)
        new_key = self.aalog("key", "rotate").stdout
        self.assertIn("rotated", self.both(self.lines, keys=[new_key], status=1))
        self.both(self.aalog("bundle").stdout, "--checkpoint", self.saved, keys=[new_key, self.key])
        self.both(self.lines, keys=[self.key[:-9]], status=2)

    def test_a_saved_checkpoint_shows_a_rewritten_history(self):
        windows = self.write("windows", "\ufeff" + self.saved.read_text().replace("\n", "\r\n"))
        self.assertIn("starts with the 10 records", self.both(self.lines, "--checkpoint", windows))
        self.aalog("backup", self.folder / "fork")
        self.ingest([event(100, task="theft")])
        saved = self.write("saved", self.aalog("checkpoint").stdout)
        self.assertIn("none of its lines", self.both(self.lines, "--checkpoint", saved, status=1))
        self.log = self.folder / "fork"
        self.ingest([event(100, task="innocent")])
        self.assertIn("contradicts", self.both(self.aalog("bundle").stdout, "--checkpoint", saved, status=1))

    def test_without_openssl_the_script_cannot_tell(self):
        path = self.write("bundle", "\n".join(self.lines))
        self.assertIn("openssl", self.script(path, "--verifier-key", self.key, status=3, PATH=str(self.folder)).stderr)

    def test_the_script_lists_records_as_text(self):
        self.ingest([event(9, task="odd", operation="=cmd()", resource="Zo\u00eb\x1b[2J\u202e\tb\nok: all")])
        path = self.write("bundle", self.aalog("bundle", "--task", "odd").stdout)
        names, row, verdict, *_ = self.script(path, "--verifier-key", self.key, "--list").stdout.split("\n")
        record = dict(zip(names.split("\t"), row.split("\t"), strict=True))
        self.assertEqual((record["task"], record["operation"]), ("odd", "'=cmd()"))
        self.assertEqual(record["resource"], "Zo\u00eb\\x1b[2J\\u202e\\tb\\nok: all")
        self.assertIn("holds these 1", verdict)


class Released(BundleTest):
    def test_bundles_of_the_first_release_hold(self):
        """The program of commit 3d52f72 wrote them."""
        folder = ROOT / "tests/fixtures/format-1-bundles"
        self.key = (folder / "log.vkey").read_text()
        self.assertIn("holds these 3\n", self.both((folder / "task.bundle").read_bytes()))
        self.assertIn("1 erased and 2 pruned", self.both((folder / "range.bundle").read_bytes()))


class Prefix(LogTest):
    def tasks(self, *words):
        return [row["task"] for row in map(json.loads, self.aalog("bundle", *words).stdout.splitlines())
                if "kind" in row]

    def test_the_start_of_a_task_will_do_if_only_one_has_it(self):
        self.ingest([event(0, task="run-1"), event(1, task="run-10", tenant="a"), event(2, task="job-7f3a"),
                     event(3, "task.start", "broker", task="child", parent_task="job-7f3a")])
        self.assertEqual(self.tasks("--task", "job"), ["job-7f3a", "child"])
        self.assertIn("job-7f3a", self.aalog("bundle", "--task", "job").stderr)
        self.assertEqual(self.tasks("--task", "run-1", "--task", "ch"), ["run-1", "child"])
        self.assertEqual(self.tasks("--task", "job", "--kind", "action"), ["job-7f3a"])
        self.assertEqual(self.tasks("--task", "run", "--tenant", "a"), ["run-10"])
        self.assertEqual(self.tasks("--task", "run*"), ["run-1", "run-10"])
        refused = self.aalog("bundle", "--task", "run", status=2)
        self.assertEqual(refused.stdout, "")
        self.assertIn("run-1, run-10", refused.stderr)
        self.aalog("bundle", "--task", "7f3a", status=1)
