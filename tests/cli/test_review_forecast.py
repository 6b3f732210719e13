"""What a review or a draft says that it will break, and what it does to stay within its budget."""

import json
import random
import re

from test_review_narrowing import Case, grant, run, runs, use


def mail(to, **fields):
    return use("mail", "create", recipient=to, **fields)


def history(count, steps_on):
    return [item for day in range(count) for item in run(day, *steps_on(day))]


class Budget(Case):
    def varied(self):
        """One run in 50 mails a stranger, and another one in 50 reads a new site."""
        self.register(grant("mail", effects=["create"]), grant("get", effects=["read"], resources=["https://**/**"]),
                      grant("idle", effects=["delete"]))
        self.ingest(history(100, lambda day: [
            mail(f"x@other{day}.test" if day % 50 == 7 else "ops@example.com"),
            use("get", resource=f"https://site{day}.test/" if day % 50 == 20 else "https://docs.example/")]))

    def test_changes_get_the_budget_before_reads(self):
        self.varied()
        result = self.review([])
        self.assertEqual(self.verdicts(result), {"mail": "narrow", "idle": "revoke", "get": "over-budget"})
        self.assertAlmostEqual(result["forecast"]["broken_share"], 0.02)
        self.assertEqual(result["forecast"]["runs"], 100)
        self.assertTrue(0.05 < result["forecast"]["upper_bound"] < 0.08)
        everything = self.review([], "--max-break", "4%")
        self.assertEqual(self.verdicts(everything)["get"], "narrow")
        self.assertAlmostEqual(everything["forecast"]["broken_share"], 0.04)
        self.assertEqual([row["grant"] for row in self.review([], "--max-break", 0)["proposals"]], ["idle"])

    def test_an_id_carries_its_budget_and_a_decision_keeps_to_it(self):
        self.varied()
        (wanted,) = [row["id"] for row in self.review([], "--max-break", 4.5)["proposals"] if row["grant"] == "get"]
        self.aalog("approve", wanted, "--by", "ann", "--max-break", 3, status=1)
        self.assertEqual(self.one("approve", wanted, "--by", "ann")["changes"][0]["options"]["max_break"], 4.5)
        for wrong in "101", "-1", "1,5", "nan", "0.001", "":
            self.assertIn("percentage", self.aalog("review", "--max-break", wrong, status=2).stderr)

    def test_what_was_rejected_takes_none_of_the_budget(self):
        self.varied()
        (mailing,) = [row["id"] for row in self.review([])["proposals"] if row["grant"] == "mail"]
        self.aalog("reject", mailing, "--by", "ann")
        self.assertEqual(self.verdicts(self.review([])), {"mail": "rejected", "idle": "revoke", "get": "narrow"})

    def test_a_run_that_two_changes_break_counts_once(self):
        self.register(grant("mail", effects=["create"], resources=["**"]))
        result = self.review(history(50, lambda day: [
            mail("x@other.test", resource="odd") if day == 9 else mail("ops@example.com", resource="usual")]))
        self.assertAlmostEqual(result["forecast"]["broken_share"], 0.02)
        self.assertEqual(result["proposals"][0]["resources"], ["odd", "usual"])

    def test_the_part_of_a_narrowing_that_fits_is_proposed(self):
        self.register(grant("mail", effects=["create", "delete"]))
        result = self.review(history(40, lambda day: [mail(f"x@site{day}.test")]))
        self.assertEqual(result["proposed_template"]["grants"], [grant("mail", effects=["create"])])
        self.assertEqual([row["reason"] for row in result["withheld"]], ["over-budget"])
        self.aalog("approve", result["proposals"][0]["id"], "--by", "ann")

    def test_varied_templates_do_not_taint_a_steady_one(self):
        others = [f"support{number}" for number in range(10)]
        for name in "t", *others:
            self.register(grant("mail", effects=["create"]), name=name)
        result = self.review(runs(40, mail("ops@example.com")) + [
            item for name in others for day in range(40)
            for item in run(day, mail(f"x@site{day if day % 2 else 0}.test"), template=name)])
        self.assertEqual(self.narrowed(result, "recipients"), {"mail": ["ops@example.com"]})

    def test_the_forecast_matches_what_later_runs_show(self):
        chance = random.Random(2)

        def steps(_):
            return [mail(f"x@site{int(chance.paretovariate(0.6))}.test")]

        self.register(grant("mail", effects=["create"]))
        result = self.review(history(400, steps), "--max-break", 100)
        self.ingest([item for day in range(1000) for item in run(day, *steps(day), template="later")])
        replay = self.one("simulate", self.write("next.json", result["proposed_template"]), "--template", "later",
                          status=1)
        share = replay["broken_runs"] / 1000
        self.assertTrue(share / 2 < result["forecast"]["broken_share"] < share * 2)
        self.assertLess(share, result["forecast"]["upper_bound"])


