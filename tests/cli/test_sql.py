import csv
import io
import json
import random
import re

from harness import LogTest, event

STORY = [
    event(0, "task.start", "broker", task="t1", principal="alice", template="sync",
          template_version=3, grants=["a", "b"]),
    event(1, component="engine", task="t1", request="r", decision="allow", recipient="#ops"),
    event(2, task="t1", request="r", operation="GET", resource="=cmd\x1b[2J", records=7,
          outcome="success", attrs={"zone": "eu"}),
    event(3, task="t1", request="s", decision="deny"),
    event(4, "task.end", "broker", task="t1", outcome="success"),
    event(5, "task.start", "broker", task="007", parent_task="t1"),
    event(6, operation="alone"),
]


class SqlTest(LogTest):
    def values(self, statement):
        return [tuple(row.values()) for row in self.rows("sql", statement)]


class Story(SqlTest):
    def setUp(self):
        super().setUp()
        self.ingest(STORY)

    def test_a_time_may_be_written_in_any_way(self):
        for time in ("'2026-03-01 00:00:03'", "'2026-03-01T01:00:03+01:00'", "datetime(1772323203, 'unixepoch')"):
            self.assertEqual([self.values(f"SELECT count(*) FROM events WHERE time {sign} {time}")[0][0]
                              for sign in ("<", "=", ">")], [3, 1, 3], time)
            self.assertEqual(self.values(f"SELECT task FROM tasks WHERE ended > {time}"), [("t1",)])
        for start, count in (("2026-03", 7), ("2026-03-01 00", 7), ("2026-03-01 00:01", 0)):
            self.assertEqual(self.values(f"SELECT count(*) FROM events WHERE time >= '{start}'"), [(count,)])

    def test_events_are_the_records_that_query_prints(self):
        rows = [{name: json.loads(value) if name in ("grants", "attrs") else value
                 for name, value in row.items() if value is not None}
                for row in self.rows("sql", "SELECT * FROM events")]
        self.assertEqual(rows, self.rows("query"))

    def test_actions_and_tasks(self):
        self.assertEqual(
            self.values("SELECT verdict, events, principal, records FROM actions ORDER BY time"),
            [("allowed", "[1,2]", "alice", 7), ("denied", "[3]", "alice", None),
             ("undecided", "[6]", None, None)])
        self.assertEqual(
            self.values("SELECT task, principal, template_version, ended, events, actions, denied"
                        " FROM tasks ORDER BY started"),
            [("t1", "alice", 3, "2026-03-01T00:00:04.000000Z", 5, 2, 1),
             ("007", "alice", None, None, 1, 0, 0)])

    def test_an_action_meets_conditions_through_different_events(self):
        self.assertEqual(self.values("SELECT request FROM actions WHERE recipient = '#ops' AND"
                                     " operation = 'GET' AND time < '2026-03-01T00:00:02'"),
                         [("r",)])

    def test_json_functions_and_table_info(self):
        self.assertEqual(self.values("SELECT value FROM events, json_each(grants)"),
                         [("a",), ("b",)])
        self.assertIn("verdict", self.aalog("sql", "PRAGMA table_info(actions)").stdout)

    def test_recorded_text_stays_text(self):
        statement = "SELECT resource FROM events WHERE records = 7"
        self.assertRegex(self.aalog("sql", statement).stdout, r"=cmd[^\x1b]+\[2J")
        heading, (cell,) = csv.reader(io.StringIO(self.aalog("sql", statement, "--csv").stdout))
        self.assertEqual(heading, ["resource"])
        self.assertRegex(cell, r"^[^=]=cmd[^\x1b]+$")

    def test_odd_values_and_names(self):
        self.assertEqual(self.one("sql", "SELECT x'00ff' a, 1.5 a, CAST(x'ff' AS TEXT) a, 1e999 b"),
                         {"a": "00ff", "a:2": 1.5, "a:3": "\ufffd", "b": "Inf"})

    def test_stdin(self):
        self.assertEqual(self.one("sql", "-", stdin="\ufeffSELECT 1\r\nAS n; -- done\r\n"), {"n": 1})
        self.assertIn("UTF-8", self.aalog("sql", "-", stdin="SELECT 1\0 2", status=2).stderr)

    def test_only_reading_is_allowed(self):
        copy = self.folder / "copy"
        for statement in (f"ATTACH '{copy}' AS c", f"VACUUM INTO '{copy}'", "DELETE FROM events",
                          "CREATE TEMP TABLE t (a)", "SELECT load_extension('absent')", "BEGIN",
                          f"PRAGMA temp_store_directory = '{self.folder}'", "SELECT 1; SELECT 2",
                          "UPDATE sqlite_master SET name = 'x'", "", "SELECT ?"):
            with self.subTest(statement):
                self.assertEqual(self.aalog("sql", statement, status=2).stdout, "")
        self.assertFalse(copy.exists())

    def test_hints(self):
        for statement, hint in (('SELECT "principle" FROM tasks', '"principal".*undecided'),
                                ("SELECT * FROM event", "events, actions and tasks"),
                                ("SELECT index FROM events", "keyword")):
            self.assertRegex(self.aalog("sql", statement, status=2).stderr, hint)
        self.assertIn("searched 7 records", self.aalog("sql", "SELECT 1 WHERE 0").stderr)


