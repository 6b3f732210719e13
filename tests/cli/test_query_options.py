"""Comparisons, chosen fields, CSV, buckets, --follow and --verify."""

import csv
import io
import json
import select
import shutil
import signal
import sqlite3
import subprocess

from harness import AALOG, LogTest, event


class Conditions(LogTest):
    def test_negation_and_comparisons(self):
        self.ingest([event(0, id="a", records=9, actor="x>=1", attrs={"cost": "1.5"}),
                     event(10, id="b", records=10, actor="y", attrs={"cost": "dear"}),
                     event(20, id="c", records=100, decision="deny"), event(30, id="d")])
        self.aalog("ingest", "-", stdin="not json\n", status=1)
        for conditions, expected in {
            "records>10": "c", "records>=10": "bc", "records<10": "a", "records<=10": "ab",
            "records>9 records<100": "b", "records!=10": "acd", "records!=": "abc",
            "id!=a id!=b": "cd", "id!=a id=a id=b": "b", "actor!=x*": "bcd", "actor=x>=1": "a",
            "decision!=deny": "abd", "kind!=gap": "abcd", "index>0 index<=2": "bc",
            "time>2026-03-01T00:00:10Z": "cd", "time<=2026-03-01T00:00:10Z": "ab",
            "attrs.cost>1": "a", "attrs.cost<1": "",
        }.items():
            with self.subTest(conditions):
                rows = self.rows("query", *(f"--where={c}" for c in conditions.split()))
                self.assertEqual("".join(row["id"] for row in rows), expected)
        for words, message in {"--where=actor>3": "neither", "--where=records>x": "whole number",
                               "--where=recods>1": "did you mean", "--format=xml": "--format",
                               "--follow --count-by=day": "together"}.items():
            self.assertIn(message, self.aalog("query", *words.split(), status=2).stderr)


class Layouts(LogTest):
    def test_fields(self):
        self.ingest([event(task="t", attrs={"zone": "eu"}),
                     event(0, "task.start", "broker", task="t", principal="alice")])
        words = "query", "--kind=action", "--fields=principal,attrs.zone,records"
        self.assertEqual(self.one(*words), {"principal": "alice", "attrs.zone": "eu"})
        self.assertEqual(self.aalog(*words).stdout.split()[3:], ["alice", "eu", "-"])

    def test_csv_holds_no_formula_or_control(self):
        cells = {"=1+1": "'=1+1", " @A1": "' @A1", "-2+3": "'-2+3", "-2": "-2", "a;=1": "a;'=1",
                 'a,"b"': 'a,"b"', "\t=1\n\u202e": "\\t=1\\n\\u202e", "": ""}
        self.ingest([event(actor=text) for text in cells])
        text = self.aalog("query", "--fields=actor", "--csv").stdout
        self.assertEqual(list(csv.reader(io.StringIO(text))), [[c] for c in ["actor", *cells.values()]])
        whole = csv.DictReader(io.StringIO(self.aalog("query", "--format=csv").stdout))
        self.assertEqual([row["actor"] for row in whole], list(cells.values()))

    def test_buckets_come_in_order_of_time(self):
        self.ingest([event(second) for second in (86400, 3600, 3601, 3599)])
        self.assertEqual([(r["hour"][8:19], r["count"]) for r in self.rows("query", "--count-by=hour")],
                         [("01T00:00:00", 1), ("01T01:00:00", 2), ("02T00:00:00", 1)])
        self.assertEqual(self.aalog("query", "--count-by=day", "--csv").stdout.split()[:2],
                         ["day,count", "2026-03-01T00:00:00.000000Z,3"])
        lines = self.aalog("query", "--count-by=hour").stdout.splitlines()[1:]
        self.assertEqual([line.count("█") for line in lines], [20, 40, 0, 20])
        self.assertIn("(22 hours)", lines[2])


class Follow(LogTest):
    def follow(self, *words):
        self.ingest([event(id="old", principal="alice")])
        process = self.enterContext(subprocess.Popen(
            [AALOG, "query", "--follow", "--json", *words], bufsize=0, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, env=self.environment()))
        self.addCleanup(process.kill)
        self.assertEqual(self.next_id(process), "old")
        return process

    def next_id(self, process):
        self.assertTrue(select.select([process.stdout], [], [], 60)[0])
        return json.loads(process.stdout.readline())["id"]

    def assert_quiet_end(self, process):
        self.assertEqual((process.wait(60), process.stderr.read()), (0, b""))

    def test_new_records_are_attributed_and_printed_once(self):
        process = self.follow("--principal=alice", "--kind=action", "--limit=3", "--verify")
        self.ingest([event(0, "task.start", "broker", task="t", principal="alice")])
        for name in "ab":
            self.ingest([event(id="other" + name), event(id=name, task="t")])
            self.assertEqual(self.next_id(process), name)
        self.assert_quiet_end(process)

    def test_a_record_is_printed_once_a_late_start_or_credential_makes_it_match(self):
        self.ingest([event(id="child", task="c"), event(0, "task.start", "broker", task="c", parent_task="p"),
                     event(id="by-credential", credential="k"), event(id="bob", task="b")])
        process = self.follow("--principal=alice", "--kind=action", "--limit=4")
        self.ingest([event(0, "task.start", "broker", task=task, principal=name)
                     for task, name in (("p", "alice"), ("b", "bob"))])
        self.assertEqual(self.next_id(process), "child")
        self.ingest([event(0, "credential", "broker", credential="k", task="p"),
                     event(0, "task.start", "broker", task="p", principal="alice", actor="again")])
        self.assertEqual(self.next_id(process), "by-credential")
        self.ingest([event(id="last", task="p")])
        self.assertEqual(self.next_id(process), "last")
        self.assert_quiet_end(process)

    def test_each_new_gap_is_reported_once(self):
        process = self.follow()
        for name in ("first", "second"):
            self.ingest([event(1, "gap", source=name, until=event(2)["time"])])
            self.assertTrue(select.select([process.stderr], [], [], 60)[0])
            self.assertIn(name, process.stderr.readline().decode())

    def test_a_signal_ends_it(self):
        process = self.follow()
        process.send_signal(signal.SIGTERM)
        self.assert_quiet_end(process)

    def test_a_closed_pipe_ends_it_with_nothing_to_write(self):
        process = self.follow()
        process.stdout.close()
        self.assert_quiet_end(process)


class Verify(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(0, "task.start", "broker", task="t", principal="alice"),
                     event(task="t", operation="sql.drop")])

    def test_a_doctored_catalog_hides_nothing(self):
        words = "query", "--principal=alice", "--kind=action"
        honest = self.one(*words)
        catalog = sqlite3.connect(self.log / "catalog.sqlite", isolation_level=None)
        catalog.execute("DELETE FROM shelved")
        catalog.close()
        self.assertEqual(self.rows(*words), [])
        self.assertEqual(self.one(*words, "--verify"), honest)

    def test_damage_is_a_finding_and_no_answer(self):
        path = self.log / "log.mdb"
        path.write_bytes(path.read_bytes().replace(b"sql.drop", b"sql.read"))
        done = self.aalog("query", "--verify", status=1)
        self.assertEqual(done.stdout, "")
        self.assertIn("FAILED", done.stderr)

    def test_another_key_is_a_finding(self):
        words = "query", "--verify", "--verifier-key", self.aalog("key").stdout.strip()
        self.assertEqual(len(self.rows(*words)), 2)
        shutil.rmtree(self.log)
        self.ingest([event()])
        self.aalog(*words, status=1)
