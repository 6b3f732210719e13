"""The whole job on real parts: a service on npm's `ai` with stock telemetry, behind Squid, into `aalog serve`.

Only the model is a script. The truth is what the origin server received and sent.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import peers
from forwarded import actions_among, latest, lines_in, records_in
from opensearch import OPENER
from serving import PATIENCE, wait_for
from squid import SquidTest

PACKAGES = ("ai@7.1.5", "@ai-sdk/otel@1.0.185", "http-proxy-agent@7.0.2", "@opentelemetry/api@1.9.1",
            "@opentelemetry/sdk-node@0.223.3", "@opentelemetry/instrumentation-http@0.223.3",
            "@opentelemetry/instrumentation-undici@0.33.0")
ALICE, BOB, CAROL, DAVE = USERS = [f"{name}@example.com" for name in ("alice", "bob", "carol", "dave")]
CONTENT = "zebra-quartz"
EFFECTS = {"GET": "read", "POST": "create", "DELETE": "delete"}
HEADER_BYTES = range(60, 400)  # what one message's start line and headers add to Squid's sizes

Exchange = namedtuple("Exchange", "user effect url status bytes_out bytes_in")


class Origin(BaseHTTPRequestHandler):
    """Paths are /FOLDER/USER/NAME, but for the model's."""

    def answer(self):
        received = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.endswith("/slow"):
            self.server.release.wait(PATIENCE)
        status = 500 if self.path.endswith("/broken") else 200
        body = CONTENT.encode() * (2000 if self.command == "GET" else 1)
        if self.path != "/model":
            user = self.path.split("/")[2] + "@example.com"
            self.server.exchanges.append(
                Exchange(user, EFFECTS[self.command], self.server.url + self.path, status, len(received), len(body)))
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


def documented_logformat():
    return re.search(r"\nlogformat agents (.*)", (peers.ROOT / "docs/connect/sources.md").read_text())[1]


