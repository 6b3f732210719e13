"""`approvals`, `allow`, `refuse` and `stop`, with real hooks, the MCP proxy and a collector."""

import getpass
import json
import subprocess
import time
import uuid

from enforcing import EnforcingTest, McpClient, hook_input, is_denial, tool_request
from evaluating import EvaluationTest, evaluation
from harness import AALOG

TEMPLATE = {"name": "ops", "version": 1, "grants": [
    {"id": "look", "operation": "look"}, {"id": "pay", "operation": "pay", "approval": True},
    {"id": "tool", "operation": "Bash", "commands": ["aalog"]},
    {"id": "push", "operation": "Bash", "commands": ["git push", "rm"], "approval": True}]}
ENFORCE = ("--template", "ops", "--principal", "alice", "--enforce")


def now(kind, task="t", component="broker", lead=0, **fields):
    """An event whose clock is `lead` seconds ahead."""
    return {"time": time.time() + lead, "kind": kind, "component": component, "task": task, **fields}


def start(task="t", **fields):
    return now("task.start", task, **{"template": "ops", "principal": "alice", **fields})


def decision(request, verdict="deny", task="t", **fields):
    """Stands in for a record of our harness."""
    return now("action", task, "harness", **{
        "id": str(uuid.uuid4()), "request": request, "operation": "pay", "params": "p", "decision": verdict,
        "reason": "approval" if verdict == "deny" else None, **fields})


class PeopleTest(EnforcingTest, EvaluationTest):
    flags = ENFORCE

    def setUp(self):
        super().setUp()
        self.register(TEMPLATE)

    def call(self, request, tool="pay", **arguments):
        """The hook's denial, or "" if the call may run."""
        return self.hook("PreToolUse", flags=self.flags, tool_use_id=request, tool_name=tool, tool_input=arguments)

    def waiting(self, *filters):
        return [(row["request"], row["count"]) for row in self.rows("approvals", *filters)]

    def fails(self, status, cause, *words):
        self.assertIn(cause, self.aalog(*words, status=status).stderr)


