"""The recipes of docs/forward/recipes.md, on random events: Splunk and Sentinel as stand-ins, DuckDB for real."""

import json
import os
import random
import subprocess
import sys

import peers
from receivers import ReceiverTest, Sentinel, Splunk
from test_ocsf import random_event


class RecipeTest(ReceiverTest):
    def setUp(self):
        super().setUp()
        chance = random.Random(3)
        events = [{**random_event(chance), "time": 1772323200 + 600 * n} for n in range(1500)]
        self.ingest([{key: value for key, value in item.items() if key != "expires"} for item in events])
        self.exported = self.rows("export", "--format", "ocsf")

    def assert_valid(self, events):
        done = subprocess.run([sys.executable, peers.shared("tools/ocsf-check")], capture_output=True, text=True,
                              input="".join(json.dumps(item) + "\n" for item in events))
        self.assertEqual(done.returncode, 0, done.stdout[-2000:])

    def test_splunk(self):
        splunk = Splunk(acks=True)
        self.once(f"splunk+{self.listen(splunk).url}?index=agents&ack=true")
        self.assertEqual([item["event"] for item in splunk.events[:-1]], self.exported)
        self.assertEqual({item["index"] for item in splunk.events}, {"agents"})

    def test_sentinel(self):
        sentinel = Sentinel()
        self.once(Sentinel.url(self.listen(sentinel)))
        self.assertEqual(sentinel.dropped, {"time"})
        self.assertEqual([row["metadata"]["uid"] for row in sentinel.rows[:-1]],
                         [item["metadata"]["uid"] for item in self.exported])
        self.assert_valid({"time": 0, **{key: row[key] for key in row.keys() - {"TimeGenerated"}}}
                          for row in sentinel.rows)

    def test_security_lake(self):
        def duckdb(*words, **options):
            return subprocess.run([peers.conda("duckdb-cli") / "bin" / "duckdb", "-init", os.devnull, *words],
                                  cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True, **options).stdout

        for age in ("1h", "2h"):  # two cursors, so that each event is there twice
            self.once(f"file://{self.folder}/batch?age={age}")
        duckdb("-bail", input=(peers.ROOT / "examples" / "security-lake.sql").read_text(),
               env={"AWS_REGION": "eu-west-1", "AWS_ACCOUNT_ID": "012345678901"})
        rows = json.loads(duckdb("-json", "-c", "SELECT filename, class_uid, metadata.uid AS uid, unmapped "
                                 "FROM read_parquet('lake/**/*.parquet', filename = true)"))
        for row in rows:
            self.assertRegex(row["filename"], rf"^lake/class={row['class_uid']}/region=eu-west-1/"
                                              r"accountId=012345678901/eventDay=202603\d\d/[^/]+$")
        expected = [item for item in self.exported if item["class_uid"] not in (0, 6008)]
        self.assertEqual(len(rows), len(expected))
        self.assertEqual({row["uid"]: json.loads(row["unmapped"]) for row in rows},
                         {item["metadata"]["uid"]: item["unmapped"] for item in expected})
