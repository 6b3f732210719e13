"""The routes of `aalog serve`, over real sockets."""

import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

from harness import ROOT, event, json_lines
from otlp_requests import field
from serving import PATIENCE, ServeTest

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def counts(reply):
    return [reply.json[key] for key in ("accepted", "duplicates", "rejected", "skipped")]


def otlp_logs(*components):
    records = [{"timeUnixNano": "1772323200000000000", "attributes": [
        {"key": "aalog.kind", "value": {"stringValue": "action"}},
        {"key": "aalog.component", "value": {"stringValue": component}},
    ]} for component in components]
    return json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})


class Events(ServeTest):
    def test_stores_counts_and_names_the_sender(self):
        collector = self.serve()
        self.assertRegex(collector.first_line, r"\Alistening on http://127\.0\.0\.1:[1-9]\d*\n\Z")
        body = json_lines([event(id="a"), event(id="a"), {"kind": "action"}, event(colour="red")])
        reply = collector.post("/v1/events", body)
        self.assertEqual((reply.status, counts(reply)), (200, [2, 1, 1, 0]))
        self.assertEqual([error["line"] for error in reply.json["errors"]], [3])
        self.assertIn("colour", reply.json["warnings"][0]["message"])
        self.assertEqual([row["sender"] for row in self.rows("query")], ["test", "test"])
        self.assertEqual(self.one("query", "--kind", "log.reject")["records"], 1)
        self.assertEqual(counts(collector.post("/v1/events", "")), [0, 0, 0, 0])

    def test_lists_only_the_first_errors(self):
        reply = self.serve().post("/v1/events", "{}\n" * 5000)
        self.assertEqual((reply.json["rejected"], len(reply.json["errors"])), (5000, 100))

    def test_each_concurrent_request_gets_its_own_counts(self):
        collector = self.serve()
        sizes = [*range(1, 30), 9000]
        with ThreadPoolExecutor(8) as pool:
            replies = pool.map(
                lambda size: collector.send(event(id=f"{size}/{n}") for n in range(size)), sizes)
        self.assertEqual([reply.json["accepted"] for reply in replies], sizes)
        self.assertEqual(self.stored(), sum(sizes))

    def test_a_body_that_fails_as_a_whole_stores_no_event(self):
        collector = self.serve(config="[limits]\nbody_size = 1 MiB\n")
        many = json_lines(event(n) for n in range(20000)).encode()
        self.assertGreater(len(many), 1 << 20)
        self.assertEqual(collector.post("/v1/events", gzip.compress(many)).status, 413)
        self.assertEqual(self.stored(), 0)
        packed = gzip.compress(many[:many.index(b"\n", 500000)])
        self.assertEqual(collector.post("/v1/events", packed[:-20]).status, 400)
        self.assertEqual(self.rows("query"), [])
        self.assertEqual(collector.post("/v1/events", packed).status, 200)


class Access(ServeTest):
    def head_only(self, collector, token):
        connection = socket.create_connection(("127.0.0.1", collector.port), PATIENCE)
        self.addCleanup(connection.close)
        connection.sendall(f"POST /v1/events HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n"
                           f"Expect: 100-continue\r\nAuthorization: bearer {token}\r\n\r\n".encode())
        return connection

    def test_needs_a_token_before_the_body(self):
        collector = self.serve()
        for token in ("", "wrong"):
            for reply in (collector.send([event()], token=token),
                          *(collector.get(path, token=token)
                            for path in ("/metrics", "/v1/checkpoint", "/v1/templates/x"))):
                self.assertEqual(reply.status, 401)
                self.assertIn("Bearer", reply.headers["WWW-Authenticate"])
        self.assertIn(b" 401 ", self.head_only(collector, "wrong").recv(4096))
        self.assertEqual(collector.get("/healthz", token="").status, 200)
        self.assertEqual(self.stored(), 0)

    def test_a_token_is_limited_and_revoked_at_once(self):
        collector = self.serve()
        token = self.add_token("laptop", components=["harness"])
        reply = collector.send([event(), event(component="broker")], token=token)
        self.assertEqual(counts(reply), [1, 0, 1, 0])
        begun = self.head_only(collector, token)
        self.assertIn(b" 100 ", begun.recv(4096))
        self.aalog("token", "revoke", "laptop")
        begun.sendall(b"[]")
        self.assertIn(b" 401 ", begun.recv(4096))

    def test_says_what_is_wrong_with_a_request(self):
        collector = self.serve()
        self.assertEqual(collector.get("/v1/nothing").status, 404)
        self.assertEqual(collector.post("/v1/import/nothing", "{}").status, 404)
        self.assertEqual(collector.post("/v1/import/%00", "{}").status, 400)
        reply = collector.get("/v1/events")
        self.assertEqual((reply.status, reply.headers["Allow"]), (405, "POST"))
        self.assertEqual(collector.send([], headers={"Content-Encoding": "br"}).status, 415)
        self.assertEqual(collector.post("/v1/logs", "{}").status, 415)


