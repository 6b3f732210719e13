"""`hook` and `mcp` with --to, against a real collector. Each folder stands for one machine."""

import json
import os
import signal
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from enforcing import ENFORCE, TEMPLATE, EnforcingTest, McpClient, call_input, hook_input, is_denial, tool_request
from serving import wait_for

OFFLINE = ("--offline", "1h")
PAYROLL = {"file_path": "payroll/may"}


class RemoteTest(EnforcingTest):
    def setUp(self):
        super().setUp()
        self.token = self.add_token("broker", components=["broker"])
        self.token_file = self.write("token", self.add_token("laptop", components=["harness"]))
        self.collector = self.serve()
        self.url = self.collector.url

    def to(self, machine="a"):
        return ("--log", self.folder / machine, "--to", self.url, "--token-file", self.token_file)

    def on(self, machine="a", *flags):
        return (*ENFORCE, *self.to(machine), *flags)

    def restart(self):
        self.collector = self.serve(port=self.collector.port)

    def register(self, *grants, version=2, **members):
        self.aalog("template", "add", self.write("next.json", {
            **TEMPLATE, "version": version, "grants": [*TEMPLATE["grants"], *grants], **members}))

    def tell(self, kind, task="s", **members):
        """As a broker."""
        event = {"time": time.time(), "kind": kind, "component": "broker", "task": task, **members}
        self.assertEqual(self.collector.send([event]).json["accepted"], 1)

    def refusal(self, tool, session="s", flags=None, **arguments):
        """What a hook says against a call, in either of its ways; empty if it may run."""
        hook = self.start_hook(call_input(tool, session, **arguments), *(flags or self.on()))
        answer, complaint = (stream.decode() for stream in hook.communicate())
        self.assertIn(hook.returncode, (0, 2))
        return complaint if hook.returncode else answer

    def state_files(self, machine="a", pattern="task-*"):
        return list((self.folder / machine / "outbox" / "state").glob(f"*/{pattern}"))

    def await_records(self, count, *filters):
        return wait_for(lambda: rows if len(rows := self.rows("query", *filters)) >= count else None, "the records")


