"""Two processes that are each pid 1 of a namespace, as in two containers."""

import subprocess

from harness import AALOG
from scenarios import BLOCK_RECORDS, FaultTest, numbered

UNSHARE = "unshare", "--map-root-user", "--pid", "--fork", "--kill-child"


class PidNamespaceTest(FaultTest):
    def test_the_second_is_told_why_it_cannot_run_and_the_first_is_unharmed(self):
        if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0:
            self.skipTest("this user may not make a pid namespace")
        self.ingest(numbered("old", 2 * BLOCK_RECORDS))
        options = {"env": self.environment(), "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*UNSHARE, AALOG, "export"], **options) as first:
            first.stdout.readline()  # it now waits on the full pipe
            second = subprocess.run([*UNSHARE, AALOG, "verify"], **options)
            self.assertEqual(second.returncode, 3, second.stdout)
            self.assertIn("pid namespace", second.stderr)
            self.aalog("verify")
            self.assertEqual(first.stdout.read().count("\n"), 2 * BLOCK_RECORDS - 1)
        self.assertEqual(first.returncode, 0)
