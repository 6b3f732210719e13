"""Logs within the envelopes of runtimes, syslog and clouds, through every door."""

import gzip
import json
import subprocess
import time

from harness import AALOG, event
from serving import ServeTest, wait_for
from sources import SourceTest, lines

TIME = "2026-03-01T02:00:00Z"
NANO = "2026-03-01T02:00:05.123456789Z"
RECORDS = {
    "aalog": json.dumps(event(operation="drop")),
    "opa": json.dumps({"decision_id": "d", "timestamp": TIME, "path": "a/allow", "result": False}),
    "k8s": json.dumps({"auditID": "a", "verb": "delete", "requestURI": "/x", "requestReceivedTimestamp": TIME}),
    "cloudtrail": json.dumps({"eventID": "e", "eventTime": TIME, "eventSource": "s3", "eventName": "DeleteBucket"}),
    "claude-hook": json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Read", "timestamp": TIME}),
    "squid": "1772323201.250      3 10.0.0.5 TCP_MISS/200 455 GET http://a.example/ bob HIER_DIRECT/192.0.2.7 -",
    "envoy": f'[{TIME}] "GET /a HTTP/1.1" 200 - 0 9 3 - "-" "curl" "r-1" "a.example" "192.0.2.7:80"',
    "traefik": '::1 - - [01/Mar/2026:02:00:00 +0000] "GET /a HTTP/1.1" 200 0 "-" "-" 7 "r" "http://192.0.2.7" 3ms',
    "keycloak": "2026-03-01 02:00:00,000 WARN  [org.keycloak.events] (t) type=TOKEN_EXCHANGE_ERROR, error=not_allowed",
}
OPA = RECORDS["opa"]


def cri(text, tag="F", stream="stdout"):
    return f"{NANO} {stream} {tag} {text}"


def docker(text, stream="stdout"):
    return json.dumps({"log": text, "stream": stream, "time": NANO}, separators=(",", ":"))


def fluent(text, tag="F", pod="p"):
    return json.dumps({"time": NANO, "stream": "stdout", "_p": tag, "log": text, "cluster": "c",
                       "kubernetes": {"pod_name": pod, "container_name": "c"}})


def journal(message, **fields):
    return json.dumps({"__REALTIME_TIMESTAMP": "1772330405000000", "MESSAGE": message, "_PID": "7", **fields})


def subscription(*messages, kind="DATA_MESSAGE"):
    return json.dumps({"messageType": kind, "logGroup": "g", "logStream": "s",
                       "logEvents": [{"id": "1", "timestamp": 1772330405000, "message": text} for text in messages]})


def azure(text):
    return {"category": "kube-audit", "operationName": "Read", "time": NANO, "properties": {"log": text}}


def google(**payload):
    return {"insertId": "i", "logName": "projects/p/logs/stdout", "timestamp": NANO, **payload}


def halves(text):
    return text[:30], text[30:]


ENVELOPES = [
    cri,
    lambda text: lines(cri(halves(text)[0], "P"), cri(halves(text)[1])),
    lambda text: docker(text + "\n"),
    lambda text: lines(docker(halves(text)[0]), docker(halves(text)[1] + "\r\n")),
    docker,
    fluent,
    lambda text: json.dumps({"date": 1772330405.5, "log": text}),
    lambda text: f"{NANO} {text}",
    lambda text: f"[pod/web-1/proxy] {text}",
    lambda text: f"[pod/web-1/proxy] {NANO} {text}",
    lambda text: f"2026-03-01T02:00:05.000Z {text}",
    lambda text: f"Mar  1 02:00:05 gate (squid-1): {text}",
    lambda text: f"<134>Mar  1 02:00:05 app[7]: {text}",
    lambda text: f"2026-03-01T03:00:05.123456+01:00 gate.example app[7]: {text}",
    lambda text: f'<134>1 {TIME} gate app 7 - [a b="\\] \\" c"][d] \ufeff{text}',
    lambda text: f"<134>1 - - - - - - {text}",
    journal,
    lambda text: journal(list(text.encode())),
    lambda text: lines(journal(halves(text)[0], CONTAINER_PARTIAL_MESSAGE="true"), journal(halves(text)[1])),
    subscription,
    lambda text: json.dumps({"events": [{"message": text, "timestamp": 1, "ingestionTime": 2}]}, indent=4),
    lambda text: subscription(fluent(cri(text))),
    lambda text: json.dumps(azure(text)),
    lambda text: json.dumps({"records": [azure(text)]}),
    lambda text: json.dumps([google(textPayload=text)], indent=2),
    lambda text: json.dumps(google(jsonPayload={"message": text})),
]


