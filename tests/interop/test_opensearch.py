"""The OpenSearch sink and `forward --check`, against a real node."""

import json
import shutil
import subprocess
import sys
import time
import urllib.parse

import peers
from harness import AALOG, ROOT, event
from opensearch import IndexTest

ALICE = "alice@example.com"


def actions(count, first=0):
    return [event(second, task="t", effect="read", decision="allow", records=2, resource=f"s3://b/{second}")
            for second in range(first, first + count)]


class OpensearchTest(IndexTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(kind="task.start", component="broker", task="t", principal=ALICE)])
        self.origin = self.aalog("checkpoint").stdout.split("\n")[0]

    def id_of(self, name):
        """Of the document whose id is that index or checkpoint and a hash, if there is one."""
        self.call("POST", "/_refresh")
        field, number = ("checkpoint.size", name.partition("-")[2]) if "checkpoint" in str(name) else ("index", name)
        if not str(number).isdigit():
            return f"{self.origin}:{name}"
        return self.call("POST", "/_search", {"query": {"term": {f"unmapped.{field}": number}}})["hits"]["hits"][0]["_id"]

    def document(self, method, name, body=None):
        return self.call(method, "/_doc/" + urllib.parse.quote(self.id_of(name), safe=""), body)

    def edit(self, name, change):
        source = self.document("GET", name)["_source"]
        change(source)
        self.document("PUT", name, source)

    def count(self):
        self.call("POST", "/_refresh")
        return self.call("POST", "/_count", {"query": {"exists": {"field": "unmapped.index"}}})["count"]

    def forward(self):
        self.aalog("forward", "--to", self.url, "--once")

    def check(self, status):
        *found, summary = self.rows("forward", "--to", self.url, "--check", status=status)
        self.assertEqual(summary["ok"], status == 0)
        return {(item["type"], item["id"].removeprefix(self.origin + ":").partition(":")[0]): item for item in found}, summary

    def start_forwarder(self):
        with open(self.folder / "stderr", "a") as stderr:
            process = subprocess.Popen([AALOG, "forward", "--to", self.url], env=self.environment(),
                                       stdout=subprocess.DEVNULL, stderr=stderr)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline, (self.folder / "stderr").read_text())
            time.sleep(0.02)

    def until_said(self, words):
        self.until(lambda: words in (self.folder / "stderr").read_text())

    def test_records_come_back_as_valid_ocsf(self):
        odd = 'a"\n{"delete":{}}\n\u202e\U0001f600' + "x" * 3000
        self.ingest([
            event(time="0001-01-01T00:00:00Z", resource=odd, attrs={"a.b": "1", "a": "2", "": "3"}),
            event(time="1969-12-31T23:59:59.9995Z", component="network", address="::ffff:1.2.3.4"),
            event(kind="gap", time=0, until="9999-12-31T23:59:59Z", seq=2**53 - 1, grants=[]),
            event(time="9999-12-31T23:59:59.999999Z", component="model"), *actions(20)])
        self.aalog("template", "add", ROOT / "examples" / "nightly-reconciliation.json")
        self.forward()

        exported = [json.loads(line) for line in self.aalog("export", "--format", "ocsf").stdout.split("\n")[:-1]]
        self.assertEqual(self.count(), len(exported))
        hits = self.call("POST", "/_search", {"size": 100, "sort": ["unmapped.index"]})["hits"]["hits"]
        *records, checkpoint = [hit["_source"] for hit in hits]
        self.assertEqual(records, exported)
        self.assertEqual(checkpoint["unmapped"]["checkpoint"]["note"], self.aalog("checkpoint").stdout)
        found, summary = self.check(0)
        self.assertEqual((found, summary["records"], summary["checkpoints"]), ({}, len(exported), 1))
        done = subprocess.run([sys.executable, peers.shared("tools/ocsf-check")], capture_output=True, text=True,
                              input="".join(json.dumps(hit["_source"]) + "\n" for hit in hits))
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_the_saved_search_says_on_whose_behalf(self):
        self.ingest([*actions(3), event(task="t", decision="deny"), event(principal="bob", effect="read"),
                     event(task="t", component="model", effect="delete")])
        self.forward()
        self.count()
        script = json.loads((ROOT / "examples" / "opensearch-behalf.json").read_text())
        self.cluster.call("POST", "/_scripts/aalog-behalf", script)
        search = {"id": "aalog-behalf", "params": {"principal": ALICE, "since": "2026-01-01"}}
        (harness,) = self.call("POST", "/_search/template", search)["aggregations"]["components"]["buckets"]
        (reads,) = harness["others"]["effects"]["buckets"]
        self.assertEqual((harness["denied"]["doc_count"], reads["key"], reads["records"]["value"]), (1, "read", 6))

    def test_check_names_what_changed_in_the_index(self):
        self.ingest(actions(2500))
        self.forward()
        for index in (3, 4, 5, 2500):
            self.document("DELETE", index)
        self.edit(10, lambda source: source["unmapped"].update(resource="s3://b/other"))
        self.edit(11, lambda source: source["actor"]["user"].update(name="bob"))
        self.edit(12, lambda source: source.update(json.loads(json.dumps(source).replace(ALICE, "bob"))))
        self.edit(2400, lambda source: source["unmapped"].pop("records"))
        self.edit("checkpoint-2501", lambda source: source["unmapped"]["checkpoint"].update(root="00"))
        self.document("PUT", "twin", self.document("GET", 20)["_source"])
        self.document("PUT", "bare", {"unmapped": {"origin": self.origin}})
        self.call("PUT", "/_doc/foreign", {"unmapped": {"origin": "another log", "index": 7}})

        found, summary = self.check(1)
        self.assertEqual(set(found), {
            ("missing", "3"), ("missing", "2500"), ("altered", "10"), ("altered", "11"), ("altered", "2400"),
            ("reattributed", "12"), ("extra", "twin"), ("extra", "bare"), ("contradicted", "checkpoint-2501")})
        self.assertEqual(found["missing", "3"]["count"], 3)
        self.assertIn("unmapped.resource", found["altered", "10"]["message"])
        self.assertEqual((summary["records"], summary["problems"]), (2494, 10))
        self.assertIn("records 3 to 5", self.aalog("forward", "--to", self.url, "--check", status=1).stdout)

    def test_check_allows_late_attribution_and_unsent_records(self):
        self.ingest([event(task="late")])
        self.forward()
        self.ingest([event(kind="task.start", component="broker", task="late", principal=ALICE)])
        self.assertEqual(self.check(0)[0], {})

    def test_check_exposes_a_rewritten_log(self):
        shutil.copytree(self.log, self.folder / "earlier")
        self.ingest(actions(2))
        self.forward()
        self.log = self.folder / "earlier"
        self.assertEqual(set(self.check(1)[0]), {("extra", "1"), ("extra", "2"), ("contradicted", "checkpoint-3")})
        self.ingest(actions(2, first=50))
        self.forward()
        found, _ = self.check(1)
        self.assertEqual(set(found), {("extra", "1"), ("extra", "2"), ("contradicted", "checkpoint-3")})
        self.assertIn("rewritten", found["contradicted", "checkpoint-3"]["message"])

    def test_an_index_without_the_mapping_gets_nothing(self):
        self.call("PUT", "")
        self.start_forwarder()
        self.until_said("without aalog's mapping")
        self.assertEqual(self.call("GET", "/_mapping")[self.index]["mappings"], {})

    def test_an_index_that_is_deleted_under_a_forwarder_is_made_again_with_the_mapping(self):
        self.forward()
        mapping = self.call("GET", "/_mapping")
        self.start_forwarder()
        self.ingest(actions(1))
        self.until(lambda: self.one("forward", "--status")["checkpointed"] == 2)
        self.call("DELETE", "")
        self.ingest(actions(1, first=1))
        self.until(lambda: self.one("forward", "--status")["next"] == 3)
        self.assertEqual(self.call("GET", "/_mapping"), mapping)

    def test_only_a_documents_own_fault_sets_it_aside(self):
        self.forward()
        self.call("PUT", "/_mapping", {"properties": {"unmapped": {"properties": {
            "attrs": {"properties": {"n": {"type": "long"}}}}}}})
        self.ingest([event(attrs={"n": "not a number"}), *actions(1)])
        self.start_forwarder()
        self.until(lambda: self.count() == 2)

        self.call("PUT", "/_settings", {"index.blocks.write": True})
        self.ingest(actions(1, first=1))
        self.until_said("cluster_block_exception")
        self.call("PUT", "/_settings", {"index.blocks.write": False})
        self.until(lambda: self.count() == 3)
        self.call("POST", "/_close")
        self.ingest(actions(1, first=2))
        self.until_said("index_closed_exception")
        self.call("POST", "/_open")
        self.until(lambda: self.count() == 4)
        self.assertEqual(set(self.check(1)[0]), {("missing", "1")})

    def test_kills_on_both_sides_leave_each_record_once(self):
        total = 20_001
        self.forward()
        self.ingest(actions(total - 1))

        def progress():
            before = self.count()
            self.until(lambda: self.count() > before)

        for _ in range(2):
            forwarder = self.start_forwarder()
            progress()
            forwarder.kill()
            forwarder.wait()
        self.start_forwarder()
        progress()
        self.assertLess(self.count(), total, "the stream ended too early to be cut")
        self.cluster.nodes[0].restart()
        self.until(lambda: self.count() >= total)
        found, summary = self.check(0)
        self.assertEqual((found, summary["records"], self.count()), ({}, total, total))
