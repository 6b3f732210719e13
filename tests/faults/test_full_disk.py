"""A real full disk: a small tmpfs, in a mount namespace that ends with the test."""

import errno
import json
import random
import subprocess
import sys
import unittest

from harness import ROOT, event, json_lines
from scenarios import BLOCK_RECORDS, FaultTest, ids_in, numbered

UNSHARE = "unshare", "--map-root-user", "--mount"
MOUNT = "mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs"


class FullDiskTest(FaultTest):
    def test_reads_and_prune_work_and_then_ingest_resumes(self):
        if subprocess.run([*UNSHARE, *MOUNT, self.folder], capture_output=True).returncode != 0:
            self.skipTest("this user may not mount a tmpfs in a namespace")
        done = subprocess.run([*UNSHARE, sys.executable, __file__], capture_output=True, text=True,
                              env=self.environment(PYTHONPATH=str(ROOT / "tests" / "cli")))
        self.assertEqual(done.returncode, 0, done.stderr)

    def fill_disk(self):
        with self.assertRaises(OSError) as caught, open(self.log.parent / "ballast", "wb", 0) as file:
            while True:
                file.write(bytes(4096))
        self.assertEqual(caught.exception.errno, errno.ENOSPC)

    def inside_the_namespace(self):
        disk = self.folder / "disk"
        disk.mkdir()
        subprocess.run([*MOUNT, disk], check=True)
        self.addCleanup(subprocess.run, ["umount", disk], check=True)
        self.log = disk / "log"
        self.ingest([event(0, "task.start", "broker", task="running", principal="alice")])
        noise = random.Random(1)  # which does not compress, so that pruning it makes room
        self.ingest([{**item, "rule": noise.randbytes(60).hex()}
                     for item in numbered("old", 3 * BLOCK_RECORDS)])
        self.ingest(numbered("recent", 20, task="running"))
        before = self.exported()
        self.fill_disk()

        late = numbered("late", 3000)
        self.assertIn("No space left", self.aalog("ingest", "-", stdin=json_lines(late), status=3).stderr)
        self.aalog("verify")
        self.assertTrue(self.exported()[:len(before)] == before, "an earlier record changed")
        self.assertEqual(len(self.rows("query", "--principal", "alice")), 21)

        self.aalog("prune", "--before", json.loads(before[-20])["received"])
        self.ingest(late)
        self.aalog("verify")
        self.assertEqual([name for name in ids_in(self.exported()) if "-" in name],
                         ids_in(before[-20:]) + [item["id"] for item in late])


if __name__ == "__main__":
    unittest.main(argv=[__file__, "FullDiskTest.inside_the_namespace"])
