"""SIGKILL under load from retrying clients loses no acknowledged event and stores none twice."""

import http.client
import itertools
import json
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))

from harness import event
from serving import ServeTest, wait_for

KILLS = 100
CLIENTS = 4


class Kills(ServeTest):
    def send_until_stopped(self, client):
        """Sends each batch until it is acknowledged, and never after that."""
        chance = random.Random(client)
        for number in itertools.count():
            if self.stopping.is_set():
                return
            batch = [event(number, id=f"{client}/{number}/{n}")
                     for n in range(chance.randint(1, 100))]
            reply = wait_for(lambda: self.attempt(batch), "an acknowledgement")
            self.assertEqual(reply.status, 200)
            self.assertIn((reply.json["accepted"], reply.json["duplicates"]),
                          [(len(batch), 0), (0, len(batch))], "a request is stored whole")
            self.acknowledged.extend([item["id"] for item in batch])

    def attempt(self, batch):
        # A dead collector's port may be anyone's, so none is tried between lives.
        if not self.alive.wait(1):
            return None
        try:
            return self.collector.send(batch)
        except (OSError, http.client.HTTPException):
            self.interruptions.append(batch[0]["id"])
            return None

    def restart(self):
        self.collector = self.serve()
        self.alive.set()

    def test_every_acknowledged_event_is_stored_once(self):
        self.acknowledged, self.interruptions = [], []
        self.stopping, self.alive = threading.Event(), threading.Event()
        chance = random.Random(1)
        self.restart()
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(self.send_until_stopped, n) for n in range(CLIENTS)]
            try:
                for life in range(KILLS):
                    # Most lives see traffic first; the rest end while the log is being taken over.
                    before = len(self.acknowledged)
                    wait_for(lambda: life % 5 == 0 or len(self.acknowledged) > before, "traffic")
                    time.sleep(chance.uniform(0, 0.03))
                    self.alive.clear()
                    self.collector.kill()
                    self.restart()
            finally:
                self.stopping.set()
            for client in clients:
                client.result()

        lines = self.aalog("export", "--format", "jsonl").stdout.splitlines()
        stored = Counter(row["id"] for row in map(json.loads, lines) if row["kind"] != "log.admin")
        acknowledged = Counter(self.acknowledged)
        self.assertEqual(list(acknowledged - stored), [], "lost")
        self.assertEqual(list(stored - acknowledged), [], "stored twice")
        self.assertTrue(self.one("verify")["ok"])
        self.assertGreater(len(self.interruptions), KILLS // 4, "the kills must hit requests")
        print(f"{len(lines)} events, {len(self.interruptions)} interrupted requests")
