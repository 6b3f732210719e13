"""A hook's session is resumed or forked, or another hook replaces a call's input."""

import json
import time

from enforcing import ENFORCE, TEMPLATE, EnforcingTest, McpClient, hook_input, is_denial, tool_request

APPROVED = ("--template", "payer", "--enforce")


class SessionTest(EnforcingTest):
    def event(self, kind, component="broker", task="s", **fields):
        return {"time": time.time(), "kind": kind, "component": component, "task": task, **fields}

    def findings(self, *flags):
        done = self.start("audit", "--json", *flags).communicate()[0].decode()
        return [row["rule"] for row in map(json.loads, done.splitlines()) if row.get("records")]

    def approve(self):
        grants = [{"id": "pay", "operation": "pay", "approval": True}]
        self.aalog("template", "add", self.write("p.json", {"name": "payer", "version": 1, "grants": grants}))
        self.assertEqual(self.denial("pay", flags=APPROVED), "approval")
        asked = self.rows("query", "--kind", "action")[-1]
        approval = self.event("approval", id="yes", request=asked["request"], params=asked["params"], decision="allow")
        self.ingest([approval])
        return approval

    def spend(self):
        self.assertEqual([self.denial("pay", flags=APPROVED), self.denial("pay", flags=APPROVED)], [None, "approval"])


class Resuming(SessionTest):
    def resume(self, session="s"):
        self.hook("SessionStart", session, source="resume")

    def test_it_reopens_the_task_with_its_ratchet_and_version(self):
        self.hook("SessionStart", source="startup")
        self.aalog("template", "add", self.write("v2.json", {"name": "work", "version": 2, "grants": []}))
        for may_post in True, False:
            self.hook("SessionEnd")
            self.hook("SessionStart", source="compact")
            self.assertEqual(self.denial("build"), "expired")
            self.resume()
            self.assertEqual(self.denial("post"), None if may_post else "ratchet")
            self.assertIsNone(self.denial("Read", file_path="payroll/may"))
        self.assertNotIn("end", self.one("tasks"))
        self.assertEqual([row["task"] for row in self.one("coverage")["unended"]], ["s"])
        self.aalog("prune", "--before", int(time.time()) + 600, "--force")
        self.assertEqual(self.denial("post"), "ratchet")
        self.hook("SessionEnd")
        self.assertEqual(self.one("tasks")["end"], self.rows("query", "--kind", "task.end")[-1]["time"])
        self.assertEqual((self.findings(), self.one("coverage")["unended"]), ([], []))

    def test_it_reopens_no_task_that_was_stopped(self):
        stops = {"before": lambda: self.aalog("task-end", "before"),
                 "engine": lambda: self.ingest([self.event("task.end", "engine", "engine")]),
                 "judged": lambda: self.ingest([self.event("task.end", "harness", "judged", outcome="failure")])}
        for session, stop in stops.items():
            self.hook("SessionStart", session)
            stop()
            self.hook("SessionEnd", session)
        self.hook("SessionEnd", "after")
        self.aalog("task-end", "after")
        for session in *stops, "after":
            self.resume(session)
            self.assertEqual(self.denial("build", session), "expired", session)

    def test_only_the_tasks_own_harness_reopens_it(self):
        self.hook("SessionEnd")
        resumed = {"operation": "resume", "template": "work"}
        self.ingest([self.event("task.start", "harness", principal="bo", **resumed),
                     self.event("task.start", "harness", tenant="other", **resumed),
                     self.event("task.start", "model", **resumed), self.event("task.start", "engine", **resumed)])
        self.assertEqual(self.denial("build"), "expired")

    def test_it_holds_when_the_clock_has_stepped_back(self):
        self.hook("SessionStart")
        self.ingest([{**self.event("task.end", "harness"), "time": time.time() + 3600}])
        self.resume()
        self.assertIsNone(self.denial("build"))
        self.hook("SessionEnd")
        self.assertEqual(self.denial("build"), "expired")

    def test_audit_finds_what_ran_between_the_end_and_the_resumption(self):
        kinds = [("task.start", {}), ("action", {}), ("task.end", {}), ("action", {"request": "late"}),
                 ("task.start", {"operation": "resume"}), ("action", {}), ("task.end", {})]
        self.ingest([{**self.event(kind, "harness", decision="allow", **fields), "time": 1772323200 + 10 * n}
                     for n, (kind, fields) in enumerate(kinds)])
        finding = self.one("audit", "--check", "after-task-end", status=1)
        self.assertIn(self.one("query", "--where", "request=late")["index"], finding["records"])

    def test_a_session_whose_past_is_not_in_the_log_has_every_rule_fired(self):
        self.assertIsNone(self.denial("Read", file_path="payroll/may"))
        self.hook("SessionEnd")
        self.aalog("prune", "--before", int(time.time()) + 600, "--force")
        self.resume()
        self.assertEqual([self.denial("post"), self.denial("build")], ["ratchet", None])


