"""Published and captured logs of the JSON sources give the counts that are stated beside them."""

import json
import unittest
from collections import Counter

import peers
from harness import LogTest


class Samples(LogTest):
    def test_opa(self):
        folder = peers.shared("data/captures")
        stated = json.loads((folder / "counts.json").read_text())["opa"]
        counts = self.one("ingest", "--format", "opa", folder / "opa/console.jsonl")
        self.assertEqual((counts["accepted"], counts["skipped"]),
                         (stated["decisions"], stated["console_lines"] - stated["decisions"]))
        for number, size in enumerate(stated["per_upload"], 1):
            counts = self.one("ingest", "--format", "opa", folder / f"opa/upload-{number}.json.gz")
            self.assertEqual((counts["accepted"], counts["duplicates"]), (0, size))
        self.assertEqual(Counter(row.get("decision") for row in self.rows("query")),
                         {"allow": 7, "deny": 5, None: 1})

    def test_k8s(self):
        folder = peers.shared("data/logs/k8s-rbac-tool")
        for name, stated in json.loads((folder / "counts.json").read_text()).items():
            self.aalog("ingest", "--format", "k8s", "--set", f"source={name}", folder / name)
            rows = self.rows("query", "--source", name)
            for field, key in {"principal": "by_effective_user", "operation": "by_verb",
                               "decision": "by_decision_annotation"}.items():
                self.assertEqual(Counter(row[field] for row in rows), stated[key])
            self.assertEqual(Counter(row["resource"].split("/")[5] for row in rows),
                             stated["by_resource"])

    def test_cloudtrail(self):
        folder = peers.shared("data/logs/cloudtrail-custodian")
        stated = json.loads((folder / "counts.json").read_text())
        for accepted in (stated["events"], 0):
            counts = self.one("ingest", "--format", "cloudtrail", folder / "events.jsonl")
            self.assertEqual(counts["accepted"], accepted)
        rows = self.rows("query", "--changes")
        names = [row["operation"].split(":") for row in rows]
        self.assertEqual(Counter(name for _, name in names), stated["by_eventName"])
        self.assertEqual(Counter(f"{service}.amazonaws.com" for service, _ in names),
                         stated["by_eventSource"])


if __name__ == "__main__":
    unittest.main()
