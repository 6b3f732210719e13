"""max_uses, max_records and max_bytes_out, from the harness to the review; and the audit of offline decisions."""

import json

from enforcing import EnforcingTest
from harness import LogTest, event
from test_review_widening import EUR, RATES, denied, fine, runs
from test_simulate import grant, run, step

ENFORCE = ("--template", "t", "--principal", "alice", "--enforce")


class Templates:
    def file(self, *grants, **keys):
        return self.write("t.json", {"name": "t", "version": 1, "grants": grants, **keys})

    def register(self, *grants, **keys):
        self.aalog("template", "add", self.file(*grants, **keys))

    def audit(self, status):
        """The findings as (rule, task), and all messages."""
        rows = self.rows("audit", status=status)
        return sorted((row["rule"], row["task"]) for row in rows if row.get("records")), json.dumps(rows)


class Enforcing(Templates, EnforcingTest):
    def call(self, request="same", flags=ENFORCE, **arguments):
        return self.hook("PreToolUse", flags=flags, tool_name="invite", tool_input=arguments, tool_use_id=request)

    def test_a_hook_denies_once_the_uses_are_spent(self):
        self.register(grant("invite", max_uses=2), owner="ops")
        self.assertEqual(self.call(), "")
        self.hook("PostToolUse", flags=ENFORCE, tool_name="invite", tool_input={}, tool_use_id="same", tool_response={})
        self.assertEqual(self.call(), "")
        self.assertIn("only within its max_uses of 2. This task has 0 left. To have that changed, ask ops", self.call())
        self.assertIsNone(self.denial("invite", "another", ENFORCE))
        explained = self.one("explain", "--task", "s", "--tool", "invite", "{}", status=1)
        self.assertEqual((explained["reason"], explained["parts"][0]["decision"]), ("limit", "deny"))
        self.audit(0)

    def test_a_line_spends_a_use_each_time_that_it_starts_the_program(self):
        def push(line, session="s", flags=ENFORCE, name="PreToolUse", **members):
            return self.hook(name, session, flags, tool_name="Bash", tool_input={"command": line}, tool_use_id="1",
                             **members)

        self.register(grant("Bash", commands=["git push"], max_uses=3))
        self.assertIn("cannot be counted", push("for r in a b; do git push $r; done"))
        self.assertEqual(push("git push a; git push b"), "")
        self.assertIn("has 1 left, and the call needs 2", push("git push c; git push d"))
        for session, line in ("four", "git push; " * 4), ("loop", "while :; do git push; done"):
            push(line, session, ENFORCE[:-1])
            push(line, session, ENFORCE[:-1], "PostToolUse", tool_response={})
        findings, messages = self.audit(1)
        self.assertEqual([task for rule, task in findings if rule == "over-limit"], ["four", "loop"])
        self.assertIn("came to 4", messages)

    def test_a_call_that_is_too_large_leaves_room_for_a_smaller_one(self):
        self.register(grant("invite", max_bytes_out=30))
        self.assertIn("has 30 left, and the call needs 52", self.call(text="x" * 40))
        self.assertEqual(self.call(text="x"), "")

    def test_a_harness_that_only_records_marks_the_call(self):
        self.register(grant("invite", max_uses=1))
        for request in "12":
            self.call(request, ENFORCE[:-1])
        marks = [row.get("attrs", {}).get("would_deny") for row in self.rows("query", "--kind", "action")]
        self.assertEqual(marks, [None, "limit"])

    def test_neither_an_erasure_nor_a_restore_gives_a_use_back(self):
        self.register(grant("invite", max_uses=1), grant("other"))
        self.assertEqual(self.call("gone"), "")
        self.aalog("erase", "--where", "request=gone", "--yes", "--why", "test")
        self.assertEqual([self.denial(tool, "s", ENFORCE) for tool in ("invite", "other")], ["limit", None])
        self.aalog("backup", self.folder / "backup")
        self.assertIsNone(self.denial("invite", "later", ENFORCE))
        self.log.rename(self.folder / "old")
        self.aalog("restore", self.folder / "backup")
        self.assertEqual([self.denial("invite", task, ENFORCE) for task in ("later", "new")], ["limit", None])


def named(task, *steps):
    return [{**each, "task": task} for each in run(*steps)]


def use(request, operation="a", **fields):
    return step(operation, request=request, outcome="success", **fields)


