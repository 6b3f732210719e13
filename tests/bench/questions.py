"""What the contenders are asked, and how their answers are brought to one form."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from databases import Aalog, Database, Peer, Row, quoted
from measure import Failure, Timed

RANK = 1000

Answer = Counter[tuple[str | None, ...]]
Reader = Callable[[list[Row]], Answer]

VOLUMES = ("records", "bytes_out", "bytes_in")


@dataclass(frozen=True)
class Question:
    title: str
    arguments: list[str]
    read_aalog: Reader
    sql: str
    read_peer: Reader

    def put_to(self, database: Aalog | Peer) -> Timed:
        if isinstance(database, Aalog):
            return database.run(*self.arguments, "--json")
        return database.ask(self.sql)

    def answer_of(self, database: Aalog | Peer) -> Answer:
        read = self.read_aalog if isinstance(database, Aalog) else self.read_peer
        return +read(database.rows(self.put_to(database).output))  # + drops the zeros

    def check_agreement(self, first: Aalog | Peer, *others: Aalog | Peer) -> None:
        expected = self.answer_of(first)
        if not expected:
            raise Failure(f"{self.title}: {first.name} has no answer")
        for other in others:
            if (answer := self.answer_of(other)) != expected:
                raise Failure(f"{self.title}: the answers differ. {surplus(first, expected, answer)}; "
                              f"{surplus(other, answer, expected)}")


def surplus(database: Database, answer: Answer, other: Answer) -> str:
    return f"{database.name} has more of {(answer - other).most_common(3)}"


def sums(rows: list[Row], names: tuple[str, ...], figures: tuple[str, ...]) -> Answer:
    answer = Answer()
    for row in rows:
        for figure in figures:
            answer[(*(row.get(name) for name in names), figure)] += int(row.get(figure) or 0)
    return answer


def actions_where(condition: str) -> str:
    """Two components report each action, and aalog counts it once."""
    columns = ", ".join(f"max({name}) AS {name}" for name in
                        ("principal", "actor", "operation", "effect", "decision", *VOLUMES))
    return f"(SELECT {columns} FROM events WHERE {condition} AND kind = 'action' GROUP BY task, request)"


def one_principal(principal: str) -> Question:
    def read(rows: list[Row]) -> Answer:
        return sums(rows, ("decision", "effect"), ("actions", *VOLUMES))

    def read_totals(rows: list[Row]) -> Answer:
        allowed = [{"decision": "allow", "effect": effect, **figures}
                   for effect, figures in rows[0]["effects"].items()]
        return read([*allowed, {"decision": "deny", "actions": rows[0]["denied"]}])

    volumes = ", ".join(f"sum({name}) AS {name}" for name in VOLUMES)
    return Question("One principal", ["behalf", principal], read_totals,
                    "SELECT decision, CASE decision WHEN 'allow' THEN effect END AS effect, "
                    f"count(*) AS actions, {volumes} "
                    f"FROM {actions_where(f'principal = {quoted(principal)}')} GROUP BY 1, 2", read)


def one_task(task: str) -> Question:
    names = ("kind", "component", "request", "operation", "effect", "resource", "decision")

    def read(events: list[Row]) -> Answer:
        return Answer(tuple(event.get(name) for name in names) for event in events)

    def read_timeline(steps: list[Row]) -> Answer:
        return read([{**step, "component": component} for step in steps if step["type"] != "task"
                     for component in step.get("components", [step["component"]])])

    return Question("One task", ["task", task], read_timeline,
                    f"SELECT * FROM events WHERE task = {quoted(task)} ORDER BY time", read)


CHANGES = "effect IN ('create', 'update', 'delete')"


def who_changed(resource: str) -> Question:
    def read(rows: list[Row]) -> Answer:
        return sums(rows, ("principal", "actor", "operation"), ("changes", "denied"))

    return Question("Who changed one resource", ["resource", resource, "--changes"],
                    lambda rows: read(rows[0]["who"]),
                    "SELECT principal, actor, operation, "
                    "count(*) FILTER (WHERE decision = 'allow') AS changes, "
                    "count(*) FILTER (WHERE decision = 'deny') AS denied "
                    f"FROM {actions_where(f'resource = {quoted(resource)} AND {CHANGES}')} "
                    "GROUP BY 1, 2, 3", read)


def count_by(*names: str) -> Question:
    def read(rows: list[Row]) -> Answer:
        return sums(rows, names, ("count",))

    fields = ",".join(names)
    return Question(f"`--count-by {fields}`", ["query", "--count-by", fields], read,
                    f"SELECT {fields}, count(*) AS count FROM events GROUP BY {fields} "
                    "ORDER BY count DESC", read)


def ranked(peer: Peer, column: str, condition: str) -> str:
    """The RANKth most common value, or the last of fewer. Should it have no event that meets the
    condition, the nearest before it that has: an empty answer would be no test."""
    rows = peer.rows(peer.ask(
        f"SELECT {column} AS value, count(*) FILTER (WHERE {condition}) AS fitting FROM events "
        f"WHERE {column} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {RANK}").output)
    values: list[str] = [row["value"] for row in rows if int(row["fitting"])]
    if not values:
        raise Failure(f"the history is too short to ask about a {column}")
    return values[-1]


def look_ups(peer: Peer) -> list[Question]:
    return [one_principal(ranked(peer, "principal", "kind = 'action'")),
            one_task(ranked(peer, "task", "kind = 'action'")),
            who_changed(ranked(peer, "resource", CHANGES))]
