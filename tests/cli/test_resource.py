"""`resource`, with and without --then, and `tasks`."""

import random

from harness import LogTest, event

PAYROLL = "file:///srv/payroll.csv"


def start(task, **fields):
    return event(0, "task.start", "broker", task=task, **fields)


def act(second, task, effect, resource, component="harness", **fields):
    return event(second, "action", component, task=task, effect=effect, resource=resource,
                 **{"decision": "allow", **fields})


STORY = [
    start("reader", principal="alice", actor="clerk", template="pay"),
    start("child", parent_task="reader"), start("grandchild", parent_task="child"),
    start("refused", principal="bob"), start("writer", principal="bob"),
    act(1, "reader", "create", "before"),
    act(10, "reader", "read", PAYROLL, request="r", records=40, bytes_out=9),
    act(10, "reader", "read", PAYROLL, "engine", request="r"),
    act(11, "reader", "read", "harmless"),
    act(12, "reader", "create", "mail", recipient="eve@example.net"),
    act(13, "reader", "read", "search", bytes_out=700),
    act(14, "reader", "delete", "claimed", "model", outcome="success"),
    act(2, "child", "create", "early"), act(15, "child", "connect", "paste.example:443"),
    act(16, "grandchild", "execute", "shell"), act(17, "grandchild", "read", "beacon", decision="deny"),
    act(20, "refused", "read", PAYROLL, decision="deny", records=7), act(21, "refused", "create", "note"),
    act(22, "writer", "update", PAYROLL, outcome="failure"), act(23, "writer", "create", "receipt"),
    act(24, None, "read", PAYROLL),
    event(30, "task.end", "broker", task="reader", outcome="failure"),
    event(30, "task.end", "broker", task="writer", outcome="success"),
    event(30, "task.end", "model", task="child", outcome="success"),
    event(31, "action", "model", task="imagined"),
    event(40, "gap", "network", until=event(50)["time"]),
]
SEQUELS = {("mail", "change", "allowed"), ("search", "bytes-out", "allowed"),
           ("paste.example:443", "tunnel", "allowed"), ("shell", "execute", "allowed"),
           ("beacon", "attempt", "denied")}


def pick(row, *keys):
    return tuple(row.get(key) for key in keys)


class ResourceTest(LogTest):
    def test_counts_actions_by_who_took_them(self):
        self.ingest(STORY)
        result = self.one("resource", "file:///srv/*")
        self.assertEqual(pick(result, "tasks", "reads", "changes", "denied", "records", "unattributed"),
                         (3, 2, 1, 1, 40, 1))
        self.assertEqual(pick(result, "first", "last"), ("2026-03-01T00:00:10.000000Z", "2026-03-01T00:00:24.000000Z"))
        self.assertEqual([pick(row, "principal", "reads", "changes", "denied") for row in result["who"]],
                         [("bob", 0, 1, 1), ("alice", 1, 0, 0), (None, 1, 0, 0)])
        self.assertEqual(len(result["gaps"]), 1)
        early = self.one("resource", PAYROLL, "--until", event(11)["time"])
        self.assertEqual(pick(early, "tasks", "gaps"), (1, []))

    def test_a_name_that_only_a_lower_layer_knows(self):
        self.ingest([act(1, "t", "read", "tool", request="r"), act(1, "t", "read", PAYROLL, "network", request="r")])
        self.assertEqual([row["resource"] for row in self.one("resource", PAYROLL)["resources"]], [PAYROLL])

    def test_then_follows_readers_and_their_children_in_any_order_of_arrival(self):
        self.ingest(random.Random(1).sample(STORY, len(STORY)))
        summary, *rows = self.rows("resource", PAYROLL, "--then")
        self.assertEqual(summary["then"], {"tasks": 3, "unfollowed": 1})
        self.assertCountEqual([pick(row, "resource", "channel", "verdict") for row in rows], SEQUELS)
        self.assertEqual({row["after"]["task"] for row in rows}, {"reader"})
        summary, *later = self.rows("resource", PAYROLL, "--then", "--until", event(11)["time"])
        self.assertEqual((later, len(summary["gaps"])), (rows, 1))
        self.assertRegex(self.aalog("resource", PAYROLL, "--then").stdout, "grandchild +reader .*DENIED +beacon")

    def test_then_follows_a_result_to_the_parent_and_to_what_it_starts_next(self):
        self.ingest([start("top"), start("middle", parent_task="top"), start("reader", parent_task="middle"),
                     start("busy", parent_task="top"), event(11, "task.start", "broker", task="next", parent_task="top"),
                     act(10, "reader", "read", PAYROLL), act(9, "top", "create", "before"),
                     *(act(12, task, "create", task) for task in ("top", "middle", "busy", "next"))])
        self.assertCountEqual([row["resource"] for row in self.rows("resource", PAYROLL, "--then")[1:]],
                              ["top", "middle", "next"])

    def test_then_shows_requests_and_allows_for_another_clock(self):
        self.ingest([act(10, "t", "read", PAYROLL), act(11, "t", "read", "https://evil.example/salary-90k"),
                     act(11, "t", "read", "file:///etc/hosts"), act(9, "t", "create", "same-clock"),
                     act(9, "t", "create", "slow-clock", "network"), act(5, "t", "create", "long-before", "network")])
        self.assertCountEqual([pick(row, "resource", "channel") for row in self.rows("resource", PAYROLL, "--then")[1:]],
                              [("https://evil.example/salary-90k", "request"), ("slow-clock", "change")])

    def test_then_ends_on_a_cycle_and_keeps_to_the_tenant(self):
        self.ingest([start("a", parent_task="b", tenant="x"), start("b", parent_task="a", tenant="x"),
                     act(1, "a", "read", PAYROLL), act(2, "b", "create", "ours", tenant="x"),
                     act(2, "a", "create", "theirs", tenant="y")])
        self.assertEqual([row["resource"] for row in self.rows("resource", PAYROLL, "--then")[1:]], ["ours"])

    def test_nothing_found_and_hostile_text(self):
        self.ingest([act(1, "t\x1b[2J", "read", "x\x1b[2J")])
        self.assertIn("searched 1 record", self.aalog("resource", "y", "--then").stderr)
        self.aalog("resource", "", status=2)
        for words in (["resource", "x*"], ["tasks"]):
            output = self.aalog(*words).stdout
            self.assertIn("[2J", output)
            self.assertNotIn("\x1b", output)


class TasksTest(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest(STORY)

    def names(self, *words):
        return [row["task"] for row in self.rows("tasks", *words)]

    def test_a_selected_task_is_counted_whole(self):
        row = self.one("tasks", "--resource", "mail")
        self.assertEqual(pick(row, "task", "principal", "actor", "template", "outcome", "reads", "changes", "denied"),
                         ("reader", "alice", "clerk", "pay", "failure", 3, 2, 0))
        self.assertEqual(row["start"], "2026-03-01T00:00:00.000000Z")

    def test_outcome_is_the_tasks_own(self):
        self.assertEqual(self.names("--outcome", "failure"), ["reader"])
        self.assertEqual(self.names("--outcome", "success", "--changes"), ["writer"])
        self.assertCountEqual(self.names("--where", "outcome="), ["child", "grandchild", "refused"])

    def test_limit_and_an_empty_result(self):
        self.assertEqual(len(self.names()), 5)
        self.assertEqual(self.names("--limit", 2), self.names()[:2])
        self.assertIn("with --principal carol", self.aalog("tasks", "--principal", "carol").stderr)