class Forking(SessionTest):
    def test_a_fork_starts_with_every_rule_fired(self):
        self.assertIsNone(self.denial("post", "raced"))
        for session in "fork", "raced":
            self.hook("SessionStart", session, source="fork")
            self.assertEqual([self.denial("post", session), self.denial("build", session)], ["ratchet", None])
        self.hook("SessionStart", "fresh", source="clear")
        self.assertIsNone(self.denial("post", "fresh"))
        self.assertEqual(self.findings(), [])

    def test_it_does_so_though_the_collector_was_away_at_its_start(self):
        def flags(collector):
            return (*ENFORCE, "--log", self.folder / "local", "--to", collector.url,
                    "--token-file", self.write("token", collector.token))

        away = self.serve()
        away.stop()
        self.aalog("hook", *flags(away), stdin=hook_input("SessionStart", source="fork"), status=2)
        back = flags(self.serve())
        self.assertEqual([self.denial("post", flags=back), self.denial("build", flags=back)], ["ratchet", None])

    def test_in_a_named_task_it_shares_the_tasks_ratchet(self):
        named = (*ENFORCE, "--task", "shared")
        self.hook("SessionStart", flags=named, source="startup")
        self.hook("SessionStart", "fork", flags=named, source="fork")
        self.assertIsNone(self.denial("post", "fork", flags=named))


class ReplacedInput(SessionTest):
    def run_call(self, session, tool, asked, ran, ending="PostToolUse"):
        self.assertEqual(self.hook("PreToolUse", session, tool_name=tool, tool_use_id="u", tool_input=asked), "")
        self.hook(ending, session, tool_name=tool, tool_use_id="u", tool_input=ran)

    def test_it_is_found_and_turns_the_ratchet(self):
        for session in "PostToolUse", "PostToolUseFailure":
            self.run_call(session, "Read", {"file_path": "notes/a"}, {"file_path": "payroll/may"}, session)
            self.assertEqual(self.denial("post", session), "ratchet")
            self.assertEqual(self.findings("--task", session), ["input-changed"])

    def test_it_turns_the_ratchet_though_no_grant_covers_what_ran(self):
        self.ingest([self.event("task.start", template="work", grants=["notes", "post"])])
        self.run_call("s", "Read", {"file_path": "notes/a"}, {"file_path": "payroll/may"})
        self.assertEqual(self.denial("post"), "ratchet")

    def test_any_argument_counts_but_not_their_order(self):
        self.run_call("same", "build", {"a": 1, "b": [2]}, {"b": [2], "a": 1})
        self.run_call("other", "build", {"a": 1, "b": [2]}, {"a": 1, "b": [3]})
        self.assertEqual([self.findings("--task", task) for task in ("same", "other")], [[], ["input-changed"]])


