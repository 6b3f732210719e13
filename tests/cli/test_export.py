"""export, checked with nothing of aalog's but its output."""

import hashlib
import json
import subprocess
import sys

from harness import ROOT, LogTest, event

START = event(kind="task.start", component="broker", task="t", principal="alice", template="books")


class ExportTest(LogTest):
    def export(self, *words):
        return self.aalog("export", *words).stdout.split("\n")[:-1]

    def ocsf(self, *words):
        return [json.loads(line) for line in self.export("--format", "ocsf", *words)]

    def test_an_independent_script_recomputes_the_root(self):
        self.ingest([event(n, operation=f'é "{n}" \u2028\x07') for n in range(4500)])
        checkpoint = self.write("checkpoint", self.aalog("checkpoint").stdout)
        self.ingest([START])
        lines = self.export("--format", "jsonl")

        def check(export):
            return subprocess.run([sys.executable, ROOT / "examples/check-export.py", checkpoint],
                                  input="\n".join(export).encode(), capture_output=True).returncode

        self.assertEqual(check(lines), 0)
        self.assertEqual(check(lines[:4499]), 1)
        self.assertEqual(check([lines[0].replace("harness", "network"), *lines[1:]]), 1)

    def test_filters_see_attributed_values_and_jsonl_stays_as_stored(self):
        self.ingest([event(task="t"), *[event(task="other")] * 9000, START, event(task="t")])
        every = self.export()
        self.assertEqual(self.export("--principal", "alice"), [every[0], *every[-2:]])
        self.assertNotIn("alice", every[0])

    def test_ocsf_keeps_enough_to_rebuild_the_chain(self):
        self.ingest([event(task="t", effect="read", scope_returned=["a"], attrs={"k": "v"}), START])
        chain = bytes(32)
        for line, item in zip(self.export(), self.ocsf(), strict=True):
            kept = item["unmapped"]
            leaf = hashlib.sha256(b"\0" + line.encode()).digest()
            chain = hashlib.sha256(chain + leaf).digest()
            self.assertEqual((kept.pop("leaf"), kept.pop("chain")), (leaf.hex(), chain.hex()))
            self.assertEqual((item["actor"]["user"]["name"], kept["principal"]), ("alice", "alice"))
            for name in [*kept.pop("attributed"), "origin", "self_reported"]:
                del kept[name]
            self.assertEqual(kept, json.loads(line))

    def test_the_class_and_activity_fit_the_event(self):
        cases = [
            (600304, event(operation="delete_file", effect="delete", resource="file:///a")),
            (600501, event(effect="read", resource="postgres://ledger/entries")),
            (400206, event(operation="POST", resource="https://api.example/a")),
            (400105, event(component="network", resource="paste.example:443", decision="deny")),
            (300299, event(kind="credential")),
            (300301, event(kind="approval", decision="allow")),
            (300502, event(kind="ratchet", grants=["report"])),
            (600203, START),
        ]
        self.ingest([case for _, case in cases])
        items = self.ocsf()
        self.assertEqual([item["type_uid"] for item in items], [uid for uid, _ in cases])
        self.assertEqual(items[3]["dst_endpoint"], {"hostname": "paste.example", "port": 443})
        self.assertEqual((items[3]["action"], items[3]["status"]), ("Denied", "Failure"))

    def test_a_datastore_has_the_type_that_ocsf_gives_it(self):
        self.ingest([event(resource=f"{scheme}://a/b") for scheme in ("s3", "gs", "postgres", "redis")])
        self.assertEqual([(name, item[name]["type_id"]) for item in self.ocsf()
                          for name in ("databucket", "database") if name in item],
                         [("databucket", 1), ("databucket", 3), ("database", 1), ("database", 6)])

    def test_a_self_report_does_not_pass_for_an_action(self):
        self.ingest([event(component="model", effect="delete", decision="allow", outcome="success")])
        (item,) = self.ocsf()
        self.assertEqual((item["class_uid"], item["metadata"]["labels"]), (0, ["self-reported"]))
        self.assertTrue(item["unmapped"]["self_reported"])
        self.assertFalse({"action_id", "status_id"} & set(item))

    def test_an_unknown_format_names_the_known_ones(self):
        self.assertIn("jsonl, ocsf", self.aalog("export", "--format", "xml", status=2).stderr)
