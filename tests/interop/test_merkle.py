"""The RFC 6962 vectors of transparency-dev/merkle, and C2SP's example of a signed note."""

import subprocess
import unittest

import peers

PROGRAM = "build/tests/interop/merkle_vectors"


class MerkleTest(unittest.TestCase):
    def test_every_vector_passes(self):
        vectors = peers.shared("data/merkle")
        for command in ["make", "--silent", "CONFIG=release", PROGRAM], [PROGRAM, vectors]:
            done = subprocess.run(command, cwd=peers.ROOT, capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