class Settling(Case):
    def jobs(self, days):
        return [item for day in days for item in run(day, use(f"job{min(day // 20, 5)}", "create"))]

    def setUp(self):
        super().setUp()
        self.register(*(grant(f"job{number}", effects=["create"]) for number in range(8)))

    def test_work_that_keeps_changing_is_unsettled_until_it_stops(self):
        result = self.review(self.jobs(range(120)))
        self.assertEqual(self.verdicts(result), {"job6": "unsettled", "job7": "unsettled"})
        self.assertIn("has not settled", self.aalog("review").stdout)
        self.assertGreater(self.review([], "--max-break", 100)["forecast"]["broken_share"], 0.5)
        more = result["forecast"]["runs_to_settle"]
        self.assertFalse(self.review(self.jobs(range(120, 119 + more)))["forecast"]["settled"])
        self.assertEqual(self.verdicts(self.review(self.jobs([119 + more]))), {"job6": "revoke", "job7": "revoke"})

    def test_the_same_runs_in_random_order_have_settled(self):
        numbers = random.Random(1).sample(range(120), 120)
        result = self.review(history(120, lambda day: [use(f"job{numbers[day] // 20}", "create")]))
        self.assertEqual(self.verdicts(result), {"job6": "revoke", "job7": "revoke"})

    def test_since_leaves_the_old_work_out(self):
        result = self.review(self.jobs(range(120)), "--since", "2026-06-09")
        self.assertEqual((result["runs"]["total"], len(result["proposals"])), (20, 7))
        decision = self.one("approve", *(row["id"] for row in result["proposals"]), "--by", "ann")
        self.assertEqual(decision["to_version"], 2)

    def test_since_still_tells_of_earlier_uses_and_lets_a_rejection_lapse(self):
        def job0(events, since):
            result = self.review(events, "--since", since)
            return next(row for row in result["proposals"] + result["withheld"] if row["grant"] == "job0")

        proposal = job0(self.jobs(range(120)), "2026-06-09")
        self.assertEqual(proposal["evidence"]["last_used"][:10], "2026-03-20")
        self.assertIn("Last used on 2026-03-20", self.aalog("review", "--since", "2026-06-09", "--html", "-").stdout)
        self.aalog("reject", proposal["id"], "--by", "ann")
        self.assertEqual(job0([], "2026-06-09")["reason"], "rejected")
        self.assertNotIn(proposal["id"][:12], json.dumps(self.review([])))
        self.assertNotIn("reason", job0(self.jobs(range(120, 130)), "2026-06-19"))

    def test_a_draft_forecasts_from_the_phases(self):
        self.ingest(self.jobs(range(120)))
        notes = self.aalog("template", "draft", "t", "--template", "t").stderr
        self.assertGreater(float(re.search(r"([\d.]+)%", notes)[1]), 50)
        self.assertIn("has not settled", notes)


