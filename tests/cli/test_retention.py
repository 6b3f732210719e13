"""`prune`, `hold`, and what `serve` does by the clock."""

import json
import subprocess
import sys
import time

from harness import ROOT, event, json_lines
from serving import ServeTest, wait_for

ALICE, BOB = "alice@example.com", "bob@example.com"


def start(name, second=0, **fields):
    return event(second, "task.start", "broker", id=f"{name}/start", task=name, **fields)


def task(name, second=0, **fields):
    """A task that has ended."""
    return [start(name, second, **fields), event(second + 1, id=f"{name}/act", task=name),
            event(second + 2, "task.end", "broker", id=f"{name}/end", task=name)]


def ids(events):
    return {item["id"] for item in events}


class RetentionTest(ServeTest):
    def left(self):
        return ids(self.rows("query", "--where", "id=*"))

    def prune(self, *words, before="now"):
        return self.one("prune", "--before", before, *words)

    def hold(self, *words):
        return self.one("hold", *words, "--why", "case 114")["id"]

    def export(self):
        return self.aalog("export", "--format", "jsonl").stdout


class Prune(RetentionTest):
    def test_goes_by_received_and_leaves_a_record(self):
        self.ingest(task("old", 900))
        self.ingest(task("new", 0))
        boundary = self.rows("query", "--task", "new")[0]["received"]
        self.assertEqual(self.prune("--by", "ops", before=boundary)["pruned"], 3)
        self.assertEqual(self.left(), ids(task("new")))
        record = json.loads(self.export().splitlines()[-1])
        self.assertEqual((record["kind"], record["records"]), ("log.prune", 3))
        self.assertEqual(self.prune()["kept"]["log"], 1)

    def test_a_dry_run_and_an_empty_prune_write_nothing(self):
        self.ingest(task("a"))
        before = self.export()
        self.assertEqual(self.prune("--dry-run")["pruned"], 3)
        self.assertEqual(self.prune(before="1d")["pruned"], 0)
        self.assertEqual(self.export(), before)

    def test_spares_running_tasks_and_what_attributes_them(self):
        self.aalog("template", "add", ROOT / "examples" / "nightly-reconciliation.json")
        version = self.one("template", "show", "nightly-reconciliation")["version"]
        running = [start("open", parent_task="parent"), event(1, id="by-task", task="open"),
                   event(0, "credential", "broker", id="lease", credential="c", task="open"),
                   event(2, id="by-credential", credential="c"),
                   event(3, "task.end", "model", id="claim", task="open"),
                   start("far", expires=int(time.time()) + 3600)]
        expired = [start("expired", expires=1772323260),
                   start("overdue", template="nightly-reconciliation", template_version=version)]
        self.ingest(task("parent", principal=ALICE) + running + expired + task("done"))
        self.prune()
        self.assertEqual(self.left(), ids(running) | {"parent/start", "parent/end"})
        self.assertEqual(self.one("query", "--where", "id=by-credential")["principal"], ALICE)
        self.ingest([event(9, "task.end", "broker", task=name) for name in ("open", "far")])
        self.prune()
        self.assertEqual(self.left(), set())

    def test_another_tenants_task_of_the_same_id_is_not_running(self):
        self.ingest([{**item, "tenant": "a", "id": "a" + item["id"]} for item in task("t")])
        self.ingest([start("t", tenant="b")])
        self.prune()
        self.assertEqual(self.left(), {"t/start"})

    def test_old_checkpoints_and_the_export_still_check(self):
        checkpoints = []
        for events in ([start("open")], [event(n, id=str(n)) for n in range(37)], [start("too")]):
            self.ingest(events)
            checkpoints.append(self.aalog("checkpoint").stdout)
        self.assertEqual(self.prune()["pruned"], 37)
        export = self.export()
        stub = json.loads(export.splitlines()[1])
        self.assertEqual((stub["pruned"], stub["index"], stub["count"]), (True, 1, 37))
        for checkpoint in [*checkpoints, self.aalog("checkpoint").stdout]:
            path = self.write("old.checkpoint", checkpoint)
            subprocess.run([sys.executable, ROOT / "examples" / "check-export.py", path],
                           input=export, text=True, check=True, stdout=subprocess.DEVNULL)
            self.assertTrue(self.one("verify", "--checkpoint", path)["ok"])

    def test_a_task_that_lost_records_is_a_gap(self):
        *first, end = task("split", principal=ALICE)
        self.ingest(first)
        self.ingest([end])
        self.assertEqual(self.one("behalf", ALICE)["gaps"], [])
        self.prune(before=self.one("query", "--where", "id=split/end")["received"])
        self.assertNotEqual(self.one("behalf", ALICE)["gaps"], [])

    def test_stops_for_a_sink_unless_forced(self):
        self.ingest(task("a"))
        (self.log / "aalog.ini").write_text(f"[sink archive]\nurl = file://{self.folder}/out\n")
        self.assertIn("sink archive", self.aalog("prune", "--before", "now", status=1).stderr)
        self.aalog("forward", "--once")
        self.assertEqual(self.prune()["pruned"], 3)
        self.ingest(task("b"))
        self.assertIn("#4", self.aalog("prune", "--before", "now", status=1).stderr)
        self.assertEqual(self.left(), ids(task("b")))
        self.assertEqual(self.prune("--force")["pruned"], 3)
        self.aalog("forward", "--once")

    def test_mistakes(self):
        self.aalog("prune", "--before", "now", status=3)
        self.assertFalse(self.log.exists())
        self.assertIn("--before", self.aalog("prune", status=2).stderr)
        self.aalog("prune", "--before", "soon", status=2)


