"""A removal that overtakes a reader is no damage, and the reader's answer is whole or says that it is not."""

import os
import shutil
import subprocess

from harness import AALOG, event
from serving import PATIENCE, ServeTest

TASKS, ACTIONS = 1000, 40
READERS = [("query", "--json"), ("query", "--json", "--verify"), ("query", "--csv", "--effect", "read"),
           ("sql", "select * from events", "--json"), ("export",), ("export", "--format", "ocsf"),
           ("bundle", "--kind", "action"), ("tasks", "--json"), ("audit", "--json"), ("verify", "--json"),
           ("behalf", "user3@example.com", "--json")]
REMOVALS = [("prune", "--before", "now"), ("erase", "--principal", "user3@example.com", "--why", "x", "--yes")]


def task(number):
    name = f"task-{number}"
    yield event(number, "task.start", "broker", task=name, principal=f"user{number % 7}@example.com")
    yield event(number + 1, "task.end", "broker", task=name, outcome="success")
    for n in range(ACTIONS - 2):  # the last is late, which is a finding
        yield event(number + (n == ACTIONS - 3) * 60, task=name, effect="read", decision="allow",
                    resource=f"db://ledger/{n}")


class SlowReaderTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.ingest(item for number in range(TASKS) for item in task(number))

    def start(self, words):
        """With one core it reads no block ahead. It stalls once its pipe is full."""
        reader = subprocess.Popen([AALOG, *map(str, words)], env=self.environment(), text=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                  preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
        self.addCleanup(reader.kill)
        return reader

    def finish(self, reader, first_line=""):
        with reader:
            return first_line + reader.stdout.read(), reader.stderr.read(), reader.wait(PATIENCE)

    def overtake(self, readers, words):
        """Returns each reader's output, diagnostics and status."""
        running = [self.start(reader) for reader in readers]
        first_lines = [reader.stdout.readline() for reader in running]
        self.aalog(*words)
        return [self.finish(*pair) for pair in zip(running, first_lines)]

    def test_each_answer_is_whole_or_fails(self):
        whole = [self.finish(self.start(words)) for words in READERS]
        saved = shutil.copytree(self.log, self.folder / "saved")
        for words in [*REMOVALS, ("reindex",)]:
            shutil.rmtree(self.log)
            shutil.copytree(saved, self.log)
            cut = 0
            for reader, before, (out, err, status) in zip(READERS, whole, self.overtake(READERS, words)):
                with self.subTest(reader=reader, beside=words):
                    self.assertNotRegex(err, "FAILED|damage")
                    if (out, status) != (before[0], before[2]):
                        self.assertEqual(status, 3, err)
                        self.assertIn("pruned or erased while", err)
                        cut += 1
            self.assertTrue(cut >= 7 if words in REMOVALS else cut == 0, (words, cut))

    def test_over_a_server(self):
        secret = self.write("secret", self.add_token("soc", "--read", components=()))
        words = "query", "--json", "--server", self.serve().url, "--token-file", secret
        ((out, err, status),) = self.overtake([words], REMOVALS[0])
        lines = out.count("\n")
        self.assertEqual(status, 0 if lines == TASKS * ACTIONS else 3, (lines, err))

    def test_a_removal_behind_the_reader_cuts_nothing(self):
        whole = self.aalog("export").stdout
        ((out, err, status),) = self.overtake([("export",)], ("erase", "--task", "task-0", "--why", "x", "--yes"))
        self.assertTrue((out, status) == (whole, 0), err)
