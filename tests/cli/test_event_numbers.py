"""A harness numbers its events, so that a lost one is a hole, and nothing else is."""

import json
import shutil

from enforcing import ENFORCE, EnforcingTest, call_input, hook_input
from harness import LogTest, event


def holes(report):
    return [(gap["first_seq"], gap["last_seq"]) for gap in report["gaps"] if gap["type"] == "hole"]


class HookTest(EnforcingTest):
    def call(self, session, *flags, status=0, **environment):
        self.aalog("hook", *flags, stdin=call_input("build", session), status=status, **environment)

    def assert_whole(self, *sources):
        report = self.one("coverage")
        self.assertEqual({row["source"]: row["seq"] for row in report["sources"]},
                         {source: {"missing": 0, "repeated": 0, "restarts": 0} for source in sources})
        self.assertEqual(holes(report), [])

    def test_concurrent_hooks_and_a_brokers_end_leave_no_hole_and_no_finding(self):
        reads = [{"tool_name": "Read", "tool_use_id": f"c{n}", "tool_input": {"file_path": f"/w/{folder}/{n}"}}
                 for n, folder in enumerate(["notes", "payroll"] * 3)]
        for name in ("PreToolUse", "PostToolUse"):
            hooks = [self.start_hook(hook_input(name, f"s{n % 3}", **read), *ENFORCE) for n, read in enumerate(reads)]
            self.assertFalse(any([self.blocks(hook) for hook in hooks]))
        self.aalog("task-end", "s0")
        self.assert_whole("harness", "broker")
        self.aalog("audit")

    def test_an_event_that_the_log_would_not_take_is_a_hole(self):
        self.call("s")
        (self.log / "log.mdb").rename(self.folder / "aside")
        (self.log / "log.mdb").mkdir()
        self.call("s", status=3)
        (self.log / "log.mdb").rmdir()
        (self.folder / "aside").rename(self.log / "log.mdb")
        self.call("s")
        self.assertEqual(holes(self.one("coverage", "--strict", status=1)), [(3, 3)])

    def test_erasing_and_restoring_leave_no_hole(self):
        for person in ("al", "bo", "al"):
            self.call(person, "--principal", person)
        self.aalog("backup", self.folder / "backup")
        self.aalog("erase", "--principal", "bo", "--why", "asked", "--yes")
        self.call("al")
        self.assert_whole("harness")
        self.log.rename(self.folder / "old")
        self.aalog("restore", self.folder / "backup", "--previous", self.folder / "old")
        self.call("al")
        self.assert_whole("harness")

    def test_machines_that_share_a_token_have_their_own_numbers(self):
        collector = self.serve()
        token = self.add_token("fleet", "--source", "fleet", "--tenant", "acme", components=["harness"])

        def call(machine, token=token):
            self.call(machine, "--to", collector.url, "--token-file", self.write("token", token), *ENFORCE,
                      AALOG_DIR=str(self.folder / machine))

        call("one")
        shutil.copytree(self.folder / "one", self.folder / "copy")
        for machine in ("copy", "one", "copy"):
            call(machine)
        self.assert_whole("fleet")

        call("one", token="aalog_revoked")
        (self.folder / "one" / "outbox").rename(self.folder / "deleted")
        call("one")
        (gap,) = self.one("coverage")["gaps"]
        self.assertEqual((gap["type"], gap["source"], gap["tenant"]), ("hole", "fleet", "acme"))
        self.assertEqual(self.rows("query", "--where", f"attrs.seq_counter={gap['counter']}", "--count-by", "task"),
                         [{"task": "one", "count": 4}])

    def test_another_token_continues_a_counter_unless_it_only_claims_the_source(self):
        collector = self.serve()
        for token, seq, source in (("old", 1, None), ("new", 3, None), ("other", 2, "old")):
            collector.send([numbered("c", seq, seq, source=source)], token=self.add_token(token))
        (gap,) = self.one("coverage")["gaps"]
        self.assertEqual((gap["first_seq"], gap["last_seq"], gap.get("source")), (2, 2, None))


def numbered(counter, seq, second, kind="action", **fields):
    return event(second, kind, **{"source": "fleet", "seq": seq, "task": counter, "attrs": {"seq_counter": counter},
                                  **fields})


def run_of(counter, numbers, second=0, **fields):
    """A start, calls and an end, a second apart."""
    kinds = ["task.start", *["action"] * (len(numbers) - 2), "task.end"]
    return [numbered(counter, seq, second + n, kind, operation="build", outcome="success", template="job", **fields)
            for n, (seq, kind) in enumerate(zip(numbers, kinds))]


class ReadingTest(LogTest):
    def test_a_hole_marks_only_the_tasks_that_it_may_concern(self):
        self.ingest([*run_of("lossy", [1, 2, 4]), *run_of("sound", [1, 2, 3, 4]),
                     *(event(seq, source="fleet", seq=seq, task="other") for seq in range(1, 5))])
        for task, marked in (("lossy", True), ("sound", False), ("other", True)):
            with self.subTest(task):
                self.assertEqual(holes(self.rows("task", task)[0]), [(3, 3)] * marked)
                self.assertEqual("missing seq 3 of the counter lossy" in self.aalog("query", "--task", task).stderr,
                                 marked)

    def test_a_hole_takes_only_its_machines_run_out_of_a_review(self):
        template = {"name": "job", "version": 1, "grants": [{"id": "build", "operation": "build"}]}
        self.aalog("template", "add", self.write("job.json", template))
        self.ingest([*run_of("lossy", [1, 2, 4]), *run_of("sound", [1, 2, 3]), *run_of("idle", [1, 2], 1)])
        self.assertEqual(self.one("review", "job")["runs"], {"total": 3, "successful": 2, "failed": 0, "excluded": 1})

    def test_a_prune_leaves_only_the_holes_that_were_there(self):
        self.ingest(run_of("c", [1, 2], task="held", principal="al") + run_of("c", [3, 4, 6], 10, task="pruned"))
        self.aalog("hold", "add", "--principal", "al", "--why", "a dispute")
        self.aalog("prune", "--before", "now", "--force")
        self.ingest(run_of("c", [7, 8], 20, task="later", tenant="acme"))
        self.assertEqual(holes(self.one("coverage")), [(5, 5)])
        self.assertEqual(holes(self.one("coverage", "--tenant", "acme")), [(5, 5)])
        self.aalog("verify")

    def test_a_placeholder_promises_no_further_heartbeat(self):
        self.ingest([numbered("c", seq, seq, "heartbeat", task=None) for seq in (1, 2, 3)])
        self.aalog("coverage", "--strict")

    def test_the_audit_does_not_order_two_machines_by_their_numbers_or_clocks(self):
        def late_call(task, counter, second):
            return [numbered(task, 1, 0, "task.start"), numbered(task, 2, 10, "task.end"),
                    numbered(counter, 900, second, task=task, decision="allow")]
        self.ingest([*late_call("before", "b", 5), *late_call("within-skew", "w", 11), *late_call("after", "a", 15),
                     *late_call("same", "same", 10)])
        findings = [row for row in self.rows("audit", status=1) if row.get("records")]
        self.assertCountEqual([(row["rule"], row["task"]) for row in findings],
                              [("after-task-end", "after"), ("after-task-end", "same")], json.dumps(findings))
