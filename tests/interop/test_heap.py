"""What has an entry for each name or task keeps a small heap. Not for a sanitizer's build."""

import sys
import tempfile
import unittest
from pathlib import Path

import peers

sys.path.append(str(peers.ROOT / "tests" / "bench"))
from databases import Aalog
from history import generate
from measure import watch
from report import MIB


class HeapTest(unittest.TestCase):
    def test_a_sprawling_history(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        log = Aalog(folder / "log")
        log.load(generate(folder, 600_000, 1, "sprawling"))
        for words in (["query", "--count-by", "id,task,trace_id,principal,resource", "--limit", "1"],
                      ["coverage", "--json"]):
            with self.subTest(words[0]):
                self.assertLess(watch(log.command(*words)).heap, 128 * MIB)
