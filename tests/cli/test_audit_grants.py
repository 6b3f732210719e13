"""The audit rules about grants, ratchets, addresses and approvals. Each case is a task of its own,
and is judged in the order written, reversed and shuffled."""

import random
import unittest

from harness import ROOT, LogTest, event

TEMPLATE = {"name": "t", "version": 1, "grants": [
    {"id": "web", "operation": "GET", "effects": ["read"], "resources": ["https://a.example/**"]},
    {"id": "docs", "operation": "GET", "resources": ["https://a.example/docs/*"]},
    {"id": "wiki", "operation": "GET", "resources": ["https://wiki.example/**"], "private": True},
    {"id": "long", "operation": "GET", "resources": ["https://long.example/*/end"]},
    {"id": "pay", "operation": "POST", "resources": ["https://pay.example/*"], "approval": True},
    {"id": "tip", "operation": "POST", "resources": ["https://pay.example/tip"]}]}
OTHER = "https://b.example/"


def start(**fields):
    return event(0, "task.start", "broker", **{"template": "t", "template_version": 1, **fields})


def get(second=20, component="harness", **fields):
    return event(second, "action", component, **{
        "operation": "GET", "effect": "read", "resource": "https://a.example/x",
        "decision": "allow", "request": "r", **fields})


def tunnel(host, **fields):
    return get(component="network", operation="CONNECT", effect="connect", resource=host, **fields)


def pay(second=20, component="harness", **fields):
    return get(second, component, **{"operation": "POST", "resource": "https://pay.example/bill",
                                     "params": "p", "outcome": "success", **fields})


def approve(second=10, component="harness", **fields):
    return event(second, "approval", component,
                 **{"request": "r", "decision": "allow", "params": "p", **fields})


def turn(second=10, version=1, component="ratchet", **fields):
    return event(second, "ratchet", component, **{"ratchet": version, "grants": ["web"], **fields})


def ack(second=11, version=1, component="harness", **fields):
    return event(second, "ratchet.ack", component, ratchet=version, **fields)


def release(second=20, **fields):
    return event(second, "release", "ratchet", **{"ratchet": 1, **fields})


