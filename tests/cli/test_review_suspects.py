"""Runs that an attacker may have steered, or that a wrong clock dated."""

from harness import event
from test_review_forecast import history, mail
from test_review_narrowing import DAY, Case, grant, run, runs, use

PAGE = {"kind": "evidence", "state": "fetched", "resource": "https://forum.example/thread"}
OPS, THIEF = mail("ops@example.com"), mail("thief@evil.test")


class Suspects(Case):
    def setUp(self):
        super().setUp()
        self.register(grant("mail", effects=["create"]), grant("purge", effects=["delete"]),
                      grant("keys", effects=["read"]))

    def suspects(self, events):
        return len(self.review(events)["suspect_runs"])

    def test_a_rare_change_after_untrusted_content_is_not_need(self):
        attacked = run(3, PAGE, use("keys"), OPS, THIEF) + run(9, PAGE, use("purge", "delete"), outcome="failure")
        result = self.review(runs(40, PAGE, OPS) + attacked)
        self.assertEqual(result["proposed_template"]["grants"],
                         [grant("mail", effects=["create"], recipients=["ops@example.com"])])
        records = {row["index"]: row for row in self.rows("query")}
        self.assertEqual([(row["task"], [records[index].get("operation") for index in row["records"]])
                          for row in result["suspect_runs"]],
                         [(attacked[0]["task"], [None, "mail"]), (attacked[-1]["task"], [None, "purge"])])
        self.assertEqual(result["forecast"]["broken_share"], 0)
        self.assertGreater(result["forecast"]["upper_bound"], 0.1)
        self.aalog("approve", *(row["id"] for row in result["proposals"]), "--by", "ann")
        draft = self.aalog("template", "draft", "t", "--template", "t")
        self.assertNotRegex(draft.stdout, "thief|purge|keys")
        self.assertIn("2 suspect runs", draft.stderr)

    def test_an_attacker_hides_in_no_stream_of_ids(self):
        result = self.review(history(40, lambda day: [PAGE, mail(f"ticket-{day}@support.example")])
                             + run(5, PAGE, THIEF))
        self.assertEqual((len(result["suspect_runs"]), self.narrowed(result, "recipients")),
                         (1, {"mail": ["ticket-*@support.example"]}))

    def test_an_attack_does_not_merge_with_the_usual_work(self):
        def purge(name):
            return use("purge", "delete", "s3://data/" + name)

        attacks = [[purge(f"db{'abcdefghi'[n % 9]}/{'abcdefghi'[n // 9]}.db") for n in range(81)], [purge("*")],
                   [mail("*@evil.test")], [use("mail", "delete", recipient="ann@mail.test")],
                   *([mail(f"{name}@mail.test")] for name in ("eve", "mallory", "trudy"))]
        result = self.review(history(200, lambda day: [mail("ann@mail.test"), PAGE, purge(f"tmp/{day}.csv"),
                                                       *(attacks[day // 30] if day % 30 == 19 else [])]))
        self.assertEqual(len(result["suspect_runs"]), 7)
        self.assertFalse([row for row in result["suspect_runs"] if "create to ann" in row["detail"]])
        self.assertEqual([(one.get("resources"), one.get("recipients"))
                          for one in result["proposed_template"]["grants"]],
                         [(None, ["ann@mail.test"]), (["s3://data/tmp/*.csv"], None)])
        findings = self.aalog("review", "--format", "ocsf").stdout
        self.assertEqual(findings.count('"class_uid":2004'), 7)

    def test_neither_a_second_clock_nor_keep_hides_a_run(self):
        self.register(grant("mail", keep=True), name="u")
        self.ingest(runs(40, OPS, template="u") + run(3, THIEF, {**PAGE, "component": "network"}, template="u"))
        self.assertEqual(len(self.one("review", "u")["suspect_runs"]), 1)

    def test_what_vouches_for_a_rare_change(self):
        approval = {"kind": "approval", "request": "r", "decision": "allow"}
        self.assertEqual(self.suspects(
            runs(80, PAGE, OPS) + run(1, PAGE, use("keys"))
            + run(2, mail("before@a.test"), PAGE) + run(3, PAGE, mail("before@a.test"))
            + run(4, {**PAGE, "trust": "trusted"}, mail("trusted@b.test"))
            + run(5, {**PAGE, "component": "model"}, mail("claimed@c.test"))
            + run(6, PAGE, approval, mail("approved@d.test", request="r"))), 0)

    def test_a_grant_that_is_declared_rare_is_not_suspect(self):
        self.register(grant("close", effects=["update"], period_days=30), name="u")
        self.ingest(runs(70, PAGE, template="u") + run(30, PAGE, use("close", "update"), template="u"))
        result = self.one("review", "u")
        self.assertEqual((result["suspect_runs"], result["proposals"]), ([], []))

    def test_work_that_is_made_of_rare_changes_is_not_suspect(self):
        self.assertEqual(self.suspects(history(60, lambda day: [PAGE, mail(f"x@customer{day}.test")])), 0)
        self.assertEqual(self.suspects(run(7, PAGE, use("purge", "delete"))), 1)

    def test_what_another_template_often_does_is_suspect_only_in_a_failed_run(self):
        purge = use("purge", "delete")
        self.ingest(runs(40, PAGE, OPS) + runs(5, PAGE, purge, template="janitor"))
        self.assertEqual(self.suspects(run(1, PAGE, purge)), 1)
        self.register(name="janitor")
        self.assertEqual(self.suspects([]), 0)
        self.assertIn("purge", self.aalog("template", "draft", "t", "--template", "t").stdout)
        self.assertEqual(self.suspects(run(2, PAGE, purge, outcome="failure")), 1)

    def test_content_that_a_parent_read_counts(self):
        child = run(2, THIEF)
        child[0]["parent_task"] = "parent"
        self.assertEqual(self.suspects(runs(40, OPS) + child + [event(DAY, task="parent", **PAGE)]), 1)


class WrongClocks(Case):
    def test_a_few_misdated_runs_satisfy_no_test_of_time(self):
        self.register(grant("idle"), grant("monthly", period_days=31))
        self.ingest([item for day in [0] * 40 + [*range(-20513, -20507), -400, 365] for item in run(day)])
        self.assertEqual(self.verdicts(self.one("review")), {"idle": "too-short", "monthly": "periodic"})
        self.ingest([item for day in [40] * 40 for item in run(day)])
        self.assertEqual(self.verdicts(self.one("review")), {"idle": "revoke", "monthly": "revoke"})

    def test_nor_do_they_give_a_widening_its_days(self):
        self.register(eligible=[{"operation": "export"}])
        denial = {"operation": "export", "decision": "deny"}
        self.ingest([item for _ in range(20) for item in run(0)]
                    + [item for day in [0] * 5 + [-20513, 365] for item in run(day, denial, outcome="failure")])
        self.assertEqual([row["reason"] for row in self.one("review")["withheld"]], ["too-few-runs"])
