"""SIGKILL at seeded moments. $AALOG_KILLS is how many must land on a running process."""

import http.client
import itertools
import os
import random
import signal
import threading
import time

from scenarios import BLOCK_RECORDS, FaultTest, ids_in, numbered

KILLS_EACH = int(os.environ.get("AALOG_KILLS", 25)) // 5


class KillTest(FaultTest):
    def kill_repeatedly(self, words, check):
        moments = random.Random(self.id())
        start = time.monotonic()
        self.aalog(*words)
        lifetime = time.monotonic() - start
        kills = 0
        while kills < KILLS_EACH:
            self.restore()
            process = self.start(*words)
            time.sleep(moments.uniform(0, lifetime))
            process.kill()
            status, stderr = self.finish(process)
            self.assertIn(status, (0, -signal.SIGKILL), stderr)
            check(status == 0)
            kills += status != 0
            lifetime *= 1.02 if status else 0.9  # follows the machine's load

    def test_creating_the_log(self):
        self.kill_repeatedly(*self.prepare_creation())

    def test_sealing_a_block(self):
        self.kill_repeatedly(*self.prepare_sealing())

    def test_prune(self):
        self.kill_repeatedly(*self.prepare_prune())

    def test_erase(self):
        self.kill_repeatedly(*self.prepare_erase())

    def send_until_killed(self, collector):
        """Returns the ids that were acknowledged."""
        acknowledged = []
        for request in itertools.count():
            events = numbered(f"request{request}", 40)
            try:
                reply = collector.send(events)
            except (OSError, http.client.HTTPException):
                return acknowledged
            self.assertEqual(reply.status, 200, reply.body)
            acknowledged += [item["id"] for item in events]

    def test_serve_keeps_what_it_acknowledged(self):
        self.ingest(numbered("old", BLOCK_RECORDS - 100))
        self.token = self.add_token("test")
        self.save()
        moments = random.Random(self.id())
        for _ in range(KILLS_EACH):
            self.restore()
            collector = self.serve()
            self.assertEqual(collector.send(numbered("first", 1)).status, 200)
            killer = threading.Timer(moments.uniform(0, 0.05), collector.kill)
            killer.start()
            acknowledged = self.send_until_killed(collector)
            killer.join()
            self.assertEqual(collector.process.returncode, -signal.SIGKILL)
            self.verify()
            expected = [*ids_in(self.before), "first-0", *acknowledged]
            self.assertTrue(ids_in(self.exported())[:len(expected)] == expected, "events were lost")
