"""Asks a running collector for decisions, as a gateway would."""

import json
import time

from serving import ServeTest

SINGLE, BATCH = "/access/v1/evaluation", "/access/v1/evaluations"


def evaluation(task, operation, resource, effect=None, subject_type="task", **context):
    action = {"name": operation, "properties": {"effect": effect}} if effect else {"name": operation}
    return {"subject": {"type": subject_type, "id": task}, "action": action,
            "resource": {"type": "uri", "id": resource}, **({"context": context} if context else {})}


def verdict(answer):
    """"allow", the reason for a denial, or "error"."""
    return "allow" if answer["decision"] is True else answer["context"].get("reason", "error")


class EvaluationTest(ServeTest):
    collector = None

    def register(self, *templates):
        self.aalog("template", "add", *(self.write(f"{each['name']}.json", json.dumps(each)) for each in templates))

    def report(self, *events):
        """Stores events that a broker sends now."""
        reply = self.collector.send([{"time": time.time(), "component": "broker", **event} for event in events])
        self.assertEqual(reply.json["accepted"], len(events), reply.body)

    def post(self, body, path=SINGLE, headers=None, **options):
        text = body if isinstance(body, (str, bytes)) else json.dumps(body)
        return self.collector.post(path, text, headers={"Content-Type": "application/json", **(headers or {})},
                                   **options)

    def ask(self, body, path=SINGLE, **options):
        reply = self.post(body, path, **options)
        self.assertEqual(reply.status, 200, reply.body)
        return reply.json

    def verdicts(self, *bodies, **options):
        return [verdict(self.ask(body, **options)) for body in bodies]
