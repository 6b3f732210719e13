"""Each write, sync, rename and unlink of `erase` fails in turn."""

from sweep import SweepTest


class EraseCallsTest(SweepTest):
    def test_it_is_not_begun_or_the_next_writer_finishes_it(self):
        self.sweep(*self.prepare_erase())
