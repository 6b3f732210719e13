"""Each write, sync and rename of a revocation fails in turn."""

from scenarios import SHIM, FaultTest


class RevokeCallsTest(FaultTest):
    def revoke(self, **fault):
        trace = self.folder / "trace"
        trace.unlink(missing_ok=True)
        self.aalog("token", "add", "leaked", "--component", "harness")
        status, _ = self.finish(self.start("token", "revoke", "leaked", LD_PRELOAD=str(SHIM),
                                           FAULT_FOLDER=str(self.log), FAULT_TRACE=str(trace), **fault))
        return status, [call.split()[0] for call in trace.read_text().splitlines()]

    def test_one_that_is_reported_has_been_synced_after_the_fault(self):
        _, calls = self.revoke()
        statuses = set()
        durable_after = calls.index("rename") + 2  # the folder's sync; the record's calls follow
        for number in range(1, len(calls) + 1):
            status, made = self.revoke(FAULT="EIO", FAULT_AT=str(number))
            statuses.add(status)
            if status == 0:
                self.assertEqual(self.rows("token", "list"), [])
                if number <= durable_after:
                    self.assertLessEqual({"fdatasync", "fsync"}, set(made[number:]), made)
            else:
                self.finish(self.start("token", "revoke", "leaked"))
        self.assertEqual(statuses, {0, 3})
        self.ingest([])
        revocations = self.rows("query", "--kind", "log.admin", "--operation", "token.revoke")
        self.assertEqual(len(revocations), len(calls) + 1)
