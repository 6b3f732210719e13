"""Drives `aalog hook` and `aalog mcp` as their clients do. The hook's inputs follow Claude Code's documented format."""

import json
import os
import select
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from harness import AALOG
from serving import PATIENCE, ServeTest, wait_for

SCRIPTED = Path(__file__).resolve().with_name("mcp_scripted.py")
ENFORCE = ("--template", "work", "--principal", "alice", "--enforce")
TEMPLATE = {
    "name": "work", "version": 1,
    "grants": [{"id": "payroll", "operation": "*", "effects": ["read"], "resources": ["file:///w/payroll/**"]},
               {"id": "notes", "operation": "*", "effects": ["read"], "resources": ["file:///w/notes/**"]},
               {"id": "prompts", "operation": "prompts/get", "resources": ["file:///w/prompts/*"]},
               {"id": "post", "operation": "post"}, {"id": "build", "operation": "build"}],
    "ratchet": [{"when": {"grant": "payroll"}, "remove": ["post"]}],
}


def hook_input(name, session="s", **members):
    return json.dumps({"session_id": session, "cwd": "/w", "hook_event_name": name, **members})


def call_input(tool, session="s", **arguments):
    return hook_input("PreToolUse", session, tool_name=tool, tool_input=arguments)


def request(number, method, script=None, **params):
    """`script` is for mcp_scripted.py."""
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": {**params, "_meta": script or {}}}


def tool_request(number, tool, script=None, **arguments):
    return request(number, "tools/call", script, name=tool, arguments=arguments)


def is_denial(answer):
    return "Denied by aalog" in json.dumps(answer)


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def status_of(pid):
    return dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())


def is_running(pid):
    try:
        return not status_of(pid)["State"].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return False


class McpClient:
    def __init__(self, test, *flags, server=None, **options):
        test.clients += 1
        self.received = test.write(f"received-{test.clients}", "")
        self.process = test.start("mcp", *flags, "--", *(server or (sys.executable, SCRIPTED, self.received)),
                                  bufsize=0, **options)
        self.unread = b""

    def send(self, *messages):
        lines = (message if isinstance(message, str) else json.dumps(message) for message in messages)
        data = memoryview("".join(line + "\n" for line in lines).encode())
        while data:
            data = data[self.process.stdin.write(data):]

    def read(self):
        """The next message, or None after the last."""
        while b"\n" not in self.unread:
            if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
                raise AssertionError("aalog mcp is silent")
            if not (more := os.read(self.process.stdout.fileno(), 1 << 16)):
                return None
            self.unread += more
        line, _, self.unread = self.unread.partition(b"\n")
        return json.loads(line)

    def ask(self, message):
        self.send(message)
        return self.read()

    def tools_run(self):
        messages = map(json.loads, self.received.read_text().splitlines())
        return [message["params"]["name"] for message in messages if message["method"] == "tools/call"]

    def close(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


class EnforcingTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.clients = 0
        self.processes = ExitStack()
        self.addCleanup(self.await_no_process)
        self.addCleanup(self.processes.close)
        self.aalog("template", "add", self.write("work.json", TEMPLATE))

    def processes_left(self):
        """Describes those that `start` started, and their descendants. They all work in the scratch folder."""
        left = []
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(entry / "cwd") == str(self.folder.resolve()):
                    command = (entry / "cmdline").read_text(errors="replace").replace("\0", " ")
                    left.append(f"{entry.name}, {status_of(entry.name)['State']}: {command}")
        return left

    def await_no_process(self):
        try:
            wait_for(lambda: not self.processes_left(), "the end of what was left recording")
        except AssertionError as error:
            raise AssertionError(f"{error}: {self.processes_left()}") from None

    def start(self, *words, **options):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([AALOG, *map(str, words)], env=self.environment(), cwd=self.folder,
                                   **{**streams, **options})
        self.processes.enter_context(process)
        self.processes.callback(process.kill)
        return process

    def start_hook(self, text, *flags, **options):
        with open(self.write("hook-input", text), "rb") as stdin:
            (self.folder / "hook-input").unlink()
            return self.start("hook", *flags, stdin=stdin, **options)

    def blocks(self, hook):
        """Whether a client would keep the call from running."""
        status = hook.wait(PATIENCE)
        if status == 2:
            return bool(hook.stderr.read())
        return status == 0 and b'"deny"' in hook.stdout.read()

    def hook(self, name, session="s", flags=ENFORCE, **members):
        return self.aalog("hook", *flags, stdin=hook_input(name, session, **members)).stdout

    def denial(self, tool, session="s", flags=ENFORCE, **arguments):
        """The reason for which the hook denies a call, or None."""
        answer = self.aalog("hook", *flags, stdin=call_input(tool, session, **arguments)).stdout
        return answer.partition("Denied by aalog (")[2].partition(")")[0] if answer else None

    def outcomes(self):
        return [(row["operation"], row["outcome"]) for row in self.rows("query", "--kind", "action")
                if "outcome" in row]
