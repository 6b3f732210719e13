"""An approval covers only the places that its approver was shown, wherever links lead later."""

import json

from enforcing import EnforcingTest, McpClient, is_denial, tool_request

ENFORCE = ("--template", "t", "--principal", "alice", "--enforce", "--task", "t")


class ApprovedPlaces(EnforcingTest):
    def setUp(self):
        super().setUp()
        self.aalog("template", "add", self.write("t.json", {"name": "t", "version": 1, "grants": [
            {"id": "all", "operation": "*", "approval": True}]}))
        self.link = self.folder / "link"
        self.point("notes")

    def point(self, name):
        self.link.unlink(missing_ok=True)
        self.link.symlink_to(name)

    def call(self, request, tool, arguments, name="PreToolUse", **members):
        return self.hook(name, flags=ENFORCE, tool_use_id=request, tool_name=tool, tool_input=arguments, **members)

    def assert_outcome_is_of(self, approved):
        rows = self.rows("query", "--kind", "action")
        self.assertEqual({(row["request"], row["params"]) for row in rows if "outcome" in row},
                         {(approved["request"], approved["params"])})
        self.aalog("audit")

    def test_a_link_that_leads_elsewhere_needs_another_approval(self):
        write = ("Bash", {"command": f"echo x > {self.link}; ln -sf prod.db {self.link}"})
        self.call("1", *write)
        self.point("prod.db")
        self.call("2", *write)
        first, _ = self.rows("approvals")
        self.aalog("allow", "1", "--params", first["params"], "--by", "bob")
        self.assertIn("(approval)", self.call("3", *write))
        self.point("notes")
        self.assertEqual(self.call("4", *write), "")
        self.point("prod.db")
        self.call("4", *write, "PostToolUse", tool_response={})
        self.assert_outcome_is_of(first)

    def test_a_hook_and_the_proxy_share_one_approval(self):
        client = McpClient(self, *ENFORCE)
        self.addCleanup(client.close)
        arguments = {"path": str(self.link), "content": "x"}
        self.call("1", "mcp__s__write_file", arguments)
        waiting = self.one("approvals")
        self.aalog("allow", "1", "--by", "bob")
        self.assertEqual(self.call("2", "mcp__s__write_file", arguments), "")
        answer = client.ask(tool_request(1, "write_file", **arguments))
        self.assertFalse(is_denial(answer), json.dumps(answer))
        self.assert_outcome_is_of(waiting)
