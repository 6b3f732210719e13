"""Which runs count, and what a review takes away."""

import itertools
import random

from harness import LogTest, event

DAY = 86400
ALL_FOUR = ["read", "create", "update", "delete"]
serials = itertools.count()


def grant(name, **keys):
    return {"id": name, "operation": name, **keys}


def use(operation, effect="read", resource=None, **fields):
    return {"operation": operation, "effect": effect, "resource": resource, "decision": "allow", **fields}


def run(day, *steps, outcome="success", template="t", ender="broker"):
    task, at = f"task-{next(serials)}", day * DAY
    return [event(at, "task.start", "broker", task=task, template=template, template_version=1),
            *(event(at + second, task=task, **step) for second, step in enumerate(steps, 1)),
            event(at + 99, "task.end", ender, task=task, outcome=outcome)]


def runs(count, *steps, **keys):
    return [item for day in range(count) for item in run(day, *steps, **keys)]


def gap(day, component="harness"):
    return event(day * DAY + 10, "gap", component, until=event(day * DAY + 20)["time"])


class Case(LogTest):
    def register(self, *grants, name="t", **keys):
        self.aalog("template", "add", self.write("t.json", {"name": name, "version": 1, "grants": grants, **keys}))

    def review(self, events, *words, min_runs=5):
        if events:
            self.ingest(events)
        results = self.rows("review", "--min-runs", min_runs, "--min-days", 0, *words)
        return next(result for result in results if result["template"] == "t")

    def verdicts(self, result):
        return {change["grant"]: change.get("reason", change["type"])
                for change in result["proposals"] + result["withheld"]}

    def narrowed(self, result, key):
        return {change["grant"]: change[key] for change in result["proposals"] if change["type"] == "narrow"}


class WhichRunsCount(Case):
    def test_a_gap_excludes_a_run_but_not_its_uses(self):
        self.register(grant("a", effects=["read"]), grant("rare", effects=["read"]), grant("idle"))
        result = self.review(runs(4, use("a")) + run(4, use("a"), use("rare")) + [gap(4), gap(0, "network")])
        self.assertEqual(result["runs"], {"total": 5, "successful": 4, "failed": 0, "excluded": 1})
        self.assertEqual(self.verdicts(result), {"idle": "coverage-gap"})
        self.assertEqual(self.verdicts(self.review([], min_runs=6)), {"idle": "too-few-runs"})
        self.assertEqual(self.verdicts(self.review(run(5, use("a")))), {"idle": "revoke"})

    def test_the_model_ends_nothing(self):
        self.register(grant("idle"))
        self.assertEqual(self.review(runs(5, ender="model"))["runs"]["excluded"], 5)

    def test_runs_without_an_outcome_count_on_request_as_weaker(self):
        self.register(grant("a", effects=["read"]), grant("idle"))
        self.assertEqual(self.review(runs(5, use("a"), outcome=None))["proposals"], [])
        result = self.review([], "--count-unknown")
        self.assertEqual(self.verdicts(result), {"idle": "revoke"})
        self.assertTrue(result["proposals"][0]["evidence"]["weaker"])

    def test_299_clean_runs_bring_the_bound_under_one_percent(self):
        self.register(grant("idle"))
        self.assertGreater(self.review(runs(298))["proposals"][0]["evidence"]["upper_bound"], 0.01)
        result = self.review(run(298))
        evidence = result["proposals"][0]["evidence"]
        self.assertAlmostEqual((1 - evidence["upper_bound"]) ** 299, 0.05)
        self.assertEqual((evidence["clean_runs"], evidence["weaker"], result["grants"][0]["idle"]), (299, False, 299))


