"""Each write, sync, rename and unlink of a backup and of a key rotation fails in turn."""

import shutil

from scenarios import numbered
from sweep import SweepTest


class CopyCallsTest(SweepTest):
    def setUp(self):
        super().setUp()
        self.ingest(numbered("old", 20))
        self.add_token("test")
        self.save()

    def test_a_backup_is_whole_or_absent_and_can_be_run_again(self):
        backups = self.folder / "backups"
        backup = backups / "monday"

        def check(acknowledged):
            self.assertTrue(backup.exists() or not acknowledged)
            if not backup.exists():
                self.aalog("backup", backup)
            self.assertEqual(list(backups.iterdir()), [backup])
            self.aalog("verify", "--log", backup, "--checkpoint", self.anchor)
            self.aalog("key", "rotate", "--log", backup)
            shutil.rmtree(backups)
        self.sweep(("backup", backup), check, folder=backups)

    def test_after_a_rotation_the_log_and_its_backup_can_be_written(self):
        old_key = self.aalog("key").stdout
        backup = self.folder / "backup"

        def check(acknowledged):
            self.assertTrue(self.aalog("key").stdout != old_key or not acknowledged)
            self.aalog("backup", backup)
            self.aalog("key", "rotate", "--log", backup)
            shutil.rmtree(backup)
            self.ingest(numbered("next", 1))
            self.aalog("key", "rotate")
            self.verify()
        self.sweep(("key", "rotate"), check)