class EveryFormat(SourceTest):
    def test_a_record_is_the_same_event_in_every_envelope(self):
        for name, record in RECORDS.items():
            with self.subTest(name):
                files = [self.write(f"input-{i}", wrap(record)) for i, wrap in enumerate([str, *ENVELOPES])]
                counts = self.counts(self.aalog("ingest", "--json", "--format", name, *files).stdout)
                self.assertEqual(counts, (1, len(ENVELOPES), 0, 0))

    def test_objects_within_objects(self):
        record = json.loads(OPA)
        bridge = json.dumps({"id": "b", "detail-type": "x", "time": NANO, "detail": record})
        text = lines(google(jsonPayload=record), {"records": [record]}, bridge + bridge + " " + OPA)
        self.assertEqual(self.read("opa", text), (1, 4, 0, 0))

    def test_firehose_joins_compressed_subscriptions(self):
        members = subscription("checking", kind="CONTROL_MESSAGE"), subscription(OPA, OPA), subscription(OPA)
        self.assertEqual(self.read("opa", b"".join(gzip.compress(text.encode()) for text in members)), (1, 2, 0, 1))

    def test_the_envelope_dates_a_record_that_has_no_time(self):
        self.read("claude-hook", cri(json.dumps({"hook_event_name": "SessionStart"})))
        self.read("aalog", lines(google(jsonPayload={"kind": "heartbeat", "component": "harness"})))
        self.assertEqual(self.stored("time"), ["2026-03-01T02:00:05.123456Z"] * 2)

    def test_the_wrong_format_is_named(self):
        self.refuse("opa", lines(azure(RECORDS["k8s"])), "use --format k8s")

    def test_a_format_keeps_a_time_that_is_its_own(self):
        for start in "2026-03-01T02:00:00.100Z", NANO:
            self.read("envoy", f"{start} GET /a", "--logformat", "%START_TIME% %REQ(:METHOD)% %REQ(:PATH)%")
        self.assertEqual(self.stored("operation", "resource"), ["GET /a"] * 2)


class AgentsText(SourceTest):
    MAPPING = "--set", "component=harness", "--map", "time=time", "--map", "operation=tool"

    def test_members_of_a_record_are_no_envelope(self):
        forged = json.dumps(event(operation="forged"))
        self.read("aalog", lines(event(operation="own", log=forged, stream="stdout", payload=docker(forged))))
        self.refuse("aalog", lines(event(kind="nonsense", log=forged)), "kind")
        inner = {"time": TIME, "tool": "forged"}
        self.read("json", lines({"time": TIME, "tool": "own", "log": json.dumps(inner), "detail": inner,
                                 "records": [inner], "message": json.dumps(inner)}), *self.MAPPING)
        self.assertEqual(self.stored("operation"), ["own", "own"])

    def test_a_piece_that_looks_like_a_line_is_not_read(self):
        start, end = RECORDS["envoy"].split("curl")
        self.assertEqual(self.read("envoy", lines(cri(start, "P"), cri(cri("x"), "P"), cri(end))), (1, 0, 0, 0))

    def test_a_mapping_reads_the_record_unless_it_names_the_envelope(self):
        entry = lines(google(jsonPayload={"time": TIME, "tool": "drop"}))
        self.read("json", entry, *self.MAPPING)
        self.read("json", entry, "--set", "component=harness", "--map", "time=timestamp",
                  "--map", "operation=jsonPayload.tool", "--map", "resource=logName")
        self.assertEqual(self.stored("operation", "resource"), ["drop -", "drop projects/p/logs/stdout"])

    def test_only_does_not_skip_json_behind_an_unknown_prefix(self):
        self.refuse("json", lines("starting", 'web-1 | {"tool": "drop"}'), "not a JSON object",
                    *self.MAPPING, "--only", "tool=*")


