"""From recording to enforcement, between the real MCP SDK client and the real filesystem server."""

import json
import subprocess
from pathlib import Path

import peers
from harness import AALOG, LogTest

PACKAGES = ("@modelcontextprotocol/sdk@1.32.3", "@modelcontextprotocol/server-filesystem@2026.8.31")


class Loop(LogTest):
    def setUp(self):
        super().setUp()
        modules = peers.npm("mcp", *PACKAGES)
        self.files = self.folder.resolve() / "files"
        self.files.mkdir()
        self.server = ["node", modules / "node_modules/.bin/mcp-server-filesystem", self.files]
        self.client = subprocess.Popen(["node", Path(__file__).resolve().with_name("mcp_client.mjs")],
                                       cwd=modules, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.client.communicate, timeout=60)

    def step(self, **step):
        print(json.dumps(step, default=str), file=self.client.stdin, flush=True)
        return json.loads(self.client.stdout.readline())

    def start(self, task, *flags):
        listed = self.step(open=task, command=[AALOG, "mcp", "--log", self.log, "--template", "notes",
                                               "--principal", "alice", "--task", task, *flags, "--", *self.server])
        self.assertIn("read_text_file", [tool["name"] for tool in listed["tools"]])

    def call(self, task, tool, name, **arguments):
        """Whether the call ran well, and its text."""
        result = self.step(on=task, tool=tool, arguments={"path": self.files / name, **arguments})
        return not result.get("isError"), result["content"][0]["text"]

    def finish(self, task):
        self.step(close=task)
        self.aalog("task-end", task, "--outcome", "success")

    def register(self):
        def grant(name, operation, pattern):
            return {"id": name, "operation": operation, "resources": [f"file://{self.files}/{pattern}"]}

        self.aalog("template", "add", self.write("notes.json", {
            "name": "notes", "version": 1,
            "grants": [grant("read", "read_text_file", "in.txt"), grant("write", "write_file", "out.txt"),
                       grant("mkdir", "create_directory", "*"),
                       {**grant("payroll", "read_text_file", "payroll.txt"), "keep": "month end"}],
            "ratchet": [{"when": {"grant": "payroll"}, "remove": ["write"]}]}))

    def test_record_review_approve_enforce(self):
        (self.files / "in.txt").write_text("hello")
        (self.files / "payroll.txt").write_text("salaries")
        self.register()
        for run in range(30):
            task = f"run-{run}"
            self.start(task)
            self.assertEqual(self.call(task, "read_text_file", "in.txt"), (True, "hello"))
            self.assertTrue(self.call(task, "write_file", "out.txt", content=task)[0])
            self.finish(task)

        self.start("running", "--enforce")
        review = self.one("review", "notes", "--min-days", "0")
        self.assertEqual(review["runs"]["successful"], 30)
        (proposal,) = [item for item in review["proposals"] if item["type"] == "revoke"]
        self.assertEqual(proposal["grant"], "mkdir")
        self.aalog("approve", proposal["id"], "--by", "bob")

        self.start("next", "--enforce")
        ran, text = self.call("next", "create_directory", "denied")
        self.assertFalse(ran)
        self.assertIn("not-granted", text)
        self.assertTrue(self.call("running", "create_directory", "kept")[0])
        self.assertEqual([path.name for path in self.files.iterdir() if path.is_dir()], ["kept"])

        self.assertTrue(self.call("next", "write_file", "out.txt", content="before")[0])
        self.assertEqual(self.call("next", "read_text_file", "payroll.txt"), (True, "salaries"))
        self.assertIn("(ratchet)", self.call("next", "write_file", "out.txt", content="after")[1])
        self.assertEqual((self.files / "out.txt").read_text(), "before")

        self.finish("running")
        self.finish("next")
        self.aalog("audit")
        self.aalog("verify")
