"""What one token's events and refusals can do to another's: duplicates, holes, gaps and tasks."""

import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

from harness import event
from serving import ServeTest


class SendersTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.collector = self.serve()

    def send(self, token, *events):
        reply = self.collector.send(events, token=token).json
        return reply["accepted"], reply["duplicates"], reply["rejected"]


class Duplicates(SendersTest):
    def test_two_tokens_are_two_sources_unless_they_name_one(self):
        first, second = self.add_token("first"), self.add_token("second")
        unnamed, named = event(seq=7), event(seq=8, source="proxy")
        self.assertEqual([self.send(token, unnamed) for token in (first, second, first, second)],
                         [(1, 0, 0), (1, 0, 0), (0, 1, 0), (0, 1, 0)])
        self.assertEqual([self.send(token, named) for token in (first, second)], [(1, 0, 0), (0, 1, 0)])
        self.assertEqual(self.send(self.add_token("own", "--source", "proxy"), named), (0, 1, 0))
        self.assertEqual(self.ingest([unnamed, named])["duplicates"], 2)

    def test_in_one_commit_and_in_sealed_blocks(self):
        tokens = [self.add_token(f"t{n}") for n in range(4)]
        events = [event(n, seq=n) for n in range(1500)]
        with ThreadPoolExecutor(8) as pool:
            counts = list(pool.map(lambda token: self.send(token, *events), tokens * 2))
        self.assertEqual([sum(column) for column in zip(*counts)], [6000, 6000, 0])
        self.assertEqual([self.send(token, *events) for token in tokens], [(0, 1500, 0)] * 4)


