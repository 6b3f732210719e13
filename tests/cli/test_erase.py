"""What `erase` takes, what it spares, and that nothing of it stays in the log's folder."""

import json
import re
import subprocess
import threading

import test_forward
import test_review_narrowing as narrowing
from harness import LogTest, event, json_lines
from serving import ServeTest, wait_for

ANN = "ann.zq7@example.com"
ZSTD_FRAME = re.compile(re.escape(b"\x28\xb5\x2f\xfd"))


def task(name, principal, at=0):
    return [event(at, "task.start", "broker", task=name, principal=principal),
            event(at + 1, task=name, operation="read", resource=f"file:///{name}/notes"),
            event(at + 2, "task.end", "broker", task=name, outcome="success")]


class Erasing(LogTest):
    def erase(self, *words, why="asked"):
        return self.one("erase", *words, "--why", why, "--yes")

    def left(self, field):
        return [row.get(field) for row in self.rows("query")]

    def files_with(self, value):
        """The files that hold it plainly, or in any zstd frame."""
        def readings(data):
            yield data
            for frame in ZSTD_FRAME.finditer(data):
                yield subprocess.run(["zstd", "-dcq"], input=data[frame.start():][:1 << 20],
                                     capture_output=True).stdout

        return [path.name for path in self.log.rglob("*") if path.is_file()
                and any(value.encode() in text for text in readings(path.read_bytes()))]


class Selecting(Erasing):
    def test_it_needs_a_filter_and_a_reason_and_yes(self):
        self.ingest(task("a", ANN))
        for words in (["--why", "x"], ["--task", "a"], ["--subject", " ", "--why", "x"],
                      ["--principal", "", "--why", "x"]):
            self.aalog("erase", *words, "--yes", status=2)
        shown = self.one("erase", "--principal", ANN, "--why", "x")
        self.assertEqual((shown["selected"], shown["erased"]), (3, 0))
        self.assertEqual(self.erase("--task", "none")["erased"], 0)
        self.assertEqual(self.one("verify")["records"], 3)

    def test_attributed_records_go_and_the_log_verifies(self):
        self.ingest(task("a", ANN) + task("b", "bob"))
        receipt = self.erase("--principal", ANN)
        self.assertEqual((receipt["erased"], receipt["record"]), (3, 6))
        self.assertEqual(self.left("task"), ["b"] * 3)
        self.assertTrue(self.one("verify")["ok"])

    def test_a_subject_is_found_in_every_spelling(self):
        self.ingest(task("a", "u-1234") + [
            event(resource="https://crm.test/people/ann.zq7%40example.com"),
            event(operation=f"mail {ANN.upper()}."), event(delegation=["x", ANN]),
            event(attrs={ANN: "1"}), event(attrs={"to": "u-1234"}), event(payload=ANN),
            event(operation="other", principal="jo" + ANN), event(operation="kept")])
        (self.log / "aliases").write_text(f"{ANN}\n  u-1234\n")
        done = self.aalog("erase", "--subject", ANN, "--why", "x", "--yes")
        self.assertEqual(self.left("operation"), ["other", "kept"])
        self.assertIn("aliases file", done.stderr)
        self.assertIn("--partial", done.stderr)
        self.erase("--subject", ANN, "--partial")
        self.assertEqual(self.left("operation"), ["kept"])

    def test_a_secret_is_found_by_its_marker_and_a_url_as_normalised(self):
        secret = "ghp_" + "a1B2c3" * 6
        self.ingest([event(operation=f"use {secret}"), event(resource="https://a.test/x?token=1"),
                     event(operation="kept", resource="https://b.test/?token=1")])
        self.erase("--subject", secret, "--subject", "HTTPS://A.test:443/x?token=1")
        self.assertEqual(self.left("operation"), ["kept"])

    def test_held_records_and_the_logs_own_are_spared(self):
        self.ingest(task("a", ANN) + task("b", ANN))
        self.aalog("template", "add", self.write("t.json", {"name": "t", "version": 1, "owner": ANN, "grants": []}))
        self.aalog("hold", "--task", "b", "--why", "a dispute")
        done = self.aalog("erase", "--subject", ANN, "--why", "x", "--yes", "--json")
        self.assertEqual(json.loads(done.stdout)["spared"], {"held": 3, "log": 1, "partial": 0})
        self.assertIn("log.template", done.stderr)
        self.assertEqual(self.left("task"), ["b"] * 3)


