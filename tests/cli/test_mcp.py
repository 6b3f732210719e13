"""`aalog mcp` and `task-end`, before a stand-in server. tests/interop/ has the real one."""

import json
import subprocess
import sys
import time
from pathlib import Path

from harness import AALOG, event
from serving import ServeTest

SERVER = ("--", sys.executable, Path(__file__).resolve().with_name("mcp_standin.py"))
ENFORCE = ("--template", "docs", "--principal", "alice", "--enforce")
TEMPLATE = {
    "name": "docs", "version": 1,
    "grants": [
        {"id": "read", "operation": "read_*", "resources": ["file:///srv/docs/*"]},
        {"id": "secrets", "operation": "read_text_file", "resources": ["file:///srv/secret/*"]},
        {"id": "write", "operation": "write_file"},
        {"id": "move", "operation": "move_file", "approval": True},
        {"id": "mail", "operation": "send", "effects": ["create"], "recipients": ["*@example.com"]},
    ],
    "ratchet": [{"when": {"grant": "secrets"}, "remove": ["write"]}],
}


def request(tool, **arguments):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                       "params": {"name": tool, "arguments": arguments}})


class Client:
    def __init__(self, test, *flags):
        self.process = subprocess.Popen([AALOG, "mcp", *flags, *SERVER], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                        encoding="utf-8", env=test.environment())
        self.test = test
        test.addCleanup(self.close)

    def send(self, line):
        print(line, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def call(self, tool, **arguments):
        """"ran" if the server got the very line, and otherwise the denial."""
        line = request(tool, **arguments)
        text = self.send(line)["result"]["content"][0]["text"]
        return "ran" if text == line + "\n" else text

    def close(self):
        if self.process.returncode is None:
            _, complaints = self.process.communicate(timeout=60)
            self.test.assertEqual(self.process.returncode, 0, complaints)


class HarnessTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.aalog("template", "add", self.write("docs.json", TEMPLATE))

    def records(self, kind, *flags):
        lines = self.aalog("export", "--format", "jsonl", *flags).stdout.splitlines()
        events = (json.loads(line) for line in lines)
        return [item for item in events if item["kind"] == kind]

    def approve(self, denied):
        bound = {key: denied[key] for key in ("task", "request", "params")}
        self.ingest([{**event(kind="approval", component="broker", decision="allow", approver="bob", **bound),
                      "time": time.time()}])


class Recording(HarnessTest):
    def test_a_run_is_a_task_and_keeps_no_payload(self):
        client = Client(self, "--principal", "alice")
        self.assertEqual(client.call("write_file", path="/srv/a/../b", content="Qx7-marker"), "ran")
        self.assertEqual(client.call("read_text_file", path="/srv/fails"), "ran")
        client.close()
        outcomes = [(item["resource"], item["effect"], item["outcome"])
                    for item in self.records("action") if "outcome" in item]
        self.assertEqual(outcomes, [("file:///srv/b", "write", "success"),
                                    ("file:///srv/fails", "read", "failure")])
        self.assertEqual((len(self.records("task.start")), len(self.records("task.end"))), (1, 1))
        self.assertNotIn("Qx7-marker", self.aalog("export", "--format", "jsonl").stdout)

    def test_it_marks_what_the_template_would_deny(self):
        client = Client(self, "--template", "docs")
        self.assertEqual(client.call("read_text_file", path="/etc/hosts"), "ran")
        client.close()
        self.assertEqual(self.records("action")[0]["attrs"]["would_deny"], "not-granted")

    def test_other_messages_pass_unchanged(self):
        line = '{"jsonrpc":"2.0",  "id":"é","method":"tools/list","params":{"n":1.50}}'
        self.assertEqual(Client(self, *ENFORCE).send(line)["result"]["content"][0]["text"], line + "\n")

    def test_a_missing_server_is_named(self):
        self.assertIn("no-such-server", self.aalog("mcp", "--", "no-such-server", status=3).stderr)


class Enforcing(HarnessTest):
    def test_it_denies_by_default(self):
        client = Client(self, *ENFORCE)
        self.assertEqual(client.call("read_text_file", path="/srv/docs/a"), "ran")
        for tool, arguments in (("edit_file", {"path": "/srv/docs/a"}),
                                ("read_text_file", {"path": "/srv/docs/../other"}),
                                ("read_text_file", {"path": "srv/docs/a"}),
                                ("read_multiple_files", {"paths": ["/srv/docs/a", "/etc/hosts"]})):
            self.assertIn("(not-granted)", client.call(tool, **arguments))
        self.assertIn("log's folder", client.call("write_file", path=str(self.log / "x")))

    def test_repeated_keys_are_refused(self):
        line = request("read_text_file", path="/srv/docs/a")[:-3] + ', "path": "/etc/hosts"}}}'
        self.assertIn("Denied", Client(self, *ENFORCE).send(line)["result"]["content"][0]["text"])

    def test_the_ratchet_binds_other_servers_and_restarts(self):
        joined = (*ENFORCE, "--task", "t1")
        reader, writer = Client(self, *joined), Client(self, *joined)
        self.assertEqual(writer.call("write_file", path="/srv/out"), "ran")
        self.assertEqual(reader.call("read_text_file", path="/srv/secret/pay"), "ran")
        self.assertIn("(ratchet)", writer.call("write_file", path="/srv/out"))
        reader.close()
        writer.close()
        again = Client(self, *joined)
        self.assertIn("(ratchet)", again.call("write_file", path="/srv/out"))
        self.aalog("task-end", "t1", "--outcome", "success")
        self.assertIn("(expired)", again.call("read_text_file", path="/srv/docs/a"))
        self.aalog("audit")

    def test_an_approval_covers_one_call_with_its_parameters(self):
        client = Client(self, *ENFORCE, "--task", "t1")
        move = {"source": "/srv/a", "destination": "/srv/b"}
        self.assertIn("(approval)", client.call("move_file", **move))
        self.approve(self.records("action")[0])
        self.assertIn("(approval)", client.call("move_file", **{**move, "destination": "/srv/c"}))
        self.assertEqual(client.call("move_file", **move), "ran")
        self.assertIn("(approval)", client.call("move_file", **move))

    def test_a_task_expires(self):
        self.aalog("template", "add", self.write("v2.json", {**TEMPLATE, "version": 2, "max_seconds": 60}))
        self.ingest([event(kind="task.start", component="broker", task="old", template="docs",
                           template_version=2, principal="alice")])
        client = Client(self, *ENFORCE, "--task", "old")
        self.assertIn("(expired)", client.call("read_text_file", path="/srv/docs/a"))

    def test_a_tools_file_gives_effect_and_recipient(self):
        tools = self.write("tools.json", {"send": {"effect": "create", "recipient": "to"}})
        client = Client(self, *ENFORCE, "--tools", tools)
        self.assertEqual(client.call("send", to="bob@example.com"), "ran")
        self.assertEqual(client.call("send", to=["bob@example.com", "al@example.com"]), "ran")
        for to in ("eve@else.example", "eve@else.example,bob@example.com", ["bob@example.com", "eve@else.example"]):
            self.assertIn("(not-granted)", client.call("send", to=to))


class ToCollector(HarnessTest):
    def remote(self, collector):
        return ("--log", self.folder / "local", "--to", collector.url,
                "--token-file", self.write("token", collector.token))

    def test_a_call_that_cannot_be_recorded_does_not_run(self):
        collector = self.serve()
        client = Client(self, *ENFORCE, *self.remote(collector))
        self.assertEqual(client.call("read_text_file", path="/srv/docs/a"), "ran")
        self.assertEqual(self.records("action")[0]["decision"], "allow")
        collector.stop()
        self.assertIn("has been away", client.call("read_text_file", path="/srv/docs/a"))

    def test_a_backlog_is_split_to_fit_and_the_url_may_name_the_route(self):
        collector = self.serve()
        collector.stop()
        client = Client(self, *self.remote(collector))
        for _ in range(10):
            client.call("read_text_file", path="/srv/docs/a")
        client.close()
        collector = self.serve(config="[limits]\nbody_size = 2 KiB\n")
        collector.url += "/v1/events/"
        client = Client(self, *ENFORCE, *self.remote(collector))
        self.assertEqual(client.call("read_text_file", path="/srv/docs/a"), "ran")
        self.assertEqual(len(self.records("action")), 22)

    def test_records_wait_while_the_collector_is_away(self):
        collector = self.serve()
        collector.stop()
        client = Client(self, "--task", "t1", *self.remote(collector))
        self.assertEqual(client.call("read_text_file", path="/srv/docs/a"), "ran")
        client.close()
        self.aalog("task-end", "t1", *self.remote(collector), status=3)
        collector = self.serve()
        collector.token = self.add_token("harness-only", components=["harness"])
        Client(self, *self.remote(collector)).close()
        collector.token = self.add_token("broker-only", components=["broker"])
        self.aalog("task-end", "t2", *self.remote(collector))
        self.assertLessEqual({"t1", "t2"}, {item["task"] for item in self.records("task.end")})
        self.assertEqual([item.get("outcome") for item in self.records("action")], [None, "success"])


class Hook(HarnessTest):
    """The inputs are written from Claude Code's documented format."""

    def hook(self, name, *flags, status=0, **members):
        text = json.dumps({"session_id": "s1", "cwd": "/srv/docs", "hook_event_name": name, **members})
        return self.aalog("hook", *flags, stdin=text, status=status).stdout

    def test_a_session_is_a_task(self):
        call = {"tool_name": "Edit", "tool_use_id": "u1",
                "tool_input": {"file_path": "a.md", "new_string": "Qx7-marker"}}
        self.hook("SessionStart", "--principal", "alice")
        self.assertEqual(self.hook("PreToolUse", **call), "")
        self.hook("PostToolUse", tool_response={"ok": True}, **call)
        self.hook("SessionEnd")
        last = self.records("action")[-1]
        self.assertEqual((last["task"], last["effect"], last["resource"], last["outcome"]),
                         ("s1", "update", "file:///srv/docs/a.md", "success"))
        self.assertEqual(len(self.records("task.end")), 1)
        self.assertNotIn("Qx7-marker", self.aalog("export", "--format", "jsonl").stdout)

    def test_a_saved_call_names_the_same_resource(self):
        for number, (tool, arguments) in enumerate([
                ("Read", {"file_path": "a.txt"}), ("Read", {"file_path": "/srv/x/../b#1"}), ("Grep", {}),
                ("WebFetch", {"url": "data:text/plain,Qx7-marker"}), ("Bash", {"command": "sudo git status"})]):
            call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"u{number}"}
            self.hook("PreToolUse", **call)
            saved = {"session_id": "saved", "cwd": "/srv/docs", "hook_event_name": "PreToolUse", **call}
            self.aalog("ingest", "--format", "claude-hook", "-", stdin=json.dumps(saved))
        live, saved = ([(item["effect"], item["resource"]) for item in self.records("action") if item["task"] == task]
                       for task in ("s1", "saved"))
        self.assertEqual(saved, live)
        self.assertEqual(saved[0], ("read", "file:///srv/docs/a.txt"))

    def test_it_enforces(self):
        grant = {"id": "read", "operation": "Read", "resources": ["file:///srv/docs/*"]}
        self.aalog("template", "add", self.write("v2.json", {"name": "docs", "version": 2, "grants": [grant]}))

        def read(path):
            return self.hook("PreToolUse", *ENFORCE, tool_name="Read", tool_input={"file_path": path})

        self.assertEqual(read("/srv/docs/a.md"), "")
        self.assertEqual(json.loads(read("/etc/hosts"))["hookSpecificOutput"]["permissionDecision"], "deny")

    def allows(self, tool, **arguments):
        return self.hook("PreToolUse", *ENFORCE, tool_name=tool, tool_input=arguments) == ""

    def test_what_could_lead_elsewhere_is_denied(self):
        self.aalog("template", "add", self.write("v2.json", {"name": "docs", "version": 2, "grants": [
            {"id": "web", "operation": "WebFetch", "resources": ["https://a.example/r/**", "file:///**"]},
            {"id": "search", "operation": "G*"}, {"id": "read", "operation": "Read"}]}))
        self.assertTrue(self.allows("WebFetch", url="https://a.example/r/a?b#c"))
        for url in ("https://a.example/r/..\\x", "https://a.example/r/.\t./x", f"file://{self.log}/x#a"):
            self.assertFalse(self.allows("WebFetch", url=url), url)
        self.assertTrue(self.allows("Glob", pattern="**/*.md"))
        self.assertFalse(self.allows("Glob", pattern="{/etc,docs}/*"))
        self.assertFalse(self.allows("Grep", path=str(self.folder)))
        self.assertTrue(self.allows("Read", file_path="cl\u00e9"))
        self.assertFalse(self.allows("Read", file_path="cle\u0301"))

    def test_a_search_above_a_protected_folder_turns_the_ratchet(self):
        self.aalog("template", "add", self.write("v2.json", {"name": "docs", "version": 2, "grants": [
            {"id": "search", "operation": "Grep"}, {"id": "write", "operation": "Write"},
            {"id": "secrets", "operation": "*", "effects": ["read"], "resources": ["file:///srv/secret/**"]}],
            "ratchet": TEMPLATE["ratchet"]}))
        for folder, may_write in ("/srv/docs", True), ("/srv", False):
            self.assertTrue(self.allows("Grep", path=folder))
            self.assertEqual(self.allows("Write", file_path="out"), may_write)

    def test_an_approved_call_passes_the_audit(self):
        call = {"tool_name": "move_file", "tool_input": {"source": "/srv/a", "destination": "/srv/b"}}
        self.assertIn("(approval)", self.hook("PreToolUse", *ENFORCE, tool_use_id="u1", **call))
        self.approve(self.records("action")[0])
        self.assertEqual(self.hook("PreToolUse", *ENFORCE, tool_use_id="u2", **call), "")
        self.hook("PostToolUse", *ENFORCE, tool_use_id="u2", tool_response={}, **call)
        self.aalog("audit")

    def test_trouble_blocks_only_when_enforcing(self):
        self.aalog("hook", *ENFORCE, stdin="{", status=2)
        self.aalog("hook", stdin="{", status=3)
