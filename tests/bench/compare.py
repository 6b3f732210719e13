#!/usr/bin/env python3
"""Runs aalog, DuckDB and indexed sqlite3 side by side on one history. Exits with 1 if their answers
differ; a missed target is only printed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import clients
import questions
from databases import Aalog, DuckDB, Peer, SQLite
from history import History, generate, parse_flags, scratch
from measure import FINDING, FINE, race
from report import duration, exit_on_failure, hardware, mebibytes, print_table, rate, verdict

TARGET_EVENTS = 1_000_000
LEVEL = 1.1  # within 10%

Line = list[str]


@dataclass
class Comparison:
    history: History
    rounds: int
    folder: Path

    def __post_init__(self) -> None:
        self.aalog = Aalog(self.folder / "aalog")
        self.duckdb = DuckDB(self.folder / "duckdb")
        self.all: list[Aalog | Peer] = [self.aalog, self.duckdb, SQLite(self.folder / "sqlite")]

    def lines(self) -> Iterator[Line]:
        loads = [partial(database.load, self.history) for database in self.all]
        loads.append(partial(clients.post_history, Aalog(self.folder / "served"), self.history))
        ingest, duckdb, sqlite, http = race(dict(enumerate(loads)), self.rounds).values()
        yield self.file_ingest(ingest, duckdb, sqlite)
        yield self.http_ingest(http, ingest)
        yield self.bytes_on_disk()
        yield from map(self.look_up, questions.look_ups(self.duckdb))
        yield self.count_by()
        self.aalog.run("template", "add", *self.history.templates)
        yield self.whole_log("review", FINDING, ingest)
        yield self.whole_log("audit", FINDING, ingest)
        yield self.whole_log("verify", FINE, ingest)

    def file_ingest(self, aalog: float, duckdb: float, sqlite: float) -> Line:
        return ["`ingest` of a file",
                *(rate(self.history.events, seconds) for seconds in (aalog, duckdb, sqlite)),
                verdict("Faster than DuckDB", aalog < duckdb), verdict("3 times", 3 * aalog <= duckdb)]

    def http_ingest(self, http: float, file: float) -> Line:
        events = self.history.events
        return [f"HTTP ingest, batches of {clients.BATCH}, {clients.CLIENTS} clients",
                rate(events, http), "", "",
                verdict("100,000/s, or half the file rate", events / http >= 100_000 or file / http >= 0.5),
                verdict("80% of the file rate", file / http >= 0.8)]

    def bytes_on_disk(self) -> Line:
        aalog, duckdb, sqlite = (database.size() for database in self.all)
        return ["Bytes on disk, all files", *map(mebibytes, (aalog, duckdb, sqlite)),
                verdict("Below DuckDB", aalog < duckdb), verdict("0.7 of it", aalog <= 0.7 * duckdb)]

    def times(self, question: questions.Question) -> list[float]:
        def lap(database: Aalog | Peer) -> float:
            return question.put_to(database).seconds

        question.check_agreement(*self.all)
        return list(race({each.name: partial(lap, each) for each in self.all}, self.rounds).values())

    def look_up(self, question: questions.Question) -> Line:
        aalog, duckdb, sqlite = self.times(question)
        return [question.title, *map(duration, (aalog, duckdb, sqlite)),
                verdict("Twice as fast as DuckDB", 2 * aalog <= duckdb),
                verdict("Level with sqlite3", aalog <= LEVEL * sqlite)]

    def count_by(self) -> Line:
        question = questions.count_by("template", "operation", "decision")
        aalog, duckdb, sqlite = self.times(question)
        return [question.title, *map(duration, (aalog, duckdb, sqlite)),
                verdict("Level with DuckDB", aalog <= LEVEL * duckdb),
                verdict("Twice as fast", 2 * aalog <= duckdb)]

    def whole_log(self, command: str, worst: int, ingest: float) -> Line:
        laps = {command: lambda: self.aalog.run(command, worst=worst).seconds}
        seconds = race(laps, self.rounds)[command]
        return [f"`{command}`", duration(seconds), "", "",
                verdict("Half the ingest's time", seconds <= ingest / 2),
                verdict("A tenth", seconds <= ingest / 10)]


def main() -> None:
    flags = parse_flags(__doc__, events=TARGET_EVENTS)
    with scratch(flags.folder) as folder:
        history = generate(folder, flags.events, flags.seed, "usual")
        comparison = Comparison(history, flags.rounds, folder)
        print(f"{history.events:,} events in {mebibytes(history.file.stat().st_size)}, "
              f"seed {flags.seed}; the median of {flags.rounds} after a warm-up.")
        if history.events != TARGET_EVENTS:
            print(f"The targets are set for {TARGET_EVENTS:,} events.")
        print(f"{hardware(folder)}.")
        print(", ".join(f"{each.name} {each.version()}" for each in comparison.all) + ".")
        print_table(["Measure", *(each.name for each in comparison.all), "Must reach", "Aim"],
                    comparison.lines())
    print("\nThe answers agree.")


if __name__ == "__main__":
    exit_on_failure(main)
