"""Input that a rotation, a crash or a limit has marked: nothing is left out or doubled in silence."""

import gzip
import json
import os
import random
import shutil
import subprocess

from harness import AALOG, event, json_lines
from otlp_requests import log, logs, wire_log, wire_logs
from serving import PATIENCE, ServeTest, wait_for
from sources import SourceTest, lines

SQUID = "1772323200.250 12 10.0.0.5 TCP_MISS/200 455 GET http://a.example/ bob HIER_DIRECT/192.0.2.7 -"


def hook(number):
    return {"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": f"call-{number}", "tool_name": "Ls"}


class Nuls(ServeTest):
    SAMPLES = (("aalog", lines(event(1))), ("aalog", json.dumps([event(2)], indent=1)), ("squid", lines(SQUID)),
               ("squid", json.dumps([{"textPayload": SQUID, "logName": "l", "insertId": "i"}])),
               ("claude-hook", lines(hook(1))), ("otlp", lines(logs(log({"aalog.operation": "read"})))))

    def test_nuls_in_front_are_passed_over_in_a_file_on_stdin_and_by_http(self):
        collector = self.serve()
        for size, (name, text) in zip((1, 2, 3, 17, 4096, 1 << 20), self.SAMPLES):
            text = "\0" * size + text
            with self.subTest(name=name, size=size):
                for counts in (self.one("ingest", "--format", name, self.write("input", text)),
                               self.one("ingest", "--format", name, "-", stdin=text),
                               self.one("ingest", "--format", name, self.write("input", gzip.compress(text.encode()))),
                               collector.post(f"/v1/import/{name}", text).json):
                    self.assertEqual((counts["accepted"] + counts["duplicates"], counts["rejected"]), (1, 0))
        protobuf = self.write("input", bytes(64) + wire_logs(wire_log("x")))
        self.assertEqual(self.one("ingest", "--format", "otlp", protobuf)["accepted"], 1)

    def test_nuls_between_lines_are_a_refusal_that_costs_no_event(self):
        done = self.aalog("ingest", "-", stdin=lines(event(1)) + "\0" * 999 + lines(event(2)), status=1)
        self.assertIn("stdin:2: a run of NUL bytes", done.stderr)
        self.assertEqual(len(self.rows("query")), 2)


class BrokenArrays(SourceTest):
    def test_a_missing_quote_or_closing_bracket_costs_only_its_element(self):
        chance = random.Random(1)
        texts, whole = [], []
        for number in range(0, 600, 3):
            indent = chance.choice((None, 2))
            before, broken, after = (json.dumps(event(number + place, records=number + place, attrs={"a": "b"},
                                                      delegation=["x", "y"], payload=[event(1), event(2)]),
                                                indent=indent) for place in range(3))
            at = chance.choice([at for at, byte in enumerate(broken) if byte in '"}' and at < broken.index("payload")]
                               + [len(broken) - 1])
            texts.append(chance.choice((",", ",\n")).join((before, broken[:at] + broken[at + 1:], after)))
            whole += [str(number), str(number + 2)]
        self.refuse("aalog", "[" + ",".join(texts) + "]", "input:")
        self.assertEqual(self.stored("records"), whole)

    def test_so_does_one_among_objects_with_nothing_between_them(self):
        texts = [json.dumps(event(number, records=number, payload=["}{", event(9)])) for number in range(4)]
        texts[0], texts[2] = texts[0].replace('action"', "action"), texts[2].replace("]", "")
        self.refuse("aalog", "".join(texts), "input:1")
        self.assertEqual(self.stored("records"), ["1", "3"])


