"""From recording to enforcement, with the real MCP SDK client.

It talks to the real filesystem server on one machine, and then to stand-in tools beside a collector and real Squid.
"""

import json
import subprocess
import sys
from pathlib import Path

import peers
import stand_ins
from harness import AALOG, ROOT, LogTest
from squid import DecidingSquidTest
from stand_ins import CHAT, PAYOUTS, REPORT, SUPPORT, SUPPORT_HOST

PACKAGES = ("@modelcontextprotocol/sdk@1.32.3", "@modelcontextprotocol/server-filesystem@2026.8.31")


class ClientTest(LogTest):
    def setUp(self):
        super().setUp()
        self.modules = peers.npm("mcp", *PACKAGES)
        self.client = subprocess.Popen(["node", Path(__file__).resolve().with_name("mcp_client.mjs")],
                                       cwd=self.modules, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.client.communicate, timeout=60)

    def step(self, **step):
        print(json.dumps(step, default=str), file=self.client.stdin, flush=True)
        return json.loads(self.client.stdout.readline())

    def use_tool(self, task, tool, **arguments):
        """Whether the call ran well, and its text."""
        result = self.step(on=task, tool=tool, arguments=arguments)
        return not result.get("isError"), result["content"][0]["text"]


class Loop(ClientTest):
    def setUp(self):
        super().setUp()
        self.files = self.folder.resolve() / "files"
        self.files.mkdir()
        self.server = ["node", self.modules / "node_modules/.bin/mcp-server-filesystem", self.files]

    def start(self, task, *flags):
        listed = self.step(open=task, command=[AALOG, "mcp", "--log", self.log, "--template", "notes",
                                               "--principal", "alice", "--task", task, *flags, "--", *self.server])
        self.assertIn("read_text_file", [tool["name"] for tool in listed["tools"]])

    def call(self, task, tool, name, **arguments):
        return self.use_tool(task, tool, path=self.files / name, **arguments)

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


class Reconciliation(ClientTest, DecidingSquidTest):
    """The harness and Squid follow one state of the task, which the collector holds."""

    def start(self, task):
        template = json.loads((ROOT / "examples/nightly-reconciliation.json").read_text())
        token_file = self.write("harness.token", self.add_token("harness", components=["harness"]))
        self.start_all(template, [task])
        self.step(open=task, command=[
            AALOG, "mcp", "--log", self.folder / "harness", "--to", self.collector.url, "--token-file", token_file,
            "--enforce", "--task", task, "--template", template["name"], "--tools", stand_ins.TOOLS,
            "--", "env", f"HTTPS_PROXY={self.squid.url(f'Cred-{task}')}", sys.executable, stand_ins.__file__,
            str(self.origin.server_port)])

    def assert_support_is_closed(self, task):
        ran, text = self.use_tool(task, "support.open_case", url=SUPPORT, text="the account history")
        self.assertFalse(ran)
        self.assertIn("(ratchet)", text)
        self.assertEqual(self.request(task, "CONNECT", SUPPORT_HOST), (403, "ratchet"))

    def finish(self, task):
        self.step(close=task)
        self.as_broker(task, "task.end", outcome="success")
        self.ship_access_log()
        self.aalog("audit")
        self.aalog("verify")

    def test_the_protected_read_closes_both_ways_out(self):
        self.start("t")
        self.assertTrue(self.use_tool("t", "support.open_case", url=SUPPORT, text="Is the report late?")[0])
        self.assertEqual(self.request("t", "CONNECT", SUPPORT_HOST), (200, None))
        self.assertEqual(self.use_tool("t", "GET", url=REPORT), (True, "1,204 settlements"))
        self.assertEqual(self.request("t", "CONNECT", "api.processor.example:443"), (403, "ratchet"))
        self.assertIn("Memo", self.use_tool("t", "sql.query", url=PAYOUTS)[1])
        self.assert_support_is_closed("t")
        self.assertTrue(self.use_tool("t", "chat.post", url=CHAT, channel="#finance", text="All matched")[0])
        self.finish("t")
        self.assertEqual(self.origin.seen, [("POST", SUPPORT), ("CONNECT", SUPPORT_HOST), ("GET", REPORT),
                                            ("GET", PAYOUTS), ("POST", CHAT)])

        timeline = self.aalog("task", "t").stdout
        for row in r"DENIED .*support.open_case .*\n.*harness", r"DENIED .*CONNECT .*support.*\n.*network.*engine":
            self.assertRegex(timeline, row)
        summary = self.one("behalf", "alice")
        self.assertEqual((summary["denied"], summary["effects"]["connect"]["actions"], summary["gaps"]), (3, 1, []))
        coverage = self.one("coverage", "--strict")
        (numbers,) = [source["seq"] for source in coverage["sources"] if source["components"] == ["harness"]]
        self.assertEqual((numbers["missing"], numbers["repeated"], coverage["gaps"]), (0, 0, []))
        review = self.one("review", "--min-runs", "1", "--min-days", "0")
        self.assertEqual(review["runs"]["successful"], 1)
        self.assertNotIn("widen", [proposal["type"] for proposal in review["proposals"]])
        self.assertEqual({(item["operation"], item["reason"]) for item in review["withheld"] if item["type"] == "widen"},
                         {("support.open_case", "ratchet"), ("CONNECT", "ratchet")})

    def test_a_read_through_squid_binds_the_harness_and_outlasts_the_collector(self):
        self.start("t")
        self.assertTrue(self.use_tool("t", "sql.query", url=PAYOUTS)[0])
        self.assertEqual(self.request("t", "GET", REPORT), (200, None))
        self.assert_support_is_closed("t")

        self.collector.kill()
        self.assertFalse(self.use_tool("t", "sql.query", url=PAYOUTS)[0])
        self.assertEqual(self.request("t", "CONNECT", "chat.example:443"), (403, "other"))
        self.collector = self.serve(port=self.collector.port)
        self.assert_support_is_closed("t")
        self.assertEqual(self.request("t", "CONNECT", "chat.example:443"), (200, None))
        self.finish("t")
        self.assertEqual(self.origin.seen, [("GET", PAYOUTS), ("GET", REPORT), ("CONNECT", "chat.example:443")])
