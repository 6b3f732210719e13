"""A quarter's review: the overview, owners, alternatives, attesting, and deciding on several at once."""

import csv
import time

from harness import event
from test_review_narrowing import DAY, Case, grant, run, runs, use

TODAY = (int(time.time()) - event()["time"]) // DAY
LOOK = use("look")


def lately(count, *steps, **keys):
    return [item for day in range(TODAY - count, TODAY) for item in run(day, *steps, **keys)]


class Alternatives(Case):
    def offered(self, events=()):
        return {(row["type"], row.get("grant")): row for row in self.review(events)["alternatives"]}

    def grants(self):
        return self.one("template", "show", "t")["grants"]

    def test_an_idle_grant_may_be_revoked(self):
        self.register(*(grant(name, effects=["read"]) for name in ("look", "old", "recent", "misdated")),
                      grant("kept", effects=["read"], keep=True), grant("yearly", effects=["read"], period_days=366))
        offered = self.offered(run(TODAY - 70, use("old"), use("kept"), use("yearly")) + run(TODAY - 50, use("recent"))
                               + lately(40, LOOK) + run(-20513, use("misdated")))
        self.assertEqual(list(offered), [("revoke", "old")])
        self.assertEqual(offered["revoke", "old"]["last_used"], self.one("query", "--operation", "old")["time"])
        self.assertNotIn("proposed_template", self.review([]))
        self.aalog("approve", offered["revoke", "old"]["id"], "--by", "ann")
        self.assertNotIn("old", [one["id"] for one in self.grants()])

    def test_a_dormant_template_may_be_retired(self):
        self.register(grant("look"), grant("idle"), ratchet=[{"when": {"grant": "look"}, "remove": ["look"]}])
        self.assertEqual(self.offered(), {})
        retire = self.offered([item for _ in range(5) for item in run(TODAY - 92, LOOK)])["retire", None]["id"]
        self.assertEqual(self.review([], "--since", "30d")["alternatives"][0]["type"], "retire")
        other = self.review([])["proposals"][0]["id"]
        self.assertIn("cannot both", self.aalog("approve", retire, other, "--by", "ann", status=1).stderr)
        self.aalog("approve", retire, "--by", "ann")
        self.assertEqual((self.grants(), self.offered()), ([], {}))

    def test_a_risky_grant_that_is_rarely_needed_may_require_approval(self):
        self.register(grant("pay", effects=["create", "delete"]), grant("note", effects=["create"]),
                      grant("look", effects=["read"]))
        offered = self.offered(lately(40, use("note", "create")) + lately(2, use("pay", "create"), LOOK))
        self.assertEqual(list(offered), [("require-approval", "pay")])
        narrowing = self.review([])["proposals"][0]["id"]
        self.aalog("approve", offered["require-approval", "pay"]["id"], narrowing, "--by", "ann")
        self.assertEqual(self.grants()[0], grant("pay", effects=["create"], approval=True))
        self.aalog("template", "rollback", "t")
        self.assertEqual(self.offered(), {})

    def test_an_approval_that_is_always_given_may_be_dropped(self):
        self.register(grant("pay", effects=["create"], approval=True))
        asked = {**use("pay", "create", request="r"), "decision": "deny", "reason": "approval"}
        answer = {"kind": "approval", "request": "r", "decision": "allow"}
        self.assertEqual(list(self.offered(lately(10, answer, use("pay", "create", request="r")))),
                         [("drop-approval", "pay")])
        self.assertEqual(self.offered(lately(1, asked, {**answer, "decision": "deny"})), {})