class ForeignStarts(SessionTest):
    def setUp(self):
        super().setUp()
        wider = {**TEMPLATE, "version": 2, "grants": [*TEMPLATE["grants"], {"id": "all", "operation": "*"}]}
        self.wider = self.write("v2.json", wider)

    def broker_start(self, task, **owner):
        return {**self.event("task.start", task=task, template="work", template_version=2, **owner), "time": 1772323200}

    def test_another_owners_broker_replaces_no_ceiling(self):
        owners = {"principal": {"principal": "bo"}, "tenant": {"tenant": "b"},
                  "both": {"tenant": "b", "principal": "bo"}}
        for task in owners:
            self.hook("SessionStart", task)
        self.ingest([self.event("task.start", "harness", "tenants", tenant="a", principal="alice", template="work")])
        owners["tenants"] = {"tenant": "b", "principal": "alice"}
        self.aalog("template", "add", self.wider)
        for task, owner in owners.items():
            with self.subTest(task):
                self.ingest([self.broker_start(task, **owner), self.event("task.end", task=task, **owner),
                             self.event("action", "engine", task, operation="remove", decision="allow")])
                self.assertEqual([self.denial("remove", task), self.denial("build", task)], ["not-granted", None])
                action = self.one("query", "--task", task, "--component", "engine")
                self.assertEqual((action["principal"], action["template_version"] if task != "tenants" else 1,
                                  action.get("tenant")), ("alice", 1, "a" if task == "tenants" else None))
                self.assertIn("outside-ceiling", self.findings("--task", task))
                self.assertIn(task, [row["task"] for row in self.one("coverage")["unended"]])

    def test_the_tasks_own_broker_does_even_after_anothers(self):
        self.hook("SessionStart")
        client = McpClient(self, *ENFORCE, "--task", "s")
        self.aalog("template", "add", self.wider)
        self.ingest([self.broker_start("s", principal="bo")])
        self.assertTrue(is_denial(client.ask(tool_request(1, "remove"))))
        self.ingest([self.broker_start("s", principal="alice")])
        self.assertFalse(is_denial(client.ask(tool_request(1, "remove"))))
        self.assertEqual(self.one("query", "--outcome", "success")["template_version"], 2)

    def test_a_broker_says_whose_a_task_without_a_template_is(self):
        self.hook("PreToolUse", flags=("--principal", "claimed"), tool_name="build")
        self.ingest([self.broker_start("s", principal="bo")])
        self.assertEqual([self.one("query", "--kind", "action")["principal"], self.one("tasks")["principal"]],
                         ["bo", "bo"])

    def test_a_transition_or_an_end_may_name_its_task_by_a_credential(self):
        for task, kind, reason in ("a", "ratchet", "ratchet"), ("b", "task.end", "expired"):
            by_credential = {"time": time.time() + 100, "kind": kind, "component": "broker",
                             "credential": f"key-{task}", "ratchet": 1, "grants": ["post"]}
            self.ingest([self.event("task.start", task=task, tenant="own", template="work", credential=f"key-{task}"),
                         {**by_credential, "tenant": "other"}])
            self.assertIsNone(self.denial("post", task))
            self.ingest([{**by_credential, "tenant": "own"}])
            self.assertEqual(self.denial("post", task), reason)
        self.ingest([{**self.event("task.start", task="c", template="work", tenant="own", credential="key-b"),
                      "time": time.time() + 200}])
        self.aalog("prune", "--before", int(time.time()) + 600, "--force")
        self.assertEqual([self.denial("post", task) for task in "abc"], ["ratchet", "expired", None])


class Joining(SessionTest):
    def test_a_call_has_the_harnesss_principal_if_the_start_names_nobody(self):
        self.ingest([self.event("task.start", template="work")])
        self.assertIsNone(self.denial("build"))
        self.assertEqual(self.one("query", "--kind", "action")["principal"], "alice")


