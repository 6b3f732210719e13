"""Filters and attribution, as `query` shows them."""

import json
import random
import time

from harness import LogTest, event


def start(task, second=0, component="broker", **fields):
    return event(second, "task.start", component, task=task, **fields)


def credential(second, until=None, component="broker", **fields):
    expires = None if until is None else event(until)["time"]
    return event(second, "credential", component, credential="login", expires=expires, **fields)


class Attribution(LogTest):
    def check(self, events, field, expected):
        """Each event with an id has that value, and a filter on the value finds just those."""
        self.ingest(events)
        self.assertEqual({r["id"]: r.get(field) for r in self.rows("query") if "id" in r}, expected)
        for value in set(expected.values()):
            rows = self.rows("query", "--where", f"{field}={value or ''}")
            self.assertEqual({r["id"] for r in rows if "id" in r},
                             {name for name in expected if expected[name] == value})

    def test_a_brokers_start_comes_first_and_the_models_never(self):
        self.check([event(id="a", task="t"), event(id="b", task="u"),
                    event(id="c", task="t", principal="own"),
                    start("t", component="harness", principal="bob"), start("t", principal="alice"),
                    start("t", principal="carol"), start("u", component="model", principal="eve")],
                   "principal", {"a": "alice", "b": None, "c": "own"})

    def test_the_credential_valid_at_the_time_else_the_latest_earlier(self):
        uses = [event(s, id=str(s), credential="login") for s in (5, 15, 25, 45, 55, 99)]
        self.check(uses + [credential(50, 70, task="c"), credential(10, 30, task="a"),
                           credential(12, 14, task="a"), credential(40, 60, task="b"),
                           credential(0, 100, "model", task="m")],
                   "task", {"5": None, "15": "a", "25": "a", "45": "b", "55": None, "99": "c"})

    def test_tenants_take_nothing_from_each_other(self):
        self.check([start("t", tenant="x", principal="alice"), start("t", tenant="y", principal="bob"),
                    start("kid", tenant="z", parent_task="t"), credential(0, tenant="y", task="t"),
                    event(id="x", task="t", tenant="x"), event(id="y", task="t", tenant="y"),
                    event(id="z", task="t", tenant="z"), event(id="kid", task="kid"),
                    event(1, id="other", credential="login", tenant="x"),
                    event(1, id="any", credential="login")],
                   "principal",
                   {"x": "alice", "y": "bob", "z": None, "kid": None, "other": None, "any": "bob"})

    def test_a_long_line_of_parents_and_a_cycle(self):
        line = [start(f"t{n}", parent_task=f"t{n - 1}") for n in range(5000, 0, -1)]
        self.check([event(id="deep", task="t5000"), event(id="loop", task="a"), *line,
                    start("t0", principal="alice"), start("a", parent_task="b"),
                    start("b", parent_task="a")], "principal", {"deep": "alice", "loop": None})

    def test_filters_agree_with_the_whole_listing(self):
        chance = random.Random(1)

        def some(**choices):
            return {name: f"{name}{chance.randrange(count)}" for name, count in choices.items()
                    if chance.random() < 0.5}

        self.ingest([{**event(chance.randrange(50), chance.choice(["task.start", "credential", "action"]),
                              chance.choice(["broker", "harness", "model"])),
                      **some(task=60, credential=60, principal=9, template=3, tenant=2),
                      "parent_task": f"task{chance.randrange(120)}"} for _ in range(500)])
        everything = self.rows("query")
        for field in ("principal", "task", "template", "tenant"):
            for value in sorted({r[field] for r in everything if field in r})[:9]:
                self.assertEqual(self.rows("query", f"--{field}", value),
                                 [r for r in everything if r.get(field) == value])


class Filters(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest([
            event(0, id="a", effect="read", resource="https://api.example/a?k=1", records=7,
                  classification=["pii", "secret"], attrs={"region": "eu"}),
            event(10, id="b", effect="delete", resource="a*b", decision="deny"),
            event(86400, id="c", effect="write", resource="axb", operation="x\x1b[2J\u202e"),
            {**event(id="d"), "time": int(time.time()) - 60},
        ])

    def test_each_way_to_select(self):
        for words, expected in [
            ("--effect READ --effect delete", "ab"), ("--changes", "bc"),
            ("--changes --effect read", ""), ("--resource a*b", "bc"), (r"--resource a\*b", "b"),
            ("--resource HTTPS://API.example:443/a?k=2", "a"), ("--resource https://API.example/*", "a"),
            ("--where records=7", "a"), ("--where classification=secret", "a"),
            ("--where attrs.region=e*", "a"), ("--where index=1", "b"),
            ("--where time=2026-03-01T01:00:10+01:00", "b"), ("--until 2026-03-02", "ab"),
            ("--since 2026-03-01T00:00:10Z --until 2026-03-03", "bc"), ("--since 2h", "d"),
            ("--since yesterday", "d"), ("--limit 2", "ab"), ("--limit 0", ""),
        ]:
            with self.subTest(words):
                self.assertEqual("".join(r["id"] for r in self.rows("query", *words.split())), expected)

    def test_mistakes_are_named(self):
        for words, hint in [("--where principle=a", '"principal"'), ("--effect eat", "read, create"),
                            ("--where records=x", "whole number"), ("--where task", "FIELD=VALUE"),
                            ("--since 2026-03-01T00:00:00", "zone"), ("--count-by tsk", '"task"')]:
            self.assertIn(hint, self.aalog("query", *words.split(), status=2).stderr)

    def test_counts_leave_out_absent_fields(self):
        self.assertEqual(self.rows("query", "--count-by", "decision,attrs.region"),
                         [{"count": 2}, {"attrs.region": "eu", "count": 1},
                          {"decision": "deny", "count": 1}])

    def test_log_kinds_show_only_when_asked_for(self):
        self.aalog("ingest", "-", stdin=json.dumps({"kind": "action"}), status=1)
        self.assertEqual(len(self.rows("query")), 4)
        self.assertEqual(self.one("query", "--kind", "log.*")["kind"], "log.reject")

    def test_people_see_denials_and_no_control_characters(self):
        shown = self.aalog("query").stdout
        self.assertRegex(shown, "DELETE +DENIED")
        self.assertNotRegex(shown, "[\x1b\u202e]")
        self.assertRegex(self.aalog("query", "--task", "x").stderr, "4 records .* --task x")