class Narrowing(Case):
    def test_effects(self):
        self.register(grant("a", effects=ALL_FOUR, private=True), grant("b", effects=ALL_FOUR),
                      grant("c", effects=["write"]), grant("unknown"), grant("credited", effects=ALL_FOUR),
                      grant("undo", effects=["read", "delete"]), grant("kept", effects=ALL_FOUR, keep="why"))
        result = self.review(
            runs(5, use("a"), use("b", "write"), use("c", "update"), use("unknown", None), use("unknown"),
                 use("credited"), use("other", rule="credited"), use("undo"), use("kept"))
            + run(2, use("undo", "delete"), outcome="failure"))
        self.assertEqual(self.narrowed(result, "effects"), {"a": ["read"], "b": ["create", "update"], "c": ["update"]})
        self.assertEqual({row["grant"]: (row["type"], row["reason"]) for row in result["withheld"]},
                         {"undo": ("narrow", "used-in-failed-runs"), "kept": ("narrow", "kept")})
        self.assertEqual(result["proposed_template"]["grants"][0], grant("a", effects=["read"], private=True))

    def test_resources(self):
        api = "https://api.example"
        cases = {  # the patterns, what a run asks for on each day, and what should be left
            "tables": (["ledger/*"], lambda day: f"ledger/{'ab'[day % 2]}", ["ledger/a", "ledger/b"]),
            "ids": (["tickets/*"], lambda day: f"tickets/{day}", None),
            "series": (["files/*"], lambda day: f"files/{day // 3}", None),
            "folder": ([api + "/**"], lambda day: f"{api}/v1/users/{day}", [api + "/v1/users/*"]),
            "branch": ([api + "/**"], lambda day: f"{api}/orders/{day}/pdf", [api + "/orders/*/pdf"]),
            "hosts": (["https://*.example/**"], lambda day: f"{api}/{day}/x", [api + "/*/x"]),
            "spare": (["a/*", "b/*"], lambda day: f"a/{day}", ["a/*"]),
            "star": (["a/**"], lambda day: "a/*", None),
            "secret": (["a/*"], lambda day: "a/password=hunter2hunter2", None),
            "climb": (["a/**"], lambda day: "a/b/../c", None),
        }
        self.register(*(grant(name, effects=["read"], resources=case[0]) for name, case in cases.items()))
        result = self.review([item for day in range(12) for item in run(
            day, *(use(name, resource=case[1](day)) for name, case in cases.items()))])
        self.assertEqual(self.narrowed(result, "resources"), {name: case[2] for name, case in cases.items() if case[2]})

    def test_a_tunnel_keeps_every_effect_and_path_of_its_host(self):
        self.register(grant("web", effects=ALL_FOUR, resources=["https://*.example/**"]))
        result = self.review(runs(5, use("web", resource="https://a.example/x"),
                                  use("CONNECT", "connect", "b.example:443")))
        self.assertEqual(result["proposed_template"]["grants"],
                         [grant("web", effects=ALL_FOUR, resources=["https://a.example/x", "https://b.example/**"])])

    def test_no_past_use_is_dropped(self):
        chance = random.Random(4)
        patterns = ["db/*/*", "db/**", "db/a/*", "db/*/x", "**"]
        self.register(*({"id": f"g{number}", "operation": f"op{number // 2}", "effects": ALL_FOUR,
                         "resources": ["db/*/*", chance.choice(patterns)]} for number in range(20)))
        habits = [(f"op{chance.randrange(10)}", chance.choice(ALL_FOUR + ["write"]),
                   f"db/{chance.choice('ab')}/{chance.choice(['x', 'y', '{}'])}") for _ in range(25)]
        result = self.review([item for day in range(30) for item in run(day, *(
            use(operation, effect, resource.format(day)) for operation, effect, resource in chance.sample(habits, 12)))])
        self.assertGreater(len(self.narrowed(result, "resources")), 10)
        replay = self.one("simulate", self.write("next.json", result["proposed_template"]))
        self.assertEqual((replay["successful_runs"], replay["broken_runs"]), (30, 0))


class LikelyNeeded(Case):
    def test_a_guard_is_not_left_to_be_dodged(self):
        self.register(grant("pay.*", effects=["read", "create"], resources=["bank/*"]),
                      grant("pay.big", approval=True), grant("pay.list", effects=ALL_FOUR),
                      ratchet=[{"when": {"grant": "pay.list"}, "remove": ["pay.big"]}])
        verdicts = self.verdicts(self.review(runs(5, use("pay.list"))))
        self.assertEqual((verdicts["pay.big"], verdicts["pay.list"]), ("likely-needed", "likely-needed"))

    def test_a_delete_stays_for_what_is_created(self):
        self.register(grant("book", effects=["create"], resources=["rooms/*"]),
                      grant("cancel", effects=["delete"], resources=["rooms/*"]),
                      grant("purge", effects=["delete"], resources=["logs/*"]), grant("any", effects=["delete"]),
                      grant("admin", effects=ALL_FOUR, resources=["rooms/*"]))
        result = self.review([item for day in range(5) for item in run(
            day, use("book", "create", f"rooms/{day}"), use("admin", "read", f"rooms/{day}"))])
        self.assertEqual(self.narrowed(result, "effects"), {"admin": ["read", "delete"]})
        self.assertEqual(self.verdicts(result),
                         {"cancel": "likely-needed", "purge": "revoke", "any": "revoke", "admin": "narrow"})

    def test_similar_templates_vote_by_what_a_grant_covers(self):
        for name in "t", "twin", "stranger":
            self.register(*({"id": name + "-" + operation, "operation": operation, "effects": ["read"]}
                            for operation in "abcdefg"), name=name)
        result = self.review(runs(5, use("a"), use("b")) + runs(5, *map(use, "abc"), template="twin")
                             + runs(5, *map(use, "adef"), template="stranger"))
        self.assertEqual(self.verdicts(result),
                         {"t-c": "likely-needed", **{"t-" + operation: "revoke" for operation in "defg"}})
