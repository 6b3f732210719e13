"""An action is forwarded again when a later span, start or credential changes its attribution."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from forwarded import ForwardedSpanTest, actions_among, agent_run, latest, lines_in, records_in, revision_of
from harness import AALOG, event
from serving import wait_for

ALICE = "alice@example.com"
RUN = agent_run(ALICE)
UPLOAD = (ALICE, "chat-1", "upload", "https://files.example/inbox")


def summary(item):
    return tuple(item["unmapped"].get(name) for name in ("principal", "task", "operation", "resource"))


class BulkApi(BaseHTTPRequestHandler):
    """A stand-in for OpenSearch, whose account may or may not replace documents."""

    def reply(self, answer):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(answer).encode())

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self):
        self.body()
        self.reply({})

    do_PUT = do_GET

    def store(self, command, document):
        ((action, target),) = command.items()
        if action == "index" and not self.server.replaces:
            return {action: {"status": 403}}
        if action == "create" and target["_id"] in self.server.documents:
            return {action: {"status": 409}}
        if self.server.refusals_left > 0:
            self.server.refusals_left -= 1
            return {action: {"status": 400, "error": {"type": "mapper_parsing_exception"}}}
        self.server.documents[target["_id"]] = document
        return {action: {"status": 201}}

    def do_POST(self):
        lines = [json.loads(line) for line in self.body().splitlines()]
        self.reply({"items": list(map(self.store, lines[::2], lines[1::2]))})


class RevisionsTest(ForwardedSpanTest):
    def setUp(self):
        super().setUp()
        self.sink = self.folder / "sink"
        self.url = f"file://{self.sink}"

    def forward(self):
        outcome = self.one("forward", "--to", self.url, "--once")
        return outcome["delivered"], outcome["revised"]

    def actions(self):
        return [summary(item) for item in actions_among(latest(records_in(self.sink)))]

    def start_forwarder(self):
        process = self.enterContext(subprocess.Popen([AALOG, "forward", "--to", self.url], env=self.environment(),
                                                     stdout=subprocess.DEVNULL))
        self.addCleanup(process.kill)
        return process

    def test_the_root_brings_one_revision_and_then_nothing(self):
        self.receive(RUN.model, RUN.request, RUN.call)
        self.assertEqual(self.forward(), (3, 0))
        self.receive(RUN.root)
        self.assertEqual(self.forward(), (1, 1))
        first, second = actions_among(records_in(self.sink))
        self.assertEqual(first["metadata"]["uid"], second["metadata"]["uid"])
        self.assertEqual([(revision_of(item), item["actor"].get("user")) for item in (first, second)],
                         [(0, None), (4, {"name": ALICE, "uid": ALICE})])
        self.assertEqual(self.forward(), (0, 0))
        self.receive({**RUN.model, "spanId": "00000000000000aa"})
        self.assertEqual(self.forward(), (1, 0))

    def test_a_late_start_or_credential_brings_a_revision(self):
        self.ingest([event(operation="by-task", task="t"), event(operation="by-credential", credential="k")])
        self.assertEqual(self.forward(), (2, 0))
        self.ingest([event(0, "credential", "broker", credential="k", task="t")])
        self.assertEqual(self.forward(), (1, 1))
        self.ingest([event(0, "task.start", "broker", task="t", principal=ALICE)])
        self.assertEqual(self.forward(), (1, 2))
        self.assertCountEqual([row for row in self.actions() if row[2]],
                              [(ALICE, "t", "by-task", None), (ALICE, "t", "by-credential", None)])

    def test_a_complete_action_is_sent_once(self):
        self.receive(*RUN)
        self.assertEqual(self.forward(), (4, 0))
        self.receive(*agent_run("bob@example.com", 2))
        self.assertEqual(self.forward(), (4, 0))
        self.assertEqual([summary(item) for item in actions_among(records_in(self.sink))].count(UPLOAD), 1)

    def test_the_latest_revisions_equal_an_export_in_any_order_of_arrival(self):
        orders = [RUN, RUN[::-1], (RUN.call, RUN.root, RUN.request), (RUN.request, RUN.root, RUN.call)]
        for number, order in enumerate(orders):
            with self.subTest(number):
                self.log, self.sink = self.folder / f"log-{number}", self.folder / f"sink-{number}"
                self.url = f"file://{self.sink}"
                for span in order:
                    self.receive(span)
                    self.forward()
                (sent,) = actions_among(latest(records_in(self.sink)))
                self.assertEqual(summary(sent), UPLOAD)
                sent["unmapped"].pop("revision", None)
                self.assertEqual(sent, json.loads(self.aalog("export", "--format", "ocsf", "--kind", "action").stdout))

    def test_a_forwarder_revises_what_it_sent_before_a_restart(self):
        self.receive(RUN.request, RUN.call)
        forwarder = self.start_forwarder()
        wait_for(lambda: len(records_in(self.sink)) == 2, "the end of the wait for a person")
        forwarder.kill()
        forwarder.wait()
        self.receive(RUN.root)
        self.start_forwarder()
        wait_for(lambda: self.actions() == [UPLOAD], "the revision")

    def test_spans_that_are_no_actions_match_no_rule_about_actions(self):
        self.receive(*RUN)
        self.forward()
        model, request, call, root = records_in(self.sink)
        self.assertEqual([(item["class_uid"], item["metadata"]["event_code"]) for item in (model, request, call, root)],
                         [(0, "span.request"), (6003, "action"), (0, "span"), (0, "span.agent")])
        for item in model, call, root:
            self.assertEqual({"api", "resources", "http_request", "dst_endpoint", "action_id"} & set(item), set())

    def test_the_stored_record_can_be_rebuilt(self):
        self.receive(*agent_run("Alice@Example.COM"))
        self.forward()
        stored = map(json.loads, self.aalog("export").stdout.splitlines())
        for item, record in zip(records_in(self.sink), stored, strict=True):
            sent = item["unmapped"]
            added = {*sent["attributed"], "attributed", "origin", "leaf", "chain", "self_reported"}
            keys = sorted(set(sent) - added, key=lambda key: key.startswith("stored_"))
            self.assertEqual({key.removeprefix("stored_"): sent[key] for key in keys}, record)

    def test_files_of_stored_records_get_no_revisions(self):
        self.url += "?format=jsonl"
        for span in RUN:
            self.receive(span)
            self.assertEqual(self.forward(), (1, 0))
        self.assertEqual(lines_in(self.sink), self.aalog("export").stdout.splitlines())

    def use_stand_in(self, replaces):
        server = self.enterContext(HTTPServer(("127.0.0.1", 0), BulkApi))
        server.documents, server.replaces, server.refusals_left = {}, replaces, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.shutdown)
        self.url = f"opensearch+http://127.0.0.1:{server.server_port}/aalog"
        return server

    def test_a_revision_outlasts_a_sink_that_refuses_everything_for_a_while(self):
        server = self.use_stand_in(replaces=True)
        self.receive(RUN.request, RUN.call)
        self.forward()
        self.receive(RUN.root)
        server.refusals_left = 3  # the revision, the checkpoint that probes, and the revision again
        self.assertEqual(self.forward(), (1, 1))
        self.assertEqual([summary(item) for item in actions_among(server.documents.values())], [UPLOAD])

    def test_a_refused_replacement_stops_nothing(self):
        self.use_stand_in(replaces=False)
        self.receive(RUN.request, RUN.call)
        self.forward()
        self.receive(RUN.root)
        self.ingest([event(operation="later")])
        done = self.aalog("forward", "--to", self.url, "--once")
        self.assertIn("record 0 keeps its earlier attribution", done.stderr)
        status = self.one("forward", "--status")
        self.assertEqual((status["lag_records"], status["set_aside"]), (0, 0))

        (cursor,) = self.log.glob("forward/*.cursor")
        cursor.unlink()
        self.assertEqual(self.forward(), (4, 0))
