"""The OpenSearch sink on a real node that has a past: a site's templates, an older aalog's index, a restored log."""

import json
import shutil
import urllib.parse

import peers
from forwarded import ForwardedSpanTest, agent_run
from harness import event
from opensearch import IndexTest

ALICE = "alice@example.com"


class SiteTest(IndexTest, ForwardedSpanTest):
    def setUp(self):
        super().setUp()
        self.add("first", "second")

    def add(self, *operations):
        self.ingest([event(principal=ALICE, effect="read", operation=operation) for operation in operations])

    def template(self, priority, **content):
        self.cluster.call("PUT", f"/_index_template/site-{self.index}",
                          {"index_patterns": [self.index + "*"], "priority": priority, **content})

    def forward(self, *words, **options):
        return self.aalog("forward", "--to", self.url, "--once", *words, **options)

    def hits(self):
        self.call("POST", "/_refresh")
        search = {"size": 100, "query": {"exists": {"field": "unmapped.index"}}, "sort": ["unmapped.index"]}
        return self.call("POST", "/_search", search)["hits"]["hits"]

    def assert_answers_as_the_log(self):
        self.aalog("forward", "--to", self.url, "--check")
        self.assertEqual(self.rows("query", "--count-by", "operation", "--cluster", self.url),
                         self.rows("query", "--count-by", "operation"))

    def test_a_sites_template_keeps_its_effect_at_any_priority(self):
        for priority in (10, 200, 500):
            self.template(priority, template={"settings": {"number_of_replicas": 2}, "mappings": {
                "dynamic": "strict", "properties": {"site": {"type": "keyword"}, "message": {"type": "keyword"}}}})
            self.forward()
            self.add(f"at-{priority}")
            self.forward()
            index = self.call("GET", "")[self.index]
            self.assertEqual(index["settings"]["index"]["number_of_replicas"], "2")
            self.assertIn("site", index["mappings"]["properties"])
            self.assert_answers_as_the_log()
            self.call("DELETE", "")
            shutil.rmtree(self.log / "forward")

    def test_a_data_stream_takes_records_across_a_rollover(self):
        self.template(200, data_stream={})
        run = agent_run(ALICE)
        self.receive(run.request, run.call)
        self.forward()
        self.call("POST", "/_rollover")
        self.add("rolled")
        self.receive(run.root)
        self.forward()
        self.assertEqual(len({hit["_index"] for hit in self.hits()}), 2)
        self.assertEqual({hit["_source"]["@timestamp"] - hit["_source"]["time"] for hit in self.hits()}, {0})
        self.assert_answers_as_the_log()

        shutil.rmtree(self.log / "forward")
        self.forward()
        self.assertGreater(len(self.hits()), len(self.rows("export")))
        self.assertEqual(self.rows("query", "--count-by", "operation", "--cluster", self.url),
                         self.rows("query", "--count-by", "operation"))

    def test_another_applications_data_stream_is_left_alone(self):
        self.template(200, data_stream={})
        self.call("POST", "/_doc?refresh=true", {"@timestamp": 0, "theirs": 1})
        before = self.call("GET", "/_mapping")
        self.assertIn("without aalog's mapping", self.forward("--retry-for", 0, status=3).stderr)
        self.assertEqual(self.call("GET", "/_mapping"), before)

    def test_an_index_of_the_first_release_gains_fields_and_stores_nothing_twice(self):
        run = agent_run(ALICE)
        self.receive(run.request, run.call)
        self.forward()
        hits, mapping = self.call("POST", "/_refresh") and self.call("POST", "/_search")["hits"]["hits"], self.mapping()
        older = json.loads(json.dumps(mapping))
        del older["_meta"], older["properties"]["is_alert"], older["properties"]["unmapped"]["properties"]["effect"]
        self.call("DELETE", "")
        self.call("PUT", "", {"mappings": older})
        for hit in hits:
            short_id = urllib.parse.quote(hit["_id"].rpartition(":")[0], safe="")
            self.call("PUT", f"/_doc/{short_id}?refresh=true", hit["_source"])

        self.receive(run.root)
        self.assertIn("again", self.forward().stdout)
        shutil.rmtree(self.log / "forward")
        self.forward()
        self.assertEqual(self.mapping()["properties"], mapping["properties"])
        self.assertEqual([hit["_source"]["unmapped"]["index"] for hit in self.hits()], list(range(5)))
        self.assertEqual(self.rows("forward", "--to", self.url, "--check")[:-1], [])

    def mapping(self):
        return self.call("GET", "/_mapping")[self.index]["mappings"]

    def test_a_record_that_follows_a_restore_arrives_beside_the_lost_one(self):
        self.forward()
        self.aalog("backup", self.folder / "backup")
        self.add("lost")
        self.forward()
        shutil.rmtree(self.log)
        self.aalog("restore", self.folder / "backup")
        self.add("new")
        self.forward()
        operations = [hit["_source"]["unmapped"].get("operation") for hit in self.hits()]
        self.assertLessEqual({"first", "second", "lost", "new"}, set(operations))

        answer = self.aalog("query", "--kind", "action", "--cluster", self.url, "--json")
        self.assertEqual(sorted(json.loads(line)["operation"] for line in answer.stdout.splitlines()),
                         ["first", "lost", "new", "second"])
        self.assertIn("restored", answer.stderr)
        *found, summary = self.rows("forward", "--to", self.url, "--check", status=1)
        self.assertEqual(sorted(item["type"] for item in found), ["contradicted", "extra"])
        self.assertEqual(summary["records"], len(self.rows("export")))

    def test_a_failed_search_names_its_cause(self):
        self.call("PUT", "/_doc/1?refresh=true", {"unmapped": {"origin": "guessed as text", "index": 1}})
        self.assertIn("Text fields", self.aalog("query", "--cluster", self.url, status=3).stderr)

    def test_the_saved_search_works_under_a_sites_template(self):
        self.template(500)
        self.forward()
        self.hits()
        script = json.loads((peers.ROOT / "examples" / "opensearch-behalf.json").read_text())
        self.cluster.call("POST", "/_scripts/aalog-behalf", script)
        search = {"id": "aalog-behalf", "params": {"principal": ALICE, "since": "2026-01-01"}}
        self.assertEqual(self.call("POST", "/_search/template", search)["hits"]["total"]["value"], 2)
