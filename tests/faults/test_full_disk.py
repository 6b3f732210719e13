"""Reading, pruning and ingesting on a real full disk."""

import json
import random
import unittest

from harness import event, json_lines
from scenarios import BLOCK_RECORDS, FaultTest, ids_in, numbered
from small_disk import SmallDisk


class FullDiskTest(SmallDisk, FaultTest):
    def test_reads_and_prune_work_and_then_ingest_resumes(self):
        self.run_in_a_namespace(__file__)

    def inside_the_namespace(self):
        self.mount_disk()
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