class Looking(Templates, LogTest):
    def test_only_a_grant_or_an_eligible_entry_has_a_budget(self):
        for keys, message in (({"grants": [grant("a", max_uses=0)]}, "grants[0].max_uses: must be a whole number"),
                              ({"deny": [grant("a", max_uses=1)]}, 'deny[0]: unknown key "max_uses"')):
            self.assertIn(message, self.aalog("template", "add", self.file(**keys), status=1).stderr)

    def test_audit_finds_the_action_that_passes_a_budget_and_later_ones(self):
        self.register(grant("a", max_uses=2, max_records=10), grant("b", max_uses=1),
                      grant("ask", operation="b", approval=True), grant("c", max_uses=1),
                      grant("wide", operation="c*", max_uses=1))
        network = {"component": "network"}
        self.ingest(named("layers", use("1"), use("1", **network), use("2"), use("2", **network), step("a", "deny"))
                    + named("reused", use("1"), use("1"), use("1"))
                    + named("volume", use("1", records=3), use("1", records=11, **network), use("2"))
                    + named("apart", use("1"), use("2"), use("x", **network))
                    + named("either", use("1", "c", rule="c"), use("2", "c", rule="c"))
                    + named("both", *(use(request, "c") for request in "123"))
                    + named("unapproved", use("1", "b"), use("2", "b")))
        found, messages = self.audit(1)
        self.assertEqual(found, [("over-limit", task) for task in ("both", "reused", "unapproved", "volume", "volume")])
        self.assertIn("came to 11, where its max_records is 10", messages)
        self.assertIn("layers that share no request", messages)

    def test_a_restore_revives_no_task_that_the_endpoint_could_be_asked_about(self):
        self.register(grant("a"))
        start, end = run()
        self.ingest([start])
        self.aalog("backup", self.folder / "backup")
        self.ingest([end])
        self.log.rename(self.folder / "old")
        self.assertEqual(self.one("restore", self.folder / "backup")["carried_over"][0]["restraints"], 1)

    def test_an_offline_harness_has_versions_of_its_own(self):
        self.register(grant("a"), grant("b"), grant("c"))
        offline = {"source": "laptop", "attrs": {"offline": "true"}}
        online = {"source": "desk"}

        def turn(second, task, removed, point):
            return [event(second, "ratchet", task=task, ratchet=1, grants=[removed], request=f"r{second}",
                          awaiting=["harness"], **point),
                    event(second + 1, "ratchet.ack", task=task, ratchet=1, **point)]

        def allow(second, task, operation, version, point):
            return [event(second, task=task, ratchet=version, **step(operation), **point)]

        self.ingest(named("twice") + turn(10, "twice", "a", offline) + allow(20, "twice", "c", 0, online)
                    + [event(25, "release", task="twice", ratchet=1, request="r10", source="laptop")]
                    + allow(28, "twice", "b", 1, offline) + turn(40, "twice", "b", online)
                    + named("late") + turn(10, "late", "b", online) + allow(20, "late", "c", 0, offline)
                    + allow(30, "late", "b", 0, offline))
        found, messages = self.audit(1)
        self.assertEqual(found, [("after-ratchet", "late")])
        self.assertIn("was allowed without the collector", messages)

    def test_simulate_judges_a_lower_and_a_higher_budget(self):
        self.register(grant("a", max_uses=2))
        refused = [step("a", "deny", reason="limit", request=request) for request in "345"]
        self.ingest(run(use("1")) + run(use("1"), use("2"), *refused))
        for uses, broken, lifted in (1, 1, 0), (2, 0, 0), (4, 0, 2):
            result = self.one("simulate", self.file(grant("a", max_uses=uses)), status=broken)
            self.assertEqual((result["broken_runs"], result["newly_allowed"]), (broken, lifted))
            causes = [(row["cause"], row["rule"]) for row in result["broken_requests"]]
            self.assertEqual(causes, [("limit", "a")] * broken)

    def test_simulate_counts_the_repeats_of_a_line(self):
        self.register(grant("Bash", max_uses=5))
        self.ingest([event for times in ("2", "3", "unknown") for event in run(step(
            "Bash", effect="execute", resource="git", command="git push", request="r", attrs={"times": times}))])
        self.assertEqual(self.one("simulate", self.file(grant("Bash", max_uses=2)), status=1)["broken_runs"], 2)


class Reviewing(Templates, LogTest):
    ELIGIBLE = {"operation": "GET", "resources": [RATES + "*"], "supported_by": "treasury"}

    def review(self, *grants, events=None, **eligible):
        self.register(*grants, eligible=[{**self.ELIGIBLE, **eligible}])
        self.ingest(events or fine() + runs(9, denied()))
        return self.one("review")

    def test_a_new_grant_has_the_budget_of_its_eligible_entry(self):
        (added,) = self.review(max_records=7)["proposed_template"]["grants"]
        self.assertEqual((added["resources"], added["max_records"]), ([EUR], 7))

    def test_denials_for_a_limit_widen_nothing(self):
        self.assertEqual(self.review(events=fine() + runs(9, denied(reason="limit")))["proposals"], [])

    def test_a_spent_budget_is_named_as_the_cause(self):
        result = self.review(grant("GET", max_uses=1, keep=True), events=runs(9, denied(reason="limit", rule="GET")))
        (withheld,) = (change for change in result["withheld"] if change["type"] == "widen")
        self.assertEqual((withheld["reason"], withheld["limit"]),
                         ("outside-task-definition", {"denials": 9, "grant": "GET"}))
        self.assertIn("denied 9 times for limit under the grant GET", self.aalog("review").stdout)

    def test_no_new_grant_opens_a_tunnel_past_a_budget(self):
        result = self.review(grant("POST", resources=["https://fx.example/orders"], max_uses=1, keep=True))
        self.assertEqual(result["proposals"], [])
        self.assertIn("bypass the approval, budget", json.dumps(result["withheld"]))

    def test_a_narrowed_grant_keeps_its_budget(self):
        result = self.review(grant("GET", max_uses=5), events=fine(60, denied(decision="allow")))
        self.assertEqual(result["proposed_template"]["grants"], [grant("GET", max_uses=5, effects=["read"])])
