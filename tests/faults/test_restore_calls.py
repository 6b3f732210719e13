"""Each write, sync, rename and unlink of a restore fails in turn."""

import shutil

from harness import event, json_lines
from scenarios import VALUE, ids_in, numbered
from sweep import SweepTest


class RestoreCallsTest(SweepTest):
    def sweep_restore(self, after_backup):
        self.ingest([*numbered("old", 20), event(id="doomed", principal=VALUE)])
        self.aalog("forward", "--to", f"file://{self.folder}/sink", "--once")
        self.anchor = self.write("anchor", self.aalog("checkpoint").stdout)
        words = "restore", self.folder / "backup"
        self.aalog("backup", words[1])
        after_backup()
        expected = ids_in(self.exported())
        shutil.move(self.log, self.folder / "old")

        def check(acknowledged):
            if not (self.log / "log.mdb").exists():
                self.assertFalse(acknowledged)
                self.assertIn("has not finished", self.aalog("ingest", "-", stdin=json_lines([event()]),
                                                             status=3).stderr)
            if not acknowledged:
                self.aalog(*words)
            self.ingest(numbered("next", 1))
            self.aalog(*words, status=3)
            self.verify()
            self.assertEqual(ids_in(self.exported()), [*expected, "next-0"])
            self.assertEqual(bool(self.files_with_value()), "doomed" in expected)
        self.sweep(words, check)

    def test_it_can_be_run_again_and_no_write_begins_an_empty_log(self):
        self.sweep_restore(lambda: None)

    def test_no_fault_makes_it_undo_an_erasure(self):
        self.sweep_restore(lambda: self.aalog("erase", "--principal", VALUE, "--why", "a request", "--yes"))