class Answers(PeopleTest):
    def test_retries_are_one_call_that_runs_once_however_many_people_answer(self):
        self.assertIn("aalog allow", self.call("r1", sum=5))
        self.call("r2", sum=5)
        self.assertEqual(self.waiting(), [("r1", 2)])
        people = [self.start("allow", request) for request in ("r1", "r2", "r1", "r2")]
        self.assertEqual(sorted(person.wait() for person in people), [0, 1, 1, 1])
        self.assertEqual(self.waiting(), [])
        self.assertIn("(approval)", self.call("r3", sum=6))
        self.assertEqual(self.call("r4", sum=5), "")
        self.assertIn("(approval)", self.call("r5", sum=5))
        self.fails(1, "no longer waits", "allow", "r2")
        self.assertEqual(self.waiting(), [("r3", 1), ("r5", 1)])

    def test_a_reused_id_can_be_allowed_again_and_spends_nothing_on_other_calls(self):
        for _ in range(2):
            self.assertIn("(approval)", self.call("r", sum=5))
            self.aalog("allow", "r")
            self.assertEqual([self.call("r", "look"), self.call("r", sum=5)], ["", ""])
            self.hook("PostToolUse", flags=ENFORCE, tool_use_id="r", tool_name="pay", tool_input={"sum": 5})
        self.assertIn("(approval)", self.call("r", sum=5))
        self.aalog("audit")

    def test_a_call_cannot_be_swapped_under_its_id(self):
        self.call("r", sum=5)
        seen = self.one("approvals")["params"]
        self.call("r", sum=5000)
        self.fails(2, "--params", "allow", "r")
        record = self.one("allow", "r", "--params", seen, "--by", "bob", "--why", "password=hunter2")
        self.assertEqual((record["approver"], record["attrs"]["os_user"]), ("bob", getpass.getuser()))
        self.assertNotIn("hunter2", record["attrs"]["why"])
        self.fails(2, "--params", "allow", "r")
        self.aalog("refuse", "r", "--params", self.one("approvals")["params"])
        self.assertEqual([self.call("r", sum=5000) != "", self.call("r", sum=5)], [True, ""])

    def test_a_refusal_withdraws_an_approval_and_quiets_the_retries(self):
        client = McpClient(self, *ENFORCE, "--task", "t")

        def pay():
            return client.ask(tool_request(1, "pay", sum=5))

        self.assertTrue(is_denial(pay()) and is_denial(pay()))
        first, second = self.one("approvals")["requests"]
        self.aalog("allow", first)
        self.assertIn("withdraws", self.aalog("refuse", second).stderr)
        self.assertIn("a person has refused", json.dumps(pay()))
        self.assertIn("tried again after a refusal", self.aalog("approvals").stderr)
        self.fails(1, "--overrule", "allow", first)
        self.aalog("allow", first, "--overrule")
        self.assertEqual([is_denial(pay()), is_denial(pay())], [False, True])
        self.assertEqual((client.close(), client.tools_run()), (0, ["pay"]))
        self.aalog("audit")

    def test_the_listing_has_every_part_and_no_argument(self):
        self.call("r", "Bash", command="git push origin hush-hush && rm /w/a")
        self.ingest([now("evidence", "s", "harness", state="fetched"), now("ratchet", "s", ratchet=1, grants=[])])
        row = self.one("approvals", "--effect", "delete")
        self.assertEqual([(part["command"], part["resource"]) for part in row["parts"]],
                         [("git push", "git"), ("rm", "rm"), ("rm", "file:///w/a")])
        self.assertEqual((row["count"], row["principal"], row["ratchet"], row["untrusted_reads"]), (1, "alice", 1, 1))
        text = self.aalog("approvals").stdout
        self.assertIn("are not shown", text)
        self.assertNotIn("hush-hush", text)
        self.assertIn("--principal bob", self.aalog("approvals", "--principal", "bob").stderr)

    def test_the_agent_cannot_answer(self):
        for line in ("aalog allow r", "cd /w && env /opt/aalog allow r", "echo '{}' | aalog ingest -"):
            self.assertIn("only a person", self.call("r", "Bash", command=line))
        self.assertEqual(self.call("r", "Bash", command="aalog approvals"), "")

    def test_the_command_that_is_shown_keeps_an_odd_id_as_text(self):
        request, task = "-r'; touch x #\n\u202e", "$(touch x)\x1b[2J"
        self.ingest([start(task, tenant="a b"), decision(request, task=task)])
        text = self.aalog("approvals").stdout
        self.assertFalse({"\x1b", "\u202e"} & set(text))
        command = text.partition("to allow   aalog")[2].splitlines()[0]
        subprocess.run(["bash", "-c", f'"$0"{command}', AALOG], env=self.environment(), cwd=self.folder, check=True,
                       capture_output=True)
        self.assertEqual(self.one("query", "--kind", "approval")["request"], request)
        self.assertFalse((self.folder / "x").exists())

    def test_what_does_not_wait_is_not_listed_and_says_why(self):
        self.ingest([start(), start("u"), start("ended"), start("late", expires=time.time() - 5),
                     decision("shared"), decision("shared", task="u"), decision("ran", "allow", params="q"),
                     decision("bare", params=None), decision("r1", task="ended"), now("task.end", "ended"),
                     decision("r2", task="late"), {**decision("claimed", params="m"), "component": "model"}])
        self.assertEqual([row["task"] for row in self.rows("approvals")], ["t", "u"])
        for status, cause, *words in [(2, "no request", "nothing"), (2, "--task", "shared"), (1, "ended at", "r1"),
                                      (1, "does not wait", "ran"), (1, "no params", "bare"), (1, "expired", "r2"),
                                      (2, "--expires", "shared", "--expires", "yesterday")]:
            self.fails(status, cause, "allow", *words)
        self.assertEqual(self.one("allow", "shared", "--task", "u")["task"], "u")

    def test_wrong_clocks_give_no_false_finding_and_hide_no_second_run(self):
        leads = {"ahead": 7200, "behind": -7200}
        self.ingest([item for task, lead in leads.items() for item in (
            start(task, lead=lead, expires=time.time() + lead + 600), decision("r", task=task, lead=lead))])
        for task in leads:
            self.aalog("allow", "r", "--task", task)
        self.ingest([item for task, lead in leads.items() for item in (
            decision("r", "allow", task, lead=lead + 1, outcome="success"), decision("r", task=task, lead=lead + 1))])
        for task in leads:
            self.aalog("refuse", "r", "--task", task)
            self.aalog("stop", task)
        self.aalog("audit")
        self.ingest([decision("r", "allow", task, lead=lead + 60, outcome="success") for task, lead in leads.items()])
        self.assertCountEqual([row["task"] for row in self.rows("audit", "--check", "approval-missing", status=1)],
                              leads)


