"""simulate, and template diff, check and draft."""

import itertools
import json
import random

from harness import LogTest, event

serials = itertools.count()


def grant(name, **keys):
    return {"id": name, "operation": name, **keys}


def step(operation, decision="allow", **fields):
    return {"operation": operation, "decision": decision, **fields}


def run(*steps, outcome="success", **start):
    task = f"task-{next(serials)}"
    return [event(0, "task.start", "broker", task=task, **{"template": "t", "template_version": 1, **start}),
            *(event(second, task=task, **one) for second, one in enumerate(steps, 1)),
            event(999, "task.end", "broker", task=task, outcome=outcome)]


class DraftsTest(LogTest):
    def file(self, grants, path="t.json", **keys):
        return self.write(path, {"name": "t", "version": 1, "grants": grants, **keys})

    def counts(self, path, *filters, status=0):
        result = self.one("simulate", path, *filters, status=status)
        return [result[key] for key in ("runs", "successful_runs", "broken_runs", "newly_allowed")]

    def test_counts_broken_runs_and_lifted_denials(self):
        self.aalog("template", "add", self.file([grant("a"), grant("b")]))
        denials = [step("c", "deny", reason=why) for why in ("not-granted", "authority", "expired", "limit")]
        self.ingest(run(step("b"), step("b")) + run(step("b"), *denials, outcome="failure")
                    + run(step("a"), step("b", component="model")) + run(step("z"), template="other"))
        self.assertEqual(self.counts(self.file([grant("a"), grant("b")])), [3, 2, 0, 0])
        draft = self.file([grant("a"), grant("c")])
        self.assertEqual(self.counts(draft, status=1), [3, 2, 1, 1])
        self.assertIn("1 of 2 successful runs would break", self.aalog("simulate", draft, status=1).stdout)

    def test_applies_ratchets_and_a_tasks_own_ceiling(self):
        grants, rule = [grant("a"), grant("b")], {"when": {"grant": "a"}, "remove": ["b"]}
        self.aalog("template", "add", self.file(grants, ratchet=[rule]))
        transition = {"kind": "ratchet", "component": "ratchet", "ratchet": 1, "grants": ["b"]}
        self.ingest(run(step("b"), step("a"), transition, step("b", "deny", reason="ratchet"))
                    + run(step("b", "deny"), grants=["a"]))
        self.assertEqual(self.counts(self.file(grants, ratchet=[rule])), [2, 2, 0, 0])
        self.assertEqual(self.counts(self.file(grants)), [2, 2, 0, 1])
        stricter = self.file(grants, ratchet=[rule, {"when": {"grant": "b"}, "remove": ["a"]}])
        self.assertEqual(self.one("simulate", stricter, status=1)["broken_requests"][0]["cause"], "ratchet")

    def test_with_no_run_to_judge_it_says_so_and_fails(self):
        draft = self.file([grant("a")])
        self.ingest(run(step("a"), outcome=None) + run(step("b"), outcome=None))
        self.assertIn("--count-unknown", self.aalog("simulate", draft, status=1).stderr)
        self.assertEqual(self.counts(draft, "--count-unknown", status=1), [2, 2, 1, 0])
        self.assertEqual(self.counts(self.file([grant("*")]), "--count-unknown"), [2, 2, 0, 0])
        self.assertEqual(self.counts(draft, "--template", "nothing", status=1), [0, 0, 0, 0])

    def test_a_new_deadline_or_approval_breaks_runs(self):
        def causes(*grants, **keys):
            done = self.aalog("simulate", self.file(grants, **keys), "--json", status=1)
            return [(row["cause"], row["actions"]) for row in json.loads(done.stdout)["broken_requests"]]

        self.aalog("template", "add", self.file([grant("a"), grant("b", approval=True)]))
        self.ingest(run(step("b"), step("a")) + run(step(None, kind="approval", request="r"), step("a", request="r")))
        self.assertEqual(causes(grant("a", approval=True), grant("b", approval=True)), [("approval", 1)])
        self.assertEqual(causes(grant("*"), max_seconds=1), [("expired", 2)])
        self.assertEqual(causes(grant("*"), max_seconds=998), [("expired", 2)])
        self.assertEqual(self.counts(self.file([grant("*")], max_seconds=999)), [2, 2, 0, 0])

    def test_diff_compares_versions_and_files(self):
        old = self.file([grant("a"), grant("b")], "old.json")
        new = self.file([grant("a", effects=["read"])], "new.json", version=2)
        self.aalog("template", "add", old, new)
        for words in (["t"], [old, new], ["t", new, "--from", 1]):
            self.assertEqual(self.one("template", "diff", *words)["changes"], [
                {"part": "template", "key": "version", "from": 1, "to": 2},
                {"part": "grant", "id": "a", "key": "effects", "to": ["read"]},
                {"part": "grant", "id": "b", "from": grant("b")}])
        self.assertIn("No differences", self.aalog("template", "diff", "t", new).stdout)
        self.aalog("template", "diff", "t", "--from", 9, status=2)

    def test_check_names_each_drift(self):
        def drifts():
            return [row["drift"] for row in self.rows("template", "check", self.folder / "git", status=1)]

        (self.folder / "git").mkdir()
        self.aalog("template", "add", self.file([]), self.file([], "2.json", version=2))
        self.assertEqual(drifts(), ["missing"])
        for keys, drift in (({}, "behind"), ({"version": 3}, "unregistered"), ({"version": 2, "owner": "o"}, "edited")):
            self.file([], "git/t.json", **keys)
            self.assertEqual(drifts(), [drift])
        self.write("git/t.json", '\ufeff{"grants": [],\r\n"version": 2, "name": "t"}')
        self.aalog("template", "check", self.folder / "git")
        self.write("git/bad.json", "{")
        self.assertEqual(drifts(), ["invalid"])

    def draft(self):
        done = self.aalog("template", "draft", "first", "--actor", "bot")
        path = self.write("first.json", done.stdout)
        self.aalog("template", "add", path)
        return path, {one["operation"]: one for one in json.loads(done.stdout)["grants"]}, done.stderr

    def test_draft_lists_stable_resources_and_keeps_a_pattern_for_ids(self):
        self.ingest([record for n in range(5) for record in run(
            step("GET", effect="read", resource=f"https://a.example/cases/{n}/notes?x=1"),
            step("sql", resource="postgres://db/accounts"), step("no", "deny"), step("lie", component="model"),
            template=None, actor="bot")] + run(step("*"), step("GET", resource="https://*/"), outcome="failure", actor="bot"))
        path, grants, notes = self.draft()
        self.assertEqual({name: one["resources"] for name, one in grants.items()},
                         {"GET": ["https://a.example/cases/*/notes"], "sql": ["postgres://db/accounts"]})
        self.assertIn("left out 2 actions", notes)
        self.assertEqual(self.counts(path, "--actor", "bot"), [6, 5, 0, 0])

    def test_a_draft_breaks_none_of_its_runs(self):
        dice = random.Random(4)

        def action():
            root = dice.choice(["https://a.example", "s3://b", "/srv", "db"])
            parts = [dice.choice(["a", "b", "", "x*", str(dice.randrange(999))]) for _ in range(dice.randrange(4))]
            resource = dice.choice(["/".join([root, "top", *parts]), "h.example:443", f"CASE-{dice.randrange(99)}"])
            return step(f"op{int(dice.expovariate(0.3))}", effect=dice.choice(["read", "write"]), resource=resource)

        self.ingest([record for _ in range(200) for record in run(*(action() for _ in range(30)), actor="bot")])
        path, grants, _ = self.draft()
        self.assertTrue(all("resources" in one for one in grants.values()))
        self.assertEqual(self.counts(path, "--actor", "bot"), [200, 200, 0, 0])