class Leftovers(Erasing, ServeTest):
    def test_no_file_keeps_the_value_nor_does_the_record(self):
        self.ingest(task("job-zq7", ANN) + task("b", "bob.kept"))
        self.erase("--task", "b", "--kind", "action")  # seals them into a block
        self.ingest([event(source=ANN, seq=1, id=ANN, task="job-zq7")])
        self.rows("coverage")
        self.assertIn("log.mdb", self.files_with(ANN))
        self.erase("--task", "job-zq7", "--by", "dpo", why=f"{ANN} asked about job-zq7")
        self.assertEqual(self.files_with("zq7"), [])
        self.assertIn("log.mdb", self.files_with("bob.kept"))
        record = self.aalog("query", "--kind", "log.erase", "--json").stdout
        self.assertRegex(record, r"dpo.*\[redacted:\S+\] asked about \[redacted:")

    def test_a_spool_in_the_folder_keeps_nothing_that_it_has_sent(self):
        collector = self.serve()
        events = self.write("events.jsonl", json_lines(task("a", ANN)))
        self.aalog("ship", "--once", "--to", collector.url, events, AALOG_TOKEN=self.token)
        self.assertEqual(self.erase("--subject", ANN)["erased"], 3)
        self.assertEqual(self.files_with(ANN), [])

    def test_while_serve_keeps_ingesting(self):
        collector = self.serve()
        collector.send(task("a", ANN))
        stop, replies = threading.Event(), []

        def send():
            while not stop.wait(0.005):
                replies.append(collector.send([event(id=str(len(replies)), task="busy")]).status)

        sender = threading.Thread(target=send)
        sender.start()
        try:
            wait_for(lambda: replies)
            self.assertEqual(self.erase("--subject", ANN)["erased"], 3)
            before = len(replies)
            wait_for(lambda: len(replies) > before + 2)
        finally:
            stop.set()
            sender.join()
        self.assertEqual(set(replies), {200})
        self.assertEqual(self.left("task"), ["busy"] * len(replies))
        self.assertEqual(self.files_with(ANN), [])
        self.assertTrue(self.one("verify")["ok"])


class Forwarded(Erasing):
    """The sink is test_forward's stand-in for Splunk."""

    sink, start = test_forward.ForwardTest.sink, test_forward.ForwardTest.start

    def environment(self, **extra):
        return super().environment(AALOG_SPLUNK_TOKEN="token", **extra)

    def test_the_receipt_names_the_sink_and_its_refusals_are_forgotten(self):
        sink = self.sink(test_forward.refusing("poison"))
        self.ingest(task("a", ANN) + [event(operation="poison", principal=ANN), event(operation="fine")])
        self.start("--to", sink.url)

        def has_sent(count):
            return any(row["next"] >= count for row in self.rows("forward", "--status"))

        wait_for(lambda: has_sent(5))
        (aside,) = self.one("forward", "--status")["latest_set_aside"]
        self.assertEqual(len(self.files_with(aside["reason"])), 1)
        self.assertEqual(self.erase("--subject", ANN)["sinks"], [{"sink": sink.url, "records": 4}])
        self.ingest([event(operation="later")])
        wait_for(lambda: has_sent(7))
        self.assertEqual(self.files_with(aside["reason"]), [])
        self.assertEqual(self.one("forward", "--status")["latest_set_aside"][0]["index"], 3)
        self.assertEqual(self.files_with(ANN), [])


class Gaps(Erasing, narrowing.Case):
    def test_a_task_that_lost_any_part_is_a_gap_and_its_neighbour_is_not(self):
        self.ingest(sum((task(name, "bob") for name in "abcde"), []))
        self.erase("--task", "a", "--kind", "task.start")
        self.erase("--task", "b", "--kind", "task.end")
        self.erase("--task", "c", "--kind", "task.start", "--kind", "action")
        self.erase("--task", "e")
        for name, count in (("a", 1), ("b", 1), ("c", 1), ("d", 0)):
            self.assertEqual(len(self.rows("task", name)[0]["gaps"]), count, name)
        for words in (["coverage"], ["behalf", "bob"]):
            self.assertEqual([(gap["type"], gap["cause"]) for gap in self.one(*words)["gaps"]],
                             [("removed", "erase")] * 3)

    def test_review_excludes_only_that_run(self):
        self.register(narrowing.grant("a"), narrowing.grant("rare"))
        use = narrowing.use
        self.ingest(narrowing.runs(5, use("a")) + narrowing.run(4, use("a"), use("rare")))
        self.erase("--operation", "rare")
        self.assertEqual(self.review([])["runs"], {"total": 6, "successful": 5, "failed": 0, "excluded": 1})
