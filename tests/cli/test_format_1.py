"""A log that the first release wrote opens whole. tests/fixtures/make_format_1.py says what is in it."""

import json
import subprocess

from harness import ROOT, event
from serving import ServeTest

BLOCK_RECORDS = 4096


class FormatOne(ServeTest):
    def setUp(self):
        super().setUp()
        subprocess.run(["tar", "-xzf", ROOT / "tests/fixtures/format-1.tar.gz", "--no-same-owner", "-C", self.folder],
                       check=True)
        self.facts = json.loads((self.folder / "facts.json").read_text())
        self.exported = (self.folder / "export.jsonl").read_text(encoding="utf-8")
        self.size = json.loads(self.exported.splitlines()[-1])["index"] + 1
        self.token = self.facts["token"]

    def export(self, *words):
        return self.aalog("export", "--format", "jsonl", *words).stdout

    def tasks_of(self, *filters):
        return [record["task"] for record in self.rows("query", *filters)]

    def assert_verifies(self):
        for key, checkpoint in zip(self.facts["keys"], self.facts["checkpoints"], strict=True):
            self.aalog("verify", "--verifier-key", key, "--checkpoint", self.write("kept", checkpoint))

    def assert_look_ups_work(self):
        """Task 5 starts in the block that no removal rewrote, and ends in the tail."""
        self.assertEqual(self.tasks_of("--principal", "Zoë@Example.com"), ["task-5"] * 32)
        self.assertEqual(self.tasks_of("--principal", "ZOE\u0308@example.com"), ["task-5"] * 32)
        self.assertEqual(self.tasks_of("--resource", "s3://reports/Q5/1.csv"), ["task-5"])
        self.assertEqual(self.tasks_of("--resource", "s3://reports/q5/1.csv"), [])
        self.assertEqual(self.tasks_of("--where", f"trace_id={5:032x}"), ["task-5"] * 30)
        self.assertEqual(self.one("behalf", "carol@example.com")["effects"]["read"]["actions"], 3)

    def test_reading_gives_everything_and_changes_nothing(self):
        database = (self.log / "log.mdb").read_bytes()
        self.assert_verifies()
        self.assertEqual(self.export(), self.exported)
        self.assert_look_ups_work()
        status = self.one("status")
        self.assertEqual((status["records"], status["pruned"], status["erased"]), (self.size, 4052, 4))
        self.assertEqual(self.one("template", "show", "reports")["grants"][0]["id"], "read")
        self.assertEqual(len(self.rows("hold", "list")), 1)
        self.assertEqual((self.log / "log.mdb").read_bytes(), database)

    def test_a_backup_is_whole(self):
        self.aalog("backup", self.folder / "copy")
        self.assertEqual(self.export("--log", self.folder / "copy"), self.exported)

    def test_the_hold_still_holds(self):
        self.assertEqual(self.one("erase", "--task", "task-1", "--why", "test", "--yes")["erased"], 0)
        self.assertEqual(self.one("prune", "--before", "2200-01-01", "--force")["kept"]["held"], 5)
        self.assertEqual(self.tasks_of(), ["task-1"] * 5)
        self.aalog("verify")

    def test_the_token_still_works_within_its_limits(self):
        receipt = self.serve().send([event(1), event(2, component="broker")]).json
        self.assertEqual((receipt["accepted"], receipt["rejected"]), (1, 1))
        self.assertEqual(len(self.rows("query", "--where", "sender=edge")), 1)

    def test_the_cursor_resumes(self):
        archive = self.folder / "archive"
        config = self.write("aalog.ini", f"[sink archive]\nurl = file://{archive}?format=jsonl\n")
        self.aalog("forward", "--config", config, "--once")
        sent = subprocess.run(["zstd", "-dc", *sorted(archive.glob("*.zst"))], capture_output=True, check=True).stdout
        self.assertEqual([json.loads(line)["index"] for line in sent.splitlines()],
                         list(range(self.facts["forwarded"], self.size)))

    def test_the_spool_and_the_outbox_are_delivered(self):
        target = ("--log", self.folder / "edge", "--to", self.serve().url)
        settings = {"AALOG_TOKEN": self.token, "HOME": str(self.folder)}
        self.aalog("ship", *target, "--once", "-", **settings)
        self.assertEqual(len(self.rows("query", "--operation", "spooled")), 1)
        call = {"hook_event_name": "PreToolUse", "session_id": "session-1", "tool_use_id": "call-2",
                "tool_name": "Read", "tool_input": {"file_path": "/srv/next.txt"}, "cwd": "/srv"}
        self.aalog("hook", *target, "--principal", "bob@example.com", stdin=json.dumps(call), **settings)
        self.await_outbox(self.folder / "edge")
        self.assertEqual([record["resource"] for record in self.rows("query", "--operation", "Read")],
                         ["file:///srv/waiting.txt", "file:///srv/next.txt"])

    def test_an_old_record_sent_again_is_a_duplicate(self):
        added_by_the_log = {"index", "received", "salt"}
        again = [{key: value for key, value in record.items() if key not in added_by_the_log}
                 for record in map(json.loads, self.exported.splitlines()) if "id" in record]
        self.assertEqual(self.ingest(again)["duplicates"], 38)

    def test_it_can_grow_be_reindexed_and_pruned(self):
        self.ingest(event(90000 + number, task="new", principal="Dan@Example.com", trace_id="a" * 32,
                          parent_span_id="b" * 16) for number in range(BLOCK_RECORDS))
        for step in ("status",), ("reindex",):
            self.aalog(*step)
            self.assert_verifies()
            self.assert_look_ups_work()
            self.assertTrue(self.export().startswith(self.exported))
            self.assertEqual(len(self.rows("query", "--where", "trace_id=" + "a" * 32)), BLOCK_RECORDS)
        self.assertEqual(self.one("prune", "--before", "2200-01-01", "--force")["pruned"], BLOCK_RECORDS + 41)
        self.aalog("verify", "--verifier-key", self.facts["keys"][0])
