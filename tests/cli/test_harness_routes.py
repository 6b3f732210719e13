"""The collector's side of a harness with --to: a task's state, and decisions that are stored on condition."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from harness import json_lines
from serving import ServeTest, wait_for

TEMPLATE = {"name": "work", "version": 1,
            "grants": [{"id": "post", "operation": "post", "max_uses": 5},
                       {"id": "upload", "operation": "upload", "max_bytes_out": 100},
                       {"id": "pay", "operation": "pay", "approval": True}]}


def now(kind, component="harness", **fields):
    return {"time": time.time(), "kind": kind, "component": component, "id": str(uuid.uuid4()), "task": "t", **fields}


def allowed(operation, **fields):
    return now("action", operation=operation, decision="allow", rule=operation, request=str(uuid.uuid4()), **fields)


class HarnessRoutesTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.aalog("template", "add", self.write("work.json", TEMPLATE))
        self.collector = self.serve()
        self.collector.send([now("task.start", "broker", template="work", principal="alice", tenant="north"),
                             now("credential", "broker", credential="login-1")])

    def state(self, token=None, **parameters):
        return self.collector.get(f"/v1/harness/state?{urlencode({'task': 't', **parameters})}", token=token)

    def decide(self, events, version=None, **options):
        version = version or self.state().json["version"]
        return self.collector.post(f"/v1/harness/decisions?task=t&version={version}", json_lines(events), **options)

    def kinds(self, **options):
        return [record["kind"] for record in self.state(**options).json["task"]["records"]]

    def test_a_decision_is_stored_only_on_the_state_that_it_was_made_on(self):
        first = self.state().json["version"]
        turned = self.decide([now("ratchet", ratchet=1, grants=["upload"])], first)
        self.assertEqual(turned.status, 200)
        stale = self.decide([allowed("upload")], first)
        self.assertEqual((stale.status, stale.json["version"]), (409, turned.json["version"]))
        self.assertEqual(self.rows("query", "--kind", "action"), [])
        self.collector.stop()
        self.collector = self.serve()
        self.assertEqual(self.decide([allowed("post")], turned.json["version"]).status, 200)

    def test_a_budget_holds_among_decisions_made_on_one_state(self):
        version = self.state().json["version"]
        with ThreadPoolExecutor(16) as pool:
            statuses = sorted(pool.map(lambda _: self.decide([allowed("post")], version).status, range(16)))
        self.assertEqual(statuses, [200] * 5 + [409] * 11)

    def test_what_a_proxy_logs_under_the_tasks_credential_is_spent(self):
        self.assertEqual(self.decide([allowed("upload", bytes_out=40)]).status, 200)
        logged = {**allowed("upload", bytes_out=50, credential="login-1"), "component": "network", "task": None}
        self.collector.send([logged, {**logged, "credential": "another", "request": "r"}])
        for _ in ("as it arrives", "as it is read again"):
            self.assertEqual(self.decide([allowed("upload", bytes_out=11)]).status, 409)
            self.collector.send([now("ratchet", ratchet=1, grants=["pay"])])
        self.assertEqual(self.decide([allowed("upload", bytes_out=10)]).status, 200)

    def test_the_state_follows_other_writers_of_the_log(self):
        versions = [self.state().json["version"]]
        self.aalog("template", "add", self.write("base.json", {
            "name": "base", "version": 1, "baseline": True, "deny": [{"id": "no", "operation": "post"}]}))
        self.assertEqual([entry["document"]["name"] for entry in self.state().json["templates"]], ["base", "work"])
        versions.append(self.state().json["version"])
        self.ingest([{**now("task.end", "broker", credential="login-1"), "task": None}])
        self.assertEqual(self.kinds(), ["task.start", "task.end"])
        self.assertEqual(len({*versions, self.state().json["version"]}), 3)

    def test_a_deadline_passes_by_the_collectors_clock(self):
        soon = time.time() + 0.3
        self.collector.send([now("task.start", "broker", task="short", template="work", expires=soon),
                             {**now("task.start", task="slow", template="work", expires=1600), "time": 1000}])
        wait_for(lambda: self.kinds(task="short") == ["task.start", "task.end"])
        self.assertGreater(time.time(), soon)
        self.assertEqual(self.kinds(task="slow"), ["task.start"])

    def test_no_harnesss_token_approves(self):
        laptop = self.add_token("laptop", components=["harness", "network"])
        answer = {"request": "r", "params": "p", "decision": "allow"}
        self.collector.send([now("approval", **answer), now("approval", **answer, source="x", seq=1)], token=laptop)
        self.assertEqual([row["claimed"] for row in self.rows("query", "--kind", "approval")],
                         [["approver"], ["approver", "source"]])
        self.assertEqual(self.kinds(), ["task.start"])
        self.collector.send([now("approval", **answer, expires=time.time() - 1)])
        self.assertEqual(self.state().json["task"]["records"][1]["expires"], "1970-01-01T00:00:00.000000Z")

    def test_anothers_events_under_the_same_id_neither_act_nor_show(self):
        for owner in {"tenant": "south"}, {"principal": "mallory"}:
            self.collector.send([allowed("post", attrs={"would_remove": "1"}, **owner) for _ in range(5)])
            self.collector.send([now("task.start", **owner), now("task.end", **owner)])
        self.assertEqual(self.kinds(), ["task.start"])
        self.assertEqual(self.decide([allowed("post")]).status, 200)

    def test_each_tenant_has_its_own_task_of_an_id(self):
        south = self.add_token("south", "--tenant", "south", components=["harness"])

        def decide(*events):
            return self.decide(events, self.state(south).json["version"], token=south).status

        self.assertEqual(self.kinds(token=south), [])
        self.assertEqual(decide(now("task.start", template="work", principal="bob")), 200)
        self.assertEqual([decide(allowed("post")) for _ in range(6)], [200] * 5 + [409])
        self.assertNotIn(b"alice", self.state(south).body)
        self.assertEqual(self.decide([allowed("post")]).status, 200)

    def test_a_token_sees_only_tasks_within_its_limits(self):
        (self.log / "aliases").write_text("alice\n  al@example.com\n")
        for number, (limits, status) in enumerate([
                (("--tenant", "north", "--template", "work"), 200), (("--principal", "Al@example.com"), 200),
                (("--principal", "bob"), 403), (("--template", "play"), 403)]):
            with self.subTest(limits):
                token = self.add_token(f"laptop-{number}", *limits, components=["harness"])
                reply = self.state(token)
                self.assertEqual((reply.status, self.decide([allowed("post")], token=token).status), (status, status))
                self.assertEqual(b"alice" in reply.body, status == 200)
                self.assertNotIn(b"login-1", reply.body)
        self.assertEqual(self.state(token, task="new", template="work").status, 403)
        self.assertEqual(self.state(self.add_token("proxy", components=["engine"])).status, 403)
        self.assertEqual(len(self.rows("query", "--kind", "action")), 2)

    def test_a_bad_request_stores_nothing(self):
        before = self.stored()
        for events, cause in [([allowed("post", task="other")], "name the task"),
                              ([now("task.end", "broker")], "the harness's"), ([{"kind": "action"}], "time")]:
            reply = self.decide([allowed("post"), *events])
            self.assertEqual(reply.status, 400)
            self.assertIn(cause, reply.json["error"])
        for query in ("", "task=t&task=u", "task=t&tsak=u", "task="):
            self.assertEqual(self.collector.get(f"/v1/harness/state?{query}").status, 400)
        self.assertEqual(self.collector.post("/v1/harness/decisions?task=t", json.dumps(allowed("post"))).status, 400)
        self.assertEqual(self.stored(), before)