class OneState(RemoteTest):
    def test_it_obeys_a_brokers_ceiling_transition_and_end(self):
        self.tell("task.start", template="work", principal="alice", grants=["post", "notes"])
        self.assertEqual([self.denial(tool, flags=self.on()) for tool in ("build", "post")], ["not-granted", None])
        self.tell("ratchet", ratchet=1, grants=["post"])
        self.assertEqual(self.denial("post", flags=self.on()), "ratchet")
        self.tell("task.end")
        self.assertEqual(self.denial("Read", flags=self.on(), file_path="notes/a"), "expired")
        self.assertEqual(len(self.rows("query", "--kind", "task.start")), 1)
        self.assertFalse((self.folder / "a" / "outbox" / "log.mdb").exists())
        self.assertEqual([path.stat().st_mode & 0o777 for path in self.state_files()], [0o600])

    def test_a_ratchet_binds_another_machine_at_once_and_after_restarts(self):
        other = McpClient(self, *self.on("b", "--task", "s"))
        self.assertFalse(is_denial(other.ask(tool_request(1, "post"))))
        self.assertIsNone(self.denial("Read", flags=self.on(), **PAYROLL))
        self.assertIn("(ratchet)", json.dumps(other.ask(tool_request(2, "post"))))
        self.collector.kill()
        self.restart()
        self.assertFalse(is_denial(other.ask(tool_request(3, "build"))))
        other.close()
        self.assertEqual(self.denial("post", flags=self.on("c")), "ratchet")
        self.aalog("audit")

    def test_an_approval_is_good_once_on_any_machine_and_never_offline(self):
        self.register({"id": "pay", "operation": "pay", "approval": True})
        self.assertEqual(self.denial("pay", flags=self.on(), amount=5), "approval")
        (waiting,) = self.rows("query", "--kind", "action")
        self.aalog("allow", waiting["request"], "--by", "bob")
        self.assertIsNone(self.denial("build", flags=self.on()))
        self.collector.stop()
        self.assertIn("approval is still unused", self.refusal("pay", flags=self.on("a", *OFFLINE), amount=5))
        self.restart()
        self.assertIsNone(self.denial("pay", flags=self.on("b"), amount=5))
        self.assertEqual(self.denial("pay", flags=self.on(), amount=5), "approval")

    def test_a_budget_holds_under_concurrent_hooks_of_several_machines(self):
        self.register({"id": "mail", "operation": "mail", "max_uses": 4})
        hooks = [self.start_hook(call_input("mail"), *self.on(machine)) for machine in "abc" * 3]
        self.assertEqual(sum(not self.blocks(hook) for hook in hooks), 4)
        self.assertIsNone(self.denial("build", flags=self.on()))
        self.collector.kill()
        self.assertEqual(self.denial("mail", flags=self.on("a", *OFFLINE)), "limit")
        self.restart()
        self.assertEqual(self.denial("mail", flags=self.on("d")), "limit")
        self.assertEqual(sum(row["decision"] == "allow" for row in self.rows("query", "--where", "operation=mail")), 4)

    def test_a_hooks_decision_does_not_outlive_a_change_at_the_collector(self):
        baseline = {"name": "base", "version": 1, "baseline": True, "deny": [{"id": "no", "operation": "*find"}]}
        changes = {"stopped": lambda: self.tell("task.end", "stopped"),
                   "turned": lambda: self.tell("ratchet", "turned", grants=["tool"]),
                   "same": lambda: None,
                   "bound": lambda: self.aalog("template", "add", self.write("base.json", baseline))}
        self.register({"id": "tool", "operation": "mcp__m__find"})
        for task, change in changes.items():
            flags = self.on("a", "--task", task)
            self.assertIsNone(self.denial("mcp__m__find", flags=flags))
            change()
            client = McpClient(self, *flags)
            self.assertEqual(is_denial(client.ask(tool_request(1, "find"))), task != "same", task)
            client.close()
        self.assertEqual([row.get("outcome") for row in self.await_records(2, "--task", "same", "--kind", "action")],
                         [None, "success"])

    def test_a_shell_calls_outcome_goes_to_the_places_that_were_decided(self):
        self.register({"id": "shell", "operation": "Bash"})
        link = self.folder / "link"
        link.symlink_to(self.write("real", ""))
        call = {"tool_name": "Bash", "tool_use_id": "u", "tool_input": {"command": f"cat {link}"}}
        self.assertEqual(self.hook("PreToolUse", flags=self.on(), **call), "")
        link.unlink()
        self.hook("PostToolUse", flags=self.on(), tool_response="x", **call)
        reads = self.rows("query", "--where", "effect=read")
        self.assertEqual([(row["resource"].rpartition("/")[2], row.get("outcome")) for row in reads],
                         [("real", None), ("real", "success")])
        self.assertNotIn("real", self.state_files()[0].read_text())

    def test_the_collectors_reasons_reach_the_user(self):
        unknown = ("--enforce", "--template", "other", *self.to())
        self.assertIn('no template "other"', self.refusal("post", flags=unknown))
        self.tell("task.start", "theirs", template="work", principal="alice")
        self.token_file.write_text(self.add_token("bob", "--principal", "bob", components=["harness"]))
        self.assertRegex(self.refusal("post", "theirs"), "another principal(?!.*check the token)")
        self.token_file.write_text(self.add_token("narrow", "--template", "docs", components=["harness"]))
        self.assertIn("limited to other templates", self.refusal("post"))

    def test_explain_reads_what_was_kept(self):
        words = ("explain", *self.to(), "--tool", "post", "{}")
        self.assertIn("no copy of the template", self.aalog(*words, "--template", "work", status=2).stderr)
        self.denial("Read", flags=self.on(), **PAYROLL)
        self.collector.stop()
        self.assertEqual(self.one(*words, "--template", "work")["decision"], "allow")
        self.assertEqual(self.one(*words, "--task", "s", status=1)["reason"], "ratchet")

    def test_a_task_in_an_earlier_releases_outbox_keeps_its_ratchet(self):
        """That outbox was a log like any other."""
        old = ("--log", self.folder / "a" / "outbox")
        self.aalog("template", "add", *old, self.folder / "work.json")
        self.assertIsNone(self.denial("Read", flags=(*ENFORCE, *old), **PAYROLL))
        self.collector.stop()
        self.hook("PreToolUse", flags=self.to(), tool_name="post", tool_input={})
        self.restart()
        self.assertEqual(self.denial("post", flags=self.on()), "ratchet")
        self.assertEqual([row["attrs"].get("would_deny") for row in self.rows("query", "--kind", "action")],
                         [None, "ratchet", None])
        self.assertEqual(len(self.rows("query", "--kind", "task.start")), 1)


