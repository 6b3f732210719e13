"""[retention] minimum, and the ways that someone might try to get round it."""

import json

from harness import event
from serving import ServeTest, wait_for

MINIMUM = "[retention]\nminimum = 90d\n"


class Minimum(ServeTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(principal="ann@example.com", task="a"), event(principal="bob", task="b"),
                     event(principal="cy", task="c"), event(principal="di")])

    def assert_refused(self, *words):
        done = self.aalog(*words, status=1)
        self.assertIn("minimum retention of 90d", done.stderr)
        self.assertEqual((done.stdout, len(self.rows("query"))), ("", 4))

    def test_no_flag_lifts_it(self):
        self.write("log/aalog.ini", MINIMUM)
        lower = self.write("lower.ini", "[retention]\nminimum = 1s\n")
        for flags in [], ["--force"], ["--dry-run", "--json"], ["--config", "/dev/null"], ["--config", lower]:
            self.assert_refused("prune", "--before", "now", *flags)
        self.assert_refused("prune", "--before", "2999-01-01", "--force")
        self.assertEqual(self.one("prune", "--before", "90d")["pruned"], 0)
        self.assertEqual(self.one("status")["policy"]["minimum_seconds"], 90 * 86400)
        self.assertIn("keep for ever; minimum 90d", self.aalog("status").stdout)

    def test_older_records_go(self):
        self.write("log/aalog.ini", "[retention]\nminimum = 1s\n")
        wait_for(lambda: self.rows("prune", "--before", "1s", "--dry-run")[0]["pruned"] == 4)
        self.assertEqual(self.one("prune", "--before", "now")["pruned"], 4)
        self.assertEqual(json.loads(self.one("query", "--kind", "log.prune")["document"])["minimum_seconds"], 1)

    def test_it_binds_while_the_file_that_serve_used_is_out_of_reach(self):
        self.serve(config=MINIMUM).stop()
        self.assert_refused("prune", "--before", "now", "--config", "/dev/null")
        self.write("aalog.ini", MINIMUM + "typo\n")
        self.assertIn("minimum retention is unknown",
                      self.aalog("prune", "--before", "now", "--config", "/dev/null", status=2).stderr)
        (self.folder / "aalog.ini").unlink()
        self.assert_refused("prune", "--before", "now")
        (self.log / "config-path").unlink()
        self.assert_refused("prune", "--before", "now")

    def test_lowering_it_is_on_record_before_the_prune(self):
        self.write("log/aalog.ini", MINIMUM)
        self.ingest([])
        self.write("log/aalog.ini", "")
        self.aalog("prune", "--before", "now")
        *changes, prune = self.rows("query", "--kind", "log.admin", "--kind", "log.prune")
        self.assertEqual([json.loads(row["document"])["state"].get("minimum_seconds") for row in changes],
                         [90 * 86400, None])
        self.assertEqual(prune["kind"], "log.prune")

    def test_serve_keeps_no_less(self):
        for config, cause in (MINIMUM + "keep = 30d\n", "at least minimum"), ("[retention]\nminimum = 6m\n", "6mo"):
            done = self.aalog("serve", "--check", "--config", self.write("bad.ini", config), status=2)
            self.assertIn(cause, done.stderr)
        self.write("log/aalog.ini", MINIMUM)
        self.serve(config="[retention]\nkeep = 1s\n")
        runs = set()

        def has_run_twice():
            runs.add(self.one("status")["serve"].get("retention", {}).get("last_success"))
            return len(runs - {None}) > 1

        wait_for(has_run_twice)
        self.assertEqual(len(self.rows("query")), 4)
        self.assertEqual(self.one("status")["policy"]["keep_seconds"], 90 * 86400)

    def test_erase_is_no_way_to_prune(self):
        self.write("log/aalog.ini", MINIMUM)
        for words in (["--until", "2999-01-01"], ["--kind", "action"], ["--principal", "*"], ["--where", "task!=x"],
                      ["--task", "a", "--task", "*"], ["--where", "task="], ["--subject", "a", "--partial"]):
            self.assert_refused("erase", *words, "--why", "tidy", "--yes")

    def test_a_subject_that_is_in_several_peoples_records_is_no_way_either(self):
        self.log = self.folder / "shared"
        self.ingest([event(principal=f"{name}@example.com", resource="https://a.test/leak", recipient="eve@a.example")
                     for name in ("ann", "bob", "cy", "di")])
        aliases = self.write("aliases", "x@a.example\n  https\n")
        self.write("shared/aalog.ini", MINIMUM)
        for words in ["https"], ["@example.com", "--partial"], ["x@a.example", "--aliases", aliases]:
            done = self.aalog("erase", "--subject", *words, "--why", "tidy", "--yes", status=1)
            self.assertIn("minimum retention of 90d", done.stderr)
        self.assertEqual(self.one("erase", "--subject", "leak", "--principal", "ann@example.com", "--why", "leak",
                                  "--yes")["erased"], 1)
        self.assertEqual(self.one("erase", "--subject", "eve@a.example", "--why", "asked", "--yes")["erased"], 3)

    def test_a_restore_does_not_lift_it(self):
        self.aalog("backup", self.folder / "backup")
        self.write("log/aalog.ini", MINIMUM)
        self.log.rename(self.folder / "old")
        self.assertIn("minimum retention of 90d", self.aalog("restore", self.folder / "backup").stderr)
        self.assertIn("minimum retention of 90d", self.aalog("prune", "--before", "now", "--force", status=1).stderr)
        (self.log / "minimum.ini").unlink()
        self.assertEqual(self.one("prune", "--before", "now")["pruned"], 4)

    def test_a_person_or_a_task_can_be_erased_and_the_record_says_so(self):
        self.write("log/aalog.ini", MINIMUM)
        for words in ["--subject", "ann@example.com"], ["--principal", "bob"], ["--task", "c"]:
            self.assertIn("overrides the minimum retention for 1 record",
                          self.aalog("erase", *words, "--why", "asked", "--yes").stderr)
        erasures = self.rows("query", "--kind", "log.erase")
        self.assertEqual([json.loads(row["document"])["within_minimum"] for row in erasures], [1, 1, 1])
        self.write("log/aalog.ini", "typo")
        self.aalog("erase", "--kind", "action", "--why", "tidy", "--yes", status=2)
        self.assertEqual(self.one("erase", "--subject", "di", "--why", "asked", "--yes")["erased"], 1)
