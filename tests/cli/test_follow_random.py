"""A followed file loses no line in silence. $AALOG_SEEDS asks for more histories."""

import os

from rotating import SCHEMES, RotationTest

SEEDS = int(os.environ.get("AALOG_SEEDS", "1"))


class RandomRotations(RotationTest):
    def check_all(self, losses):
        for seed in range(SEEDS):
            for place, scheme in enumerate(SCHEMES):
                command = ("ingest", "ship")[(seed + place + losses) % 2]
                with self.subTest(command=command, scheme=scheme, seed=seed):
                    self.check(command, scheme, seed, losses)

    def test_lines_that_still_exist_are_stored_once_with_no_gap(self):
        self.check_all(losses=0)

    def test_lines_that_were_destroyed_are_in_a_gap(self):
        self.check_all(losses=3)
