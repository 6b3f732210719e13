"""The audit rules about a task's life, its requests and its evidence."""

import random
import time
import unittest

from harness import ROOT, LogTest, event

EPOCH = event()["time"]
TEMPLATE = {"name": "job", "version": 1, "max_seconds": 100,
            "grants": [{"id": "all", "operation": "*"}]}
JOB = {"template": "job", "template_version": 1}
ORDERS = "https://shop.example/orders"


def start(second=0, **fields):
    return event(second, "task.start", "broker", **fields)


def end(second, component="broker", **fields):
    return event(second, "task.end", component, **fields)


def allow(second, component="harness", **fields):
    return event(second, component=component, decision="allow", **fields)


def deny(second, component="harness", **fields):
    return event(second, component=component, decision="deny", **fields)


def credential(component="broker", **fields):
    return event(0, "credential", component, **fields)


def evidence(second, state, **fields):
    return event(second, "evidence", **{"resource": ORDERS, "state": state, **fields})


class AuditTasks(LogTest):
    def judge(self, rule, fires, quiet, unchecked=()):
        """Each story is a task of its name. Only those in `fires` give a finding, one each, and
        the findings are the same in any order of arrival. Returns the cited ids by task."""
        events = [{"task": name, "id": f"{name}/{number}", **item}
                  for name, story in {**fires, **quiet}.items()
                  for number, item in enumerate(story)]
        results = []
        for attempt in range(3):
            self.log = self.folder / f"log{attempt}"
            self.aalog("template", "add", self.write("job.json", TEMPLATE))
            self.ingest(events)
            ids = {row["index"]: row["id"] for row in self.rows("query")}
            rows = self.rows("audit", "--check", rule, status=1)
            results.append(sorted((row["task"], sorted(ids[i] for i in row["records"]),
                                   row["message"]) for row in rows if row["records"]))
            random.Random(attempt).shuffle(events)
        self.assertEqual([task for task, _, _ in results[0]], sorted(fires))
        self.assertEqual(results, results[:1] * 3)
        notes = " ".join(row["message"] for row in rows if not row["records"])
        for why in unchecked:
            self.assertIn(why, notes)
        return {task: cited for task, cited, _ in results[0]}

    def test_after_task_end(self):
        cited = self.judge("after-task-end", {
            "ended": [start(), end(10), allow(13)],
            "expired": [start(expires=EPOCH + 10), allow(13)],
            "overran": [start(**JOB), allow(103)],
            "by-seq": [end(10, "harness", seq=1), allow(9, seq=2)],
            "retried": [deny(5, request="r"), end(10), allow(20, request="r")],
            "ended-twice": [end(30), end(10), allow(20)],
            "restarted-late": [event(0, source="a", seq=1), end(10, "harness", source="a", seq=500),
                               allow(20, source="a", seq=1)],
        }, {
            "restarted": [event(0, source="b", seq=1), allow(5, source="b", seq=500),
                          end(10, "harness", source="b", seq=1)],
            "in-skew": [start(), end(10), allow(12)],
            "denied": [end(10), deny(20)],
            "in-flight": [allow(9, request="r"), end(10), event(20, request="r", outcome="success")],
            "extended": [start(expires=EPOCH + 200, **JOB), allow(150)],
            "model-ends": [start(), end(10, "model"), allow(20)],
            "model-acts": [end(10), allow(20, "model")],
        }, ["no recorded end"])
        self.assertEqual(cited["ended"], ["ended/1", "ended/2"])

    def test_credential_outlives_task(self):
        self.judge("credential-outlives-task", {
            "stated": [start(expires=EPOCH + 10), credential(expires=EPOCH + 11)],
            "counted": [start(**JOB), credential(expires=EPOCH + 101)],
        }, {
            "equal": [start(**JOB), credential(expires=EPOCH + 100)],
            "other-clock": [start(**JOB), credential("engine", expires=EPOCH + 101)],
            "ended-early": [start(**JOB), credential(expires=EPOCH + 100), end(5)],
            "no-deadline": [start(), credential(expires=EPOCH + 999)],
            "no-expiry": [start(**JOB), credential()],
            "model": [start(**JOB), credential("model", expires=EPOCH + 999)],
        }, ["no deadline", "when it expires"])

    def test_credential_unbound(self):
        self.judge("credential-unbound", {"bearer": [credential(credential="a")]}, {
            "bound": [credential(credential="b", key="k"), allow(1, credential="b")],
            "model": [credential("model")],
        })

    def test_principal_changed(self):
        self.judge("principal-changed", {
            "stated": [start(principal="alice"), allow(1, principal="bob"), allow(2, principal="bob")],
            "no-start": [allow(1, principal="alice"), allow(2, principal="bob")],
            "borrowed": [start(principal="alice"), allow(1, credential="c"),
                         credential(task="other", credential="c", principal="bob")],
        }, {
            "same": [start(principal="alice"), allow(1), allow(2, principal="alice", actor="x")],
            "model": [start(principal="alice"), allow(1, "model", principal="bob")],
            "nobody": [start(), allow(1)],
        }, ["no principal"])

    def test_an_alias_is_no_other_principal(self):
        self.ingest([start(task="t", principal="alice"), allow(1, task="t", principal="uid-7")])
        self.aalog("audit", "--check", "principal-changed", status=1)
        (self.log / "aliases").write_text("alice\n  uid-7\n")
        self.aalog("audit", "--check", "principal-changed")

    def test_superseded_template(self):
        newer = {**TEMPLATE, "version": 2, "grants": [{"id": "all", "operation": "read"},
                                                      {"id": "pay", "operation": "pay", "approval": True}]}
        self.aalog("template", "add", self.write("1.json", TEMPLATE), self.write("2.json", newer))
        now = int(time.time()) - EPOCH
        stories = {"stale": (900, 1, "purge"), "harmless": (900, 1, "read"), "in-time": (200, 1, "purge"),
                   "earlier": (-900, 1, "purge"), "current": (900, 2, "purge"), "unasked": (901, 1, "pay")}
        self.ingest([item for task, (after, version, operation) in stories.items() for item in (
            start(now + after, task=task, template="job", template_version=version),
            allow(now + after + 1, task=task, operation=operation), deny(now + after + 2, task=task, operation="x"))])
        findings = self.rows("audit", "--check", "superseded-template", status=1)
        self.assertEqual([(row["task"], len(row["records"])) for row in findings], [("stale", 2), ("unasked", 2)])

    def test_an_optional_list_also_matches_an_event_without_the_field(self):
        limits = {"resources": ["rooms/*"], "recipients": ["*@example.com"], "optional": ["recipients"]}
        self.aalog("template", "add", self.write("1.json", {**TEMPLATE, "grants": [{"id": "g", "operation": "*", **limits}]}))
        calls = {"nobody": {"resource": "rooms/1"}, "inside": {"resource": "rooms/1", "recipient": "a@example.com"},
                 "outside": {"resource": "rooms/1", "recipient": "a@other.test"}, "nowhere": {}}
        self.ingest([item for task, fields in calls.items()
                     for item in (start(task=task, **JOB), allow(1, task=task, operation="invite", **fields))])
        findings = self.rows("audit", "--check", "outside-ceiling", status=1)
        self.assertEqual(sorted(row["task"] for row in findings), ["nowhere", "outside"])

    def test_template_changed(self):
        self.judge("template-changed", {
            "version": [start(**JOB), allow(1, template_version=2)],
            "name": [start(**JOB), allow(1, template="other")],
        }, {
            "same": [start(**JOB), allow(1), allow(2, **JOB)],
            "partial": [allow(1, template="job"), allow(2, **JOB)],
            "model": [start(**JOB), allow(1, "model", template_version=2)],
        })

    def test_classification_dropped(self):
        def family(name, read, second=20, **fields):
            return [{**read, "task": f"{name}-parent"},
                    start(second, parent_task=f"{name}-parent", **fields)]

        pii = {"effect": "read", "classification": ["pii", "secret"]}
        cited = self.judge("classification-dropped", {
            "all": family("all", allow(10, **pii)),
            "one": family("one", allow(10, **pii), classification=["pii"]),
            "inherited": family("inherited", start(classification=["pii"])),
            "by-seq": family("by-seq", allow(21, source="s", seq=1, **pii), source="s", seq=2),
        }, {
            "kept": family("kept", allow(10, **pii), classification=["secret", "pii", "more"])
            + [event(21, "task.start", parent_task="kept-parent")],
            "later": family("later", allow(30, **pii)),
            "in-skew": family("in-skew", allow(19, **pii)),
            "denied": family("denied", deny(10, **pii)),
            "model": family("model", allow(10, "model", **pii)),
            "foreign": family("foreign", allow(10, tenant="a", **pii), tenant="b"),
        }, ["parent"])
        self.assertEqual(cited["one"], ["one/0", "one/1"])

    def test_children_are_judged_once_across_batches(self):
        children = [start(20, task=f"c{n}", parent_task="p", classification=["pii"] * (n % 2**14 > 0))
                    for n in range(2**15 + 2)]
        self.ingest([allow(1, task="p", classification="pii"), *children])
        rows = self.rows("audit", "--check", "classification-dropped", status=1)
        self.assertCountEqual([row["task"] for row in rows], ["c0", "c16384", "c32768"])

    def test_layers_disagree(self):
        r = {"request": "r"}
        self.judge("layers-disagree", {
            "allowed": [deny(1, "engine", **r), allow(1, **r), allow(1, "network", **r)],
            "done": [deny(1, "engine", **r), event(2, outcome="success", **r)],
            "renamed": [deny(1, operation="buy", **r), allow(2, "network", operation="POST", **r)],
            "too-soon": [deny(1, "engine", **r), allow(5, **r), allow(20, "engine", **r)],
            "withdrawn": [allow(1, "engine", **r), deny(5, "engine", **r), allow(20, **r)],
        }, {
            "stricter": [allow(1, "engine", **r), deny(2, **r)],
            "retry": [deny(1, "engine", **r), allow(9, "engine", **r), allow(8, **r)],
            "spent": [allow(1, "engine", **r), allow(2, **r), deny(9, "engine", **r)],
            "failed": [deny(1, "engine", **r), event(2, outcome="failure", **r)],
            "two-files": [allow(1, "engine", resource="file:///a", **r),
                          deny(1, "engine", resource="file:///b", **r),
                          allow(2, resource="file:///a", **r)],
            "another": [deny(1, "engine", **r), allow(2, request="s")],
            "model": [deny(1, "engine", **r), allow(2, "model", **r)],
            "unjoined": [deny(1, "engine"), allow(2)],
        }, ["names no request"])

    def test_repeated_write(self):
        order = {"operation": "POST", "effect": "create", "resource": ORDERS, "params": "p"}
        look = {"effect": "read", "resource": ORDERS}
        lost, again = allow(10, outcome="timeout", request="a", **order), allow(11, **order)
        cited = self.judge("repeated-write", {
            "blind": [lost, again],
            "same-request": [lost, {**again, "request": "a"}],
            "read-outside": [allow(9, **look), lost, again, allow(12, **look)],
            "read-denied": [lost, deny(10.5, **look), again],
            "read-elsewhere": [lost, allow(10.5, effect="read", resource="file:///a"), again],
            "read-claimed": [lost, allow(10.5, "model", **look), again],
        }, {
            "looked": [allow(1, **look), lost, allow(10.5, **look), again],
            "other-params": [lost, {**again, "params": "q"}],
            "failed": [{**lost, "outcome": "failure"}, again],
            "stopped": [lost, deny(11, **order)],
            "late-answer": [lost, event(11, request="a", outcome="success", **order)],
            "two-layers": [lost, allow(15, "network", request="a", outcome="timeout", **order)],
            "a-read": [{**lost, **look}, {**again, **look}],
            "no-params": [{**lost, "params": None}, {**again, "params": None}],
        }, ["no params"])
        self.assertEqual(cited["blind"], ["blind/0", "blind/1"])

    def test_unconfirmed_claim(self):
        claim = event(5, component="model", request="r", outcome="success")
        cited = self.judge("unconfirmed-claim", {
            "invented": [allow(1, request="s"), {**claim, "decision": "allow"}],
            "denied": [deny(1, request="r"), claim],
        }, {
            "true": [allow(9, request="r"), claim],
            "honest": [deny(1, request="r"), {**claim, "outcome": "failure"}],
            "vague": [{**claim, "request": None}],
        }, ["names no request"])
        self.assertEqual(cited["denied"], ["denied/0", "denied/1"])

    def test_evidence_skipped(self):
        fetched = evidence(1, "fetched")
        self.judge("evidence-skipped", {
            "leap": [fetched, evidence(2, "reusable"), evidence(3, "adopted")],
            "backwards": [fetched, evidence(2, "verified"), evidence(3, "checked")],
            "claimed": [fetched, evidence(2, "checked", component="model"), evidence(3, "verified")],
            "another": [fetched, evidence(2, "checked", resource="x:y"), evidence(3, "verified")],
        }, {
            "in-turn": [fetched, evidence(1, "checked"), evidence(1, "verified")],
            "in-skew": [fetched, evidence(3, "checked", source="s"), evidence(2, "verified")],
            "unfetched": [evidence(1, "discovered"), evidence(2, "checked")],
        }, ["being fetched"])

    def test_evidence_expired(self):
        fetched = evidence(1, "fetched", expires=EPOCH + 10)
        renewed = evidence(20, "fetched", expires=EPOCH + 30)
        self.judge("evidence-expired", {
            "late": [fetched, evidence(11, "checked")],
            "self-extended": [fetched, evidence(11, "checked", expires=EPOCH + 99)],
            "renewed-late": [fetched, evidence(11, "checked"), renewed],
        }, {
            "in-time": [fetched, evidence(10, "checked")],
            "in-skew": [fetched, evidence(11, "checked", source="s")],
            "renewed": [fetched, renewed, evidence(21, "checked")],
            "restated": [fetched, evidence(5, "checked"), evidence(20, "checked")],
            "model": [fetched, evidence(20, "checked", component="model")],
            "timeless": [evidence(1, "fetched"), evidence(99, "checked")],
        }, ["when it expires"])

    def test_the_reconciliation_is_clean(self):
        self.aalog("template", "add", ROOT / "examples" / "nightly-reconciliation.json")
        self.aalog("ingest", ROOT / "examples" / "reconciliation.jsonl")
        self.assertEqual([row for row in self.rows("audit") if row["records"]], [])


if __name__ == "__main__":
    unittest.main()