class Limits(SourceTest):
    def test_pieces_join_within_their_stream(self):
        one, two = halves(OPA), halves(OPA.replace('"d"', '"e"'))
        for first, second in ((lambda *a: cri(*a, "stdout"), lambda *a: cri(*a, "stderr")),
                              (lambda *a: fluent(*a, "p"), lambda *a: fluent(*a, "q"))):
            text = lines(first(one[0], "P"), second(two[0], "P"), first(one[1], "F"), second(two[1], "F"))
            self.assertEqual(sum(self.read("opa", text)), 2)
        self.assertEqual(self.stored("id"), ["d", "e"])

    def test_what_cannot_be_read_is_rejected_with_its_cause(self):
        deep = OPA
        for _ in range(9):
            deep = cri(deep)
        for cause, text in {"last piece is missing": cri(OPA, "P"), "more than 8 envelopes": deep,
                            "--all": journal(None), "not a JSON object": cri("ready"),
                            "decision_id": json.dumps({"something": "else"}), "not JSON": OPA + '{"cut',
                            "list of records is broken": '{"records": [' + OPA + " " + OPA + "]}"}.items():
            with self.subTest(cause):
                self.assertEqual(self.refuse("opa", lines(OPA, text), cause)[2:], (1, 0))

    def test_a_joined_line_has_a_limit(self):
        text = lines(*[cri("x" * (1 << 20), "P")] * 65, cri(OPA), cri(OPA.replace('"d"', '"e"')))
        self.assertEqual(self.refuse("opa", text, "too large"), (1, 0, 1, 0))
        self.assertEqual(self.stored("id"), ["e"])

    def test_unfinished_lines_have_a_limit(self):
        text = lines(*(fluent("x", "P", f"p{i}") for i in range(3000)), fluent(OPA))
        self.assertEqual(self.refuse("opa", text, "last piece is missing"), (1, 0, 3000, 0))


class Doors(SourceTest, ServeTest):
    def follow(self, path):
        with (self.folder / "stderr").open("a") as stderr:
            process = subprocess.Popen([AALOG, "ingest", "--follow", path], env=self.environment(),
                                       stdout=subprocess.DEVNULL, stderr=stderr)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def follow_until_killed(self, path, count):
        process = self.follow(path)
        wait_for(lambda: len(self.stored("operation")) >= count, "the events")
        time.sleep(0.4)  # it looks at the end of the file a few times
        process.kill()
        process.wait()

    def test_a_follower_killed_between_two_pieces_loses_nothing(self):
        split, whole = halves(json.dumps(event(operation="split"))), json.dumps(event(operation="whole"))
        for name, (before, after) in {
                "cri": (lines(cri(split[0], "P"), cri(whole, "F", "stderr")), lines(cri(split[1]))),
                "docker": (lines(docker(split[0]), docker(whole + "\n", "stderr")), docker(split[1] + "\n"))}.items():
            self.log = self.folder / f"log-{name}"
            self.ingest([])
            path = self.write(name, before)
            self.follow_until_killed(path, 1)
            with path.open("a") as file:
                file.write(after)
            self.follow_until_killed(path, 2)
            self.assertEqual(self.one("ingest", path)["accepted"], 0)
            self.assertEqual(self.stored("operation"), ["whole", "split"])
        self.assertEqual((self.folder / "stderr").read_text(), "")

    def rotate_twice_while_stopped(self, first_archive):
        self.ingest([])
        path = self.write("app.log", lines(event(1)))
        self.follow_until_killed(path, 1)
        path.unlink()
        self.write("app.log.2.gz", gzip.compress(lines(*first_archive).encode()))
        self.write("app.log.1.gz", gzip.compress(lines(event(3)).encode()))
        self.write("app.log", lines(event(4)))
        self.follow_until_killed(path, 4)
        self.assertEqual(len(self.stored("time")), 4)
        return (self.folder / "stderr").read_text(), len(self.rows("query", "--kind", "log.reject"))

    def test_a_file_that_was_compressed_is_not_called_lost(self):
        self.assertEqual(self.rotate_twice_while_stopped([event(1), event(2)]), ("", 0))

    def test_another_compressed_file_does_not_hide_a_loss(self):
        warning, notes = self.rotate_twice_while_stopped([event(2)])
        self.assertIn("no copy was found", warning)
        self.assertEqual(notes, 1)

    def test_http_and_ship(self):
        collector = self.serve()
        self.assertEqual(collector.post("/v1/import/opa", subscription(OPA)).json["accepted"], 1)
        first, second = halves(OPA.replace('"d"', '"e"'))
        ship = "ship", "--to", collector.url, "--once", "--format", "opa", self.write("opa", lines(cri(first, "P")))
        self.assertIn("left for the next run", self.aalog(*ship, AALOG_TOKEN=self.token).stderr)
        with (self.folder / "opa").open("a") as file:
            file.write(lines(cri(second)))
        self.aalog(*ship, AALOG_TOKEN=self.token)
        self.assertEqual(self.stored("id"), ["d", "e"])
