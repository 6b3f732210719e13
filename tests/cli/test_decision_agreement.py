"""The decision endpoint, a remote hook and audit agree on random requests under random templates.

Each run has two tasks with one history. Every request goes to the endpoint in one and to the hook in the other, by
chance, so each point must also obey what the other has spent and removed.
"""

import json
import os
import random
import re
import uuid
from collections import defaultdict

from enforcing import hook_input
from evaluating import EvaluationTest, evaluation, verdict

SEEDS = [int(seed) for seed in os.environ.get("AGREEMENT_SEEDS", "1 2 3").split()]
REQUESTS = 14
TOOLS = {"fetch": "read", "search": "read", "store": "write", "post": "create", "drop": "delete", "dial": "connect"}
API, DOCS, DB, MAIL = "https://api.example", "https://docs.example", "postgres://ledger", "smtp://mail.example"
CALLS = [
    ("fetch", f"{API}/reports/1"), ("search", f"{API}/reports/2026/q1?page=2"), ("fetch", f"{API}/admin/keys"),
    ("fetch", "HTTPS://Docs.Example:443/a/../guide"), ("search", f"{DOCS}/drafts/x"), ("store", f"{DOCS}/guide"),
    ("fetch", "https://eu.docs.example/guide"), ("search", f"{DB}/accounts"), ("store", f"{DB}/accounts"),
    ("drop", f"{DB}/audit"), ("post", "https://paste.example/new"), ("dial", "api.example:443"),
    ("post", MAIL, "bob@example.com"), ("post", MAIL, "eve@evil.example"),
]
GRANTS = [
    {"operation": "*", "effects": ["read"], "resources": [f"{API}/reports/**"]},
    {"operation": "fetch", "resources": [f"{API}/*/*"]},
    {"operation": "*", "effects": ["read", "write"], "resources": [f"{DOCS}/**", "https://*.docs.example/**"]},
    {"operation": "s*", "resources": [f"{DB}/*"]},
    {"operation": "*", "effects": ["create", "update", "delete"], "resources": [f"{DB}/*", "https://paste.example/**"]},
    {"operation": "post", "recipients": ["*@example.com"]},
]
BUDGETS = [{}, {}, {"max_uses": 1}, {"max_uses": 2}, {"max_bytes_out": 90}]
DENIALS = [{"resources": [f"{API}/admin/**"]}, {"effects": ["delete"], "resources": [f"{DB}/audit"]},
           {"operation": "search", "resources": [f"{DOCS}/drafts/**"]}]
BASELINE = {"name": "everyone", "version": 1, "baseline": True,
            "deny": [{"id": "paste", "resources": ["https://paste.example/**", "https://eu.docs.example/**"]}]}
AUDIT_RULES = {"not-granted": "outside-ceiling", "ratchet": "after-ratchet", "limit": "over-limit",
               "approval": "approval-missing", "expired": "after-task-end"}
NOT_REPLAYED = ("index", "received", "sender", "salt", "id", "seq", "claimed")


def some(chance, entries, share):
    return [entry for entry in entries if chance.random() < share] or [chance.choice(entries)]


def random_template(chance, name):
    grants = [{"id": f"g{number}", **grant, **chance.choice(BUDGETS)}
              for number, grant in enumerate(some(chance, GRANTS, 0.85))]
    for grant in grants:
        # Audit cannot tell which grant a tunnel serves, so no grant of that host waits for a person.
        if API not in json.dumps(grant) and chance.random() < 0.3:
            grant["approval"] = True
    ids = [grant["id"] for grant in grants]
    return {"name": name, "version": 1, "grants": grants,
            "deny": [{"id": f"d{number}", **entry} for number, entry in enumerate(some(chance, DENIALS, 0.4))],
            "ratchet": [{"when": {"grant": trigger}, "remove": some(chance, ids, 0.3)}
                        for trigger in some(chance, ids, 0.2)]}


