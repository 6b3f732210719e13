"""Revoking a token on a real full disk: a small tmpfs, in a mount namespace that ends with the test."""

import subprocess
import sys
import unittest

from harness import ROOT, event
from serving import ServeTest
from test_full_disk import MOUNT, UNSHARE


class RevokeTest(ServeTest):
    def test_a_revocation_needs_no_space(self):
        if subprocess.run([*UNSHARE, *MOUNT, self.folder], capture_output=True).returncode != 0:
            self.skipTest("this user may not mount a tmpfs in a namespace")
        done = subprocess.run([*UNSHARE, sys.executable, __file__], capture_output=True, text=True,
                              env=self.environment(PYTHONPATH=str(ROOT / "tests" / "cli")))
        self.assertEqual(done.returncode, 0, done.stderr)

    def inside_the_namespace(self):
        disk = self.folder / "disk"
        disk.mkdir()
        subprocess.run([*MOUNT, disk], check=True)
        self.addCleanup(subprocess.run, ["umount", disk], check=True)
        self.log = disk / "log"
        stolen = [self.add_token(name) for name in ("first", "second")]
        collector = self.serve()
        self.assertEqual(collector.send([event()], token=stolen[0]).status, 200)
        with self.assertRaises(OSError), open(disk / "ballast", "wb", 0) as ballast:
            while True:
                ballast.write(bytes(4096))

        for name, secret in zip(("first", "second"), stolen):
            self.aalog("token", "revoke", name)
            self.assertEqual(collector.get("/v1/checkpoint", token=secret).status, 401)
        self.assertEqual(collector.get("/v1/checkpoint").status, 200)
        self.assertEqual([token["name"] for token in self.rows("token", "list")], ["test"])
        (disk / "ballast").unlink()
        self.assertEqual(collector.send([event()], token=self.add_token("first")).status, 200)
        self.assertEqual(collector.send([event()], token=stolen[0]).status, 401)


if __name__ == "__main__":
    unittest.main(argv=[__file__, "RevokeTest.inside_the_namespace"])
