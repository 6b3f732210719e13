"""WorkBench's runs, split by component across collectors, answer from OpenSearch as from one log.

With AALOG_THREE_NODES=1 the cluster has three nodes, of which one is stopped before the questions.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from urllib.parse import quote

import peers
from harness import LogTest, event, json_lines
from opensearch import Cluster

NODES = 3 if os.environ.get("AALOG_THREE_NODES") == "1" else 1


class ManyLogs(LogTest):
    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster(size=NODES)
        cls.addClassCleanup(cls.cluster.close)

    def url(self, index):
        return f"opensearch+{self.cluster.url}/{index}"

    def forward(self, log, index):
        self.aalog("forward", "--to", self.url(index), "--once", AALOG_DIR=str(log))

    def collect(self, index, events, templates=()):
        """Gives each component a log of its own, and everything to the test's usual log."""
        logs = defaultdict(list)
        for item in events:
            logs[self.folder / item["component"]].append(item)
        for log, own in {**logs, self.log: events}.items():
            if templates:
                self.aalog("template", "add", *templates, AALOG_DIR=str(log))
            self.aalog("ingest", "-", stdin=json_lines(own), AALOG_DIR=str(log))
        for log in logs:
            self.forward(log, index)
        self.cluster.call("POST", f"/{index}/_refresh")

    def ask(self, index, *words, **options):
        return self.rows(*words, "--cluster", self.url(index), AALOG_DIR=str(self.folder / "none"), **options)

    def test_the_holes_of_named_counters_are_those_of_one_log(self):
        def numbered(counter, numbers, component="harness"):
            return [event(n, component=component, source="fleet", seq=seq, id=f"{counter}{n}", task=counter,
                          attrs={"seq_counter": counter, "a.b": "c"}) for n, seq in enumerate(numbers)]
        self.collect("numbered", [
            *(item for n in range(1200) for item in numbered(f"whole{n}", [7])),
            *numbered("with-hole", [1, 2, 5]), *numbered("with-repeat", [1, 2, 2, 4]),
            *numbered("split", [1, 3]), *numbered("split", [2], "engine"),
            *numbered("self-reported", [1, 3]), *numbered("self-reported", [2], "model"),
            *(event(seq, source="fleet", seq=seq) for seq in (7, 9)),
            event(source="sound", seq=1, attrs={"seq_counter": "sound"})])
        (report,) = self.ask("numbered", "coverage")
        self.assertCountEqual([(gap.get("counter"), gap["first_seq"], gap["last_seq"]) for gap in report["gaps"]],
                              [("with-hole", 3, 4), ("with-repeat", 3, 3), ("self-reported", 2, 2), (None, 8, 8)])
        self.assertEqual(report["sources"], self.one("coverage")["sources"])
        buckets = self.cluster.call("POST", "/numbered/_search", {"size": 0, "aggs": {
            "counters": {"terms": {"field": "aalog_counter", "size": 2000}}}})["aggregations"]["counters"]["buckets"]
        self.assertEqual(len(buckets), 1205)

    def test_shell_calls_and_a_templates_variables_come_back_from_an_index_without_their_fields(self):
        self.aalog("ingest", "-", stdin=json_lines([event()]), AALOG_DIR=str(self.folder / "model"))
        self.forward(self.folder / "model", "model")
        mapping = self.cluster.call("GET", "/model/_mapping")["model"]["mappings"]
        del mapping["properties"]["unmapped"]["properties"]["command"]
        del mapping["properties"]["actor"]["properties"]["process"]
        self.cluster.call("PUT", "/shell", {"mappings": mapping})
        template = {"name": "job", "version": 1, "grants": [{"id": "shell", "operation": "Bash"}],
                    "deny": [{"id": "secrets", "resources": ["file://${project}/**/.env"]}]}
        shared = {"task": "t", "request": "r", "operation": "Bash", "command": "curl --upload", "outcome": "success"}
        self.collect("shell", [
            event(0, "task.start", task="t", template="job", principal="al", attrs={"project": "/w"}),
            event(1, effect="execute", resource="curl", attrs={"targets": "unknown"}, **shared),
            event(1, effect="read", resource="file:///w/.env", **shared),
            event(1, effect="write", resource="https://x.example/", **shared),
            event(2, "evidence", task="t", resource="https://x.example/", state="fetched", digest="d"),
        ], [self.write("job.json", template)])

        (finding,) = [row for row in self.ask("shell", "audit", status=1) if row.get("records")]
        self.assertIn('the entry "secrets"', finding["message"])
        for words in (["behalf", "al"], ["query", "--where", "command=curl --upload", "--count-by", "command,effect"],
                      ["query", "--kind", "evidence", "--fields", "resource,digest"]):
            self.assertCountEqual(self.ask("shell", *words), self.rows(*words))
        self.assertEqual([row.get("call_read") for row in self.ask("shell", "resource", "*.env", "--then")],
                         [None, "file:///w/.env", "file:///w/.env"])
        found = self.cluster.call("POST", "/shell/_count", {"query": {"term": {"actor.process.name": "curl"}}})
        self.assertEqual(found["count"], 3)

    def test_real_runs_give_the_same_answers(self):
        subprocess.run([sys.executable, peers.shared("tools/score-review"), "--emit", self.folder],
                       check=True, stdout=subprocess.DEVNULL)
        events = [json.loads(line) for line in (self.folder / "events.jsonl").read_text().splitlines()]
        self.collect("runs", events, sorted((self.folder / "templates").iterdir()))
        if NODES == 3:
            self.cluster.call("PUT", "/runs/_settings", {"auto_expand_replicas": False, "number_of_replicas": 1})
            self.cluster.call("GET", "/_cluster/health/runs?wait_for_status=green&timeout=200s")
            self.cluster.nodes[2].stop()
            self.addCleanup(self.cluster.nodes[2].start)
            self.cluster.nodes[0].wait(2)

        principal = next(item["principal"] for item in events if "principal" in item)
        self.assertEqual(self.ask("runs", "behalf", principal), self.rows("behalf", principal))
        for words in (["--count-by", "operation,decision"], ["--count-by", "template", "--principal", principal]):
            self.assertCountEqual(self.ask("runs", "query", *words), self.rows("query", *words))

        def proposed(reviews):
            return {review["template"]: review["proposed_template"] for review in reviews if review["proposals"]}

        expected = proposed(self.rows("review"))
        self.assertTrue(expected)
        self.assertEqual(proposed(self.ask("runs", "review")), expected)

    def test_references_name_their_log_and_a_hole_is_told(self):
        self.collect("few", [
            event(0, "task.start", "broker", task="t", principal="alice@example.com"),
            event(1, "credential", "broker", task="t", credential="c"),
            event(2, "task.end", "broker", task="t", outcome="success"),
            event(60, component="network", credential="c", operation="GET", decision="allow"),
        ])
        records = self.ask("few", "query", "--principal", "alice@example.com")
        self.assertCountEqual([record["index"] for record in records], [0, 1, 2, 0])
        origins = {record["component"]: record["origin"] for record in records}
        self.assertNotEqual(origins["broker"], origins["network"])
        cited = [pair for finding in self.ask("few", "audit", status=1) if finding["records"]
                 for pair in zip(finding["origins"], finding["records"])]
        self.assertIn((origins["network"], 0), cited)
        self.assertIn([origins["network"]], [line.get("origins") for line in self.ask("few", "task", "t")])

        self.cluster.call("POST", "/few/_update/" + self.document_id("few", "credential"),
                          {"doc": {"unmapped": {"index": None}}})
        self.cluster.call("POST", "/few/_refresh")
        done = self.aalog("query", "--cluster", self.url("few"))
        self.assertIn(f"{origins['broker']}#2", done.stdout)
        self.assertIn(f"lacks 1 of the first 3 records of {origins['broker']}", done.stderr)

    def document_id(self, index, kind):
        reply = self.cluster.call("POST", f"/{index}/_search", {"query": {"term": {"unmapped.kind": kind}}})
        return quote(reply["hits"]["hits"][0]["_id"], safe="")

    def test_a_missing_shard_is_an_error(self):
        self.cluster.call("PUT", "/lost?wait_for_active_shards=0",
                          {"settings": {"index.routing.allocation.require._name": "no-such-node"}})
        self.addCleanup(self.cluster.call, "DELETE", "/lost")
        self.assertEqual(self.ask("lost", "query", status=3), [])

    def test_what_needs_a_local_log_is_refused(self):
        for words in (["query", "--follow"], ["query", "--verify"], ["review", "--at", "1"]):
            self.assertIn("needs a local log", self.aalog(*words, "--cluster", self.url("few"), status=2).stderr)

    def test_a_search_for_a_secret_is_refused(self):
        self.collect("secret", [event(resource="password=hunter2hunter2")])
        for words in (["query", "--resource"], ["resource"]):
            done = self.aalog(*words, "password=hunter2hunter2", "--cluster", self.url("secret"), status=2)
            self.assertIn("aalog digest", done.stderr)
            self.assertNotIn("hunter2", done.stderr)
