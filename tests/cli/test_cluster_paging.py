"""The point in time of a --cluster command, against a stand-in for Elasticsearch."""

import json
import signal
import subprocess
import threading

from harness import AALOG
from receivers import ReceiverTest
from serving import wait_for

EMPTY = {"hits": {"hits": []}, "aggregations": {"groups": {"buckets": []}}}


class PointInTimeTest(ReceiverTest):
    def cluster(self, search):
        self.server = self.listen(lambda request: search(request) if request.path.startswith("/_search")
                                  else (200, {"id": "pit-0"}))
        return "query", "--cluster", f"elasticsearch+{self.server.url}/aalog"

    def sent(self, method, path):
        return [json.loads(request.body) for request in self.server.requests
                if request.method == method and request.path.startswith(path)]

    def test_each_search_uses_the_id_that_the_last_brought(self):
        self.aalog(*self.cluster(lambda request: (200, {**EMPTY, "pit_id": f"pit-{len(self.sent('POST', '/_s'))}"})))
        used = [search["pit"]["id"] for search in self.sent("POST", "/_search")]
        self.assertGreater(len(used), 1)
        self.assertEqual(used, [f"pit-{n}" for n in range(len(used))])
        self.assertEqual(self.sent("DELETE", "/_pit"), [{"id": f"pit-{len(used)}"}])

    def test_a_failure_names_its_root_cause(self):
        failure = {"type": "search_phase_execution_exception", "reason": "all shards failed",
                   "root_cause": [{"type": "illegal_argument_exception", "reason": "Text fields are not optimised"}]}
        done = self.aalog(*self.cluster(lambda request: (400, {"error": failure})), status=3)
        self.assertIn("Text fields are not optimised", done.stderr)

    def test_a_signal_closes_it(self):
        release = threading.Event()
        self.addCleanup(release.set)
        process = subprocess.Popen([AALOG, *self.cluster(lambda request: release.wait() and (200, EMPTY))],
                                   env=self.environment())
        self.addCleanup(process.kill)
        wait_for(lambda: self.sent("POST", "/_search"))
        process.terminate()
        self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertEqual(self.sent("DELETE", "/_pit"), [{"id": "pit-0"}])
