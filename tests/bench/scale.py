#!/usr/bin/env python3
"""Compares a long history with a tenth of it, and watches each command's heap on the long one. A
missed target is only printed."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import get_args

from databases import Aalog
from heaps import heaps
from history import History, Shape, generate, parse_flags, scratch
from measure import race
from questions import RANK
from report import MIB, duration, exit_on_failure, hardware, mebibytes, print_table, rate, verdict

HEAP_LIMIT = 256 * MIB


def some_task(log: Aalog) -> str:
    """Finished tasks are all as common, so the RANKth to start will do."""
    starts = log.run("query", "--kind", "task.start", "--limit", str(RANK), "--json").output
    return str(json.loads(starts.splitlines()[-1])["task"])


def look_up(log: Aalog, task: str) -> float:
    return log.run("task", task, "--json").seconds


def growth(folder: Path, short: History, long: History, rounds: int) -> Iterator[list[str]]:
    logs = {"short": Aalog(folder / "short"), "long": Aalog(folder / "long")}
    before, after = race({"short": partial(logs["short"].load, short),
                          "long": partial(logs["long"].load, long)}, rounds).values()
    yield ["`ingest` of a file", rate(short.events, before), rate(long.events, after),
           verdict("Rate within 20%", long.events / after >= 0.8 * short.events / before)]
    before, after = race({size: partial(look_up, log, some_task(log)) for size, log in logs.items()},
                         rounds).values()
    yield ["One task", duration(before), duration(after), verdict("Within twice", after <= 2 * before)]
    for log in logs.values():
        log.empty()


def print_heaps(folder: Path, shape: Shape, history: History) -> None:
    print_table([f"On the {shape} history", "Time", "Peak heap", "Must reach"],
                ([f"`{command}`", duration(watched.seconds), mebibytes(watched.heap),
                  verdict(f"{HEAP_LIMIT // MIB} MiB", watched.heap <= HEAP_LIMIT)]
                 for command, watched in heaps(Aalog(folder / shape), history)))


def main() -> None:
    flags = parse_flags(__doc__, events=10_000_000)
    with scratch(flags.folder) as folder:
        print(f"{flags.events:,} events, seed {flags.seed}; the median of {flags.rounds} after a "
              "warm-up, and one run for each heap.")
        print(f"{hardware(folder)}.\naalog {Aalog(folder).version()}.")
        print("In the sprawling history, no principal or resource comes twice, and no task ends.")
        for shape in get_args(Shape):
            history = generate(folder, flags.events, flags.seed, shape)
            if shape == "usual":
                tenth = generate(folder, max(flags.events // 10, 1), flags.seed, shape)
                print_table(["Measure", f"{tenth.events:,} events", f"{history.events:,} events",
                             "Must reach"], growth(folder, tenth, history, flags.rounds))
                tenth.file.unlink()
            print_heaps(folder, shape, history)


if __name__ == "__main__":
    exit_on_failure(main)
