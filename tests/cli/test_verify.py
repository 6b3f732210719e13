"""checkpoint, key and verify, on logs that were changed behind aalog's back."""

import mmap
import random
import shutil
import sqlite3
from contextlib import closing

from harness import LogTest, event


class VerifyTest(LogTest):
    def setUp(self):
        super().setUp()
        self.add("first", 5)
        self.key = self.aalog("key").stdout

    def add(self, task, count):
        self.ingest([event(second, task=task) for second in range(count)])

    def save_checkpoint(self):
        return self.write("saved.checkpoint", self.aalog("checkpoint").stdout)

    def refused(self, *words):
        report = self.one("verify", *words, status=1)
        self.assertIs(report["ok"], False)
        return report["error"]

    def test_alone_it_says_what_it_could_not_prove(self):
        report = self.one("verify")
        self.assertEqual((report["ok"], report["records"], report["anchored"]), (True, 5, 0))
        self.assertRegex(self.aalog("verify").stdout, "(?s)5 records.*--verifier-key.*--checkpoint")

    def test_a_checkpoint_vouches_for_the_records_up_to_it(self):
        words = ["verify", "--verifier-key", self.key, "--checkpoint", self.save_checkpoint()]
        self.assertEqual(self.one(*words)["unproven"], [])
        self.add("second", 4200)
        report = self.one(*words)
        self.assertEqual((report["records"], report["anchored"]), (4205, 5))
        self.assertIn("4,200 records after", report["unproven"][0])

    def test_a_checkpoint_is_read_as_editors_save_it(self):
        note = self.aalog("checkpoint").stdout
        endings = [note.replace("\n", ending) for ending in ("\r\n", "\r", " \n")]
        for text in "\ufeff" + note, note.rstrip(), note + "\n\n", *endings:
            path = self.write("edited", text)
            self.assertEqual(self.one("verify", "--checkpoint", path)["anchored"], 5)

    def test_a_rollback_and_then_a_fork_show(self):
        shutil.copytree(self.log, self.folder / "backup")
        self.add("second", 3)
        saved = self.save_checkpoint()
        shutil.rmtree(self.log)
        self.assertIn("no log", self.refused("--checkpoint", saved))
        shutil.copytree(self.folder / "backup", self.log)
        self.assertIn("cut short", self.refused("--checkpoint", saved))
        self.add("forged", 4)
        self.assertTrue(self.one("verify")["ok"])
        self.assertIn("forked", self.refused("--checkpoint", saved))

    def test_a_history_rewritten_and_signed_again_shows(self):
        shutil.copytree(self.log, self.folder / "earlier")
        self.add("theft", 3)
        saved = self.save_checkpoint()
        shutil.rmtree(self.log)
        shutil.copytree(self.folder / "earlier", self.log)
        self.add("chore", 3)
        self.assertEqual(self.one("verify", "--verifier-key", self.key)["records"], 8)
        self.assertIn("rewritten", self.refused("--verifier-key", self.key, "--checkpoint", saved))

    def test_a_row_dropped_from_the_catalog_is_located(self):
        self.ingest([event(kind="task.start", task="second", principal="alice@example.com")])
        self.aalog("query", "--principal", "alice@example.com")
        self.assertTrue(self.one("verify")["ok"])
        with closing(sqlite3.connect(self.log / "catalog.sqlite")) as catalog, catalog:
            catalog.execute("DELETE FROM shelved")
        report = self.one("verify", status=1)
        self.assertEqual((report["first_damaged"], report["repair"]), (5, "aalog reindex"))
        self.assertRegex(self.aalog("verify", status=1).stdout, "(?s)record 5.*aalog reindex")
        self.assertIn("second", self.aalog("query", "--verify", "--json").stdout)

    def test_a_catalog_with_a_schema_of_its_own_is_not_believed(self):
        """A view could show one thing to verify and another to a question."""
        self.ingest([event(kind="task.start", task="second", principal="bob"), event(task="second")])
        honest = self.rows("query", "--principal", "bob")
        self.assertEqual(len(honest), 2)
        with closing(sqlite3.connect(self.log / "catalog.sqlite")) as catalog:
            catalog.executescript("ALTER TABLE shelved RENAME TO honest; CREATE VIEW shelved AS "
                                  "SELECT * FROM honest WHERE 0")
        self.assertEqual(self.rows("query", "--principal", "bob"), honest)
        self.assertTrue(self.one("verify")["ok"])

    def test_a_catalog_row_that_its_index_lacks_is_found(self):
        self.ingest([event(kind="task.start", task="second", principal="bob")])
        listing = "SELECT * FROM sqlite_schema WHERE tbl_name = 'shelved'"
        with closing(sqlite3.connect(self.log / "catalog.sqlite")) as catalog:
            table, index = catalog.execute(listing).fetchall()
            catalog.executescript("PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE sql IS NULL;"
                                  "UPDATE sqlite_schema SET sql = replace(sql, ' UNIQUE', '')")
        with closing(sqlite3.connect(self.log / "catalog.sqlite")) as catalog, catalog:
            catalog.execute("INSERT INTO shelved SELECT * FROM shelved")
            catalog.execute("PRAGMA writable_schema = ON")
            catalog.execute("UPDATE sqlite_schema SET sql = ? WHERE name = 'shelved'", table[-1:])
            catalog.execute("INSERT INTO sqlite_schema VALUES (?, ?, ?, ?, ?)", index)
        self.assertEqual(self.one("verify", status=1)["repair"], "aalog reindex")

    def test_a_replaced_log_shows(self):
        saved = self.save_checkpoint()
        shutil.rmtree(self.log)
        self.add("first", 5)
        self.assertIn("own checkpoint", self.refused("--verifier-key", self.key))
        self.assertIn("given checkpoint", self.refused("--checkpoint", saved))

    def test_an_edited_checkpoint_is_refused(self):
        note = self.aalog("checkpoint").stdout.replace("\n5\n", "\n4\n")
        self.assertIn("signature", self.refused("--checkpoint", self.write("edited", note)))

    def test_mistakes_in_the_command_are_not_findings(self):
        self.assertIn("NAME+ID", self.aalog("verify", "--verifier-key", "x", status=2).stderr)
        self.aalog("verify", "--checkpoint", self.folder / "absent", status=3)
        self.aalog("verify", "--log", self.folder / "absent", status=3)

    def test_damage_to_the_records_is_a_finding(self):
        noise = random.Random(1)
        self.ingest([event(id=noise.randbytes(100).hex()) for _ in range(4200)])
        path = self.log / "log.mdb"
        sound = path.read_bytes()
        flipped = bytearray(sound)
        for offset in range(3 * 4096 + 2000, len(sound), 16 * 4096):
            flipped[offset] ^= 1
        for content in flipped, sound[:len(sound) // 2], b"":
            with self.subTest(size=len(content)):
                path.write_bytes(content)
                self.assertTrue(self.refused())

    def test_a_wild_pointer_in_a_page_is_a_finding_and_no_crash(self):
        self.add("second", 4200)
        path = self.log / "log.mdb"
        sound = path.read_bytes()
        wild = bytearray(sound)
        for page in range(2 * mmap.PAGESIZE, len(sound), mmap.PAGESIZE):
            wild[page + 10:page + 14] = b"\x01\x00\x10\x00"  # a branch page with no children
        path.write_bytes(wild)
        self.assertTrue(self.refused())
