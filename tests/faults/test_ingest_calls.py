"""Each write, sync, rename and unlink of an ingest fails in turn."""

from sweep import SweepTest


class IngestCallsTest(SweepTest):
    def test_creating_the_log(self):
        self.sweep(*self.prepare_creation())

    def test_sealing_a_block(self):
        self.sweep(*self.prepare_sealing())
