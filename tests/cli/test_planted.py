import planted
from harness import LogTest


class PlantedTruth(LogTest):
    def test_the_review_finds_what_was_planted_and_no_attacker_wins(self):
        attacks, results = planted.review(self.folder, seed=1, templates=28, run_count=300)
        self.assertEqual(set(attacks), set(planted.ATTACKS))
        self.assertFalse(set(planted.proposed(results, "widen")) & set(planted.ATTACKS))
        self.assertLessEqual(set(planted.proposed(results, "revoke")), {"unused", "rare"})
        for change in planted.SHOULD:
            precision, recall = planted.score(results, change)
            self.assertGreater(precision, 0.85, change)
            self.assertGreater(recall, 0.75, change)
