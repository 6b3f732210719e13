"""The contenders. Each keeps its files in a folder of its own, and commits durably."""

import json
import os
import shutil
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from history import ROOT, History
from measure import FINE, Command, Failure, Timed, run

sys.path.append(str(ROOT / "tests" / "interop"))
import peers

AALOG = Path(os.environ.get("AALOG", ROOT / "build/aalog")).resolve()

Row = dict[str, Any]

# Every generated field but the payload, which aalog does not keep either. Ids are texts, since a
# sender may choose any.
COLUMNS = {
    **dict.fromkeys(["time", "expires"], "TIMESTAMP"),
    **dict.fromkeys(["kind", "component", "source", "id", "task", "template", "principal", "actor",
                     "trace_id", "span_id", "request", "credential", "key", "operation", "effect",
                     "resource", "decision", "reason", "outcome"], "VARCHAR"),
    **dict.fromkeys(["scope_requested", "scope_resolved"], "VARCHAR[]"),
    **dict.fromkeys(["template_version", "records", "bytes_out", "bytes_in"], "BIGINT"),
}


def quoted(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


class Database(ABC):
    name: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def loading(self, file: Path) -> Command: ...

    @abstractmethod
    def count(self) -> int:
        """The events that it holds."""

    def empty(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(mode=0o700)
        os.sync()  # so that the next commit does not pay for the deletion

    def check_holds(self, history: History) -> None:
        if (count := self.count()) != history.events:
            raise Failure(f"{self.name} holds {count} of {history.events} events")

    def load(self, history: History) -> float:
        """Seconds, starting from nothing."""
        self.empty()
        seconds = run(self.loading(history.file)).seconds
        self.check_holds(history)
        return seconds

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


class Aalog(Database):
    name = "aalog"

    def command(self, *arguments: str | Path) -> Command:
        return [AALOG, *arguments, "--log", self.folder]

    def run(self, *arguments: str | Path, worst: int = FINE) -> Timed:
        return run(self.command(*arguments), worst)

    @staticmethod
    def rows(output: str) -> list[Row]:
        return [json.loads(line) for line in output.splitlines()]

    def version(self) -> str:
        return run([AALOG, "--version"]).output.split()[1]

    def loading(self, file: Path) -> Command:
        return self.command("ingest", file)

    def count(self) -> int:
        kinds = self.rows(self.run("query", "--count-by", "kind", "--json").output)
        return sum(kind["count"] for kind in kinds)


class Peer(Database):
    program: Path

    def ask(self, sql: str) -> Timed:
        return run([*self.shell(), "-readonly", "-json", self.folder / "events.db", sql])

    def shell(self) -> Command:
        return [self.program, "-init", os.devnull, "-batch", "-bail"]

    @staticmethod
    def rows(output: str) -> list[Row]:
        # For no rows, sqlite3 prints nothing, and some versions of DuckDB print [{].
        return [] if output.strip() in ("", "[{]") else json.loads(output)

    def version(self) -> str:
        return run([self.program, "--version"]).output.split()[0].removeprefix("v")

    def count(self) -> int:
        return int(self.rows(self.ask("SELECT count(*) AS count FROM events").output)[0]["count"])


class DuckDB(Peer):
    name = "DuckDB"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.program = peers.conda("duckdb-cli") / "bin" / "duckdb"

    def loading(self, file: Path) -> Command:
        columns = ", ".join(f"{quoted(name)}: {quoted(kind)}" for name, kind in COLUMNS.items())
        return [*self.shell(), self.folder / "events.db",
                f"CREATE TABLE events AS FROM read_json({quoted(file)}, "
                f"format = 'newline_delimited', columns = {{{columns}}}); CHECKPOINT"]


class SQLite(Peer):
    name = "sqlite3"
    program = Path("sqlite3")

    def loading(self, file: Path) -> Command:
        """The shell imports no JSON, so each line goes through a view's trigger. Indexes are
        quickest to build last."""
        values = ", ".join(f"NEW.line ->> {quoted(name)}" for name in COLUMNS)
        indexes = [f"CREATE INDEX by_{name} ON events ({name})"
                   for name in ("principal", "task", "resource", "time")]
        return [*self.shell(), self.folder / "events.db",
                "PRAGMA synchronous = FULL", "PRAGMA cache_size = -262144", "BEGIN",
                f"CREATE TABLE events ({', '.join(COLUMNS)})",
                "CREATE TEMP VIEW lines (line) AS SELECT NULL",
                "CREATE TEMP TRIGGER parse INSTEAD OF INSERT ON lines "
                f"BEGIN INSERT INTO events VALUES ({values}); END",
                ".mode ascii", r'.separator "\037" "\n"',
                f".import --schema temp {json.dumps(str(file), ensure_ascii=False)} lines",
                *indexes, "COMMIT"]