class Holes(SendersTest):
    def number(self, token, source, *numbers):
        self.assertEqual(self.send(token, *(event(n, source=source, seq=n) for n in numbers))[0], len(numbers))

    def holes(self, source):
        report = self.one("coverage", "--source", source)
        return [(gap["first_seq"], gap["last_seq"]) for gap in report["gaps"]]

    def test_a_token_for_any_source_fills_nobody_else_s(self):
        owners = {"limited": self.add_token("owner", "--source", "limited"), "open": self.add_token("other"),
                  "named": self.add_token("named")}
        for source, owner in owners.items():
            self.number(owner, source, 1, 2, 6, 7)
        self.ingest([event(n, source="local", seq=n) for n in (1, 2, 6, 7)])
        for source in (*owners, "local"):
            for numbers in ((4,), (3, 5)):
                self.number(self.token, source, *numbers)
                self.assertEqual(self.holes(source), [(3, 5)], source)
        self.aalog("verify")

    def test_a_new_token_goes_on_where_the_old_one_stopped(self):
        self.number(self.add_token("old"), "proxy", 1, 2, 3)
        self.number(self.add_token("new"), "proxy", 4, 5)
        self.assertEqual(self.holes("proxy"), [])
        self.number(self.add_token("newer"), "proxy", 8, 9)
        self.assertEqual(self.holes("proxy"), [(6, 7)])

    def test_tokens_made_for_a_source_share_its_numbers_and_no_other_can(self):
        sources = [f"s{seed}" for seed in range(12)]
        limits = [word for source in sources for word in ("--source", source)]
        owners = [self.add_token(name, *limits) for name in ("old", "new")]
        for seed, source in enumerate(sources):
            choice = random.Random(seed)
            lost = set(choice.sample(range(2, 30), seed % 4))
            kept = [n for n in range(1, 31) if n not in lost]
            choice.shuffle(kept)
            self.number(owners[0], source, *kept[:10])
            self.number(self.token, source, *choice.sample(sorted(lost), len(lost) * (seed % 3) // 2))
            self.number(owners[1], source, *kept[10:])
            self.assertEqual({n for first, last in self.holes(source) for n in range(first, last + 1)}, lost)


class Gaps(SendersTest):
    def setUp(self):
        super().setUp()
        self.ingest([{**event(kind="task.start", component="broker"), "time": time.time() - 60,
                      "task": f"for-{name}", "principal": f"{name}@example.com", "tenant": tenant}
                     for name, tenant in (("alice", "acme"), ("bob", "globex"))])

    def warned(self):
        """For Alice and for Bob, whether answers show a gap."""
        def shows(name):
            answers = self.one("behalf", f"{name}@example.com"), self.rows("task", f"for-{name}")[0]
            (shown,) = {bool(answer["gaps"]) for answer in answers}
            return shown
        return shows("alice"), shows("bob")

    def test_a_refused_event_concerns_the_person_it_names(self):
        self.assertEqual(self.send(self.token, event(principal="Alice@Example.com", effect="burn")), (0, 0, 1))
        self.assertEqual(self.warned(), (True, False))
        self.assertNotIn("alice", json.dumps(self.rows("query", "--kind", "log.reject")).lower())
        self.assertTrue(self.one("behalf", "*")["gaps"])

    def test_and_that_person_s_aliases(self):
        (self.log / "aliases").write_text("bob@example.com\n  robert\n")
        self.send(self.token, event(principal="robert", effect="burn"))
        self.assertEqual(self.warned(), (False, True))

    def test_a_token_cannot_cast_doubt_beyond_its_limits(self):
        token = self.add_token("laptop", "--principal", "alice@example.com", "--source", "laptop")
        self.send(token, event(principal="bob@example.com"), {"source": "proxy"})
        self.collector.post("/v1/events", "not JSON", token=token)
        self.assertEqual(self.warned(), (True, False))
        self.assertEqual(self.one("coverage", "--source", "proxy")["gaps"], [])

    def test_what_may_be_anyone_s_concerns_everyone(self):
        for text in ("not JSON", '{"principal": "alice@example.com", "principal": "bob@example.com"}',
                     '{"principal": "alice@example.com", "a{"principal": "bob@example.com"}',
                     '{"payload": {"principal": "alice@example.com"}}', '{"principal": ["alice@example.com"]}',
                     '{"principal": "alice@example.com"}\n{"principal": "bob@example.com"}'):
            self.collector.post("/v1/events", text)
            self.assertNotIn("principal_digest", self.rows("query", "--kind", "log.reject")[-1]["attrs"], text)
        self.assertEqual(self.warned(), (True, True))

    def reader(self, tenant):
        secret = self.add_token(f"{tenant}-soc", "--read", "--tenant", tenant, components=())
        return "--server", self.collector.url, "--token-file", self.write(tenant, secret)

    def test_a_tenant_s_refusal_is_shown_to_its_reader_alone(self):
        self.send(self.add_token("acme-1", "--tenant", "acme"), event(tenant="globex"), {})
        self.assertEqual(self.rows("task", "for-bob")[0]["gaps"], [])
        self.assertEqual(self.one("behalf", "*", "--tenant", "globex")["gaps"], [])
        self.assertEqual(self.one("behalf", "*", *self.reader("globex"))["gaps"], [])
        self.assertEqual({gap["sender"] for gap in self.one("behalf", "*", *self.reader("acme"))["gaps"]}, {"acme-1"})

    def test_a_tenant_s_reader_learns_the_periods_of_gaps_that_may_be_theirs(self):
        self.send(self.token, {"source": "shared-proxy"}, event(1, "gap", source="shared-proxy", records=9),
                  *(event(n, source="shared-proxy", seq=n) for n in (1, 5)))
        remote = self.reader("acme")
        gaps = self.one("behalf", "*", *remote)["gaps"]
        self.assertEqual(sorted(gap["type"] for gap in gaps), ["declared", "hole", "refused"])
        self.assertLessEqual({key for gap in gaps for key, value in gap.items() if value},
                             {"type", "time", "until", "component"})
        done = self.aalog("behalf", "*", *remote)
        self.assertIn("lost events", done.stdout + done.stderr)
        self.assertNotIn("shared-proxy", done.stdout + done.stderr)


class Tasks(SendersTest):
    """Each word is sent by a token that is limited to someone else, and names neither tenant nor person."""

    TEMPLATE = {"name": "job", "version": 1, "ratchet": [{"when": {"grant": "mail"}, "remove": ["read"]}], "grants": [
        {"id": "read", "operation": "read"}, {"id": "mail", "operation": "mail"}, {"id": "spare", "operation": "spare"},
        {"id": "pay", "operation": "pay", "approval": True}]}

    def refusal(self, task, tool):
        call = {"session_id": task, "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {},
                "tool_use_id": f"{tool}-1"}
        return self.aalog("hook", "--template", "job", "--enforce", stdin=json.dumps(call)).stdout

    def say(self, token, kind, component="broker", age=0, **fields):
        self.assertEqual(self.send(token, {"time": time.time() - age, "kind": kind, "component": component, **fields}),
                         (1, 0, 0))

    def test_only_the_task_s_own_tenant_and_person_act_on_it(self):
        self.aalog("template", "add", self.write("job.json", self.TEMPLATE))
        owner = self.add_token("owner", "--tenant", "acme", "--principal", "alice")
        others = {"tenant": self.add_token("globex", "--tenant", "globex"),
                  "person": self.add_token("mallory", "--principal", "mallory"), "owner": owner}
        for name, token in others.items():
            with self.subTest(name):
                counts, task, credential = token == owner, f"task-{name}", f"key-{name}"
                self.say(owner, "task.start", age=10, task=task, template="job", credential=credential,
                         grants=["read", "mail", "pay"])
                params = re.search(r"params (\S+)\.", self.refusal(task, "pay"))[1]
                self.say(token, "task.start", age=20, task=task, template="job")
                self.assertIn("not-granted", self.refusal(task, "spare"))
                self.say(token, "approval", task=task, request="pay-1", decision="allow", params=params, approver="x")
                self.assertEqual(self.refusal(task, "pay") == "", counts)
                self.say(token, "credential", task=task, credential=f"new-{name}")
                for tie in ({"credential": f"new-{name}"}, {"credential": credential}, {"task": task}):
                    self.say(token, "ratchet", "ratchet", ratchet=1, grants=["read"], **tie)
                    self.assertEqual("ratchet" in self.refusal(task, "read"), counts, tie)
                for tie in ({"credential": f"new-{name}"}, {"credential": credential}, {"task": task}):
                    self.say(token, "task.end", outcome="success", **tie)
                    self.assertEqual("expired" in self.refusal(task, "mail" if counts else "read"), counts, tie)
