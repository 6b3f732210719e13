import random
import time

from harness import LogTest, event


def numbered(pairs, source="proxy", **fields):
    return [event(second, source=source, seq=seq, **fields) for second, seq in pairs]


class Coverage(LogTest):
    def gaps(self, *words):
        return self.one("coverage", *words)["gaps"]

    def holes(self):
        return [(gap["first_seq"], gap["last_seq"]) for gap in self.gaps()]

    def test_seq_gaps_are_those_planted_in_any_order_of_arrival(self):
        for seed in range(8):
            dice = random.Random(seed)
            self.log = self.folder / f"log{seed}"
            pairs, planted = [], []
            for life in range(dice.randint(1, 5)):
                first = dice.choice([0, 1]) if life else dice.choice([0, 1, 7])
                kept = [first, first + 1, first + 2]
                kept += [seq for seq in range(first + 3, dice.randint(12, 150)) if dice.random() < .9]
                pairs += [(1000 * life + seq, seq) for seq in kept]
                planted += [(a + 1, b - 1) for a, b in zip(kept, kept[1:]) if b > a + 1]
            dice.shuffle(pairs)
            for part in range(3):
                self.ingest(numbered(pairs[part::3]))
                found = self.holes()
            self.assertEqual(found, planted, seed)
            (self.log / "catalog.sqlite").unlink()
            self.assertEqual(self.holes(), planted, seed)

    def test_a_late_restart_parts_numbers_that_seemed_consecutive(self):
        self.ingest(numbered([(1, 1), (2, 2), (3, 3), (14, 4)]))
        self.assertEqual(self.holes(), [])
        self.ingest(numbered([(11, 1)]))
        self.assertEqual(self.holes(), [(2, 3)])
        self.ingest(numbered([(12, 2), (13, 3)]))
        self.assertEqual(self.holes(), [])

    def test_what_is_not_a_seq_gap(self):
        self.ingest(numbered([(1, 2), (2, 1), (3, 3)], "jitter")
                    + numbered([(1, 8), (2, 9), (2, 1), (3, 2)], "coarse")
                    + numbered([(1, 5), (2, 5), (3, 6)], "repeats")
                    + numbered([(1, 2)], tenant="x") + numbered([(2, 9)], tenant="y")
                    + numbered([(1, 1), (2, 5)], component="model")
                    + [event(1, "gap", "model")])
        report = self.one("coverage", "--strict", "--source", "repeats")
        self.assertEqual(report["sources"][0]["seq"], {"missing": 0, "repeated": 1, "restarts": 0})
        self.assertEqual(self.gaps(), [])

    def test_silence_is_judged_by_rhythm_or_expectation(self):
        self.ingest([event(s, "heartbeat") for s in (0, 10, 20, 30, 80, 90, 200)] + [event(55)])
        self.assertEqual([(gap["time"][14:19], gap.get("ongoing")) for gap in self.gaps()],
                         [("01:30", None), ("03:20", True)])
        early = ("--until", event(100)["time"])
        self.assertEqual(self.gaps(*early), [])
        self.assertEqual([gap["source"] for gap in self.gaps(*early, "--expect", "opa")], ["opa"])
        (self.log / "aalog.ini").write_text("[coverage]\nexpect = squid\n")
        self.assertEqual([gap["source"] for gap in self.gaps(*early)], ["squid"])
        self.aalog("coverage", "--strict", status=1)
        self.assertIn("15m", self.aalog("coverage", "--silence", "soon", status=2).stderr)

    def test_unended_tasks_refusals_and_unattributed_events(self):
        self.ingest([event(5, "task.end", task="done"), event(6, "task.end", "model", task="lost"),
                     event(7)] + [
            event(0, "task.start", "broker", task=task, principal="alice", expires=expires)
            for task, expires in (("done", None), ("lost", event(9)["time"]),
                                  ("busy", int(time.time()) + 3600))])
        self.aalog("ingest", "-", stdin='{"source": "proxy"}\n', status=1)
        report = self.one("coverage")
        self.assertEqual([task["task"] for task in report["unended"]], ["lost"])
        self.assertEqual((report["running"], report["unattributed"]), (1, 1))
        self.assertEqual([(gap["type"], gap["source"]) for gap in report["gaps"]],
                         [("refused", "proxy")])
        self.assertIn("never ended", self.aalog("coverage").stdout)

    def test_which_start_is_listed_and_whose_end_counts(self):
        self.ingest([event(0, "task.start", task="twice", source="harness"),
                     event(1, "task.start", "broker", task="twice", source="first"),
                     event(2, "task.start", "broker", task="twice", source="second"),
                     event(3, "task.start", task="shared", tenant="a", source="a"),
                     event(4, "task.start", task="shared", tenant="b", source="b"),
                     event(5, "task.end", task="shared", tenant="a"),
                     event(6, "task.start", task="no-tenant"),
                     event(7, "task.end", task="no-tenant", tenant="a")])
        self.assertEqual([(task["task"], task["source"]) for task in self.one("coverage")["unended"]],
                         [("twice", "first"), ("shared", "b"), ("no-tenant", "harness")])

    def test_answers_name_a_source_whose_events_were_all_lost(self):
        self.ingest(numbered([(0, 1), (30, 5)]) + [
            event(second + offset, kind, "broker", task=task, principal="alice")
            for task, second in (("hit", 10), ("clear", 40))
            for offset, kind in ((0, "task.start"), (5, "task.end"))])
        self.assertEqual(self.rows("task", "hit")[0]["gaps"], self.gaps())
        self.assertEqual(self.rows("task", "clear")[0]["gaps"], [])
        self.assertEqual(self.one("behalf", "nobody")["gaps"], self.gaps())
        empty = self.aalog("query", "--task", "hit", "--kind", "action", "--json")
        self.assertEqual(empty.stdout, "")
        self.assertIn("proxy is missing seq 2 to 4", empty.stderr)
        for words in (("--task", "clear"), ("--source", "broker")):
            self.assertEqual(self.aalog("query", *words).stderr, "")
