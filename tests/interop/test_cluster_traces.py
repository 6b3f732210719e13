"""Traces in a real OpenSearch node: revisions, `forward --check`, and `--cluster` against a local log."""

import json
from urllib.parse import quote

import peers
from forwarded import ForwardedSpanTest, agent_run
from harness import event, json_lines
from opensearch import IndexTest

ALICE, BOB = "alice@example.com", "bob@example.com"
RUN = agent_run(ALICE)
# What says where a record is kept, and so differs between logs.
PLACES = {"index", "indexes", "records", "record", "origin", "origins", "received", "salt", "checkpoint"}
TRACE_KEYS = ("parent_span_id", "stored_kind", "stored_operation", "revision")


def without_places(value):
    if isinstance(value, dict):
        return {key: without_places(item) for key, item in value.items() if key not in PLACES}
    return [without_places(item) for item in value] if isinstance(value, list) else value


class ClusterTraces(IndexTest, ForwardedSpanTest):
    def forward(self, log=None):
        outcome = self.one("forward", "--to", self.url, "--once", AALOG_DIR=str(log or self.log))
        self.call("POST", "/_refresh")
        return outcome["delivered"], outcome["revised"]

    def collect(self, collector, *spans):
        """The test's usual log gets what every collector does."""
        self.receive(*spans)
        self.receive(*spans, log=self.folder / collector)
        return self.forward(self.folder / collector)

    def compare(self, *words):
        local = self.rows(*words)
        remote = self.rows(*words, "--cluster", self.url, AALOG_DIR=str(self.folder / "none"))
        self.assertCountEqual(without_places(remote), without_places(local), words)
        return local

    def check(self, status=0):
        *found, _ = self.rows("forward", "--to", self.url, "--check", status=status)
        return [(item["type"], item["index"]) for item in found]

    def action_hits(self):
        return self.call("POST", "/_search", {"query": {"term": {"unmapped.kind": "action"}}})["hits"]["hits"]

    def test_a_trace_split_over_two_collectors(self):
        alices, bobs = agent_run("Alice@Example.COM"), agent_run(BOB, 2)
        self.collect("tools", alices.request, alices.call, bobs.request)
        self.collect("agents", alices.model, bobs.call)
        line = json_lines([event(
            time="2026-03-01T12:00:13.5Z", component="network", source="proxy", trace_id=alices.request["traceId"],
            parent_span_id=alices.request["spanId"], operation="POST", effect="create", decision="allow",
            resource="https://files.example/inbox", bytes_out=700)])
        template = self.write("template.json", {"name": "assistant", "version": 1, "grants": [
            {"id": "upload", "operation": "*", "effects": ["create"]}, {"id": "unused", "operation": "drop"}]})
        for log in self.log, self.folder / "agents":
            self.aalog("ingest", "-", stdin=line, AALOG_DIR=str(log))
            self.aalog("template", "add", template, AALOG_DIR=str(log))
        self.forward(self.folder / "agents")
        self.assertEqual(self.compare("behalf", ALICE)[0]["unattributed"], 2)
        self.compare("tasks")

        self.collect("agents", alices.root)
        self.collect("tools", bobs.root)
        for name in ALICE, "ALICE@example.com":
            created = self.compare("behalf", name)[0]["effects"]["create"]
            self.assertEqual((created["actions"], created["bytes_out"]), (1, 700))
        self.assertEqual(self.compare("review", "--min-runs", 2, "--min-days", 0)[0]["runs"]["successful"], 2)
        for words in (["behalf", BOB], ["behalf", "--actor", "assistant"], ["tasks"], ["task", "chat-1"],
                      ["task", "chat-2"], ["resource", "https://files.example/inbox"], ["coverage"], ["query"],
                      ["query", "--operation", "upload"], ["query", "--operation", "POST"], ["query", "--kind", "span"],
                      ["query", "--kind", "span.request"], ["query", "--template", "assistant"],
                      *(["query", "--count-by", fields] for fields in (
                          "kind", "component", "outcome", "resource", "principal,operation,effect"))):
            with self.subTest(words):
                self.assertTrue(self.compare(*words))

    def test_more_traces_than_one_look_ahead_reads(self):
        runs = [agent_run(BOB if number % 100 else ALICE, number) for number in range(1, 4501)]
        self.collect("tools", *(span for run in runs for span in (run.request, run.call)))
        self.collect("agents", *(run.root for run in runs[:100]))
        self.assertEqual(self.collect("tools", *(run.root for run in runs[100:])), (4400, 4400))
        counts = self.compare("query", "--count-by", "principal")
        self.assertEqual({row["principal"]: row["count"] for row in counts}, {ALICE: 45, BOB: 4455})
        self.assertEqual(self.compare("behalf", ALICE)[0]["tasks"], 45)
        self.assertEqual(self.compare("behalf", BOB, "--limit", 5000)[0]["tasks"], 4455)

    def test_revisions_replace_documents(self):
        for span, revised in (RUN.model, 0), (RUN.call, 0), (RUN.request, 1), (RUN.root, 1):
            self.receive(span)
            self.assertEqual(self.forward(), (1, revised))
            self.assertEqual(self.check(), [])
        script = json.loads((peers.ROOT / "examples" / "opensearch-behalf.json").read_text())
        self.cluster.call("POST", "/_scripts/aalog-behalf", script)
        search = {"id": "aalog-behalf", "params": {"principal": ALICE, "since": "2026-01-01"}}
        answer = self.call("POST", "/_search/template", search)
        self.assertEqual(answer["aggregations"]["tasks"]["buckets"], [{"key": "chat-1", "doc_count": 1}])

    def test_check_notices_a_changed_or_outdated_action(self):
        self.receive(RUN.request, RUN.call)
        self.forward()
        (outdated,) = self.action_hits()
        self.receive(RUN.root)
        self.forward()
        (hit,) = self.action_hits()
        path, text = "/_doc/" + quote(hit["_id"], safe=""), json.dumps(hit["_source"])
        for old, new, verdict in (("inbox", "other", "altered"), ('"create"', '"read"', "altered"),
                                  ("POST", "GET", "altered"), (ALICE, BOB, "reattributed")):
            with self.subTest(old):
                self.call("PUT", path, json.loads(text.replace(old, new)))
                self.assertEqual(self.check(status=int(verdict == "altered")), [(verdict, 0)])
        self.call("PUT", path, outdated["_source"])
        self.assertEqual(self.check(), [("reattributed", 0)])

    def test_an_action_that_was_stored_just_before_a_crash_is_replaced(self):
        self.receive(RUN.request, RUN.call)
        self.forward()
        (cursor,) = self.log.glob("forward/*.cursor")
        cursor.unlink()
        self.receive(RUN.root)
        self.assertEqual(self.forward(), (3, 0))
        (hit,) = self.action_hits()
        self.assertEqual(hit["_source"]["actor"]["user"]["uid"], ALICE)

    def test_an_index_from_before_traces_gains_their_fields(self):
        self.ingest([event(principal=BOB, decision="allow", effect="read")])
        self.forward()
        current = self.call("GET", "/_mapping")
        older = self.call("GET", "/_mapping")[self.index]
        for key in TRACE_KEYS:
            del older["mappings"]["properties"]["unmapped"]["properties"][key]
        hits = self.call("POST", "/_search")["hits"]["hits"]
        self.call("DELETE", "")
        self.call("PUT", "", older)
        for hit in hits:
            self.call("PUT", "/_doc/" + quote(hit["_id"], safe="") + "?refresh=true", hit["_source"])
        self.assertNotEqual(self.call("GET", "/_mapping"), current)
        self.compare("behalf", BOB)

        self.receive(*RUN)
        self.forward()
        self.assertEqual(self.call("GET", "/_mapping"), current)
        self.assertEqual(self.check(), [])
        self.assertEqual(self.compare("behalf", ALICE)[0]["effects"]["create"]["actions"], 1)
