"""`aalog mcp --strict-tools` and a call's retries, between the real MCP SDK's client and server in both revisions."""

import json
import re
import select
import subprocess
from pathlib import Path

import peers
from harness import AALOG, LogTest

PACKAGES = ("@modelcontextprotocol/client@2.6.0", "@modelcontextprotocol/server@2.6.0")
PEER = Path(__file__).resolve().with_name("strict_peers.cjs")
TEMPLATE = {
    "name": "office", "version": 1,
    "grants": [{"id": name, "operation": name} for name in ("post", "mail", "poison", "read_file")]
    + [{"id": "pay", "operation": "pay", "approval": True, "max_uses": 1}],
    "ratchet": [{"when": {"grant": "read_file"}, "remove": ["mail"]}],
}


class StrictTools(LogTest):
    def answer(self):
        self.assertTrue(select.select([self.client.stdout], [], [], 60)[0], "the client is silent")
        return json.loads(self.client.stdout.readline())

    def step(self, **step):
        print(json.dumps(step), file=self.client.stdin, flush=True)
        return self.answer()

    def names(self, **step):
        return " ".join(tool["name"] for tool in self.step(**step)["tools"])

    def call(self, tool, **arguments):
        return self.step(tool=tool, arguments=arguments)["content"][0]["text"]

    def check(self, mode, revision):
        self.aalog("template", "add", self.write("office.json", TEMPLATE))
        proxy = [AALOG, "mcp", "--log", self.log, "--template", "office", "--principal", "alice", "--enforce",
                 "--strict-tools", "--", "node", PEER, "serve"]
        self.client = self.enterContext(subprocess.Popen(
            ["node", PEER, mode, *proxy], cwd=peers.npm("mcp-2026", *PACKAGES), stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, text=True))
        self.addCleanup(self.client.kill)
        self.assertEqual(self.answer(), revision)
        self.assertEqual(self.call("post"), "posted")
        self.assertEqual(self.names(list=True), "post mail read_file poison pay")

        self.assertEqual(self.call("read_file", path="/payroll"), "salaries")
        self.assertEqual(self.names(changed=True), "post read_file poison pay")

        self.aalog("allow", re.search(r"Request ([-\w]+)", self.call("pay", sum=5, to="bob"))[1], "--by", "carol")
        self.assertEqual(self.call("pay", to="bob", sum=5), "paid")
        self.assertEqual(self.names(changed=True), "post read_file poison")

        self.assertEqual(self.call("poison"), "changed")
        self.assertIn("has changed", self.call("post"))
        self.assertEqual(self.names(changed=True), "read_file poison")
        self.client.communicate(timeout=60)
        self.assertEqual(len(self.rows("tasks")), 1)
        self.aalog("audit")

    def test_the_revision_without_a_handshake(self):
        self.check("auto", "2026-07-28")

    def test_the_revision_with_a_handshake(self):
        self.check("legacy", "2025-11-25")