class WhereDataGoes(Case):
    def test_recipients_and_the_resources_of_changes_get_lists(self):
        self.register(grant("mail", effects=["create"]), grant("invite", effects=["create"], recipients=["**"]),
                      grant("put", effects=["write"]), grant("look", effects=["read"]),
                      grant("fire", effects=["create"]),
                      ratchet=[{"when": {"grant": "fire"}, "remove": ["put"]}])
        result = self.review(history(30, lambda day: [
            mail(f"Help <ticket-{day}@Support.example>, ops@example.com"), mail(None),
            use("invite", "create", recipient="#finance"), use("put", "write", f"s3://out/2026-03-{day + 1:02}.csv"),
            use("look", resource="db/a"), use("fire", "create", "db/a", recipient="#x")]))
        self.assertEqual(result["proposed_template"]["grants"], [
            grant("mail", effects=["create"], recipients=["ops@example.com", "ticket-*@support.example"],
                  optional=["recipients"]),
            grant("invite", effects=["create"], recipients=["#finance"]),
            grant("put", effects=["write"], resources=["s3://out/*.csv"]),
            grant("look", effects=["read"]), grant("fire", effects=["create"])])

    def test_no_host_is_named_where_tunnels_are_denied(self):
        self.register(grant("put", effects=["create"]))
        tunnel = {**use("CONNECT", "connect", "a.example:443"), "decision": "deny"}
        self.assertEqual(self.review(runs(5, use("put", "create", "https://a.example/x"), tunnel))["proposals"], [])

    def test_a_recovery_path_stays_but_gets_recipients(self):
        self.register(grant("mail", effects=["create"]))
        result = self.review(runs(5) + runs(2, mail("oncall@example.com"), outcome="failure"))
        self.assertEqual(self.narrowed(result, "recipients"), {"mail": ["oncall@example.com"]})
        self.assertEqual([row["reason"] for row in result["withheld"]], ["used-in-failed-runs"])

    def test_a_draft_and_a_review_keep_all_that_the_uses_share(self):
        words = ["red", "green", "blue", "cyan", "pink", "grey"]
        cases = [  # the name on each day, and the patterns for all of them
            ("arn:aws:s3:::ci-scratch-{n}", ["arn:aws:s3:::ci-scratch-*"]),
            ("arn:aws:lambda:eu-west-1:123:function:job-{w}", ["arn:aws:lambda:eu-west-1:123:function:job-*"]),
            ("arn:aws:s3:::{w}", sorted(f"arn:aws:s3:::{word}" for word in words)),
            ("k8s://core/namespaces/ci/{w}/web-{n}", ["k8s://core/namespaces/ci/*/web-*"]),
            ("file:///tmp/report_{n}.csv", ["file:///tmp/report_*.csv"]),
            ("file:///{w}/a", sorted(f"file:///{word}/a" for word in words)),
            ("https://a.example/logs/2019/03/1{d}/part.gz", ["https://a.example/logs/2019/03/*/part.gz"]),
            ("s3://b/dump-2019-03-1{d}.sql", ["s3://b/dump-*.sql"]),
            ("ci-{n}-scratch-{d}", ["ci-*-scratch-*"]),
            ("acct-2012-{w}", ["acct-2012-*"]),
            ("https://a.example/p/x%2F{n}/files", ["https://a.example/p/**/files"]),
            ("https://h{d}.example/x", [f"https://h{day}.example/x" for day in range(6)]),
            ("api.{w}.example", sorted(f"api.{word}.example" for word in words)),
            ("{n}", [str(1000 + day) for day in range(6)]),
        ]
        self.register(*(grant(f"op{number}", effects=["delete"], resources=["**"]) for number in range(len(cases))))
        result = self.review(history(6, lambda day: [
            use(f"op{number}", "delete", name.format(n=1000 + day, w=words[day], d=day))
            for number, (name, _) in enumerate(cases)]), "--max-break", 100)
        draft = json.loads(self.aalog("template", "draft", "t", "--template", "t").stdout)
        for template in draft, result["proposed_template"]:
            self.assertEqual({one["operation"]: one["resources"] for one in template["grants"]},
                             {f"op{number}": patterns for number, (_, patterns) in enumerate(cases)})

    def test_a_narrowing_covers_every_use_and_nothing_new(self):
        dice = random.Random(7)
        roots = ["https://a.example", "https://b.example:8443", "s3://b", "file:///srv", "db", "arn:aws:s3:::ci"]
        words = ["a", "b", "x*", "2026", "03", "2026-03-04", "r_{}.csv", "{}", "{}-{}", "a%2F{}", "a b{}", "v;{}"]
        people = ["ann@a.example", "t-{}@A.example", "Bo <b{}@b.example>", "#c-{}", "x{}@c.test, ann@a.example", None]

        def step(number, chance):
            resource = "/".join([chance.choice(roots), *chance.choices(words, k=chance.randint(1, 3))])
            recipient = chance.choice(people)
            return use(f"op{number}", "create", resource.replace("{}", str(dice.randrange(99))),
                       recipient=recipient and recipient.format(dice.randrange(99)))

        grants = [grant(f"op{number}",
                        resources=[dice.choice(["**", "https://**/**", "db/*/*", "s3://b/*/r_*"]), "db/**"],
                        recipients=[dice.choice(["**", "*@a.example", "#*"])], optional=["recipients"])
                  for number in range(30)]
        self.register(*grants)
        events = history(30, lambda _: [step(number, random.Random(number * 99 + dice.randrange(9)))
                                        for number in range(30)])
        result = self.review(events, "--max-break", 100)
        self.assertGreater(len(self.narrowed(result, "resources")), 15)
        narrowed = self.write("next.json", result["proposed_template"])
        broken = [self.one("simulate", path, status=1) for path in (self.folder / "t.json", narrowed)]
        self.assertEqual(broken[0]["broken_requests"], broken[1]["broken_requests"])
        self.assertNotIn("successful runs that it would have broken", json.dumps(result))
        self.ingest(run(31, *({**step(dice.randrange(30), dice), "decision": "deny"} for _ in range(3000))))
        self.assertEqual(self.one("simulate", narrowed, status=1)["newly_allowed"], 0)

    def test_a_name_that_holds_the_date_of_its_run_will_change(self):
        self.register(grant("put", effects=["create"], resources=["s3://out/**"]))
        result = self.review(history(20, lambda day: [use("put", "create", f"s3://out/year=2026/month=03/{day}.csv")]))
        self.assertEqual(self.narrowed(result, "resources"), {"put": ["s3://out/year=*/month=*/*.csv"]})
        draft = self.aalog("template", "draft", "t", "--template", "t")
        self.assertIn("s3://out/year=2026/month=03/*.csv", draft.stdout)
        self.assertRegex(draft.stderr, r"(?s)at most 100%.*write s3://out/year=\*/month=\*/\*\.csv")

    def test_what_no_list_can_name_is_said(self):
        self.register(grant("mail", effects=["create"]))
        result = self.review(history(20, lambda day: [mail("*@example.com" if day % 2 else "ops@example.com")]))
        self.assertIn("no list can safely name", result["withheld"][0]["detail"])
        self.assertIn("break about 50%", self.aalog("template", "draft", "t", "--template", "t").stderr)

    def test_a_draft_generalises_only_as_far_as_its_budget_asks(self):
        self.ingest(history(200, lambda day: [mail(f"{'abcd'[day // 50]}@example.com"
                                                   if day % 50 == 9 else "ops@example.com")]))

        def recipients(*words):
            return self.one("template", "draft", "t", "--template", "t", *words)["grants"][0]["recipients"]

        self.assertEqual(len(recipients()), 5)
        self.assertEqual(recipients("--max-break", 1), ["*@example.com"])