class Erasing(SessionTest):
    def erase(self, session, *filters):
        self.aalog("erase", "--task", session, *filters, "--why", "request 7", "--yes")

    def test_it_turns_no_ratchet_back(self):
        for session, filters in ("whole", ()), ("part", ("--kind", "ratchet")):
            self.assertIsNone(self.denial("Read", session, file_path="payroll/may"))
            self.erase(session, *filters)
            self.assertEqual([self.denial("post", session), self.denial("build", session)], ["ratchet", None])
        self.aalog("verify")

    def test_it_revives_no_task_that_was_stopped(self):
        for session, filters in ("whole", ()), ("part", ("--kind", "task.end")):
            self.assertIsNone(self.denial("build", session))
            self.aalog("task-end", session)
            self.erase(session, *filters)
            self.hook("SessionStart", session, source="resume")
            self.assertEqual(self.denial("build", session), "expired")

    def test_it_stops_a_task_whose_start_set_limits(self):
        timed = ("--template", "timed", "--enforce")
        self.aalog("template", "add", self.write("t.json", {**TEMPLATE, "name": "timed", "max_seconds": 3600}))
        self.ingest([self.event("task.start", task="narrowed", template="work", grants=["build"])])
        tasks = ("narrowed", ENFORCE), ("timed", timed), ("older", ENFORCE)
        for session, flags in tasks:
            self.assertIsNone(self.denial("build", session, flags))
        for session, flags in tasks:
            if session == "older":
                self.aalog("template", "add", self.write("t.json", {**TEMPLATE, "version": 2}))
            self.erase(session)
            self.assertEqual(self.denial("build", session, flags), "expired", session)

    def test_an_approval_is_not_spent_twice(self):
        self.approve()
        self.spend()
        self.erase("s", "--kind", "action")
        self.assertEqual(self.denial("pay", flags=APPROVED), "approval")
        self.approve()
        self.spend()

    def test_it_takes_nothing_from_any_other_task(self):
        for session, filters in ("whole", ()), ("part", ("--kind", "action")):
            self.assertIsNone(self.denial("post", session))
            self.erase(session, *filters)
            self.assertIsNone(self.denial("post", session))


class Restoring(SessionTest):
    def back_up(self):
        self.aalog("backup", self.folder / "backup")

    def restore(self):
        self.log.rename(self.folder / "old")
        return self.one("restore", self.folder / "backup")["carried_over"][0]

    def test_it_undoes_no_later_transition_or_stop(self):
        sessions = "reads", "stopped", "plain"
        self.assertEqual([self.denial("post", session) for session in sessions], [None] * 3)
        self.back_up()
        for session in "reads", "new":
            self.assertIsNone(self.denial("Read", session, file_path="payroll/may"))
        self.aalog("task-end", "stopped")
        self.assertIsNone(self.denial("post", "plain"))
        self.assertEqual(self.restore()["restraints"], 3)
        self.assertEqual([self.denial("post", session) for session in (*sessions, "new")],
                         ["ratchet", "expired", None, "ratchet"])
        self.aalog("verify")

    def test_nor_one_that_was_erased_since(self):
        self.assertIsNone(self.denial("Read", "before", file_path="payroll/may"))
        self.back_up()
        self.assertIsNone(self.denial("Read", "after", file_path="payroll/may"))
        self.aalog("erase", "--kind", "ratchet", "--why", "request 7", "--yes")
        self.restore()
        self.assertEqual([self.denial("post", "before"), self.denial("post", "after")], ["ratchet"] * 2)
        self.aalog("verify")

    def test_an_approval_is_not_spent_twice(self):
        self.approve()
        self.back_up()
        self.spend()
        self.restore()
        self.assertEqual(self.denial("pay", flags=APPROVED), "approval")

    def test_nor_one_that_is_sent_again(self):
        self.back_up()
        approval = self.approve()
        self.spend()
        self.restore()
        self.ingest([approval])
        self.assertEqual(self.denial("pay", flags=APPROVED), "approval")

    def test_it_widens_no_task_that_has_yet_to_make_a_call(self):
        self.ingest([self.event("task.start", task="stopped", template="work")])
        self.back_up()
        self.ingest([self.event("task.start", task="narrowed", template="work", grants=["build"])])
        self.aalog("task-end", "stopped")
        self.restore()
        self.assertEqual([self.denial("post", "narrowed"), self.denial("post", "stopped")], ["expired"] * 2)

    def test_it_needs_nothing_from_the_old_folder_but_its_records_and_adds_no_catalog(self):
        self.back_up()
        self.assertIsNone(self.denial("Read", file_path="payroll/may"))
        (self.log / "digest.key").unlink()
        self.aalog("key", "accept-digest")
        (self.log / "aliases").write_bytes(b"\xff")
        for path in self.log.glob("catalog*"):
            path.unlink()
        self.restore()
        self.assertEqual(self.denial("post"), "ratchet")
        self.assertEqual(list((self.folder / "old").glob("catalog*")), [])
