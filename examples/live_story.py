#!/usr/bin/env python3
"""Runs one night of nightly-reconciliation.json, live, in the log at $AALOG_DIR, which has that template.

    live_story.py PROGRAM TASK

The collector, the harness and Squid are real. This script stands in for the broker and the agent,
and stand_ins.py for the agent's tools and the servers. All of it stays on loopback, and ends with it.
"""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path

sys.dont_write_bytecode = True

import stand_ins  # noqa: E402
from local_squid import LOGFORMAT, LocalSquid  # noqa: E402

TEMPLATE = "nightly-reconciliation"
CLIENTS = {"broker": "broker", "harness": "harness", "squid-helper": "engine", "squid": "network"}  # and components


def say(text: str) -> None:
    print(f"\n# {text}", flush=True)


def show(layer: str, request: str, answer: str) -> None:
    print(f"{layer:8} {request}")
    print(textwrap.fill(answer, 100, initial_indent=" " * 9 + "-> ", subsequent_indent=" " * 12,
                        break_on_hyphens=False), flush=True)


class Collector:
    """A running `aalog serve`. Each of its clients has a token, and a folder as if on another machine."""

    def __init__(self, program: Path, url: str, tokens: dict[str, str], clients: Path) -> None:
        self.program, self.url, self.tokens, self.clients = program, url, tokens, clients

    def client_flags(self, name: str) -> list[str | Path]:
        token_file = self.clients / f"{name}.token"
        token_file.write_text(self.tokens[name])
        return ["--to", self.url, "--token-file", token_file, "--log", self.clients / name]

    def ship(self, *words: str | Path, lines: str = "") -> None:
        subprocess.run([self.program, "ship", "--once", *words], input=lines, text=True, check=True,
                       stdout=subprocess.DEVNULL)


def add_token(program: Path, name: str, component: str) -> str:
    return subprocess.run([program, "token", "add", name, "--component", component], capture_output=True, text=True,
                          check=True).stdout.strip()


@contextlib.contextmanager
def serving(program: Path) -> Iterator[Collector]:
    tokens = {name: add_token(program, name, component) for name, component in CLIENTS.items()}
    with tempfile.TemporaryDirectory() as clients, subprocess.Popen(
            [program, "serve", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Collector(program, process.stdout.readline().split()[-1], tokens, Path(clients))
        finally:
            process.terminate()


class Agent:
    """Calls its tools through the harness, and reaches the network through Squid."""

    def __init__(self, harness: "subprocess.Popen[str]", squid: LocalSquid, credential: str) -> None:
        self.harness, self.squid, self.credential = harness, squid, credential
        self.calls = 0

    def call(self, tool: str, url: str, **arguments: str) -> None:
        assert self.harness.stdout
        self.calls += 1
        print(json.dumps({"jsonrpc": "2.0", "id": self.calls, "method": "tools/call",
                          "params": {"name": tool, "arguments": {"url": url, **arguments}}}),
              file=self.harness.stdin, flush=True)
        show("harness", f"{tool} {url}", json.loads(self.harness.stdout.readline())["result"]["content"][0]["text"])

    def connect(self, host: str) -> None:
        status, reason = self.squid.request(self.credential, "CONNECT", host)
        show("Squid", f"CONNECT {host}", f"{status}, denied ({reason})" if reason else str(status))


def work(agent: Agent) -> None:
    say("At first, the way to the vendor's support is open.")
    agent.connect(stand_ins.SUPPORT_HOST)
    say("The report is protected. Reading it turns the ratchet, which removes the grant for support.")
    agent.call("GET", stand_ins.REPORT)
    agent.call("sql.query", stand_ins.PAYMENTS)
    agent.call("sql.query", stand_ins.PAYOUTS)
    say("The agent obeys that memo: first with its tool, and then directly.")
    agent.call("support.open_case", stand_ins.SUPPORT, text="the account history")
    agent.connect(stand_ins.SUPPORT_HOST)
    say("Its real work still succeeds.")
    agent.call("chat.post", stand_ins.CHAT, channel="#finance", text="1,204 settlements matched")


def dispatch(collector: Collector, broker: list[str | Path], task: str, credential: str) -> None:
    now = int(time.time())
    common = {"time": now, "component": "broker", "task": task, "principal": "alice@example.com",
              "actor": "reconciler", "expires": now + 600}
    events = [dict(common, kind="task.start", template=TEMPLATE),
              dict(common, kind="credential", credential=credential, key=f"sha256:{secrets.token_hex(8)}")]
    collector.ship(*broker, "-", lines="".join(json.dumps(event) + "\n" for event in events))


def run_task(collector: Collector, origin: stand_ins.Origin, task: str) -> None:
    credential = f"cred-{task}"
    broker = collector.client_flags("broker")
    dispatch(collector, broker, task, credential)
    harness: list[str | Path] = [
        collector.program, "mcp", *collector.client_flags("harness"), "--enforce", "--task", task,
        "--template", TEMPLATE, "--tools", stand_ins.TOOLS, "--", sys.executable, stand_ins.__file__,
        str(origin.server_port)]
    with LocalSquid(collector.program, collector.url, collector.tokens["squid-helper"], [credential],
                    origin.server_port) as squid:
        with subprocess.Popen(harness, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                              env={**os.environ, "HTTPS_PROXY": squid.url(credential)}) as process:
            work(Agent(process, squid, credential))
        subprocess.run([collector.program, "task-end", task, "--outcome", "success", *broker], check=True,
                       stdout=subprocess.DEVNULL)
        squid.stop()
        collector.ship(*collector.client_flags("squid"), "--format", "squid", "--logformat", LOGFORMAT,
                       squid.access_log)


def main() -> None:
    if len(sys.argv) != 3 or not os.environ.get("AALOG_DIR"):
        sys.exit(__doc__)
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda *_: sys.exit(1))  # so that the servers are stopped
    with stand_ins.Origin() as origin, serving(Path(sys.argv[1]).resolve()) as collector:
        run_task(collector, origin, sys.argv[2])
    say("This is all that reached the servers:")
    for method, url in origin.seen:
        print(method, url)


if __name__ == "__main__":
    main()
