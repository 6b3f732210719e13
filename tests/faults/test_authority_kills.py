"""The collector is killed while it decides. No grant comes back, and no budget or approval is spent twice."""

import http.client
import itertools
import json
import os
import random
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from enforcing import call_input
from harness import AALOG, event
from scenarios import SHIM, FaultTest
from serving import wait_for

KILLS = int(os.environ.get("AALOG_KILLS", "12"))
BUDGET = 2
TEMPLATE = {
    "name": "work", "version": 1,
    "grants": [{"id": name, "operation": "*", "resources": [f"https://{name}.example/**"], **terms}
               for name, terms in {"secret": {}, "out": {}, "paid": {"max_uses": BUDGET},
                                   "risky": {"approval": True}}.items()],
    "ratchet": [{"when": {"grant": "secret"}, "remove": ["out"]}],
}


class AuthorityKillsTest(FaultTest):
    shim = {}

    def environment(self, **extra):
        return super().environment(**self.shim, **extra)

    def setUp(self):
        super().setUp()
        self.aalog("template", "add", self.write("work.json", TEMPLATE))
        self.token = self.add_token("test")
        self.token_file = self.write("token", self.token)

    def dispatch(self, *tasks):
        self.ingest([{**event(0, "task.start", "broker", task=task, template="work"), "time": time.time()}
                     for task in tasks])

    def evaluate(self, collector, task, site):
        """The endpoint's answer, or None if none came."""
        asked = {"subject": {"type": "task", "id": task}, "action": {"name": "GET"},
                 "resource": {"type": "uri", "id": f"https://{site}.example/a"}}
        try:
            reply = collector.post("/access/v1/evaluation", json.dumps(asked),
                                   headers={"Content-Type": "application/json"})
        except (OSError, http.client.HTTPException):
            return None
        return reply.json if reply.status == 200 else None

    def by_endpoint(self, collector, task, site):
        return (self.evaluate(collector, task, site) or {}).get("decision", False)

    def by_hook(self, collector, task, site, machine="laptop"):
        flags = ("--to", collector.url, "--token-file", self.token_file, "--log", self.folder / machine)
        hook = subprocess.run([AALOG, "hook", "--template", "work", "--task", task, "--enforce", *flags],
                              input=call_input("WebFetch", url=f"https://{site}.example/a"), text=True,
                              capture_output=True, env=self.environment())
        return hook.returncode == 0 and not hook.stdout

    def serve_with(self, **fault):
        self.shim = {"LD_PRELOAD": str(SHIM), "FAULT_FOLDER": str(self.log / "log.mdb"), **fault}
        collector = self.serve()
        self.shim = {}
        return collector

    def sweep(self, ask, sites, fault):
        """Breaks each write and sync in turn, until a run has none left. Each run has a task of its own."""
        for number in itertools.count(1):
            task = f"{ask.__name__}-{fault}-{number}"
            self.dispatch(task)
            collector = self.serve()
            self.aalog("allow", self.evaluate(collector, task, "risky")["context"]["request"], "--by", "bob")
            self.assertEqual(collector.stop(), 0)
            trace = self.write("trace", "")
            collector = self.serve_with(FAULT=fault, FAULT_AT=str(number), FAULT_TRACE=str(trace))
            before = Counter(site for site in sites if ask(collector, task, site))
            collector.kill()
            collector = self.serve()
            allowed = before + Counter(site for site in ("out", "risky", "risky", *["paid"] * (BUDGET + 1))
                                       if self.by_endpoint(collector, task, site))
            self.assertEqual(collector.stop(), 0)
            with self.subTest(task):
                self.assertFalse(allowed["secret"] and allowed["out"], "a grant came back")
                self.assertLessEqual(allowed["risky"], 1)
                self.assertIn(allowed["paid"], (BUDGET - 1, BUDGET), "only the call in flight may be lost")
            if len(trace.read_text().splitlines()) < number:
                self.assertEqual(before, Counter(sites))
                self.assertGreater(number, len(sites) * 2)
                break
        self.aalog("verify")
        self.aalog("audit")

    def test_at_each_write_for_the_endpoint(self):
        self.sweep(self.by_endpoint, ("paid", "risky", "secret"), "kill")

    def test_a_failed_write_for_the_endpoint(self):
        self.sweep(self.by_endpoint, ("paid", "secret"), "EIO")

    def test_at_each_write_for_a_hook(self):
        self.sweep(self.by_hook, ("paid", "secret"), "kill")

    def test_at_random_moments_under_load(self):
        chance = random.Random(18)
        tasks = [f"task-{number}" for number in range(KILLS * 4)]
        self.dispatch(*tasks)
        allowed = []  # each with when it was asked for, and when it was answered

        def keep_asking(collector, some, seed, stopped):
            own = random.Random(seed)
            ask = self.by_endpoint if seed % 4 else lambda *asked: self.by_hook(*asked, f"laptop-{seed % 8}")
            while not stopped.is_set():
                task, site = own.choice(some), own.choices(("paid", "out", "secret"), (4, 4, 1))[0]
                began = time.monotonic()
                if ask(collector, task, site):
                    allowed.append((task, site, began, time.monotonic()))

        for kill in range(KILLS):
            collector, stopped, known = self.serve(), threading.Event(), len(allowed)
            with ThreadPoolExecutor(8) as pool:
                askers = [pool.submit(keep_asking, collector, tasks[:kill * 4 + 4], kill * 8 + number, stopped)
                          for number in range(8)]
                try:
                    wait_for(lambda: len(allowed) > known)
                    time.sleep(chance.uniform(0, 0.08))
                finally:
                    collector.kill()
                    stopped.set()
            for asker in askers:
                asker.result()

        paid = Counter(task for task, site, _, _ in allowed if site == "paid")
        self.assertEqual(max(paid.values()), BUDGET)
        turned = [(task, answered) for task, site, _, answered in allowed if site == "secret"]
        self.assertTrue(turned)
        self.assertEqual([task for task, site, began, _ in allowed if site == "out"
                          and any(task == other and answered < began for other, answered in turned)], [])
        self.aalog("verify")
        self.aalog("audit")