class Away(RemoteTest):
    def setUp(self):
        super().setUp()
        self.assertIsNone(self.denial("build", flags=self.on()))

    def test_without_offline_it_denies_and_still_records_outcomes(self):
        self.collector.stop()
        for session in "s", "new":
            self.assertRegex(self.refusal("build", session), r"the collector has been away since \d{4}-")
        self.hook("PostToolUse", flags=self.on(), tool_name="build", tool_input={}, tool_response="x")
        self.restart()
        self.assertIsNone(self.denial("build", "new", self.on()))
        actions = self.rows("query", "--kind", "action")
        self.assertEqual([(row["task"], row.get("decision") or row["outcome"]) for row in actions],
                         [("s", "allow"), ("s", "deny"), ("new", "deny"), ("s", "success"), ("new", "allow")])
        self.assertEqual({row["principal"] for row in actions}, {"alice"})
        self.aalog("audit")

    def test_a_conversation_that_is_resumed_on_a_new_machine_goes_on_afterwards(self):
        self.hook("SessionEnd", flags=self.on())
        self.collector.stop()
        self.aalog("hook", *self.on("b"), stdin=hook_input("SessionStart", source="resume"), status=2)
        self.assertIn("away since", self.refusal("build", flags=self.on("b")))
        self.restart()
        self.assertEqual([self.denial(tool, flags=self.on("b")) for tool in ("build", "post")], [None, "ratchet"])
        self.aalog("audit")

    def test_offline_records_count_once_whether_results_or_arguments_give_them(self):
        self.register(*({"id": tool, "operation": tool, "max_records": 10} for tool in ("find", "send")))
        tools = {"find": {"effect": "read", "records": "result.rows"},
                 "send": {"effect": "write", "records": "arguments.rows"}}
        flags = self.on("a", *OFFLINE, "--task", "new", "--tools", self.write("tools.json", tools))
        self.assertIsNone(self.denial("build", flags=flags))
        self.collector.stop()
        for tool, rows in ("find", 10), ("send", 5):
            call = {"tool_name": tool, "tool_use_id": tool, "tool_input": {"rows": rows}}
            self.assertEqual(self.hook("PreToolUse", flags=flags, **call), "")
            self.hook("PostToolUse", flags=flags, tool_response={"rows": rows}, **call)
        self.assertEqual([self.denial(tool, flags=flags, rows=5) for tool in ("find", "send")], ["limit", None])

    def test_a_result_is_withheld_until_its_transition_is_at_the_collector(self):
        self.collector.stop()
        result = hook_input("PostToolUse", tool_name="Read", tool_input=PAYROLL, tool_response="x")
        for _ in range(2):
            self.assertIn("away", self.aalog("hook", *self.on(), stdin=result, status=2).stderr)
        self.restart()
        self.aalog("hook", *self.on(), stdin=result)
        self.assertEqual(self.denial("post", flags=self.on("b")), "ratchet")

    def test_offline_it_enforces_and_marks_what_it_decides(self):
        self.collector.stop()
        flags = self.on("a", *OFFLINE)
        read = {"tool_name": "Read", "tool_use_id": "u", "tool_input": PAYROLL}
        self.assertEqual(self.hook("PreToolUse", "new", flags, **read), "")
        self.assertEqual([self.denial("post", session, flags) for session in ("new", "s")], ["ratchet", None])
        self.restart()
        self.assertIsNone(self.denial("build", "new", flags))
        marks = [(row["kind"], "offline" in row.get("attrs", {})) for row in self.rows("query", "--task", "new")]
        self.assertEqual(marks, [("task.start", True), ("action", True), ("ratchet", True), ("ratchet.ack", True),
                                 ("action", True), ("action", False)])
        self.hook("PostToolUse", "new", flags, tool_response="x", **read)
        decision, outcome = self.rows("query", "--where", "request=u", "--kind", "action")
        self.assertEqual(decision["params"], outcome["params"])
        self.assertEqual(self.denial("post", "new", self.on("b")), "ratchet")
        self.aalog("audit")

    def test_the_time_offline_ends_whatever_the_clock_says(self):
        self.collector.stop()
        (path,) = self.state_files(pattern="contact")
        noted = json.loads(path.read_text())
        hour = 3600 * 10**6
        for change in ({"written": noted["written"] - hour}, {"written": noted["written"] + hour},
                       {"uptime": 0, "silence": hour - noted["uptime"]}):
            path.write_text(json.dumps({**noted, **change}))
            self.assertIn("--offline", self.refusal("build", flags=self.on("a", *OFFLINE)), change)

    def test_a_refused_token_is_not_away_and_ends_the_time_offline(self):
        self.aalog("token", "revoke", "laptop")
        wait_for(lambda: "401" in self.refusal("build", flags=self.on("a", *OFFLINE)), "the revocation")
        self.collector.stop()
        self.assertIn("away", self.refusal("build", flags=self.on("a", *OFFLINE)))

    def test_a_task_that_was_refused_is_not_decided_offline(self):
        self.tell("task.start", "theirs", template="work", principal="bob")
        self.token_file.write_text(self.add_token("own", "--principal", "alice", components=["harness"]))
        flags = self.on("a", *OFFLINE)
        self.assertIn("403", self.refusal("build", "theirs", flags))
        self.assertIsNone(self.denial("build", flags=flags))
        self.collector.stop()
        self.assertIn("last refused", self.refusal("build", "theirs", flags))
        self.assertIsNone(self.denial("build", flags=flags))

    def test_a_lost_state_is_fetched_again_and_never_guessed(self):
        flags = self.on("a", *OFFLINE)
        self.assertIsNone(self.denial("Read", flags=flags, **PAYROLL))
        self.collector.stop()
        self.state_files()[0].write_text("")
        self.hook("PreToolUse", flags=self.to(), tool_name="seen", tool_input={})
        self.assertIn("cannot be read", self.refusal("post", flags=flags))
        self.restart()
        self.assertEqual(self.denial("post", flags=flags), "ratchet")

    def test_files_that_nobody_uses_are_deleted(self):
        (old,) = self.state_files()
        for path in old, *self.state_files(pattern="swept"):
            os.utime(path, (0, time.time() - 31 * 86400))
        self.assertIsNone(self.denial("build", "new", self.on()))
        self.assertEqual([path == old for path in self.state_files()], [False])

    def test_hooks_answer_while_the_collector_is_paused(self):
        self.collector.process.send_signal(signal.SIGSTOP)
        try:
            hooks = [self.start_hook(call_input("build"), *flags)
                     for flags in (self.on("a", *OFFLINE), self.on("a", *OFFLINE), self.to(), self.on())]
            self.assertEqual([(self.blocks(hook), hook.returncode) for hook in hooks],
                             [(False, 0), (False, 0), (False, 0), (True, 0)])
        finally:
            self.collector.process.send_signal(signal.SIGCONT)
        self.await_records(5, "--kind", "action")

    def test_offline_needs_a_collector_and_enforcement(self):
        for flags, cause in [((*ENFORCE, *OFFLINE), "needs --to"), ((*self.to(), *OFFLINE), "needs --enforce"),
                             (self.on("a", "--offline", "long"), "needs a duration")]:
            self.assertIn(cause, self.aalog("hook", *flags, stdin=call_input("build"), status=2).stderr)


