"""Every operation runs beside every other on one log, and is killed at seeded moments.

The seed fixes what each worker does, but not how they interleave. $AALOG_KILLS scales the rounds.
"""

import http.client
import os
import random
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import json_lines
from scenarios import BLOCK_RECORDS, FaultTest, ids_in, numbered
from serving import PATIENCE

ROUNDS = max(8, int(os.environ.get("AALOG_KILLS", 0)) // 20)
KILLED = -signal.SIGKILL
KEPT = 3 * BLOCK_RECORDS
READERS = [("query", "--json"), ("query", "--json", "--verify"), ("export",), ("bundle",),
           ("sql", "select * from events", "--json")]


class MixedTest(FaultTest):
    def run_or_kill(self, chance, *words):
        """Returns whether it finished. Nothing but a kill may stop it."""
        process = self.start(*words)
        if chance.random() < 0.4:
            time.sleep(chance.uniform(0, 0.2))
            process.kill()
        status, stderr = self.finish(process)
        self.assertIn(status, (0, KILLED), (words, stderr))
        return status == 0

    def new_events(self, name, count):
        """Every other one is of someone who gets erased."""
        return [{**item, "principal": f"user{n % 2}"} for n, item in enumerate(numbered(name, count))]

    def ingest_a_file(self, chance, name):
        events = self.new_events(name, chance.choice([5, 500, 3000]))
        if self.run_or_kill(chance, "ingest", self.write(name, json_lines(events))):
            self.acknowledged += events

    def post_and_kill(self, chance, name):
        for request in range(5):
            events = self.new_events(f"{name}.{request}", 50)
            killer = threading.Timer(chance.uniform(0, 0.02), self.collector.kill)
            dies = request == 4 and chance.random() < 0.5
            if dies:
                killer.start()
            try:
                reply = self.collector.send(events)
                self.assertEqual(reply.status, 200, reply.body)
                self.acknowledged += events
            except (OSError, http.client.HTTPException):
                self.assertTrue(dies, self.collector.diagnostics())
            if dies:
                killer.join()
                self.collector = self.serve()

    def forward(self, chance, name):
        self.run_or_kill(chance, "forward", "--once", "--to", self.sink)

    def rotate(self, chance, name):
        self.run_or_kill(chance, "key", "rotate")

    def prune(self, chance, name):
        self.run_or_kill(chance, "prune", "--force", "--before", self.cutoffs.pop(0))

    def erase(self, chance, name):
        self.run_or_kill(chance, "erase", "--principal", "user1", "--why", "a request", "--yes")

    def verify_beside(self, chance, name):
        self.verify()

    def back_up_and_restore(self, chance, name):
        backup, restored = self.folder / "backups" / name, self.folder / "restored" / name
        acknowledged = list(self.acknowledged)
        if not self.run_or_kill(chance, "backup", backup) and not backup.exists():
            self.aalog("backup", backup)
        if not self.run_or_kill(chance, "restore", backup, "--log", restored):
            status, stderr = self.finish(self.start("restore", backup, "--log", restored))
            self.assertTrue(status == 0 or "not empty" in stderr, stderr)  # killed after its last step
        self.aalog("ingest", "-", "--log", restored, stdin=json_lines(numbered("after", 1)))
        self.aalog("verify", "--log", restored, "--checkpoint", backup / "checkpoint")
        self.assert_nothing_lost(self.aalog("export", "--log", restored).stdout, acknowledged)
        shutil.rmtree(restored)

    def read_slowly(self, chance, name):
        """A whole answer has every record that is there both before and after it."""
        words = chance.choice(READERS)
        before = self.stable_ids()
        with self.start(*words) as reader:
            out = reader.stdout.readline()
            time.sleep(chance.uniform(0, 0.5))
            out += reader.stdout.read()
            stderr = reader.stderr.read()
        if reader.returncode == 0:
            self.assertFalse(before & self.stable_ids() - set(ids_in([out])), words)
        else:
            self.assertEqual(reader.returncode, 3, stderr)
            self.assertIn("pruned or erased while", stderr)

    def stable_ids(self):
        while True:
            process = self.start("query", "--json", "--fields", "id")
            out, stderr = process.communicate(timeout=PATIENCE)
            if process.returncode == 0:
                return set(ids_in([out]))
            self.assertIn("pruned or erased while", stderr)

    def assert_nothing_lost(self, export, acknowledged):
        stored = ids_in([export])
        self.assertEqual(len(stored), len(set(stored)), "an event was stored twice")
        kept = {item["id"] for item in acknowledged if item["principal"] != "user1"}
        self.assertFalse(kept - set(stored), "acknowledged events were lost")

    def prepare(self):
        """Prunes reach only the old records, which no check counts as acknowledged."""
        self.cutoffs = []
        for number in range(ROUNDS):
            self.ingest(numbered(f"old{number}", KEPT // ROUNDS))
            self.cutoffs.append(self.one("status")["checkpoint"]["time"])
        self.acknowledged = self.new_events("kept", KEPT)
        self.ingest(self.acknowledged)
        self.anchor = self.write("anchor", self.aalog("checkpoint").stdout)
        self.sink = f"file://{self.folder}/sink?format=jsonl"
        self.collector = self.serve()

    def work(self, step):
        chance = random.Random(step.__name__)
        for number in range(ROUNDS):
            time.sleep(chance.uniform(0, 0.8))
            step(chance, f"{step.__name__}{number}")

    def test_everything_at_once(self):
        self.prepare()
        steps = [self.ingest_a_file, self.post_and_kill, self.forward, self.rotate, self.prune, self.erase,
                 self.verify_beside, self.back_up_and_restore, self.read_slowly]
        with ThreadPoolExecutor(len(steps)) as pool:
            for step, worker in [(step, pool.submit(self.work, step)) for step in steps]:
                with self.subTest(step.__name__):
                    worker.result()
        self.assertNotRegex(self.collector.diagnostics(), "FAILED|damaged|storage fault")

        self.aalog("erase", "--principal", "user1", "--why", "a request", "--yes")
        self.aalog("forward", "--once", "--to", self.sink)
        self.verify()
        export = self.aalog("export").stdout
        self.assert_nothing_lost(export, self.acknowledged)
        self.assertNotIn("user1", export)
        sent = subprocess.run(["zstdcat", *(self.folder / "sink").glob("*.zst")], capture_output=True, text=True)
        records = [line for line in export.splitlines() if '"salt":' in line]
        self.assertFalse(set(records) - set(sent.stdout.splitlines()), "the sink lacks records")