class Imports(ServeTest):
    LINE = json.dumps({"ts": 1772323200, "run": {"id": "t1"}, "tool": "ls", "who": "alice"})

    def test_maps_by_configuration_query_and_header(self):
        collector = self.serve("--config", ROOT / "examples" / "aalog.ini")
        reply = collector.post("/v1/import/gateway/logs?map=principal=who&set=tenant=a%20b",
                               self.LINE, headers={"Aalog-Set": "actor=bot; template="})
        self.assertEqual(counts(reply), [1, 0, 0, 0])
        row = self.one("query")
        self.assertEqual([row[key] for key in ("task", "operation", "principal", "tenant", "actor")],
                         ["t1", "ls", "alice", "a b", "bot"])
        hook_orders = {"continue", "decision", "reason", "stopReason", "suppressOutput",
                       "systemMessage", "hookSpecificOutput"}
        self.assertFalse(hook_orders & set(reply.json))
        for query in ("mapp=task=x", "map=tsak=x", "set", "set=task=%zz"):
            self.assertEqual(collector.post(f"/v1/import/gateway?{query}", self.LINE).status, 400)

    def test_a_mapping_cannot_blow_up_a_small_body(self):
        collector = self.serve(config="[limits]\nbody_size = 64 KiB\n")
        path = "/v1/import/json?set=kind=action&set=component=harness&map=time=t&set=task="
        body = '{"t":1772323200}\n' * 1000
        self.assertEqual(collector.post(path + "x" * 2000, body).status, 413)
        self.assertEqual(collector.post(path + "x", body).json["accepted"], 1000)

    def test_a_protobuf_export_without_events_is_skipped_not_refused(self):
        collector = self.serve()
        resource = field(1, field(1, field(1, "service.name"), field(2, field(1, "agent"))))
        request = field(1, resource, field(2, field(2), field(2)))
        for route in "/v1/logs", "/v1/traces":
            reply = collector.post(route, request, headers=PROTOBUF)
            self.assertEqual((reply.status, reply.body), (200, b""))
        self.assertEqual(self.rows("query", "--kind", "log.reject"), [])

    def test_otlp_is_answered_in_kind(self):
        collector = self.serve()
        token = self.add_token("laptop", components=["harness"])
        self.assertEqual(collector.post("/v1/logs", otlp_logs("harness"), headers=JSON).json, {})
        reply = collector.post("/v1/logs", otlp_logs("harness", "broker"), headers=JSON, token=token)
        self.assertEqual(int(reply.json["partialSuccess"]["rejectedLogRecords"]), 1)
        reply = collector.post("/v1/logs", '{"resourceLogs": [', headers=JSON)
        self.assertEqual((reply.status, reply.json["code"]), (400, 3))
        for body, status in ((b"", 200), (b"\x0a\x7f", 400)):
            reply = collector.post("/v1/traces", body, headers=PROTOBUF)
            self.assertEqual((reply.status, reply.headers["Content-Type"]),
                             (status, PROTOBUF["Content-Type"]))
        self.assertEqual(len(self.rows("query")), 2)


class Reads(ServeTest):
    def test_checkpoint_and_templates(self):
        collector = self.serve()
        versions = [{"name": "nightly", "version": n, "grants": [{"id": "g", "operation": "GET"}]}
                    for n in (1, 2)]
        for version in versions:
            self.aalog("template", "add", self.write("template.json", version))
        self.assertEqual(collector.get("/v1/checkpoint").body.decode(),
                         self.aalog("checkpoint").stdout)
        self.assertEqual(collector.get("/v1/templates/night%6Cy").json, versions[1])
        self.assertEqual(collector.get("/v1/templates/nightly?version=1").json, versions[0])
        for path, status in (("nightly?version=3", 404), ("daily", 404), ("nightly?version=x", 400)):
            self.assertEqual(collector.get(f"/v1/templates/{path}").status, status)

    def test_metrics_repeat_nothing_of_a_request(self):
        collector = self.serve(config="[serve]\npublic_metrics = true\n")
        collector.send([event(), event(), {}])
        collector.get("/private-name")
        text = collector.get("/metrics", token="").body.decode()
        for line in ('aalog_events_total{sender="test",result="accepted"} 2', "aalog_records 6",
                     'aalog_requests_total{route="(none)",code="404"} 1', "aalog_storage_ok 1"):
            self.assertIn(line, text.splitlines())
        self.assertNotIn("private-name", text)
