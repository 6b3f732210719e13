"""Breaks each call that an operation makes on the log's files, one run for each.

The calls take the faults by turns. With $AALOG_EVERY_FAULT, each call meets them all.
"""

import os
import signal

from scenarios import SHIM, FaultTest

FAULTS = "kill", "EIO", "ENOSPC+"
CAUSES = {"EIO": "Input/output error", "ENOSPC": "No space left on device"}


class SweepTest(FaultTest):
    def sweep(self, words, check, folder=None):
        """`folder` is where the calls count, if that is not the log's."""
        shim = {"LD_PRELOAD": str(SHIM), "FAULT_FOLDER": str(folder or self.log)}
        trace = self.folder / "trace"
        self.restore()
        self.aalog(*words, **shim, FAULT_TRACE=str(trace))
        check(True)
        calls = trace.read_text().splitlines()
        self.assertIn("fdatasync", {call.split()[0] for call in calls}, "the shim missed LMDB")

        failures = 0
        for number, call in enumerate(calls, 1):
            for fault in FAULTS if "AALOG_EVERY_FAULT" in os.environ else [FAULTS[number % 3]]:
                with self.subTest(fault=fault, number=number, call=call):
                    self.restore()
                    status, stderr = self.finish(
                        self.start(*words, **shim, FAULT=fault, FAULT_AT=str(number)))
                    if fault == "kill":
                        self.assertEqual(status, -signal.SIGKILL, stderr)
                    elif status != 0:
                        self.assertEqual(status, 3, stderr)
                        self.assertIn(CAUSES[fault.rstrip("+")], stderr)
                        failures += 1
                    elif call.startswith("fsync") and "." not in (name := os.path.basename(call)):
                        self.assertEqual(name, "checkpoint", "a folder's failed sync was ignored")
                    check(status == 0)
        self.assertGreater(failures, 0)
