#!/usr/bin/env python3
"""Runs cmocka programs and unittest files on every core, and closes with the totals.

    tests/run.py build/tests/store/test_tree tests/cli/test_usage.py
"""

import contextlib
import io
import os
import re
import subprocess
import sys
import time
import unittest
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from interop.peers import NO_DATA, SHARED

TESTS = Path(__file__).resolve().parent
PROGRAM_SECONDS_MAX = 600

# A sanitizer exits with 1 unless told otherwise, which a test would take for a finding. G_SLICE
# keeps GLib's own allocator from hiding leaks. With intercept_tls_get_addr, some heap layouts crash
# the leak check once libcurl is loaded (google/sanitizers#1322).
ENVIRONMENT = {
    "ASAN_OPTIONS": "exitcode=99:intercept_tls_get_addr=0",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
    "G_DEBUG": "fatal-criticals",
    "G_SLICE": "always-malloc",
}


@dataclass
class Outcome:
    passed: int
    failed: int
    skipped: list[str] = field(default_factory=list)  # each names a test and the reason
    output: str = ""
    seconds: float = 0


def run_cmocka(program: Path) -> Outcome:
    try:
        done = subprocess.run([program.resolve()], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, errors="replace",
                              env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "STDOUT"},
                              timeout=PROGRAM_SECONDS_MAX)
    except subprocess.TimeoutExpired as timeout:
        return Outcome(0, 1, output=str(timeout))

    def marked(mark: str) -> list[str]:
        """The tests with that mark, which cmocka's summary may name a second time."""
        return sorted(set(re.findall(rf"^\[ +{mark} +\] (\w+)$", done.stdout, re.MULTILINE)))

    failed = max(len(marked("FAILED")), int(done.returncode != 0))
    return Outcome(len(marked("OK")), failed, marked("SKIPPED"),
                   f"{done.stdout}exit status {done.returncode}")


class CountingResult(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        self.passed += 1


def run_unittest(file: Path) -> Outcome:
    sys.path[:0] = [str(file.resolve().parent), str(TESTS / "cli")]
    output = io.StringIO()
    with contextlib.redirect_stdout(output):
        suite = unittest.TestLoader().discover(str(file.parent), pattern=file.name)
        result = unittest.TextTestRunner(output, resultclass=CountingResult).run(suite)
    failed = len(result.failures) + len(result.errors) + len(result.unexpectedSuccesses)
    skipped = [f"{test}: {reason}" for test, reason in result.skipped]
    return Outcome(result.passed, failed, skipped, output.getvalue())


def run(path: Path) -> Outcome:
    start = time.monotonic()
    outcome = run_unittest(path) if path.suffix == ".py" else run_cmocka(path)
    if not (outcome.passed or outcome.failed or outcome.skipped):
        outcome = Outcome(0, 1, output=f"{outcome.output}\nit ran no test")
    outcome.seconds = time.monotonic() - start
    return outcome


def warn_of_missing_data(count: int) -> None:
    print("=" * 80,
          f"SKIPPED FOR LACK OF DATA: {count} {'test' if count == 1 else 'tests'}",
          f"The shared data is not at {SHARED}.",
          "Set AALOG_SHARED to the folder that holds its data/ and tools/.",
          "=" * 80, sep="\n")


def main() -> int:
    paths = [Path(word) for word in sys.argv[1:]]
    if not paths:
        sys.exit(__doc__)
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)

    passed = failed = skipped = without_data = 0
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for path, outcome in zip(paths, pool.map(run, paths)):
            verdict = "FAIL" if outcome.failed else "ok" if outcome.passed else "skip"
            print(f"{verdict:4} {path} ({outcome.passed} in {outcome.seconds:.1f} s)", flush=True)
            for test in outcome.skipped:
                print(f"     skipped {test}")
            if outcome.failed:
                print(outcome.output, flush=True)
            passed += outcome.passed
            failed += outcome.failed
            skipped += len(outcome.skipped)
            without_data += sum(test.endswith(NO_DATA) for test in outcome.skipped)
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    if without_data:
        warn_of_missing_data(without_data)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