class Stops(PeopleTest):
    def test_a_closed_conversation_is_stopped_for_good(self):
        self.call("r")
        self.hook("SessionEnd", flags=ENFORCE)
        self.aalog("stop", "s", "--by", "bob", "--why", "incident 88")
        self.aalog("hook", *ENFORCE, stdin=hook_input("SessionStart", source="resume"))
        self.ingest([start("s"), now("task.end", "s", lead=-600, outcome="success")])
        self.assertIn("a person has stopped", self.call("r2", "look"))
        self.assertIn("already stopped by bob", self.aalog("stop", "s").stderr)
        self.fails(1, "stopped by bob", "allow", "r")
        row = self.one("tasks")
        self.assertEqual((row["stopped_by"], row.get("outcome")), ("bob", None))
        self.assertIn("STOPPED by bob, why: incident 88", self.aalog("task", "s").stdout)
        self.assertIn("stopped by bob", self.aalog("export", "--format", "ocsf", "--source", "operator").stdout)
        runs = self.one("review", "ops", "--count-unknown")["runs"]
        self.assertEqual((runs["successful"], runs["failed"]), (0, 0))
        result = self.one("simulate", self.folder / "ops.json", "--count-unknown", status=1)
        self.assertEqual(result["successful_runs"], 0)

    def test_it_reaches_the_running_tasks_below_in_its_own_tenant(self):
        self.ingest([start("root", tenant="a"), start("root", tenant="b"),
                     start("done", tenant="a", parent_task="root"),
                     now("task.end", "done", outcome="success"), start("deep", tenant="a", parent_task="done"),
                     start("theirs", tenant="b", parent_task="root"), start("lone"), now("task.end", "lone")])
        self.fails(2, "--tenant", "stop", "root")
        self.fails(2, 'did you mean "deep"', "stop", "dee")
        self.fails(1, "ended for good", "stop", "lone")
        self.assertEqual([row["task"] for row in self.rows("stop", "root", "--tenant", "a")], ["root", "deep"])
        self.assertCountEqual([(row["task"], row["tenant"]) for row in self.rows("tasks") if "stopped_by" in row],
                              [("root", "a"), ("deep", "a")])


class AtACollector(PeopleTest):
    def setUp(self):
        super().setUp()
        self.collector = self.serve()

    def test_the_engine_spends_an_approval_once(self):
        self.report(start(tenant="a", parent_task="up", classification=["pii"]))
        pay, look = (evaluation("t", operation, "https://bank.example/a", records=5000, classification=["card"])
                     for operation in ("pay", "look"))
        self.assertEqual(self.verdicts(pay, pay), ["approval", "approval"])
        reader = self.write("reader", self.add_token("reader", "--read", "--tenant", "a", components=()))
        row = self.one("approvals", "--server", self.collector.url, "--token-file", reader)
        self.assertEqual((row["component"], row["count"]), ("engine", 2))
        self.assertEqual((row["parent_task"], row["classification"], row["parts"][0]["records"]), ("up", ["pii"], 5000))
        self.assertRegex(self.aalog("approvals").stdout, r"(?s)child of +up.*5,000, labelled \[card].*labelled \[pii]")
        self.assertIn("records: 5,000", self.aalog("allow", row["request"]).stdout)
        self.assertEqual(self.verdicts(pay, pay, look), ["allow", "approval", "allow"])
        self.aalog("stop", "t")
        self.assertEqual(self.verdicts(look), ["expired"])
        self.aalog("audit")

    def test_a_denied_evaluation_stays_denied_and_sends_nothing(self):
        self.register({"name": "up", "version": 1, "grants": [{"id": "put", "operation": "PUT", "max_bytes_out": 100}]})
        self.report(start(template="up"))
        tries = [evaluation("t", "PUT", "https://up.example/", request="r", bytes_out=size) for size in (900, 800, 10)]
        self.assertEqual(self.verdicts(*tries), ["limit", "limit", "allow"])
        self.report(now("action", component="network", lead=-60, request="r", outcome="success"))
        actions = [row for row in self.rows("task", "t") if row["type"] == "action"]
        self.assertCountEqual([(row["verdict"], row["bytes_out"], len(row["answered"])) for row in actions],
                              [("denied", 900, 0), ("denied", 800, 0), ("allowed", 10, 2)])
        text = self.aalog("task", "t").stdout
        self.assertIn("asked to send 900 bytes", text)
        self.assertNotIn("sent 900", text)

    def test_a_remote_hook_obeys_people_and_not_its_own_token(self):
        token = self.add_token("laptop", components=("harness",))
        self.flags = (*ENFORCE, "--log", self.folder / "laptop", "--to", self.collector.url,
                      "--token-file", self.write("token", token))
        self.assertIn("(approval)", self.call("r1"))
        forged = now("approval", "s", "harness", request="r1", decision="allow", params=self.one("approvals")["params"])
        self.collector.send([forged], token=token)
        self.assertEqual(self.waiting(), [("r1", 1)])
        self.assertIn("it came with a harness's token", self.aalog("task", "s").stdout)
        self.aalog("allow", "r1")
        self.assertEqual([self.call("r2"), self.call("r3") != ""], ["", True])
        self.aalog("refuse", "r3")
        self.assertIn("a person has refused", self.call("r4"))
        self.aalog("stop", "s")
        self.assertIn("a person has stopped", self.call("r5", "look"))