class Agreement(EvaluationTest):
    def setUp(self):
        super().setUp()
        self.collector = self.serve()
        tools = {tool: {"effect": effect, "resource": "at", "recipient": "to"} for tool, effect in TOOLS.items()}
        self.flags = ("--to", self.collector.url, "--enforce", "--tools", self.write("tools.json", tools),
                      "--log", self.folder / "laptop")
        self.laptop_token = self.add_token("laptop", components=["harness"])
        self.reasons = set()

    def ask_hook(self, task, template, tool, arguments, request):
        call = hook_input("PreToolUse", task, tool_name=tool, tool_input=arguments, tool_use_id=request)
        said = self.aalog("hook", *self.flags, "--template", template, "--principal", "alice", stdin=call,
                          AALOG_TOKEN=self.laptop_token, AALOG_TASK=task).stdout
        denial = re.search(r"Denied by aalog \((.*?)\)", said)
        return denial[1] if denial else "allow"

    def ask_both(self, tasks, template, call):
        """Asks the endpoint in the first task and the hook in the second. Returns the verdict and the request."""
        tool, resource, *recipient = call
        arguments = dict(zip(("at", "to"), (resource, *recipient)))
        request = str(uuid.uuid4())
        asked = evaluation(tasks[0], tool, resource, TOOLS[tool], request=request, recipient=arguments.get("to"),
                           bytes_out=len(json.dumps(arguments)))
        answer = verdict(self.ask(asked))
        self.assertEqual(self.ask_hook(tasks[1], template["name"], tool, arguments, request), answer, (call, template))
        self.reasons.add(answer)
        return answer, request

    def approve(self, request):
        self.report(*({"kind": "approval", "decision": "allow", "approver": "carol",
                       **{key: denial[key] for key in ("task", "request", "params")}}
                      for denial in self.rows("query", "--where", f"request={request}")))

    def run_tasks(self, seed):
        chance = random.Random(seed)
        template = random_template(chance, f"job-{seed}")
        self.register(template)
        tasks = [f"{seed}-a", f"{seed}-b"]
        ids = [grant["id"] for grant in template["grants"]]
        narrowed = {"grants": some(chance, ids, 0.8)} if chance.random() < 0.5 else {}
        self.report(*({"kind": "task.start", "task": task, "template": template["name"], "principal": "alice",
                       **narrowed} for task in tasks))
        calls = chance.sample(CALLS, 8)
        end = chance.randrange(REQUESTS - 2, REQUESTS + 1)
        for step in range(REQUESTS):
            if step == end:
                self.report(*({"kind": "task.end", "task": task, "outcome": "success"} for task in tasks))
            if step == REQUESTS // 2 and seed == SEEDS[len(SEEDS) // 2]:
                self.register(BASELINE)
            chance.shuffle(tasks)
            call = chance.choice(calls)
            answer, request = self.ask_both(tasks, template, call)
            if answer == "approval" and chance.random() < 0.7:
                self.approve(request)
                self.assertEqual(self.ask_both(tasks, template, call)[0], "allow", (call, template))

    def findings(self, status):
        found = defaultdict(set)
        for row in self.rows("audit", "--skew", "0s", status=status):
            if row.get("records"):
                found[row["task"]].add(row["rule"])
        return found

    def replay_denials(self):
        """For each denial, ingests a copy of its task's history in which it is allowed. Returns them by that copy."""
        histories, copies, denials = defaultdict(list), [], {}
        for record in self.rows("query"):
            event = {key: value for key, value in record.items() if key not in NOT_REPLAYED}
            if record["kind"] == "action":  # Audit does not add up layers that share no request.
                event["component"] = "engine"
            history = histories[record.get("task")]
            if record["kind"] == "action" and record["decision"] == "deny":
                task = f"replay-{record['index']}"
                allowed = {**event, "decision": "allow", "reason": None, "rule": None}
                copies += [{**copy, "task": task} for copy in (*history, allowed)]
                denials[task] = record
            history.append(event)
        self.ingest(copies)
        return denials

    def test_random_requests(self):
        for seed in SEEDS:
            self.run_tasks(seed)
        self.assertEqual(self.reasons, {"allow", *AUDIT_RULES}, "the seeds must bring out every answer")
        self.assertEqual(self.findings(status=0), {})
        denials = self.replay_denials()
        found = self.findings(status=1)
        self.assertEqual(set(found) - set(denials), set())
        for task, denial in denials.items():
            # A tunnel only may lead to a path that is denied. That is enough to deny it, but not for a finding.
            if denial["effect"] != "connect" or not denial.get("rule", "").startswith("d"):
                self.assertIn(AUDIT_RULES[denial["reason"]], found[task], denial)