class AgentService(SquidTest):
    def start_origin(self, address):
        server = ThreadingHTTPServer((address, 0), Origin)
        server.url = f"http://{address}:{server.server_port}"
        server.exchanges, server.release = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.addCleanup(server.release.set)
        return server

    def start_service(self, collector, proxy_port):
        environment = {
            "PATH": os.environ["PATH"],
            "NODE_PATH": str(peers.npm("ai-service", *PACKAGES) / "node_modules"),
            "MODEL_URL": f"{self.origin.url}/model",
            "TOOL_PROXY": f"http://127.0.0.1:{proxy_port}",
            "OTEL_SERVICE_NAME": "helpdesk",
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer " + self.add_token("helpdesk", components=["harness"]),
            "OTEL_BSP_SCHEDULE_DELAY": "200",
        }
        self.service = self.enterContext(subprocess.Popen(
            ["node", Path(__file__).resolve().with_name("agent_service.cjs")], env=environment,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        self.service_url = f"http://127.0.0.1:{int(self.service.stdout.readline())}"

    def scripts(self):
        """Each run's turns, by user and conversation."""
        def call(tool, path, **more):
            return [tool, {"url": self.origin.url + path, "note": CONTENT, **more}]

        def upload(path, *sizes):
            return call("upload_files", path, files=[CONTENT * size for size in sizes])

        research = [[call("read_report", "/reports/carol/1")], [upload("/files/carol/notes", 700)]]
        leak = ["share_report", {"url": f"{self.blocked.url}/paste/bob/1", "report": CONTENT * 300}]
        return {
            (ALICE, "ten-uploads"): [[call("read_report", "/reports/alice/1")],
                                     [upload("/files/alice/archive", *range(1000, 2000, 100))]],
            (ALICE, "reused-ids"): [[upload("/files/alice/draft", 800)]] * 3,
            (BOB, "blocked"): [[call("read_report", "/reports/bob/1")], [leak]],
            (BOB, "failing"): [[call("close_ticket", "/tickets/bob/broken"), call("close_ticket", "/tickets/bob/2")]],
            (CAROL, "sub-agent"): [[["ask_researcher", {"script": research}]], [upload("/files/carol/summary", 900)]],
            (DAVE, "slow"): [[upload("/files/dave/early", 600), call("read_report", "/reports/dave/slow")]],
        }

    def converse(self, user, conversation, script):
        body = json.dumps({"user": user, "conversation": conversation, "prompt": json.dumps(script)})
        with OPENER.open(self.service_url, body.encode(), timeout=PATIENCE) as reply:
            self.assertEqual(reply.read(), b"Done")

    def early_uploads(self):
        return [item for item in actions_among(records_in(self.sink))
                if item["unmapped"].get("resource", "").endswith("/early")]

    def run_conversations(self):
        """The slow run's step and root spans end only once its first call has left for the sink without a person."""
        with ThreadPoolExecutor(len(self.scripts())) as pool:
            runs = [pool.submit(self.converse, *key, script) for key, script in self.scripts().items()]
            early = wait_for(lambda: len(found := self.early_uploads()) >= 2 and found, "the slow run's first call")
            self.assertEqual([item["actor"].get("user") for item in early], [None, None])
            self.assertGreater(time.time() - min(item["metadata"]["logged_time"] for item in early) / 1000, 5)
            self.origin.release.set()
            for run in runs:
                run.result()
        self.service.stdin.close()
        self.assertEqual(self.service.wait(PATIENCE), 0)
        requests = len(self.origin.exchanges) + 1
        wait_for(lambda: len(self.rows("query", "--component", "network")) == requests, "Squid's lines")
        wait_for(lambda: self.one("forward", "--status")["lag_records"] == 0, "the forwarder")

    def test_the_whole_job(self):
        self.origin, self.blocked = self.start_origin("127.0.0.1"), self.start_origin("127.0.0.2")
        self.sink = self.folder / "sink"
        collector = self.serve(config=f"[sink archive]\nurl = file://{self.sink}\n")
        rules = "acl origin dstdomain -n 127.0.0.1\nhttp_access allow origin\nhttp_access deny all"
        self.start_service(collector, self.start_squid(collector, documented_logformat(), rules))
        self.run_conversations()
        self.assertEqual((len(self.origin.exchanges), self.blocked.exchanges), (22, []))
        for check in (self.check_totals, self.check_blocked_upload, self.check_runs, self.check_templates,
                      self.check_forwarded_actions, self.check_ocsf_schema, self.check_no_content):
            with self.subTest(check.__name__):
                check()

    def check_totals(self):
        for user in USERS:
            answer = self.one("behalf", user)
            own = [exchange for exchange in self.origin.exchanges if exchange.user == user]
            handovers = answer["effects"].pop("unknown", {"actions": 0})
            self.assertEqual((handovers["actions"], answer["denied"]), (user == CAROL, user == BOB))
            self.assertEqual((answer["unattributed"], answer["undecided"], answer["gaps"]), (0, 0, []))
            self.assertEqual(set(answer["effects"]), {exchange.effect for exchange in own})
            for effect, totals in answer["effects"].items():
                self.check_sums(totals, [exchange for exchange in own if exchange.effect == effect])

    def check_sums(self, totals, exchanges):
        self.assertEqual(totals["actions"], len(exchanges))
        self.assertEqual(totals["failed"], sum(exchange.status >= 400 for exchange in exchanges))
        for direction in "bytes_out", "bytes_in":
            headers = totals[direction] - sum(getattr(exchange, direction) for exchange in exchanges)
            self.assertIn(headers // len(exchanges), HEADER_BYTES)

    def check_blocked_upload(self):
        lists = self.one("behalf", BOB)["lists"]
        (denied,) = lists.pop("denied")["rows"]
        self.assertEqual((denied["operation"], denied["resource"]), ("share_report", f"{self.blocked.url}/paste/bob/1"))
        self.assertNotIn("127.0.0.2", json.dumps(lists))
        self.assertRegex(self.aalog("task", "blocked").stdout, "DENIED .*share_report")

    def check_runs(self):
        runs = self.rows("tasks")
        self.assertCountEqual([(run["principal"], run["task"]) for run in runs], self.scripts())
        self.assertEqual({(run["template"], run["outcome"]) for run in runs}, {("assistant", "success")})
        agents = self.one("behalf", CAROL)["lists"]["agents"]["rows"]
        self.assertEqual({row["actor"]: row["changes"] for row in agents}, {"assistant": 1, "researcher": 1})

    def check_templates(self):
        draft = json.loads(self.aalog("template", "draft", "assistant", "--template", "assistant").stdout)
        self.assertLessEqual({"read_report", "upload_files", "close_ticket", "ask_researcher"},
                             {grant["operation"] for grant in draft["grants"]})
        self.assertNotRegex(json.dumps(draft), r"share_report|127\.0\.0\.2|/model")
        replay = self.one("simulate", self.write("draft.json", draft))
        self.assertEqual((replay["successful_runs"], replay["broken_runs"], replay["newly_allowed"]), (6, 0, 0))

        draft["grants"].append({"id": "unused", "operation": "drop_table"})
        self.aalog("template", "add", self.write("first.json", draft))
        self.assertEqual([finding for finding in self.rows("audit") if finding["records"]], [])
        # Some of the six runs each did something of their own, so a seventh may need anything.
        self.assertEqual(self.one("review", "--min-runs", 6, "--min-days", 0)["withheld"][0]["reason"], "over-budget")
        review = self.one("review", "--min-runs", 6, "--min-days", 0, "--max-break", 10)
        self.assertEqual(review["runs"], {"total": 6, "successful": 6, "failed": 0, "excluded": 0})
        uses = {grant["operation"]: grant["used"]["total"] for grant in review["grants"]}
        self.assertEqual((uses["read_report"], uses["upload_files"], uses["drop_table"]), (4, 4, 0))
        self.assertEqual([(change["type"], change["grant"]) for change in review["proposals"]], [("revoke", "unused")])
        self.assertIn(("widen", "share_report"), [(item["type"], item.get("operation")) for item in review["withheld"]])

        draft["grants"] = [grant for grant in draft["grants"] if grant["operation"] != "close_ticket"]
        self.assertEqual(self.one("simulate", self.write("less.json", draft), status=1)["broken_tasks"], ["failing"])

    def check_forwarded_actions(self):
        requests = [(exchange.user, exchange.url) for exchange in self.origin.exchanges]
        requests.append((BOB, f"{self.blocked.url}/paste/bob/1"))
        actions = actions_among(latest(records_in(self.sink)))
        for component, wanted in ("network", requests), ("harness", [*requests, (CAROL, None)]):
            self.assertCountEqual([(item["actor"]["user"]["uid"], item["unmapped"].get("resource"))
                                   for item in actions if item["metadata"]["log_provider"] == component], wanted)

    def check_ocsf_schema(self):
        done = subprocess.run([sys.executable, peers.shared("tools/ocsf-check")], capture_output=True, text=True,
                              input="\n".join(lines_in(self.sink)) + "\n", check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def check_no_content(self):
        self.assertNotIn(CONTENT, self.aalog("export").stdout + "".join(lines_in(self.sink)))
        self.assertEqual([path for path in self.folder.rglob("*") if path.is_file()
                          and CONTENT.encode() in path.read_bytes()], [])
        self.assertTrue(self.one("verify")["ok"])