class GrantRules(LogTest):
    def judge(self, rule, fires, quiet):
        self.aalog("template", "add", self.write("t.json", TEMPLATE))
        log = []
        for name, events in {**fires, **quiet}.items():
            if events[0]["kind"] != "task.start":
                events = [start(), *events]
            shuffled = random.Random(name).sample(events, len(events))
            for number, order in enumerate([events, events[::-1], shuffled]):
                log += [{**item, "task": f"{name}/{number}"} for item in order]
        self.assertEqual(self.ingest(log)["accepted"], len(log))
        rows = self.rows("audit", "--check", rule, status=1 if fires else 0)
        self.assertEqual(sorted((row["rule"], row["task"]) for row in rows if row["records"]),
                         sorted((rule, f"{name}/{n}") for name in fires for n in range(3)))
        return " ".join(row["message"] for row in rows if not row["records"])

    def test_outside_ceiling(self):
        notes = self.judge("outside-ceiling", {
            "other host": [get(resource=OTHER)],
            "unknown effect": [get(effect=None)],
            "not dispatched": [start(grants=["pay"]), get()],
            "nothing": [start(grants=[]), get()],
            "nothing, no template": [start(grants=[], template=None), get()],
            "a layer's own": [get(), get(component="network", resource=OTHER)],
            "hop": [get(), get(20, "network"), get(21, "network", resource=OTHER)],
            "tunnel": [tunnel("b.example:443")],
        }, {
            "covered": [start(grants=["web"]), get()],
            "denied": [get(resource=OTHER, decision="deny")],
            "model": [get(component="model", resource=OTHER)],
            "terse engine": [get(19, "engine", effect=None, resource=None), get()],
            "denied hop": [get(), get(20, "network"),
                           get(21, "network", resource=OTHER, decision="deny")],
            "admitted tunnel": [tunnel("a.example:443")],
            "cut": [get(resource="https://long.example/" + "x" * 3000 + "/end")],
            "unregistered": [start(template="u"), get(resource=OTHER)],
        })
        self.assertIn("removed", notes)
        self.assertIn("no registered template", notes)

    def test_after_ratchet(self):
        self.judge("after-ratchet", {
            "version, early clock": [turn(), get(5, ratchet=1)],
            "clock": [turn(), get(13)],
            "own ack": [turn(), ack(10.5), get(11)],
            "tunnel": [turn(grants=["web", "docs"]), tunnel("a.example:443", ratchet=1)],
        }, {
            "old version, late clock": [turn(), get(ratchet=0)],
            "within skew": [turn(), get(11)],
            "trigger": [turn(request="r"), get(ratchet=1)],
            "another grant": [turn(), get(ratchet=1, resource="https://a.example/docs/1")],
            "later removal": [turn(grants=["pay"]), turn(12, 2), get(ratchet=1)],
            "in flight": [get(5), turn(), get(decision=None, outcome="success")],
            "denied": [turn(), get(ratchet=1, decision="deny")],
            "model": [turn(component="model"), get(ratchet=1)],
        })

    def test_stale_ratchet(self):
        self.judge("stale-ratchet", {
            "after": [ack(), get(11.1, ratchet=0)],
            "by seq": [ack(30, seq=1), get(ratchet=0, seq=2)],
            "second version": [ack(), ack(12, 2), get(ratchet=1)],
            "overruled": [ack(component="engine"), get(19, "engine", ratchet=0),
                          get(decision="deny")],
        }, {
            "current": [ack(), get(ratchet=1), ack(30, 2)],
            "before by seq": [ack(seq=2), get(ratchet=0, seq=1)],
            "other component": [ack(component="engine"), get(ratchet=0)],
            "other source, within skew": [ack(source="h2"), get(12, ratchet=0)],
            "denied": [ack(), get(ratchet=0, decision="deny")],
            "late outcome": [get(5, ratchet=0), ack(),
                             get(ratchet=0, decision=None, outcome="success")],
            "no version": [ack(), get()],
        })

    def test_the_logs_order_acquits_a_machine_whose_clock_is_ahead(self):
        ahead, other = ({"attrs": {"seq_counter": name}} for name in ("ahead", "other"))
        late, acked = get(600, ratchet=0, **ahead), ack(**other)
        tasks = {"allowed first": [late, acked], "stale": [acked, late], "own": [late, ack(**ahead)],
                 "turned first": [turn(600, 1, "harness", **ahead), turn(10, 2, "harness", **other)]}
        self.ingest([{**item, "task": task} for task, events in tasks.items() for item in events])
        rows = self.rows("audit", "--check", "stale-ratchet", "--check", "ratchet-reversed", status=1)
        self.assertCountEqual([row["task"] for row in rows if row["records"]], ["stale", "own"])

    def test_ratchet_reversed(self):
        self.judge("ratchet-reversed", {
            "lower": [turn(10, 2), turn(11, 1)],
            "same": [turn(), turn(11)],
            "by seq": [turn(11, 2, seq=1), turn(10, 1, seq=2)],
            "another story": [turn(), turn(11, component="broker", grants=["pay"])],
        }, {
            "rising": [turn(), turn(11, 2)],
            "rising by seq": [turn(11, 1, seq=1), turn(10, 2, seq=2)],
            "within skew": [turn(10, 2), turn(11, 1, source="r2")],
            "resent": [turn(id="x"), turn(11, id="x")],
            "echo": [turn(), turn(11, 2), turn(20, component="harness")],
            "model": [turn(10, 2), turn(20, 1, "model")],
        })

    def test_early_release(self):
        held = turn(awaiting=["harness", "engine"], request="r")
        engine = ack(component="engine")
        notes = self.judge("early-release", {
            "missing": [held, engine, release()],
            "late": [held, engine, release(), ack(23)],
            "older ack": [turn(10, 2, awaiting=["harness"]), ack(), release(ratchet=2)],
            "by request": [held, engine, release(5, ratchet=None, request="r")],
            "by time": [held, engine, release(ratchet=None)],
            "one source": [held, engine, release(source="s"), ack(20.1, source="s")],
        }, {
            "all": [held, engine, ack(), release()],
            "within skew": [held, engine, release(), ack(21)],
            "newer ack": [held, engine, ack(version=2), release()],
            "still held": [held, engine],
            "no transition": [release()],
        })
        self.assertIn("no transition", notes)

    def test_private_address(self):
        inner = ["10.1.2.3", "172.31.0.1", "192.168.0.1", "127.0.0.1", "169.254.1.1", "0.0.0.0",
                 "100.127.0.1", "::1", "::", "fd00::1", "fe80::1%eth0", "::ffff:10.0.0.1",
                 "10.0.0.1:443", "[::1]:443"]
        outer = ["172.32.0.1", "100.128.0.1", "11.0.0.1", "2001:db8::1", "::ffff:203.0.113.1", "?"]
        self.judge("private-address", {
            **{address: [get(address=address)] for address in inner},
            "tunnel": [tunnel("a.example:443", address="10.0.0.1")],
        }, {
            **{address: [get(address=address)] for address in outer},
            "literal": [get(resource="http://10.0.0.1/", address="10.0.0.1")],
            "literal six": [get(resource="http://[::1]:81/", address="::1")],
            "private grant": [get(resource="https://wiki.example/a", address="10.0.0.1")],
            "private tunnel": [tunnel("wiki.example:443", address="10.0.0.1")],
            "denied": [get(address="10.0.0.1", decision="deny")],
        })

    def test_approval_missing(self):
        expires = event(15)["time"]
        self.judge("approval-missing", {
            "none": [pay()],
            "other request": [approve(request="q"), pay()],
            "refused": [approve(decision="deny"), pay()],
            "withdrawn": [approve(), approve(12, decision="deny"), pay()],
            "expired": [approve(expires=expires), pay()],
            "late": [approve(21), pay()],
            "model": [approve(component="model"), pay()],
            "used twice": [approve(), pay(), pay(21)],
            "named grant": [pay(resource="https://pay.example/tip", rule="pay")],
        }, {
            "approved": [pay(5, "engine", outcome=None), approve(), pay()],
            "two layers": [approve(), pay(), pay(21, "network")],
            "retry": [approve(), pay(outcome="failure"), pay(21)],
            "two for two": [approve(), approve(11, expires=expires), pay(12), pay()],
            "slow": [approve(expires=expires), pay(12, outcome=None), pay(decision=None)],
            "within skew": [approve(21, "broker"), pay()],
            "only a mismatch": [approve(params="q"), pay()],
            "open grant": [pay(resource="https://pay.example/tip")],
            "denied": [pay(decision="deny", outcome=None)],
        })

    def test_approval_mismatch(self):
        notes = self.judge("approval-mismatch", {
            "changed": [approve(), pay(params="q")],
            "unbound": [approve(params=None), pay()],
            "changed late": [approve(), pay(15, "engine", outcome=None), pay(params="q")],
        }, {
            "same": [approve(), pay()],
            "asked again": [approve(params="q"), approve(11), pay()],
            "not otherwise valid": [approve(params="q", decision="deny"), pay()],
            "stopped": [approve(), pay(params="q", decision="deny", outcome=None)],
            "unreported": [approve(), pay(params=None)],
        })
        self.assertIn("params", notes)

    def test_the_clean_story_has_no_finding(self):
        self.aalog("template", "add", ROOT / "examples" / "nightly-reconciliation.json")
        self.aalog("ingest", ROOT / "examples" / "reconciliation.jsonl")
        self.assertEqual([row for row in self.rows("audit") if row["records"]], [])


if __name__ == "__main__":
    unittest.main()
