import base64
import hashlib
import json

from harness import LogTest, event
from test_review import allowed, grant, runs


def sha(data):
    return hashlib.sha256(data).digest()


def climb(leaf, index, size, path):
    """RFC 6962's definition of an audit path, read backwards."""
    if size == 1:
        assert not path
        return leaf
    split = 1 << (size - 1).bit_length() - 1
    if index < split:
        return sha(b"\1" + climb(leaf, index, split, path[:-1]) + path[-1])
    return sha(b"\1" + path[-1] + climb(leaf, index - split, size - split, path[:-1]))


class ProofTest(LogTest):
    def fill(self, count, first=0):
        self.ingest([event(i, task=f"t{i}") for i in range(first, first + count)])
        self.key = self.aalog("key").stdout

    def check(self, text, *words, status=0):
        report = self.one("verify-proof", "-", "--verifier-key", self.key, *words, stdin=text,
                          status=status, AALOG_DIR=str(self.folder / "no-log"))
        self.assertEqual(report["ok"], status == 0)
        return report

    def bundle(self, *words):
        text = self.aalog("bundle", *words).stdout
        records = [row for row in map(json.loads, text.splitlines()) if "kind" in row]
        self.assertEqual(self.check(text)["records"], len(records))
        return text, records

    def refuses_every_edit(self, text, *words):
        lines = text.splitlines(keepends=True)
        for at, line in enumerate(lines):
            if line == "\n":
                continue
            middle = len(line) // 2
            altered = line[:middle] + ("1" if line[middle] == "0" else "0") + line[middle + 1:]
            edits = [lines[:at] + new + lines[at + 1:] for new in ([], [altered])]
            if not line.startswith("—"):  # a note may carry more signatures
                edits.append(lines[:at] + [line] + lines[at:])
            if at:
                edits.append(lines[:at - 1] + [line, lines[at - 1]] + lines[at + 1:])
            for edited in edits:
                self.check("".join(edited), *words, status=1)

    def test_a_tlog_proof_holds_for_another_implementation(self):
        self.fill(4200)
        exported = self.aalog("export").stdout.splitlines()
        for index in 0, 77, 4095, 4096, 4199:
            text = self.aalog("prove", index).stdout
            head, note = text.split("\n\n", 1)
            magic, extra, position, *path = head.split("\n")
            record = base64.b64decode(extra.removeprefix("extra "))
            self.assertEqual((magic, position, record.decode(), note),
                             ("c2sp.org/tlog-proof@v1", f"index {index}", exported[index], self.aalog("checkpoint").stdout))
            root = climb(sha(b"\0" + record), index, 4200, list(map(base64.b64decode, path)))
            self.assertEqual(base64.b64encode(root).decode(), note.split("\n")[2])
            self.assertEqual(self.check("\ufeff" + text.replace("\n", "\r\n"))["index"], index)
        self.refuses_every_edit(text)
        for given in text, text.replace(extra + "\n", ""):
            self.check(given, "--record", self.write("record", exported[4199] + "\n"))
            self.check(given, "--record", self.write("record", exported[4198]), status=1)
        self.aalog("prove", 4200, status=2)

    def test_consistency(self):
        self.fill(5)
        old = self.write("old", self.aalog("checkpoint").stdout)
        self.check(self.aalog("prove", "--from", old).stdout, "--checkpoint", old)
        self.fill(6, first=5)
        text = self.aalog("prove", "--from", old).stdout
        self.assertEqual(self.check(text, "--checkpoint", old)["size"], 11)
        self.refuses_every_edit(text, "--checkpoint", old)
        self.check(self.aalog("bundle").stdout, "--checkpoint", old)
        self.aalog("key", "rotate")
        text = self.aalog("prove", "--from", old).stdout
        self.check(text, "--checkpoint", old, status=1)
        self.check(text, "--checkpoint", old, "--verifier-key", self.aalog("key").stdout)
        self.log = self.folder / "other"
        self.fill(11)
        self.aalog("prove", "--from", old, status=1)
        self.check(text, status=1)

    def test_a_task_comes_with_its_children_and_credentials(self):
        self.ingest([event(0, "task.start", "broker", task="a"), event(1, task="other"),
                     event(2, "credential", "broker", credential="c", task="b"), event(3, credential="c"),
                     event(4, "task.start", "broker", task="b", parent_task="a")])
        self.fill(3)
        text, records = self.bundle("--task", "a")
        self.assertEqual([row["index"] for row in records], [0, 2, 3, 4])
        self.refuses_every_edit(text)
        self.fill(5 * 4096)
        self.assertEqual(len(self.bundle("--task", "t9000", "--task", "a")[1]), 5)
        self.aalog("bundle", "--task", "unknown", status=1)

    def test_a_period_can_hide_nothing(self):
        self.ingest([event(second) for second in (0, 10, 99, 11, 12, 98)])
        self.fill(0)
        text, records = self.bundle("--since", "2026-03-01T00:00:10Z", "--until", "2026-03-01T00:00:20Z")
        self.assertEqual([row["index"] for row in records], [1, 2, 3, 4])
        self.refuses_every_edit(text)
        line = text.splitlines()[3]
        leaf = sha(b"\0" + line.encode()).hex()
        for stand_in, cause in (('{"count":1,"index":2,"root":"%s"}', "hides"),
                                ('{"erased":true,"index":2,"leaf":"%s"}', "missing"),
                                ('{"count":1,"index":2,"pruned":true,"root":"%s"}', "missing")):
            self.assertIn(cause, self.check(text.replace(line, stand_in % leaf), status=1)["error"])

    def test_an_erased_record_keeps_its_leaf_and_a_pruned_one_is_refused(self):
        self.fill(4)
        kept = self.write("record", self.aalog("export", "--task", "t1").stdout)
        self.aalog("erase", "--task", "t1", "--why", "request", "--yes")
        text = self.aalog("prove", 1).stdout
        self.assertEqual((self.check(text)["records"], self.check(text, "--record", kept)["records"]), (0, 1))
        text, records = self.bundle("--until", "2026-03-01T00:00:03Z")
        self.assertEqual((self.check(text)["range"]["erased"], records[-1]["kind"]), (1, "log.erase"))
        self.aalog("prune", "--before", "now")
        self.assertIn("pruned", self.aalog("prove", 3, status=1).stderr)

    def test_the_whole_log_includes_its_erased_start(self):
        self.fill(4)
        self.aalog("erase", "--task", "t0", "--why", "request", "--yes")
        self.assertEqual(self.check(self.bundle()[0])["range"]["erased"], 1)

    def test_a_proposal_before_and_after_its_decision(self):
        self.aalog("template", "add", self.write("t.json", {"name": "t", "version": 1, "grants": [grant("used"), grant("idle")]}))
        self.ingest([{**row, "template": "t"} for row in runs(4, allowed("used"))])
        self.fill(1)
        (proposal,) = self.one("review", "--min-runs", 4, "--min-days", 0)["proposals"]
        cited = [0, *sorted(proposal["evidence"]["records"])]
        self.assertEqual([row["index"] for row in self.bundle("--proposal", proposal["id"])[1]], cited)
        self.aalog("approve", proposal["id"], "--by", "alice")
        *before, template, decision = self.bundle("--proposal", proposal["id"])[1]
        self.assertEqual(([row["index"] for row in before], template["template_version"], decision["kind"]),
                         (cited, 2, "log.decision"))
