"""A restore undoes no erasure, hold, rotation or revocation, and is safe beside what still runs."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import unittest

from harness import event
from serving import PATIENCE, ServeTest, wait_for

ANN, BOB = "ann@example.com", "bob@example.com"


def actions(name, count, principal=BOB):
    return [event(n, id=f"{name}-{n}", principal=principal, operation="sql.drop") for n in range(count)]


class RestoreTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.ingest(actions("ann", 3, ANN) + actions("bob", 5))
        self.token = self.add_token("test")
        self.backup = self.folder / "backups" / "monday"

    def move_aside(self, name="old"):
        (self.folder / name).parent.mkdir(exist_ok=True)
        return self.log.rename(self.folder / name)

    def hold(self, why):
        self.aalog("hold", "--principal", BOB, "--why", why)
        return self.holds()[why]

    def holds(self):
        return {row["why"]: row["id"] for row in self.rows("hold", "list")}

    def add_template(self, version, *operations):
        grants = [{"id": name, "operation": name} for name in operations]
        self.aalog("template", "add", self.write("t.json", {"name": "chores", "version": version, "grants": grants}))

    def erase_ann(self):
        self.aalog("erase", "--principal", ANN, "--why", "a request", "--yes")

    def token_names(self):
        return [row["name"] for row in self.rows("token", "list")]

    def assert_ann_is_gone(self):
        self.assertEqual(self.rows("query", "--principal", ANN), [])
        self.assertEqual([path for path in self.log.rglob("*") if path.is_file()
                          and ANN.encode() in path.read_bytes()], [])
        self.aalog("verify")

    def test_what_came_after_the_backup_is_carried_over(self):
        self.add_token("leaked")
        ended = self.hold("ended")
        self.add_template(1, "read", "write")
        self.aalog("backup", self.backup)
        self.ingest(actions("lost", 2, ANN))
        self.aalog("hold", "release", ended, "--why", "settled")
        self.aalog("hold", "release", self.hold("brief"), "--why", "settled")
        self.hold("case 7")
        self.add_template(2, "read")
        narrowed = self.aalog("template", "show", "chores").stdout
        self.erase_ann()
        self.aalog("token", "revoke", "leaked")
        self.aalog("key", "rotate")
        key = self.aalog("key", "rotate").stdout
        old = self.move_aside()

        (carried,) = self.one("restore", self.backup)["carried_over"]
        self.assertEqual(carried, {"folder": str(old), "later_records": carried["later_records"], "erased": 3,
                                   "pruned": 0, "holds": 1, "releases": 1, "templates": 1, "rotations": 2,
                                   "revocations": 1, "restraints": 0})
        self.assertEqual(self.aalog("template", "show", "chores").stdout, narrowed)
        self.assert_ann_is_gone()
        self.assertEqual((list(self.holds()), self.token_names()), (["case 7"], ["test"]))
        self.assertEqual(self.aalog("key").stdout, key)
        self.ingest(actions("new", 1))
        self.aalog("prune", "--before", "now")
        self.assertEqual(len(self.rows("query", "--principal", BOB)), 6)
        self.aalog("verify", "--verifier-key", key.strip(), "--checkpoint", self.backup / "checkpoint")

    def assert_refused(self, *folders):
        done = self.aalog("restore", self.backup, status=2)
        for word in "--previous", "--as-is", *folders:
            self.assertIn(str(word), done.stderr)
        self.assertFalse(self.log.exists())

    def test_a_second_restore_asks_which_log_it_replaces(self):
        self.aalog("backup", self.backup)
        self.hold("first")
        first = self.move_aside("old.1")
        self.aalog("restore", self.backup)
        self.erase_ann()
        second = self.move_aside("old.2")
        self.assert_refused(first, second)
        self.aalog("restore", self.backup, "--previous", second)
        self.assertEqual(list(self.holds()), ["first"])
        self.assert_ann_is_gone()

    def test_a_restored_log_is_the_original_of_its_own_backups(self):
        for number in range(3):
            backup = self.backup.with_name(str(number))
            self.aalog("backup", backup)
            self.add_token(f"later-{number}")
            old = self.move_aside(f"old.{number}")
            done = self.aalog("restore", backup)
            self.assertEqual((str(old) in done.stdout, done.stderr), (True, ""))

    def rehearse(self, trial, hold):
        for words in (["hold", "release", hold, "--why", "a drill"], ["token", "revoke", "test"], ["key", "rotate"],
                      ["erase", "--principal", BOB, "--why", "a drill", "--yes"]):
            self.aalog(*words, "--log", trial)

    def state(self):
        return self.rows("query", "--principal", BOB), self.holds(), self.token_names(), self.aalog("key").stdout

    def test_nothing_is_taken_from_a_trial(self):
        hold = self.hold("case 7")
        self.aalog("backup", self.backup)
        restored, copied = self.folder / "a trial", shutil.copytree(self.log, self.folder / "copied")
        self.aalog("restore", self.backup, "--log", restored)
        self.rehearse(restored, hold)
        self.rehearse(copied, hold)
        self.erase_ann()
        before = self.state()
        old = self.move_aside()
        done = self.aalog("restore", self.backup)
        for trial in restored, copied:
            self.assertIn(f"nothing was taken from {trial}", done.stderr)
        self.assertEqual(self.state(), before)
        self.assert_ann_is_gone()

        # Without the original, a plain copy may be the log itself, moved from another disk.
        shutil.rmtree(old)
        shutil.rmtree(self.log)
        self.assert_refused(copied)
        shutil.rmtree(copied)
        self.assertIn("was not read", self.aalog("restore", self.backup).stderr)
        self.assertEqual(self.state(), before)

    def test_a_backup_with_no_note_of_its_source_takes_only_from_a_sole_candidate(self):
        self.aalog("backup", self.backup)
        (self.backup / "backup-of").unlink()
        copied = shutil.copytree(self.log, self.folder / "copied")
        self.erase_ann()
        self.assert_refused(self.move_aside(), copied)
        shutil.rmtree(copied)
        self.aalog("restore", self.backup)
        self.assert_ann_is_gone()

    def test_what_a_hold_covers_is_not_erased_again(self):
        self.aalog("backup", self.backup)
        self.aalog("erase", "--principal", BOB, "--why", "a request", "--yes")
        self.erase_ann()
        self.hold("case 7")
        self.move_aside()
        self.assertIn("a hold now covers", self.aalog("restore", self.backup).stderr)
        self.assertEqual(len(self.rows("query", "--principal", BOB)), 5)
        self.assert_ann_is_gone()

    def test_a_history_that_a_prune_hides_removes_nothing(self):
        fork = shutil.copytree(self.log, self.folder / "fork")
        self.ingest(actions("ours", 2))  # 11 records in all, a size whose root the prune hides
        self.aalog("backup", self.backup)
        self.move_aside()
        self.log = fork
        self.ingest(actions("theirs", 40, ANN))
        self.aalog("prune", "--before", "now")
        self.ingest(actions("last", 1, ANN))
        self.erase_ann()
        self.log = self.folder / "log"
        for flags, warning in ([], "nothing was taken"), (["--previous", fork], "can no longer show"):
            self.assertIn(warning, self.aalog("restore", self.backup, *flags).stderr)
            self.assertEqual(len(self.rows("query", "--principal", BOB)), 7)
            shutil.rmtree(self.log)

    def test_a_write_to_a_backup_does_not_let_it_be_pruned(self):
        self.aalog("backup", self.backup)
        self.aalog("hold", "--task", "other", "--why", "a slip", "--log", self.backup)
        self.assertIn("is a backup", self.aalog("prune", "--before", "now", "--log", self.backup, status=1).stderr)
        preview = self.aalog("erase", "--principal", ANN, "--log", self.backup)
        self.assertIn("is a backup", preview.stderr)
        self.move_aside()
        self.backup.rename(self.log)
        self.erase_ann()
        self.assertFalse((self.log / "backup-of").exists())

    def test_a_backup_refuses_a_signing_key_that_could_not_extend_it(self):
        (self.log / "signing.key").write_text("0" * 64)
        self.assertIn("signing key", self.aalog("backup", self.backup, status=1).stderr)
        (self.log / "signing.key").unlink()
        self.aalog("backup", self.backup)

    def test_a_database_that_is_being_changed_is_copied_with_its_journal(self):
        with contextlib.closing(sqlite3.connect(self.log / "positions.db", isolation_level=None)) as live:
            live.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA cache_size = 1; CREATE TABLE t (x)")
            live.executemany("INSERT INTO t VALUES (?)", [("a" * 3000,)] * 20)
            live.executescript("BEGIN; UPDATE t SET x = upper(x)")
            self.assertIn(b"AAAA", (self.log / "positions.db").read_bytes())
            self.aalog("backup", self.backup)
        self.move_aside()
        self.aalog("restore", self.backup)
        with contextlib.closing(sqlite3.connect(self.log / "positions.db")) as restored:
            self.assertEqual(restored.execute("SELECT DISTINCT x FROM t").fetchall(), [("a" * 3000,)])

    def test_a_prune_is_undone_unless_an_erasure_came_after_it(self):
        self.aalog("backup", self.backup)
        self.aalog("prune", "--before", "now")
        trial = self.folder / "elsewhere" / "trial"
        self.aalog("restore", self.backup, "--log", trial)
        self.assertEqual(len(self.rows("query", "--log", trial)), 8)
        self.ingest(actions("again", 1, ANN))
        self.erase_ann()
        self.move_aside()
        self.aalog("restore", self.backup)
        self.assert_ann_is_gone()

    def test_so_it_is_if_the_prune_had_left_the_erasure_nothing(self):
        self.aalog("backup", self.backup)
        self.aalog("prune", "--before", "now")
        self.erase_ann()
        self.move_aside()
        self.aalog("restore", self.backup)
        self.assert_ann_is_gone()

    def test_without_the_old_log_it_warns(self):
        self.aalog("backup", self.backup)
        self.erase_ann()
        far = self.move_aside("far/away")
        self.assertIn("erasure, hold, template or token revocation", self.aalog("restore", self.backup).stderr)
        shutil.rmtree(self.log)
        self.assertEqual(self.aalog("restore", self.backup, "--previous", far).stderr, "")
        self.assert_ann_is_gone()

    def test_as_is_carries_nothing_over(self):
        self.aalog("backup", self.backup)
        self.erase_ann()
        self.move_aside()
        self.assertEqual(self.aalog("restore", self.backup, "--as-is").stderr, "")
        self.assertEqual(len(self.rows("query", "--principal", ANN)), 3)

    def test_an_erasure_in_another_history_is_not_repeated(self):
        fork = shutil.copytree(self.log, self.folder / "fork")
        self.ingest(actions("ours", 2))
        self.aalog("backup", self.backup)
        self.move_aside()
        self.log = fork
        self.ingest(actions("theirs", 2, ANN))
        self.erase_ann()
        self.log = self.folder / "log"
        self.aalog("restore", self.backup, "--previous", fork, status=2)
        self.aalog("restore", self.backup)
        self.assertEqual(len(self.rows("query")), 10)

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a folder away")
    def test_a_strangers_folder_is_not_believed(self):
        self.aalog("backup", self.backup)
        self.erase_ann()
        os.chown(self.move_aside(), 54321, -1)
        self.assertEqual(self.one("restore", self.backup)["carried_over"], [])

    def test_a_damaged_old_log_gives_what_it_can(self):
        self.ingest(actions("bulk", 4200))
        self.aalog("backup", self.backup)
        self.hold("case 7")
        self.aalog("token", "revoke", "test")
        database = self.move_aside() / "log.mdb"
        sound = database.read_bytes()
        # After the two meta pages, a page's 16-byte header is followed by the offsets of its entries.
        wild = b"".join(sound[at:at + 16] + b"\xfe" * 4080 for at in range(8192, len(sound), 4096))
        for content, holds in ((sound.replace(b"sql.drop", b"sql.read", 1), None), (sound[:9000], []),
                               (sound[:8192] + wild, []), (b"", [])):
            database.write_bytes(content)
            shutil.rmtree(self.log, ignore_errors=True)
            done = self.aalog("restore", self.backup)
            self.assertEqual(self.token_names(), [])
            self.assertIn(list(self.holds()), [[], ["case 7"]] if holds is None else [holds])
            self.assertTrue(self.holds() or "not all could be carried over" in done.stderr, done.stderr)

    def test_an_outside_key_that_was_rotated_still_signs(self):
        outside = {"AALOG_SIGNING_KEY": str((self.log / "signing.key").rename(self.folder / "signing.key"))}
        self.aalog("backup", self.backup, **outside)
        self.aalog("key", "rotate", **outside)
        self.move_aside()
        self.aalog("restore", self.backup, **outside)
        self.aalog("ingest", "-", stdin=json.dumps(event()), **outside)
        self.assertFalse((self.log / "signing.key").exists())

    def test_an_outbox_is_left_out_whole(self):
        self.aalog("ingest", "-", "--log", self.log / "outbox", stdin=json.dumps(event()))
        self.aalog("backup", self.backup)
        self.assertFalse((self.backup / "outbox").exists())

    def sink_ids(self):
        files = sorted((self.folder / "sink").glob("*.zst"))
        text = subprocess.run(["zstdcat", *files], capture_output=True, text=True, input="").stdout
        return {json.loads(line).get("id") for line in text.splitlines()}

    def test_it_refuses_under_a_collector_whose_sink_then_gets_every_new_record(self):
        config = f"[sink f]\nurl = file://{self.folder}/sink?format=jsonl\n"
        collector = self.serve(config=config)
        self.aalog("backup", self.backup)
        collector.send(actions("lost", 5))
        wait_for(lambda: "lost-4" in self.sink_ids())
        old = self.move_aside()
        self.assertIn("still uses", self.aalog("restore", self.backup, status=3).stderr)
        self.assertNotEqual(collector.send(actions("refused", 1)).status, 200)
        wait_for(lambda: collector.get("/healthz").status == 503)
        shutil.rmtree(old)
        self.assertIn("still uses", self.aalog("restore", self.backup, status=3).stderr)
        self.assertEqual(collector.stop(), 0)

        self.aalog("restore", self.backup)
        self.assertEqual(self.serve(config=config).send(actions("new", 9)).status, 200)
        wait_for(lambda: {f"new-{n}" for n in range(9)} <= self.sink_ids())

    def assert_collector_exits(self, collector):
        self.assertEqual(collector.process.wait(PATIENCE), 3)
        self.assertIn("was replaced", collector.diagnostics())
        self.assertEqual(len(self.rows("query")), 8)

    def test_a_collector_exits_when_its_folder_is_swapped(self):
        self.aalog("backup", self.backup)
        collector = self.serve()
        self.move_aside()
        self.backup.rename(self.log)
        self.assert_collector_exits(collector)

    def test_a_collector_exits_when_its_file_is_swapped_for_an_older_one(self):
        self.aalog("backup", self.backup)
        collector = self.serve()
        collector.send(actions("lost", 5))
        (self.log / "log.mdb-lock").unlink()
        for name in "log.mdb", "checkpoint":
            (self.backup / name).rename(self.log / name)
        self.assert_collector_exits(collector)
