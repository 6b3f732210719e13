"""Real Squid and Envoy logs give the counts that are stated with them."""

import json
from collections import Counter

import peers
from harness import LogTest


class Samples(LogTest):
    def test_squid(self):
        folder = peers.shared("data/captures")
        stated = json.loads((folder / "counts.json").read_text())["squid"]
        logformat = (folder / "squid/rules.conf").read_text().splitlines()[-1]
        left_out = {"TCP_DENIED/407", "NONE_NONE/000"}
        results = {result: count for result, count in stated["by_result"].items() if result not in left_out}
        for name, flags in ("access.log", []), ("access-extended.log", ["--logformat", logformat]):
            self.log = self.folder / name
            counts = self.one("ingest", "--format", "squid", *flags, folder / "squid" / name)
            self.assertEqual(counts["accepted"] + counts["skipped"], stated["lines"])
            records = self.rows("query")
            self.assertEqual(Counter("{result}/{status}".format(**record["attrs"]) for record in records), results)
            self.assertEqual(sum(record["decision"] == "deny" for record in records), results["TCP_DENIED/403"])
            self.assertEqual(sum(record.get("credential") == "ops bot" for record in records), stated["by_user"]["ops bot"])

        skipped = [line.split() for line in (folder / "squid" / name).read_text().splitlines() if line.split()[3] in left_out]
        self.assertEqual(sum(record["bytes_in"] for record in records) + sum(int(line[4]) for line in skipped),
                         stated["bytes_to_client"])
        self.assertEqual(sum(record["bytes_out"] for record in records) + sum(int(line[10]) for line in skipped),
                         stated["bytes_from_client_extended"])

    def test_envoy(self):
        for name in "envoy-engarde/access.log", "envoy-gateway-json/access.jsonl":
            path = peers.shared("data/logs") / name
            stated = json.loads((path.parent / "counts.json").read_text())
            self.log = self.folder / path.parent.name
            self.aalog("ingest", "--format", "envoy", path)
            records = self.rows("query")
            self.assertEqual(Counter(record["operation"] for record in records), stated["by_method"])
            self.assertEqual(Counter(record["attrs"]["status"] for record in records), stated["by_code"])
