"""A followed file is rotated at random, while libfaketime steps the follower's clock both ways."""

import glob
import os
import time

from rotating import SCHEMES, RotationTest

LIBRARIES = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
STEPS = (-86400 * 200, -3600, -1, 0, 700, 3600, 86400 * 730)


class SteppedClock(RotationTest):
    def setUp(self):
        super().setUp()
        self.assertTrue(LIBRARIES, "libfaketime is not installed")
        self.step(0)
        # Files keep the real times, so they seem to be from the follower's past or future.
        self.follower_environment = {"LD_PRELOAD": LIBRARIES[0], "FAKETIME_TIMESTAMP_FILE": str(self.folder / "clock"),
                                     "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1",
                                     "NO_FAKE_STAT": "1"}

    def step(self, seconds):
        self.write("next-clock", f"{seconds:+}\n").rename(self.folder / "clock")

    def disturbances(self, chance):
        return [lambda: self.step(chance.choice(STEPS))] * 3

    def test_no_line_is_lost_or_doubled_and_a_destroyed_one_is_in_a_gap(self):
        for seed in range(int(os.environ.get("AALOG_SEEDS", "1"))):
            for place, scheme in enumerate(SCHEMES):
                for losses in 0, 2:
                    command = ("ingest", "ship")[(seed + place + losses // 2) % 2]
                    with self.subTest(command=command, scheme=scheme, seed=seed, losses=losses):
                        self.check(command, scheme, f"clock-{seed}-{losses}", losses)

    def test_the_follower_does_see_the_stepped_clock(self):
        self.step(-86400)
        self.aalog("ingest", "--follow", "-", stdin='{"time": 1, "kind": "action", "component": "harness"}',
                   **self.follower_environment)
        self.assertLess(self.one("query")["received"], time.strftime("%FT%T", time.gmtime(time.time() - 3600)))
