#!/usr/bin/env python3
"""Durable decisions of the AuthZEN endpoint, on a collector that holds a generated history."""

import contextlib
import itertools
import json
import selectors
import socket
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clients import receive, serving
from databases import Aalog
from history import generate, parse_flags, scratch
from measure import Failure
from report import duration, exit_on_failure, hardware, print_table, verdict

CLIENTS = 32
TARGET = 3000
EVALUATION = "/access/v1/evaluation"
TEMPLATE = {
    "name": "fetching", "version": 1,
    "grants": [{"id": f"site-{number}", "operation": "GET", "effects": ["read"], "max_uses": 10 ** 9,
                "resources": [f"https://site-{number}.example/**"]} for number in range(20)],
    "deny": [{"id": "admin", "resources": ["https://**/admin/**"]}],
    "ratchet": [{"when": {"classification": "secret"}, "remove": ["site-0"]}],
}


@dataclass(frozen=True)
class Collector:
    port: int
    token: str

    def request(self, path: str, body: object) -> bytes:
        text = json.dumps(body)
        return (f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self.token}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(text)}\r\n\r\n{text}").encode()

    def connect(self) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection


def url(number: int) -> str:
    return f"https://site-{number % 20}.example/pages/{number}"


def action(task: str, number: int) -> dict[str, object]:
    return {"time": time.time(), "kind": "action", "component": "engine", "task": task, "id": f"{task}-{number}",
            "request": f"{task}-{number}", "operation": "GET", "effect": "read", "resource": url(number),
            "decision": "allow"}


def evaluation(task: str, number: int) -> dict[str, object]:
    return {"subject": {"type": "credential", "id": f"login-{task}"},
            "action": {"name": "GET", "properties": {"effect": "read"}},
            "resource": {"type": "uri", "id": url(number)}}


def dispatch(log: Aalog, file: Path, tasks: dict[str, int]) -> None:
    """Starts each task, with its credential and so many earlier actions."""
    with open(file, "w") as out:
        for task, actions in tasks.items():
            broker: dict[str, object] = {"time": time.time(), "component": "broker", "task": task}
            events = [dict(broker, kind="task.start", template=TEMPLATE["name"], principal="alice"),
                      dict(broker, kind="credential", credential=f"login-{task}")]
            for event in itertools.chain(events, (action(task, number) for number in range(actions))):
                print(json.dumps(event), file=out)
    log.run("ingest", str(file))


def check(replies: list[bytes], wanted: str) -> None:
    for reply in replies:
        if not reply.startswith(b"HTTP/1.1 200") or json.loads(reply.partition(b"\r\n\r\n")[2])[wanted] != 1:
            raise Failure(f"aalog serve answered {reply!r}")


def rate_of(collector: Collector, requests: list[bytes]) -> float:
    """Each client waits for its answer before it asks again. One thread plays them all."""
    replies: list[bytes] = []
    unsent = iter(requests)
    with contextlib.ExitStack() as stack, selectors.DefaultSelector() as selector:
        connections = [stack.enter_context(collector.connect()) for _ in range(CLIENTS)]
        start = time.perf_counter()
        for connection, request in zip(connections, unsent):
            selector.register(connection, selectors.EVENT_READ, connection)
            connection.sendall(request)
        while len(replies) < len(requests):
            for key, _ in selector.select():
                replies.append(receive(key.data))
                key.data.sendall(next(unsent, b""))
        seconds = time.perf_counter() - start
    check(replies, "decision")
    return len(requests) / seconds


def medians(collector: Collector, tasks: list[str], count: int) -> tuple[float, float]:
    """Of a decision and of a one-event post. They take turns, so both meet the same disk."""
    times: tuple[list[float], list[float]] = ([], [])
    with collector.connect() as connection:
        for number, task in zip(range(count), itertools.cycle(tasks)):
            asked = (collector.request(EVALUATION, evaluation(task, number)),
                     collector.request("/v1/events", action(f"beside-{tasks[0]}", number)))
            for taken, request, wanted in zip(times, asked, ("decision", "accepted")):
                start = time.perf_counter()
                connection.sendall(request)
                reply = receive(connection)
                taken.append(time.perf_counter() - start)
                check([reply], wanted)
    return statistics.median(times[0]), statistics.median(times[1])


def row(collector: Collector, name: str, tasks: list[str], count: int, rounds: int) -> list[str]:
    requests = [collector.request(EVALUATION, evaluation(task, number))
                for number, task in zip(range(count), itertools.cycle(tasks))]
    rate = statistics.median([rate_of(collector, requests) for _ in range(rounds + 1)][1:])
    decision, post = medians(collector, tasks, max(count // 10, 1))
    return [name, f"{rate:,.0f}", verdict(f"{TARGET:,}/s", rate >= TARGET), f"{decision * 1000:.2f} ms",
            f"{post * 1000:.2f} ms", verdict("Within twice", decision <= 2 * post)]


def first_decisions(collector: Collector, kinds: dict[str, list[str]]) -> Iterator[list[str]]:
    for name, tasks in kinds.items():
        yield [name, duration(medians(collector, tasks, min(len(tasks), 50))[0])]


def main() -> None:
    flags = parse_flags(__doc__, events=1_000_000)
    long_actions, count = flags.events // 20, flags.events // 100
    kinds = {"One short task": ["short"], f"One task of {long_actions:,} events": ["long"],
             f"{count // 10:,} tasks": [f"many-{number}" for number in range(count // 10)]}
    with scratch(flags.folder) as folder:
        log = Aalog(folder / "log")
        log.load(generate(folder, flags.events, flags.seed, "usual"))
        (folder / "fetching.json").write_text(json.dumps(TEMPLATE))
        log.run("template", "add", str(folder / "fetching.json"))
        dispatch(log, folder / "tasks.jsonl",
                 {task: long_actions * (task == "long") for tasks in kinds.values() for task in tasks})
        token = log.run("token", "add", "bench", "--component=engine").output.strip()
        print(f"{flags.events:,} events, seed {flags.seed}; the median of {flags.rounds} after a warm-up.")
        print(f"{hardware(folder)}.\naalog {log.version()}.")
        with serving(log) as port:
            collector = Collector(port, token)
            print_table(["Asked about", "The first decision after a start of serve"], first_decisions(collector, kinds))
            print_table(["Asked about", f"A second, from {CLIENTS} clients", "Must reach", "One client's median",
                         "A one-event post", "Must be"],
                        (row(collector, name, tasks, count, flags.rounds) for name, tasks in kinds.items()))


if __name__ == "__main__":
    exit_on_failure(main)