class Hold(RetentionTest):
    def test_a_principal_under_every_alias_until_released(self):
        held = (task("a", principal=ALICE) + task("b", principal="asmith") +
                task("child", parent_task="a") + task("late", principal="a.s"))
        self.ingest(held + task("other", principal=BOB))
        (self.log / "aliases").write_text(f"{ALICE}\n  asmith\n")
        hold = self.one("hold", "--principal", "asmith", "--why", f"{ALICE} sues", "--by", "legal")
        (self.log / "aliases").write_text(f"{ALICE}\n  asmith\n  a.s\n")
        self.assertEqual(self.prune()["kept"]["held"], len(held))
        self.assertEqual(self.left(), ids(held))
        listed = self.one("hold", "list")
        self.assertEqual((listed["id"], listed["by"], listed["why"]),
                         (hold["id"], "legal", "[subject] sues"))
        self.assertIn("legal", self.aalog("hold", "list").stdout)
        self.aalog("hold", "release", hold["id"])
        self.aalog("hold", "release", hold["id"], status=2)
        self.assertEqual(self.rows("hold", "list"), [])
        self.prune()
        self.assertNotRegex(self.export(), "alice|asmith")

    def test_a_release_does_not_name_the_subject(self):
        self.ingest(task("a"))
        self.aalog("hold", "release", self.hold("--principal", BOB), "--why", f"closed for {BOB}.")
        self.assertIn("closed for [subject].", self.export())

    def test_a_task_with_its_descendants(self):
        held = (task("case-task", parent_task="root") + task("kid", parent_task="case-task") +
                task("grandkid", parent_task="kid", principal=BOB))
        self.ingest(task("root", principal=ALICE) + held + task("sibling", parent_task="root"))
        self.hold("add", "--task", "case-task")
        self.assertNotIn("case-task", self.export().splitlines()[-1])
        self.prune()
        self.assertEqual(self.left(), ids(held) | {"root/start", "root/end"})

    def test_a_period_keeps_the_credential_of_the_moment(self):
        leases = [event(second, "credential", "broker", id=name, credential="c", principal=name,
                        expires=1772323200 + second + 50) for second, name in ((0, BOB), (60, ALICE))]
        self.ingest(leases + [event(n, id=str(n), credential="c") for n in (99, 100, 101)])
        self.hold("--since", "2026-03-01T00:01:40Z", "--until", "2026-03-01T00:01:41Z")
        self.prune()
        self.assertEqual(self.left(), {ALICE, "100"})

    def test_a_principal_within_a_period(self):
        self.ingest([event(n, id=f"{who}{n}", principal=who) for n in (0, 90) for who in "ab"])
        self.hold("--principal", "a", "--since", "2026-03-01T00:01:00Z")
        self.prune()
        self.assertEqual(self.left(), {"a90"})

    def test_mistakes(self):
        self.ingest(task("a"))
        for words in ([], ["--task", "a", "--principal", BOB], ["--principal", "a*"],
                      ["--since", "1d", "--until", "2d"]):
            self.aalog("hold", *words, "--why", "x", status=2)
        self.aalog("hold", "--task", "a", status=2)
        self.assertIn("no record", self.aalog("hold", "--task", "typo", "--why", "x").stderr)


class Chores(RetentionTest):
    def test_serve_applies_the_policy(self):
        self.ingest(task("a") + task("held") + [start("open")])
        self.hold("--task", "held")
        collector = self.serve(config="[retention]\nkeep = 1s\n")
        wait_for(lambda: "retention pruned" in collector.diagnostics(), "the prune")
        self.assertEqual(self.left(), ids(task("held")) | {"open/start"})
        self.assertEqual(collector.send(task("b")).status, 200)

    def test_the_policy_waits_for_a_sink(self):
        self.ingest(task("sent"))
        self.aalog("forward", "--once", "--to", f"file://{self.folder}/out")
        self.ingest(task("unsent"))
        collector = self.serve(config="[retention]\nkeep = 1s\n")
        wait_for(lambda: "has yet to take" in collector.diagnostics(), "the warning")
        self.assertEqual(self.left(), ids(task("unsent")))

    def test_serve_publishes_each_new_checkpoint(self):
        folder = self.folder / "published"
        collector = self.serve(config=f"[checkpoint]\npublish = {folder}\nevery = 1s\n")
        first = self.one("status")["records"] + 3
        for size, name in ((first, "a"), (first + 3, "b")):
            collector.post("/v1/events", json_lines(task(name)))
            wait_for((folder / f"{size:020}.checkpoint").exists, "the checkpoint")
        self.assertTrue(self.one("verify", "--checkpoint", folder / f"{first:020}.checkpoint")["ok"])

    def test_serve_publishes_a_last_checkpoint_when_it_stops(self):
        folder = self.folder / "published"
        collector = self.serve(config=f"[checkpoint]\npublish = {folder}\nevery = 1h\n")
        wait_for(lambda: list(folder.glob("*.checkpoint")), "the first checkpoint")
        collector.send(task("a"))
        self.assertEqual(collector.stop(), 0)
        self.assertEqual(max(folder.iterdir()).read_text(), self.aalog("checkpoint").stdout)
