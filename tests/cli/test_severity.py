"""A record outside its template is forwarded with a raised severity."""

import json
import random

from forwarded import latest, records_in
from harness import event
from receivers import ReceiverTest

READ_SOURCE = {"id": "source", "operation": "*", "effects": ["read"], "resources": ["file:///src/**"]}
SEND = {"id": "send", "operation": "send", "recipients": ["*@example.com"]}


def start(task, second=0, **fields):
    return event(second, kind="task.start", component="broker", task=task, template="coding", **fields)


def read(path, task="t", **fields):
    return event(1, **{"task": task, "operation": "Read", "effect": "read", "resource": f"file://{path}", **fields})


class SeverityTest(ReceiverTest):
    def register(self, version, *grants):
        self.aalog("template", "add", self.write("t.json", {"name": "coding", "version": version, "grants": grants}))

    def actions(self):
        return self.rows("export", "--format", "ocsf", "--kind", "action")

    def severities(self):
        return [item["severity"] for item in self.actions()]

    def test_a_call_that_the_hook_only_recorded(self):
        self.register(1, READ_SOURCE)
        for number, path in enumerate(("/src/a.c", "/etc/shadow")):
            call = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/src", "tool_name": "Read",
                    "tool_use_id": f"call-{number}", "tool_input": {"file_path": path}}
            self.aalog("hook", "--template", "coding", stdin=json.dumps(call))
        self.assertEqual([(item["severity_id"], item.get("is_alert"), item["unmapped"].get("outside_template"))
                          for item in self.actions()], [(1, None, None), (4, True, True)])
        server = self.listen(lambda request: (200,))
        self.once(f"otlp+{server.url}")
        self.assertEqual([server.requests[0].body.count(word) for word in (b"ERROR", b"outside_template")], [1, 1])

    def test_any_senders_action_is_judged_unless_it_was_stopped_or_only_claimed(self):
        self.register(1, READ_SOURCE)
        self.ingest([start("t"), read("/src/a"), read("/etc/a"), read("/etc/b", decision="deny"),
                     read("/etc/c", decision="deny", outcome="success"), read("/etc/d", component="model"),
                     read("/etc/e", task="without-template")])
        self.assertEqual(self.severities(), ["Informational", "High", "Low", "High", "Informational", "Informational"])

    def test_the_tasks_own_version_counts(self):
        self.register(1, READ_SOURCE)
        self.register(2, SEND)
        self.ingest([start("before"), start("named", template_version=2), start("unknown", template_version=9),
                     *(read("/src/a", task) for task in ("before", "named", "unknown")),
                     read("/src/a", "unstarted", template="coding"), read("/etc/a", "unstarted", template="coding")])
        self.assertEqual([severity == "High" for severity in self.severities()], [False, True, False, False, True])

    def test_a_late_start_raises_it_in_a_revision(self):
        self.register(1, READ_SOURCE)
        self.ingest([read("/etc/a")])
        self.once(f"file://{self.folder}/out")
        self.ingest([start("t")])
        self.once(f"file://{self.folder}/out")
        self.assertEqual([item["severity"] for item in latest(records_in(self.folder / "out"))
                          if item["metadata"]["event_code"] == "action"], ["High"])

    def test_it_is_raised_only_where_audit_finds_the_action(self):
        self.register(1, READ_SOURCE, SEND)
        chance = random.Random(7)
        choices = {"operation": ["Read", "send"], "effect": ["read", "write"],
                   "recipient": ["a@example.com", "b@c.test"], "resource": ["file:///src/a", "file:///etc/a"]}
        events = [start("t")]
        for number in range(300):
            call = {name: chance.choice(values) for name, values in choices.items()}
            events += [event(number, component=layer, task="t", request=f"r{number}", decision="allow",
                             **{name: value for name, value in call.items() if chance.random() < 0.8})
                       for layer in ("harness", "engine")]
        self.ingest(events)
        found = {index for finding in self.rows("audit", "--check", "outside-ceiling", status=1)
                 for index in finding.get("records", ())}
        raised = {item["unmapped"]["index"] for item in self.actions() if item["severity"] == "High"}
        self.assertLessEqual(raised, found)
        self.assertGreater(len(raised), len(found) / 3)