class Recording(RemoteTest):
    def test_it_marks_calls_by_the_template_that_the_background_fetched(self):
        flags = ("--template", "work", *self.to())
        self.hook("SessionStart", flags=flags)
        wait_for(lambda: self.state_files(pattern="templates"), "the template")
        self.collector.stop()
        for tool, arguments in ("remove", {}), ("Read", PAYROLL), ("post", {}):
            self.assertIsNone(self.denial(tool, flags=flags, **arguments))
        self.restart()
        self.hook("SessionEnd", flags=flags)
        start, *calls, _ = self.await_records(5, "--task", "s")
        self.assertNotIn("template_version", start)
        self.assertEqual([row["attrs"].get("would_deny") for row in calls], ["not-granted", None, "ratchet"])


class BehindAProxy(RemoteTest):
    page = b""

    def through(self, answer):
        """Puts a stand-in for a proxy before the collector. `answer` gets a path, and a function that passes the
        request on, and gives a status to answer with, or None for the collector's own answer. `page` goes
        with that status."""
        test = self

        class Proxy(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = dict(self.headers)

                def pass_on():
                    return test.collector.request(self.command, self.path, body, headers)

                status = answer(self.path, pass_on)
                status, _, content = (status, None, test.page) if status else pass_on()
                self.send_response(status)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        proxy = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
        proxy.daemon_threads = False  # so that its requests end before the collector does
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        self.addCleanup(proxy.server_close)
        self.addCleanup(proxy.shutdown)
        self.url = f"http://127.0.0.1:{proxy.server_port}"

    def test_a_decision_whose_answer_is_lost_is_denied_and_counts_once(self):
        self.register({"id": "mail", "operation": "mail", "max_uses": 2})
        self.assertIsNone(self.denial("build", flags=self.on()))
        direct = self.on()
        self.through(lambda path, pass_on: pass_on() and 504 if "decisions" in path else None)
        self.assertIn("could not be recorded", self.refusal("mail"))
        self.assertEqual([self.denial("mail", flags=direct) for _ in range(2)], [None, "limit"])
        self.assertEqual([row["decision"] for row in self.rows("query", "--where", "operation=mail")],
                         ["allow", "deny", "allow", "deny"])

    def test_a_proxys_own_answer_is_away_but_an_older_collector_is_not(self):
        status = None
        self.through(lambda path, _: status if "harness" in path else None)
        flags = self.on("a", *OFFLINE)
        self.assertIsNone(self.denial("build", flags=flags))
        status, self.page = 404, b'{"error": "no such route"}'
        self.assertIn("Upgrade aalog there", self.refusal("build", flags=flags))
        status = 400
        self.assertIn("answered: HTTP 400", self.refusal("build", flags=flags))
        self.page = b"<html>"
        for status in 302, 404, 407, 408, 429, 503:
            self.assertEqual(self.refusal("build", flags=flags), "", status)

    def test_a_post_that_is_turned_back_spends_nothing(self):
        self.register({"id": "mail", "operation": "mail", "max_uses": 1})
        status = None
        self.through(lambda path, _: status if "decisions" in path else None)
        self.assertIsNone(self.denial("build", flags=self.on()))
        status = 429
        self.assertIn("HTTP 429", self.refusal("mail"))
        status = None
        self.assertIsNone(self.denial("mail", flags=self.on()))
        self.aalog("audit")

    def test_the_time_offline_ends_while_the_collector_answers_but_stores_nothing(self):
        stores = True
        self.through(lambda path, _: None if stores or "state" in path else 503)
        flags = self.on("a", *OFFLINE)
        self.assertIsNone(self.denial("build", flags=flags))
        stores = False
        self.assertEqual([self.denial("build", flags=flags) for _ in range(2)], ["other", None])
        (path,) = self.state_files(pattern="contact")
        path.write_text(json.dumps({**json.loads(path.read_text()), "silence": 3600 * 10**6}))
        self.assertIn("--offline", self.refusal("build", flags=flags))
        stores = True
        self.assertIsNone(self.denial("build", flags=flags))


if __name__ == "__main__":
    unittest.main()