class Pushdown(SqlTest):
    """Each {column} is tried bare and behind a unary plus, which hides it from the planner."""

    def setUp(self):
        super().setUp()
        pick = random.Random(5)
        events = [event(pick.randrange(100), task=f"t{pick.randrange(60)}",
                        component=pick.choice(["engine", "harness"]),
                        request=f"r{pick.randrange(40)}", operation=pick.choice(["GET", "get", "*"]),
                        decision=pick.choice(["allow", "deny"]), records=pick.randrange(9))
                  for _ in range(4500)]
        events += [event(n, "task.start", "broker", task=f"t{n}", principal=f"p{n % 3}")
                   for n in range(50)]
        self.ingest(events + STORY)

    def agree(self, statement):
        with self.subTest(statement):
            pushed, plain = (sorted(self.values(re.sub(r"{(.*?)}", form, statement)), key=repr)
                             for form in (r"\1", r"+\1"))
            self.assertTrue(plain)
            self.assertEqual(pushed, plain)

    def test_conditions(self):
        many = ", ".join(f"'t{n}'" for n in range(30))
        for table in ("events", "actions"):
            for condition in (
                    "{task} = 't7'", f"{{task}} IN ({many}, NULL) AND {{decision}} = 'deny'",
                    "{principal} = 'p1' AND {operation} = '*'", "{operation} = 'Get' COLLATE NOCASE",
                    "{decision} IN ('deny', 'ALLOW', '')", "{records} = 3",
                    "{time} > '2026-03-01T00:00:5' AND {time} <= '2026-03-01T00:00:59.000000Z'",
                    "{time} = '2026-03-01T00:00:09.000000Z'", "{time} BETWEEN '' AND 'z'",
                    "{[index]} > 4090 AND {[index]} <= 4100", "{rowid} BETWEEN -4 AND 9.5",
                    "{task} = 't1' OR {principal} = 'p1'",
                    "({request}, {task}) IN (VALUES ('r', 't1'), ('r2', 't3'))"):
                self.agree(f"SELECT [index], task FROM {table} WHERE {condition}")
        self.agree("SELECT * FROM tasks WHERE {principal} = 'p2'")
        self.agree("SELECT * FROM tasks WHERE {started} < '2026-03-01T00:00:20'")
        self.agree("SELECT * FROM tasks WHERE {ended} > '2026-03-01T00:00:03'")
        self.agree("SELECT * FROM tasks WHERE {task} = CAST(7 AS INTEGER)")

    def test_joins(self):
        self.agree("SELECT t.task, count(a.rowid) FROM tasks t LEFT JOIN actions a"
                   " ON {a.task} = t.task AND {a.verdict} = 'denied' GROUP BY 1")
        self.agree("SELECT a.rowid, b.rowid FROM events a CROSS JOIN events b WHERE a.rowid < 60"
                   " AND {b.task} = a.task AND {b.records} = a.records AND {b.time} > a.time")
        self.agree("SELECT task, (SELECT max(time) FROM events e WHERE {e.task} = t.task)"
                   " FROM tasks t")

    def test_limit_ends_scans_midway(self):
        self.assertEqual(len(self.values("SELECT * FROM events, actions, tasks LIMIT 3")), 3)
