"""The harness, audit, simulate, prune, tasks and coverage agree on each task's state."""

import json
import random
import re
import shutil
import time
from collections import Counter, defaultdict

from harness import LogTest

SEEDS = (1, 2)
TASKS = 40
PROBES = ("open", "removable", "guarded", "either", "newer", "never")
FINDINGS = {"not-granted": {"outside-ceiling"}, "ratchet": {"after-ratchet"}, "expired": {"after-task-end"},
            "approval": {"approval-missing", "approval-mismatch"}}
RULES = set().union(*FINDINGS.values())


def template(version):
    """Two grants cover `either`: one that the ratchet can remove, and one that needs approval."""
    grants = [{"id": name, "operation": name} for name in ("open", "removable", "trigger", "either")]
    grants += [{"id": "guarded", "operation": "guarded", "approval": True},
               {"id": "fallback", "operation": "either", "approval": True}]
    grants += [{"id": "newer", "operation": "newer"}] if version == 2 else []
    return {"name": "job", "version": version, "max_seconds": 3600, "grants": grants,
            "ratchet": [{"when": {"grant": "trigger"}, "remove": ["removable", "either"]}]}


class TaskStateTest(LogTest):
    def setUp(self):
        super().setUp()
        for version in (1, 2):
            self.aalog("template", "add", self.write(f"v{version}.json", template(version)))
        self.now = time.time()
        self.params = re.search(r"params (\S+)\.", self.refusal("first", "guarded"))[1]

    def event(self, task, kind, component="broker", age=0, **fields):
        return {"time": self.now - age, "kind": kind, "component": component, "task": task, **fields}

    def start(self, task, component="broker", age=100, **fields):
        return self.event(task, "task.start", component, age, template="job", **fields)

    def refusal(self, task, tool):
        call = {"session_id": task, "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {}}
        answer = self.aalog("hook", "--template", "job", "--enforce", stdin=json.dumps(call)).stdout
        return json.loads(answer)["hookSpecificOutput"]["permissionDecisionReason"] if answer else None

    def decide(self, task, tool):
        """The reason for which the harness denies a call, or None."""
        refusal = self.refusal(task, tool)
        return refusal and re.match(r"Denied by aalog \(([a-z-]+)\)", refusal)[1]


class Examples(TaskStateTest):
    def test_a_start_without_a_version_has_the_newest_of_its_time_else_the_first(self):
        self.ingest([self.start("before"), self.start("after", age=0)])
        self.assertEqual([self.decide("before", "newer"), self.decide("after", "newer")], ["not-granted", None])

    def test_a_backdated_start_widens_nothing(self):
        self.ingest([self.start("t", template_version=1), self.start("t", age=200, template_version=2)])
        self.assertEqual(self.decide("t", "newer"), "not-granted")

    def test_a_transition_without_grants_may_have_removed_what_a_rule_removes(self):
        self.ingest([self.start("t"), self.event("t", "ratchet", "ratchet", ratchet=1)])
        self.assertEqual([self.decide("t", "removable"), self.decide("t", "open")], ["ratchet", None])

    def test_another_tenant_or_principal_neither_ends_nor_approves_nor_ratchets(self):
        for task, other in (("a", {"tenant": "other"}), ("b", {"principal": "bo@example.com"})):
            self.ingest([self.start(task, tenant="own", principal="al@example.com"),
                         self.event(task, "task.end", **other),
                         self.event(task, "ratchet", "ratchet", ratchet=1, grants=["removable"], **other),
                         self.event(task, "approval", request="r", decision="allow",
                                    params=self.params, **other)])
            self.assertEqual([self.decide(task, "removable"), self.decide(task, "guarded")], [None, "approval"])

    def test_another_spelling_or_an_alias_of_the_principal_does(self):
        (self.log / "aliases").write_text("al@example.com\n  al\n")
        for task, name in (("a", "AL@Example.com"), ("b", "al")):
            self.ingest([self.start(task, principal="al@example.com"), self.event(task, "task.end", principal=name)])
            self.assertEqual(self.decide(task, "open"), "expired")

    def test_only_a_transition_may_name_a_tenant_where_the_task_has_none(self):
        self.ingest([self.start("t"), self.event("t", "task.end", tenant="a"),
                     self.event("t", "ratchet", "ratchet", ratchet=1, grants=["removable"], tenant="b")])
        self.assertEqual([self.decide("t", "open"), self.decide("t", "removable")], [None, "ratchet"])

    def test_an_end_that_names_only_the_tasks_credential_ends_it(self):
        self.ingest([self.start("t"), self.event("t", "credential", age=90, credential="c"),
                     {"time": self.now, "kind": "task.end", "component": "broker", "credential": "c"}])
        self.assertEqual(self.decide("t", "open"), "expired")

    def test_a_later_start_of_another_owner_undoes_no_transition_and_no_end(self):
        owners = [({"tenant": "a"}, {"tenant": "a"}, {"tenant": "b"}),
                  ({}, {"principal": "bo"}, {"principal": "al"}),
                  ({"principal": "bo"}, {"principal": "bo"}, {"principal": "al"})]
        for number, (first, sender, later) in enumerate(owners):
            ratcheted, ended = f"r{number}", f"e{number}"
            self.ingest([self.start(ratcheted, "harness", **first), self.start(ended, "harness", **first),
                         self.event(ratcheted, "ratchet", "ratchet", ratchet=1, grants=["removable"], **sender),
                         self.event(ended, "task.end", **sender),
                         self.start(ratcheted, **later), self.start(ended, **later)])
            self.assertEqual([self.decide(ratcheted, "removable"), self.decide(ended, "open")], ["ratchet", "expired"])
        self.assertNotIn("e1", [row["task"] for row in self.one("coverage")["unended"]])

    def test_after_the_brokers_start_another_principal_ends_nothing(self):
        self.ingest([self.start("t", "harness"), self.start("t", principal="al"),
                     self.event("t", "task.end", principal="bo")])
        self.assertIsNone(self.decide("t", "open"))
        notes = [row["message"] for row in self.rows("audit", "--check", "after-task-end", "--task", "t")]
        self.assertIn("not checked: the task's end names another tenant or principal", notes)

    def test_a_transition_acts_whoever_holds_its_credential(self):
        self.ingest([self.start("t", principal="al"),
                     {"time": self.now - 90, "kind": "credential", "component": "broker", "credential": "c",
                      "principal": "service"},
                     self.event("t", "ratchet", "ratchet", ratchet=1, grants=["removable"], credential="c")])
        self.assertEqual(self.decide("t", "removable"), "ratchet")

    def test_only_a_start_chooses_the_template_that_is_enforced(self):
        self.ingest([self.event("t", "task.start"),
                     self.event("t", "approval", "network", template="job", template_version=2)])
        call = {"session_id": "t", "hook_event_name": "PreToolUse", "tool_name": "open"}
        self.assertIn("no template", self.aalog("hook", "--enforce", stdin=json.dumps(call), status=2).stderr)

    def test_no_later_version_widens_a_start_that_is_dated_ahead(self):
        self.ingest([self.start("t", age=-600)])
        wider = {**template(2), "version": 3, "ratchet": [], "grants": [{"id": "all", "operation": "*"}]}
        self.aalog("template", "add", self.write("v3.json", wider))
        self.assertEqual(self.decide("t", "never"), "not-granted")

    def test_only_a_requests_latest_answer_counts(self):
        for task, later in (("refused", {"decision": "deny", "seq": 1}), ("shortened", {"expires": self.now - 5}),
                            ("replaced", {"params": "other"})):
            answer = {"request": "r", "decision": "allow", "params": self.params, "seq": 50}
            self.ingest([self.start(task), self.event(task, "approval", age=20, **answer),
                         self.event(task, "approval", age=10, **{**answer, "seq": 51, **later})])
            self.assertEqual(self.decide(task, "guarded"), "approval", task)

    def test_unreadable_aliases_stop_no_ordinary_call_and_hide_no_end(self):
        self.ingest([self.start("a", principal="al"), self.start("b", principal="al"),
                     self.event("b", "task.end", principal="maybe-al")])
        (self.log / "aliases").write_text("  an alias before any name\n")
        self.assertEqual([self.decide("a", "open"), self.decide("b", "open")], [None, "expired"])

    def test_the_brokers_earliest_end_counts_in_any_order_of_arrival(self):
        ends = [dict(component="harness", age=30, outcome="timeout"), dict(age=20, outcome="failure"),
                dict(age=10, outcome="success")]
        self.ingest([self.event("a", "task.end", **end) for end in ends] +
                    [self.event("b", "task.end", **end) for end in reversed(ends)])
        self.assertEqual([self.one("tasks", "--task", task)["outcome"] for task in "ab"], ["failure", "failure"])


class RandomHistories(TaskStateTest):
    def random_history(self, chance, task):
        """A task's events in an order of arrival. The task's own tenant, if it has one, is "own"."""
        tenant = chance.choice([{}, {"tenant": "own"}])

        def some(**choices):
            picked = {name: chance.choice(values) for name, values in choices.items()}
            return {name: value for name, value in picked.items() if value is not None}

        def sender():
            return chance.choice([{}, {}, tenant, {"principal": "AL@example.com"}, {"tenant": "x"}, {"tenant": "y"},
                                  {"principal": "bo@example.com"}, {"component": "model"}])

        def times(*counts):
            return range(chance.choice(counts))

        events = [self.start(task, principal="al@example.com", **tenant, **some(
            component=["broker", "harness"], age=[0, 0, 100, 100, 100, 100, 7200], template_version=[None, 1, 2],
            grants=[None, None, None, [], ["open", "guarded", "either", "fallback", "newer"]],
            expires=[None] * 6 + [self.now - 50, self.now + 900])) for _ in times(1, 1, 2, 3)]
        events += [self.event(task, "task.end", age=chance.randrange(5, 50), **{
            **some(component=["broker", "harness"], outcome=["success", "failure"]), **sender()})
            for _ in times(0, 0, 0, 1, 2)]
        events += [self.event(task, "ratchet", age=chance.randrange(5, 50), **{"component": "ratchet", **some(
            ratchet=[None, 1, 2], grants=[None, [], ["removable"], ["removable", "either"], ["open"]]), **sender()})
            for _ in times(0, 1, 1, 2, 3)]
        events += [self.event(task, "approval", age=age, request="guarded", **some(
            decision=["allow", "allow", "allow", "deny"], params=[self.params] * 4 + [None, "other"],
            expires=[None, None, self.now - 20, self.now + 900]), **sender())
            for age in chance.sample([30, 40, 50], chance.choice([0, 1, 1, 2, 3]))]
        chance.shuffle(events)
        return events

    def in_copy(self, name):
        """An environment whose log is a copy of the log as it is now."""
        shutil.copytree(self.log, self.folder / name)
        return {"AALOG_DIR": str(self.folder / name)}

    def carry_out_every_probe(self, tasks, copy):
        """As if no harness were enforcing."""
        events = [self.event(task, "action", "engine", age=-10, operation=tool, request=tool, decision="allow",
                             outcome="success", params=self.params)
                  for task in tasks for tool in PROBES]
        self.aalog("ingest", self.write("probes.json", events), **copy)

    def findings(self, copy):
        """The rules that audit finds broken, for each task and probe."""
        probes = {row["index"]: (row["task"], row["operation"])
                  for row in self.rows("query", "--component", "engine", **copy)}
        found = defaultdict(set)
        for finding in self.rows("audit", status=1, **copy):
            for index in set(finding.get("records", [])) & set(probes):
                found[probes[index]] |= {finding["rule"]} & RULES
        return found

    def check_audit(self, decisions, found):
        for (task, tool), denial in decisions.items():
            with self.subTest(task=task, tool=tool, denial=denial):
                if not denial:
                    self.assertEqual(found[task, tool], set())
                elif not self.is_in_doubt(task, denial):
                    self.assertTrue(found[task, tool] & FINDINGS[denial], found[task, tool])

    def is_in_doubt(self, task, denial):
        """The harness denies where audit proves nothing: after a transition that lists no grants, and where a
        later answer has replaced an approval."""
        events = self.histories[task]
        if denial == "approval" and sum(event["kind"] == "approval" for event in events) > 1:
            return True
        return denial in ("ratchet", "approval") and any(
            event["kind"] == "ratchet" and "grants" not in event for event in events)

    def version_of(self, task):
        starts = [event for event in self.histories[task] if event["kind"] == "task.start"]
        start = next((start for start in starts if start["component"] == "broker"), starts[0])
        return start.get("template_version", 2 if start["time"] == self.now else 1)

    def check_simulate(self, decisions, running, copy):
        ends = [self.event(task, "task.end", age=-20, outcome="success") for task in running]
        self.aalog("ingest", self.write("ends.json", ends), **copy)
        for task in running:
            denials = {tool: decisions[task, tool] for tool in PROBES}
            denied = {tool for tool, denial in denials.items() if denial in ("not-granted", "ratchet")}
            doubtful = {tool for tool in denied if self.is_in_doubt(task, denials[tool])}
            result = self.one("simulate", self.folder / f"v{self.version_of(task)}.json", "--task", task,
                              status=1, **copy)
            broken = {request["operation"] for request in result["broken_requests"]}
            with self.subTest(task=task, denials=denials):
                self.assertEqual(broken - doubtful, denied - doubtful)
                self.assertEqual(result["uncertain_runs"], int(bool(doubtful - broken)))

    def check_lifetimes(self, running, copy):
        started = {row["task"]: row for row in self.rows("tasks", **copy) if "start" in row}
        overdue = {row["task"] for row in self.one("coverage", **copy)["unended"]}
        for task in self.histories:
            states = ["end" in started[task], task in overdue, task in running]
            self.assertEqual(states.count(True), 1, (task, states))
        self.aalog("prune", "--before", int(self.now) + 600, "--force", **copy)
        kept = {row["task"] for row in self.rows("query", "--kind", "task.start", **copy)}
        self.assertEqual(kept & set(self.histories), running)

    def test_every_command_agrees_with_the_harness(self):
        self.histories = {}
        for seed in SEEDS:
            chance = random.Random(seed)
            self.histories.update({f"t{seed}-{n}": self.random_history(chance, f"t{seed}-{n}") for n in range(TASKS)})
        self.ingest([event for history in self.histories.values() for event in history])
        probed, pruned = self.in_copy("probed"), self.in_copy("pruned")

        decisions = {(task, tool): self.decide(task, tool) for task in self.histories for tool in PROBES}
        running = {task for task in self.histories if decisions[task, "open"] != "expired"}
        counts = Counter(decisions.values())
        self.assertGreater(min(counts[denial] for denial in (None, *FINDINGS)), 10, counts)
        self.assertIn(None, [decisions[task, "guarded"] for task in running])

        self.carry_out_every_probe(self.histories, probed)
        self.check_audit(decisions, self.findings(probed))
        self.check_simulate(decisions, running, probed)
        self.check_lifetimes(running, pruned)
