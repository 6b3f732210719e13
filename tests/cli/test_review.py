import itertools

from harness import LogTest, event

DAY = 86400
RATES = {"operation": "GET", "effects": ["read"], "resources": ["https://fx.example/rates/*"]}
EUR = "https://fx.example/rates/EUR"
serials = itertools.count()


def grant(name, **keys):
    return {"id": name, "operation": name, **keys}


def allowed(operation, **fields):
    return {"operation": operation, "decision": "allow", **fields}


def denied(resource=EUR, **fields):
    return {"operation": "GET", "effect": "read", "resource": resource, "decision": "deny", **fields}


def runs(count, *steps, outcome="success", apart=DAY, **start):
    events = []
    for number in range(count):
        task, at = f"task-{next(serials)}", number * apart
        events.append(event(at, "task.start", "broker", task=task, template="t", **{"template_version": 1, **start}))
        events += [event(at + second, task=task, **step) for second, step in enumerate(steps, 1)]
        if outcome:
            events.append(event(at + 99, "task.end", "broker", task=task, outcome=outcome))
    return events


class ReviewTest(LogTest):
    def register(self, grants, version=1, **keys):
        self.aalog("template", "add", self.write("t.json", {"name": "t", "version": version, "grants": grants, **keys}))

    def review(self, events=(), min_days=2):
        if events:
            self.ingest(events)
        return self.one("review", "--min-runs", 3, "--min-days", min_days)

    def verdicts(self, result):
        return {change.get("grant") or change["resource"]: change.get("reason", change["type"])
                for change in result["proposals"] + result["withheld"]}

    def test_a_write_and_one_layers_allow_are_uses(self):
        self.register([{"id": "c", "operation": "w", "effects": ["create"]},
                       {"id": "u", "operation": "w", "effects": ["update"]}, grant("x"), grant("idle")])
        events = runs(3, allowed("w", effect="write"), allowed("x", request="r", component="engine"),
                      {"request": "r", "component": "network", "decision": "deny", "resource": "h.example:1"})
        self.assertEqual([change["grant"] for change in self.review(events)["proposals"]], ["idle"])

    def test_a_widening_never_bypasses_an_approval(self):
        guarded = {**RATES, "id": "a", "resources": [EUR], "approval": True, "keep": "rare"}
        self.register([guarded], eligible=[{**RATES, "supported_by": "treasury"}])
        result = self.review(runs(6, denied("https://fx.example/rates/*"), outcome="failure"))
        self.assertEqual(result["proposals"], [])

    def test_revokes_only_what_no_run_may_have_used(self):
        self.register([grant("used"), grant("us*"), grant("idle"), grant("kept", keep="recovery"), grant("claimed"),
                       grant("yearly", period_days=366), grant("undo"), grant("unended"), grant("taskless"),
                       grant("web", resources=["https://a.example/x"])])
        result = self.review(
            runs(3, allowed("used"), allowed("CONNECT", effect="connect", resource="a.example:443"),
                 allowed("claimed", component="model"))
            + runs(1, allowed("undo"), outcome="failure") + runs(1, allowed("unended"), outcome=None)
            + [event(template="t", **allowed("taskless"))])
        self.assertEqual(result["runs"], {"total": 5, "successful": 3, "failed": 1, "excluded": 1})
        self.assertEqual(self.verdicts(result), {
            "idle": "revoke", "claimed": "revoke", "kept": "kept", "yearly": "periodic",
            **dict.fromkeys(["undo", "unended", "taskless"], "used-in-failed-runs")})
        ends = [row["index"] for row in self.rows("query", "--kind", "task.end", "--outcome", "success")]
        self.assertEqual(result["proposals"][0]["evidence"]["records"], ends)
        self.assertIn("revoke idle", self.aalog("review", "t", "--min-runs", 3, "--min-days", 2).stdout)

    def test_counts_only_runs_that_held_the_same_grant(self):
        self.register([grant("same"), grant("changed"), grant("unheld")])
        self.register([grant("same"), grant("changed", effects=["read"]), grant("unheld"), grant("new")], 2)
        result = self.review(runs(3, grants=["same", "changed"]))
        self.assertEqual(self.verdicts(result),
                         {"same": "revoke", **dict.fromkeys(["changed", "unheld", "new"], "too-few-runs")})
        self.assertEqual(self.review(runs(1))["proposals"][0]["id"], result["proposals"][0]["id"])
        early = self.review(min_days=3)
        self.assertEqual(self.verdicts(early)["same"], "too-short")
        self.assertNotIn("proposed_template", early)

    def test_ratchet_rules_follow_the_changes(self):
        self.register([grant("a"), grant("b"), grant("c"), grant("sql.read"), grant("sql.*")],
                      eligible=[{**RATES, "supported_by": "treasury"}],
                      ratchet=[{"when": {"grant": "a"}, "remove": ["c"]}, {"when": {"grant": "c"}, "remove": ["b"]},
                               {"when": {"grant": "sql.read"}, "remove": ["b", "c"]}])
        result = self.review(runs(3, allowed("c"), allowed("sql.write")) + runs(5, denied(), outcome="failure"))
        proposed = result["proposed_template"]
        added = proposed["grants"][-1]
        self.assertEqual(added, {**RATES, "id": added["id"], "resources": [EUR]})
        self.assertEqual(proposed["ratchet"], [{"when": {"grant": "c"}, "remove": [added["id"]]},
                                               {"when": {"grant": "sql.read"}, "remove": ["c", added["id"]]}])
        self.aalog("template", "add", self.write("next.json", proposed))
        self.assertEqual(self.review()["proposals"], [])

    def test_widening_takes_five_runs_on_three_days_and_consent(self):
        self.register([], eligible=[RATES])
        self.assertEqual(self.verdicts(self.review(runs(4, *[denied()] * 50, outcome="failure", apart=1), 0)),
                         {EUR: "too-few-runs"})
        self.assertEqual(self.review(runs(1, denied(), denied(EUR + "*"), outcome="failure"))["proposals"], [])
        result = self.review(min_days=0)
        self.assertEqual([(row["needs"], row["resources"]) for row in result["proposals"]],
                         [(["resource-owner"], [EUR])])
        self.assertEqual([row["resource"] for row in result["withheld"]], [EUR + "*"])
        self.assertNotIn("proposed_template", result)

    def test_some_denials_never_widen(self):
        self.register([], eligible=[RATES])
        result = self.review(runs(
            9, denied("https://paste.example/"), denied(EUR + "1", reason="authority"),
            denied(EUR + "2", reason="ratchet"), {"kind": "ratchet", "component": "ratchet", "ratchet": 1},
            denied(EUR + "3"), outcome="failure"))
        self.assertEqual(self.verdicts(result), {"https://paste.example/": "outside-task-definition",
                                                 EUR + "1": "authority", EUR + "2": "ratchet", EUR + "3": "ratchet"})

    def test_endless_distinct_denials_are_counted_once_too_many_to_list(self):
        self.register([])
        result = self.review(runs(1, *[denied(f"https://a.example/{n}/{'x' * 2000}") for n in range(6000)]))
        self.assertTrue(result["withheld"][-1]["unlisted"])
        self.assertEqual(sum(row["denials"] for row in result["withheld"]), 6000)
