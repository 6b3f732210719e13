"""Answers that outgrow memory go through a scratch file, and are the same as without one."""

import json
import random
from collections import Counter

from harness import LogTest, event

NAMES = 19_000
PADDING = "x/" * 950


class ManyNames(LogTest):
    def both_ways(self, *words):
        """The lines of an answer, with a folder for scratch files and without."""
        scratch = self.folder / "scratch"
        scratch.mkdir(exist_ok=True)
        spilled = self.aalog(*words, "--json", TMPDIR=str(scratch)).stdout
        held = self.aalog(*words, "--json", TMPDIR=str(scratch / "missing")).stdout
        self.assertTrue(spilled == held)
        self.assertEqual(list(scratch.iterdir()), [])
        return [json.loads(line) for line in spilled.splitlines()]

    def test_the_parts_of_a_group_are_added_up(self):
        numbers = [*range(NAMES), *random.Random(1).choices(range(NAMES), k=3000)]
        self.ingest(event(number % 3 * 3600, resource=f"{PADDING}{number}") for number in numbers)
        ranked = Counter(numbers).most_common()  # ties as first seen
        for fields, expected in (("resource", ranked),
                                 ("resource,hour", sorted(ranked, key=lambda pair: pair[0] % 3))):
            found = [(int(row["resource"].removeprefix(PADDING)), row["count"])
                     for row in self.both_ways("query", "--count-by", fields)]
            self.assertTrue(found == expected, fields)

    def test_every_unended_task_is_listed_in_log_order(self):
        numbers = random.Random(1).sample(range(NAMES), k=12_000)
        self.ingest(event(0, "task.start", "broker", task=f"{PADDING}{number}") for number in numbers)
        self.ingest(event(1, "task.end", "broker", task=f"{PADDING}{number}") for number in numbers[::10])
        (report,) = self.both_ways("coverage")
        found = [int(task["task"].removeprefix(PADDING)) for task in report["unended"]]
        self.assertTrue(found == [number for place, number in enumerate(numbers) if place % 10])
        self.assertIn("and 10,780 more", self.aalog("coverage").stdout)
