"""tests/run.py tells a skip for lack of the shared data from any other."""

import subprocess
import sys

from harness import ROOT, LogTest

SAMPLE = """
import unittest
import peers

class Sample(unittest.TestCase):
    def test_data(self):
        peers.shared("data/captures")

    def test_tool(self):
        peers.shared("tools/ocsf-check")

    def test_other(self):
        self.skipTest("another reason")
"""


class Summary(LogTest):
    def run_sample(self, shared):
        environment = self.environment(AALOG_SHARED=str(shared), PYTHONPATH=str(ROOT / "tests/interop"))
        done = subprocess.run([sys.executable, ROOT / "tests/run.py", self.write("test_sample.py", SAMPLE)],
                              env=environment, capture_output=True, text=True, check=True)
        return done.stdout

    def test_it_ends_with_how_many_lacked_data_and_where_it_looked(self):
        absent = self.folder.resolve() / "absent"
        _, ending = self.run_sample(absent).split("0 passed, 0 failed, 3 skipped\n")
        self.assertIn("SKIPPED FOR LACK OF DATA: 2 tests\n", ending)
        self.assertIn(str(absent), ending)
        self.assertIn("Set AALOG_SHARED", ending)

    def test_other_skips_bring_no_warning(self):
        self.assertEqual(self.run_sample(self.folder).splitlines()[-1], "2 passed, 0 failed, 1 skipped")
