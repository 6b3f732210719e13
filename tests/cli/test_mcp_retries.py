"""Calls that a client makes again: with the input that a server asked for, or after an approval. And their records."""

import json
import re

from enforcing import EnforcingTest, McpClient, hook_input, is_denial, request, tool_request

PAYING = ("--template", "paying", "--principal", "alice", "--enforce", "--task", "t")
TEMPLATE = {
    "name": "paying", "version": 1,
    "grants": [{"id": "pay", "operation": "pay", "approval": True}, {"id": "post", "operation": "post", "max_uses": 2},
               {"id": "mail", "operation": "mail"}, {"id": "chat", "operation": "chat"},
               {"id": "form", "operation": "form", "max_uses": 1, "max_bytes_out": 50},
               {"id": "note", "operation": "note", "max_bytes_out": 50}, {"id": "files", "operation": "read_file"},
               {"id": "rows", "operation": "*", "effects": ["delete"], "max_records": 3}],
    "ratchet": [{"when": {"grant": "files"}, "remove": ["mail"]}],
}


def asking(state):
    return {"answer": {"result": {"resultType": "input_required", "requestState": state}}}


class Retries(EnforcingTest):
    def setUp(self):
        super().setUp()
        self.aalog("template", "add", self.write("paying.json", TEMPLATE))
        self.client = McpClient(self, *PAYING)
        self.addCleanup(self.client.close)

    def call(self, name, script=None, arguments=None, **params):
        """The reason for which it is denied, or None."""
        self.answer = self.client.ask(request(1, "tools/call", script, name=name, arguments=arguments or {}, **params))
        return re.search(r"aalog \((.*?)\)", json.dumps(self.answer))[1] if is_denial(self.answer) else None

    def approve(self):
        self.aalog("allow", re.search(r"Request ([-\w]+)", json.dumps(self.answer))[1], "--by", "bob")

    def test_one_approval_covers_one_call_in_any_spelling_with_its_retries(self):
        self.assertEqual(self.call("pay", arguments={"sum": 5, "to": {"a": 1, "b": 2}}), "approval")
        self.approve()
        respelled = {"to": {"b": 2, "a": 1}, "sum": 5}
        self.assertIsNone(self.call("pay", asking("s1"), respelled))
        for name, arguments, state in [("pay", respelled, "forged"), ("pay", {**respelled, "sum": 500}, "s1")]:
            self.assertEqual(self.call(name, None, arguments, requestState=state), "approval")
        self.assertIsNone(self.call("pay", asking("s2"), respelled, requestState="s1"))
        self.assertEqual(self.call("pay", None, respelled, requestState="s1"), "approval")
        self.assertIsNone(self.call("pay", None, respelled, requestState="s2"))
        self.assertEqual(self.call("pay", None, respelled, requestState="s2"), "approval")
        self.assertEqual(self.one("behalf", "alice")["effects"]["unknown"]["actions"], 1)
        self.aalog("audit")

    def test_a_retry_spends_no_budget_and_no_other_calls_state(self):
        for state in "a", "b":
            self.assertIsNone(self.call("post", asking(state)))
            self.assertIsNone(self.call("post", requestState=state))
        self.assertIsNone(self.call("chat", asking("c")))
        self.assertEqual(self.call("post", requestState="c"), "limit")
        self.aalog("audit")

    def test_input_counts_as_bytes_of_the_same_action(self):
        some = {"x": "a" * 10}
        self.assertIsNone(self.call("form", asking("a")))
        self.assertIsNone(self.call("form", asking("b"), requestState="a", inputResponses=some))
        self.assertIsNone(self.call("form", asking("c"), requestState="b", inputResponses=some))
        self.assertEqual(self.call("form", requestState="c", inputResponses=some), "limit")
        self.assertEqual(self.call("note", requestState="forged", inputResponses={"x": "a" * 50}), "limit")
        sent = self.one("behalf", "alice")["effects"]["unknown"]
        self.assertEqual((sent["actions"], sent["bytes_out"]), (1, len("{}") + 2 * len(json.dumps(some))))
        self.aalog("audit")

    def test_a_person_can_refuse_a_call_while_it_waits_for_input(self):
        self.call("pay")
        waiting = self.one("approvals")["request"]
        self.approve()
        self.assertIsNone(self.call("pay", asking("s")))
        self.aalog("refuse", waiting, "--by", "bob")
        self.assertEqual(self.call("pay", requestState="s"), "approval")
        self.assertIn("a person has refused", json.dumps(self.answer))
        self.aalog("audit")

    def test_a_retry_is_denied_once_its_grant_is_gone(self):
        for name, state in ("mail", "a"), ("post", "b"), ("post", "c"):
            self.assertIsNone(self.call(name, asking(state)))
        self.assertIsNone(self.call("read_file", arguments={"path": "/w/a"}))
        self.assertEqual(self.call("mail", requestState="a"), "ratchet")
        self.assertIsNone(self.call("post", requestState="b"))
        self.aalog("stop", "t", "--by", "bob")
        self.assertEqual(self.call("post", requestState="c"), "expired")

    def test_a_forged_state_does_not_repeat_a_call_that_a_hook_allowed(self):
        self.aalog("template", "add", self.write("once.json", {"name": "once", "version": 1, "grants": [
            {"id": "all", "operation": "*", "max_uses": 1}]}))
        flags = ("--template", "once", "--enforce", "--task", "u")
        self.client = McpClient(self, *flags)
        self.addCleanup(self.client.close)
        self.assertEqual(self.denial("mcp__s__post", "other", flags), None)
        self.assertIsNone(self.call("post"))
        self.assertEqual(self.call("post", requestState="forged"), "limit")


class Records(EnforcingTest):
    def setUp(self):
        super().setUp()
        self.aalog("template", "add", self.write("paying.json", TEMPLATE))
        self.tools = ("--tools", self.write("tools.json", {
            "drop": {"effect": "delete", "records": "arguments.ids"},
            "purge": {"effect": "delete", "records": "result.gone"}}))

    def test_a_count_in_the_arguments_denies_a_call_and_one_in_the_result_the_next(self):
        client = McpClient(self, *PAYING, *self.tools)
        self.addCleanup(client.close)
        self.assertIn("letter case", json.dumps(client.ask(tool_request(0, "drop", Ids=[1, 2, 3, 4]))))
        self.assertIn("(limit)", json.dumps(client.ask(tool_request(1, "drop", ids=[1, 2, 3, 4]))))
        self.assertFalse(is_denial(client.ask(tool_request(2, "drop", ids=[1, 2]))))
        self.assertFalse(is_denial(client.ask(
            tool_request(3, "purge", {"answer": {"result": {"structuredContent": {"gone": 7}}}}))))
        self.assertIn("(limit)", json.dumps(client.ask(tool_request(4, "purge"))))
        self.assertEqual(self.one("behalf", "alice")["effects"]["delete"]["records"], 9)

    def test_hooks_and_recorded_calls_count_alike(self):
        def result(session):
            return hook_input("PostToolUse", session, tool_name="mcp__db__purge", tool_use_id="1", tool_input={},
                              tool_response=[{"type": "text", "text": '{"gone": ["a", "b"]}'}])

        self.aalog("hook", *self.tools, stdin=result("live"))
        self.aalog("ingest", "--format", "claude-hook", *self.tools, "-", stdin=result("saved"))
        self.assertEqual([(row["task"], row["records"]) for row in self.rows("query", "--kind", "action")],
                         [("live", 2), ("saved", 2)])