class UndatedRecords(SourceTest):
    def test_a_file_that_grew_or_was_copied_adds_only_its_new_records(self):
        path = self.write("hooks", lines(hook(1), hook(2)))
        os.utime(path, (1772323200, 1772323200))
        self.one("ingest", "--format", "claude-hook", path)
        grown = lines(hook(1), hook(2), hook(2), hook(3))
        self.assertEqual(self.read("claude-hook", grown, "--dry-run"), (2, 2, 0, 0))
        self.assertEqual(self.read("claude-hook", grown), (2, 2, 0, 0))
        self.assertEqual(self.read("claude-hook", gzip.compress(grown.encode())), (0, 4, 0, 0))
        self.assertEqual([time.startswith("2026-03-01T00:00:00") for time in self.stored("time")],
                         [True, True, False, False])

    def test_a_follower_that_lost_its_position_stores_nothing_twice(self):
        """The position is put back, as if a kill had come between the two commits."""
        path = self.write("hooks", "")
        self.ingest([])

        def follow(count):
            with subprocess.Popen([AALOG, "ingest", "--follow", "--json", "--format", "claude-hook", path],
                                  env=self.environment(), stdout=subprocess.PIPE) as process:
                with open(path, "a") as file:
                    file.write(lines(hook(count)))
                try:
                    wait_for(lambda: f"call-{count}" in self.stored("request"))
                finally:
                    process.terminate()
                return self.counts(process.communicate(timeout=PATIENCE)[0])

        follow(1)
        (position,) = (state for state in (self.log / "follow").glob("*.db") if state.name != "dates.db")
        shutil.copy(position, self.folder / "position")
        follow(2)
        shutil.copy(self.folder / "position", position)
        self.assertEqual(follow(3), (1, 1, 0, 0))
        self.assertEqual(self.read("claude-hook", path.read_text()), (0, 3, 0, 0))


class KilledPipes(SourceTest):
    def test_the_next_follower_of_stdin_reports_a_gap(self):
        self.ingest([])
        with subprocess.Popen([AALOG, "ingest", "--follow", "-"], env=self.environment(), stdin=subprocess.PIPE,
                              text=True) as process:
            process.stdin.write(json_lines([event(1)]))
            process.stdin.flush()
            wait_for(lambda: self.rows("query"))
            self.aalog("ingest", "--follow", "-")  # beside it, which is no reason for a gap
            self.aalog("coverage", "--strict")
            process.kill()
        self.assertIn("recorded a gap", self.aalog("ingest", "--follow", "-").stderr)
        self.assertIn("killed", self.aalog("coverage", "--strict", status=1).stdout)


class Limits(SourceTest):
    def test_otlp_attributes_that_a_limit_has_cut_are_named(self):
        call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "t"}
        request = logs(log({**call, "app": {"a": {"b": {"c": "deep"}}}}), log({**call, "app": {"a": ["x"] * 5000}}),
                       log({**call, "app": {"a": ["x"]}, "aalog.delegation": ["a", ["b"]]}),
                       resource={"user.id": "u" * 9000, "process.command_line": "c" * 9000})
        self.read("otlp", json.dumps(request), "--map", "resource=app.a.b.c")
        self.assertEqual([sorted(row["redacted"]) for row in self.rows("query")],
                         [["app", "user.id"], ["app", "user.id"], ["delegation", "user.id"]])

    def test_cloudtrail_resources_past_the_limit_are_a_gap(self):
        record = {"eventVersion": "1.09", "eventTime": "2026-03-01T00:00:00Z", "eventSource": "s3.amazonaws.com",
                  "eventName": "DeleteObjects", "resources": [{"ARN": f"arn:aws:s3:::b/{n}"} for n in range(1025)]}
        self.assertEqual(self.refuse("cloudtrail", lines(record), "over 1024 resources"), (1024, 0, 1, 0))
        self.aalog("coverage", "--strict", status=1)

    def test_envoy_takes_the_scheme_from_the_handshake_or_the_port(self):
        entry = {"start_time": "2026-03-01T00:00:00Z", "method": "GET", "path": "/", "protocol": "HTTP/2",
                 "response_code": 200, "upstream_host": "10.0.0.1:8080"}
        self.read("envoy", lines({**entry, "authority": "a.example", "requested_server_name": "a.example"},
                                 {**entry, "authority": "b.example:8443"},
                                 {**entry, "authority": "c.example", "requested_server_name": "outbound_.80_._.c"}))
        self.assertEqual(self.stored("resource"),
                         ["https://a.example/", "https://b.example:8443/", "http://c.example/"])
