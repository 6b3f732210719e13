"""The real OpenTelemetry JavaScript exporters against `aalog serve`."""

import unittest

import otel_js
from serving import ServeTest

CALL = {"mcp.method.name": "tools/call", "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.arguments": "CANARY"}
SPANS = [{"name": "tools/call refund", "kind": "CLIENT", "attributes": CALL},
         {"name": "tools/call refund", "kind": "SERVER", "attributes": CALL, "failed": True}]
LOGS = [{"body": "CANARY", "attributes": {"aalog.operation": "查询", "aalog.records": 5000000000,
                                          "aalog.scope_returned": ["a", "b"]}},
        {"body": "CANARY", "attributes": {}}]


class ExporterTest(ServeTest):
    def test_logs_and_spans_arrive_by_every_protocol(self):
        collector = self.serve()
        for protocol in otel_js.PROTOCOLS:
            for gzip in False, True:
                with self.subTest(protocol=protocol, gzip=gzip):
                    task = f"{protocol}-{gzip}"
                    done = otel_js.emit(collector.port, self.token, protocol, gzip=gzip, logs=LOGS,
                                        spans=SPANS, resource={"task.id": task})
                    self.assertEqual(done.returncode, 0, done.stderr)
                    query, client, server = self.rows("query", "--task", task)
                    self.assertEqual((query["operation"], query["records"], query["scope_returned"]),
                                     ("查询", 5000000000, ["a", "b"]))
                    self.assertEqual((client["outcome"], server["outcome"]), ("success", "failure"))
                    self.assertEqual(server["request"], client["span_id"])
        self.assertNotIn("CANARY", self.aalog("export", "--format", "jsonl").stdout)

    def test_the_sdk_understands_a_partial_success(self):
        collector = self.serve()
        for protocol in otel_js.PROTOCOLS:
            with self.subTest(protocol=protocol):
                done = otel_js.emit(collector.port, self.token, protocol,
                                    resource={"task.id": protocol},
                                    logs=[*LOGS, {"attributes": {"aalog.kind": "nonsense"}}])
                self.assertRegex(done.stderr, r'"rejectedLogRecords":"?1\b')
                self.assertEqual(len(self.rows("query", "--task", protocol)), 1)


if __name__ == "__main__":
    unittest.main()