class Campaign(Case):
    def setUp(self):
        super().setUp()
        for name, owner in ("t", "ops"), ("u", "ops"), ("payroll", "=hr"):
            self.register(*(grant(one, effects=["read"]) for one in ("look", "a", "b", "shared")), name=name,
                          owner=owner)
        self.ingest(lately(30, LOOK) + lately(30, LOOK, template="u") + lately(2, LOOK, template="stray")
                    + lately(30, LOOK, *[use("shared")] * 2, template="payroll"))

    def overview(self, *words):
        return {row["template"]: row for row in self.rows("review", "--overview", *words)}

    def test_the_overview_has_every_template_and_its_last_review(self):
        rows = self.overview()
        self.assertEqual([(name, row["owner"], row["registered"], row["proposals"], row["last_reviewed"])
                          for name, row in rows.items()],
                         [("payroll", "=hr", True, 2, None), ("stray", None, False, 0, None),
                          ("t", "ops", True, 3, None), ("u", "ops", True, 3, None)])
        self.assertEqual(rows["stray"]["last_run"], rows["t"]["last_run"])
        self.assertIn('"stray"', self.aalog("review").stderr)
        attested = self.one("attest", "t", "--by", "ann")
        self.assertEqual((attested["decision"], len(attested["open_proposals"])), ("attest", 3))
        self.assertEqual(self.overview()["t"]["last_reviewed"], self.one("query", "--kind", "log.decision")["time"])
        self.assertEqual([row["to_do"] for row in self.overview("--owner", "ops").values()],
                         ["nothing: it was reviewed", "decide on the proposals"])
        self.assertEqual(self.one("template", "show", "t")["version"], 1)
        table = list(csv.DictReader(self.aalog("review", "--overview", "--csv").stdout.splitlines()))
        self.assertEqual([(row["owner"], row["registered"]) for row in table[:2]], [("'=hr", "true"), ("", "false")])
        self.aalog("attest", "stray", "--by", "ann", status=2)
        self.aalog("attest", "t", status=2)
        self.aalog("review", "--csv", status=2)

    def test_an_owners_review_names_nothing_of_the_others(self):
        self.assertEqual(list(self.overview("--owner", "ops")), ["t", "u"])
        self.ingest(lately(5, LOOK, use("shared"), template="payroll") + lately(200, LOOK, template="payroll"))
        for words in ["--html", "-"], ["--markdown"], ["--json"], []:
            done = self.aalog("review", "--owner", "ops", *words)
            self.assertNotRegex(done.stdout + done.stderr, "payroll|stray|=hr")
            self.assertIn("aalog approve", done.stdout)
        self.assertIn('did you mean "ops"', self.aalog("review", "--owner", "opps", status=2).stderr)

    def test_several_proposals_are_approved_together_or_not_at_all(self):
        ids = [row["id"] for result in self.rows("review", "--owner", "ops") for row in result["proposals"]]
        self.aalog("approve", *ids, "0" * 12, "--by", "ann", status=1)
        self.assertEqual(self.rows("query", "--kind", "log.decision"), [])
        command = self.aalog("review", "--owner", "ops").stdout.splitlines()[-1].partition(": aalog ")[2].split()
        self.assertEqual(command[1:-2], ids)
        self.assertEqual([(row["template"], row["to_version"], len(row["changes"]))
                          for row in self.rows(*command, ids[0])],
                         [("t", 2, 3), ("u", 2, 3)])

    def test_runs_under_a_superseded_version_are_a_warning(self):
        self.aalog("approve", self.one("review", "t")["proposals"][0]["id"], "--by", "ann")
        self.ingest(run(TODAY + 2, use("a")))
        (warning,) = self.one("review", "t")["warnings"]
        self.assertEqual(self.one(*warning["command"].split()[1:], status=1)["rule"], "superseded-template")


class WithoutOutcomes(Case):
    def test_a_review_says_that_it_could_not_judge(self):
        self.register(grant("look", effects=["read"]), grant("idle"), eligible=[{"operation": "export"}])
        result = self.review(runs(15, LOOK, {"operation": "export", "decision": "deny"}, outcome=None))
        self.assertEqual([(row.get("grant"), row["reason"], "--count-unknown" in row["detail"])
                          for row in result["withheld"]],
                         [("idle", "too-few-runs", True), (None, "too-few-runs", True)])
        self.assertIn("--count-unknown", self.aalog("review").stdout.splitlines()[1])
        result = self.review([], "--count-unknown")
        self.assertEqual(([row["reason"] for row in result["withheld"]], result["forecast"]["runs"]),
                         (["not-correlated"], 15))
