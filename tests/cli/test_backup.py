"""backup, restore and status."""

import subprocess

from harness import AALOG, LogTest, event, json_lines


class BackupTest(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(n, id=str(n), operation="sql.drop") for n in range(4200)])
        self.copy = self.folder / "backups" / "monday"

    def test_a_restored_log_answers_alike_and_grows(self):
        self.aalog("token", "add", "broker", "--component", "broker")
        self.aalog("forward", "--to", f"file://{self.folder}/out.jsonl", "--once")
        self.assertEqual(self.one("backup", self.copy), self.one("reindex"))
        restored = self.folder / "restored"
        restored.mkdir()
        self.aalog("restore", self.copy, "--log", restored)
        for words in ["export"], ["checkpoint"], ["token", "list"]:
            self.assertEqual(self.aalog(*words, "--log", restored).stdout, self.aalog(*words).stdout)
        self.assertEqual(self.one("status", "--log", restored)["sinks"][0]["lag_records"], 0)
        for path in self.copy, restored, *self.copy.rglob("*"):
            self.assertEqual(path.stat().st_mode & 0o077, 0, path)
        self.log = restored
        self.assertEqual(self.ingest([event(id="new")])["accepted"], 1)
        self.aalog("verify")

    def test_a_backup_of_a_growing_log_is_a_prefix(self):
        more = self.write("more", json_lines(event(n, id=f"m{n}") for n in range(40000)))
        with subprocess.Popen([AALOG, "ingest", more], env=self.environment(),
                              stdout=subprocess.DEVNULL):
            self.aalog("backup", self.copy)
        self.aalog("verify", "--checkpoint", self.copy / "checkpoint")

    def test_nothing_is_overwritten(self):
        self.aalog("backup", self.copy)
        self.assertIn("not empty", self.aalog("backup", self.copy, status=3).stderr)
        self.assertIn("not empty", self.aalog("restore", self.copy, status=3).stderr)
        self.assertIn("inside", self.aalog("backup", self.log / "copy", status=2).stderr)

    def test_a_damaged_backup_leaves_nothing(self):
        self.aalog("backup", self.copy)
        path = self.copy / "log.mdb"
        path.write_bytes(path.read_bytes().replace(b"sql.drop", b"sql.read"))
        self.aalog("restore", self.copy, "--log", self.copy.with_name("restored"), status=1)
        self.assertEqual(list(self.copy.parent.iterdir()), [self.copy])

    def test_status(self):
        self.aalog("forward", "--to", f"file://{self.folder}/out.jsonl", "--once")
        self.ingest([event(-60)])
        status = self.one("status")
        origin, size, root = self.aalog("checkpoint").stdout.split("\n")[:3]
        self.assertEqual((status["origin"], status["records"], status["checkpoint"]["root"]),
                         (origin, int(size), root))
        self.assertEqual((status["earliest"], status["latest"]),
                         ("2026-02-28T23:59:00.000000Z", "2026-03-01T01:09:59.000000Z"))
        self.assertEqual(status["bytes"], (self.log / "log.mdb").stat().st_size)
        self.assertIn("1 record behind", self.aalog("status").stdout)

    def test_no_log_is_made_by_mistake(self):
        absent = self.folder / "absent"
        for words in ["status"], ["reindex"], ["backup", self.copy]:
            self.assertIn("no log", self.aalog(*words, "--log", absent, status=3).stderr)
        self.assertFalse(absent.exists())
