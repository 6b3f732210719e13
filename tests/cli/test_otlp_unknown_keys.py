"""OTLP/JSON's unknown keys are ignored, unless that could lose records unnoticed."""

import json

from harness import event
from otlp_requests import log, logs
from serving import ServeTest

REQUEST = logs(log({"aalog.kind": "action", "aalog.operation": "pay"}))
EMPTY = [{"future": 1}, {"future": {"a": "b"}, "more": ["c", 1]}]


class UnknownKeys(ServeTest):
    def setUp(self):
        super().setUp()
        self.collector = self.serve()

    def post(self, body, path="/v1/logs"):
        return self.collector.post(path, json.dumps(body), headers={"Content-Type": "application/json"})

    def kinds(self):
        return [json.loads(line)["kind"] for line in self.aalog("export").stdout.splitlines()]

    def test_a_request_of_unknown_keys_is_an_empty_one(self):
        for path in "/v1/logs", "/v1/traces":
            for body in {}, *EMPTY:
                reply = self.post(body, path)
                self.assertEqual((reply.status, reply.json), (200, {}))
        self.assertEqual(self.post({"future": [1], **REQUEST}).json, {})
        self.assertEqual(self.kinds().count("action"), 1)
        self.assertNotIn("log.reject", self.kinds())
        self.assertRegex(self.collector.get("/metrics").body.decode(), r'"skipped"} 4\n')

    def test_in_a_file_nothing_says_that_it_is_otlp(self):
        for body in EMPTY:
            for counts in (self.one("ingest", "--format", "otlp", self.write("saved", body), status=1),
                           self.post(body, "/v1/import/otlp").json):
                self.assertEqual((counts["rejected"], counts["skipped"]), (1, 0))

    def test_what_may_hold_events_does_not_pass_for_an_empty_request(self):
        batches = REQUEST["resourceLogs"]
        for body in ({"resource_logs": batches}, {"ResourceLogs": batches[0]}, {"body": REQUEST}, {"future": batches},
                     {"message": json.dumps(REQUEST)}, {"resourceMetrics": [], "logs": batches}, event()):
            with self.subTest(body=body):
                self.assertEqual(self.post(body).status, 400)
        self.assertNotIn("action", self.kinds())

    def test_a_misspelled_inner_key_reaches_the_sender_and_the_operator(self):
        (sound,) = REQUEST["resourceLogs"]
        reply = self.post({"resourceLogs": [{"scope_logs": sound["scopeLogs"]}, sound]})
        self.assertEqual((reply.status, reply.json["partialSuccess"]["rejectedLogRecords"]), (200, "1"))
        self.assertIn("scopeLogs", reply.json["partialSuccess"]["errorMessage"])
        self.assertEqual(self.kinds()[-2:], ["action", "log.reject"])
        self.assertIn("scopeLogs", json.dumps(self.one("coverage")))
        self.assertRegex(self.collector.get("/metrics").body.decode(), r'"rejected"} 1\n')
