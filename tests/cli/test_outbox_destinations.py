"""One outbox that serves several tokens, and what an erasure there leaves of a task's restraints."""

import os
import re

from enforcing import ENFORCE, TEMPLATE, EnforcingTest, call_input
from outboxes import end_senders
from serving import wait_for

SECRET = {"file_path": "payroll/may"}


class OfflineTest(EnforcingTest):
    def setUp(self):
        super().setUp()
        self.edge = self.folder / "edge"
        self.collector = self.serve()

    def sender(self, name, *limits):
        return self.add_token(name, *limits, components=["harness"])

    def call(self, tool, token, session="s", machine="edge", status=0, **arguments):
        """All that the hook says, which is nothing if the call may run."""
        flags = (*ENFORCE, "--offline", "1h", "--log", self.folder / machine, "--to", self.collector.url)
        done = self.aalog("hook", *flags, stdin=call_input(tool, session, **arguments), status=status,
                          AALOG_TOKEN=token)
        return done.stdout + done.stderr

    def on_disk(self):
        return b"".join(path.read_bytes() for path in self.edge.rglob("*") if path.is_file())

    def restart(self):
        """Ends the background senders first, so that only the test's next step can deliver."""
        end_senders(self.edge)
        self.collector = self.serve(port=self.collector.port)

    def read_secret_offline(self, token):
        self.call("build", token)
        self.collector.stop()
        self.assertNotIn("Denied", self.call("Read", token, **SECRET))


class Destinations(OfflineTest):
    def test_another_token_shares_nothing_and_deliver_sends_what_was_left(self):
        ours, theirs = self.sender("ours", "--tenant", "a"), self.sender("theirs", "--tenant", "b")
        self.read_secret_offline(ours)
        self.assertIn("has not accepted", self.call("build", theirs, "other", status=2))
        self.assertNotIn(ours.encode(), self.on_disk())
        self.restart()
        for path in (self.edge / "outbox" / "queue").iterdir():
            os.utime(path, (1e9, 1e9))
        (name,) = re.findall(r"aalog deliver (\w+)", self.call("build", theirs, "other"))
        self.assertEqual(self.call("build", theirs, "other"), "")
        self.assertEqual(self.rows("query", "--kind", "ratchet"), [])

        deliver = ("deliver", name, "--log", self.edge, "--to", self.collector.url)
        self.assertIn("401", self.aalog(*deliver, AALOG_TOKEN="revoked", status=3).stderr)
        self.aalog(*deliver, AALOG_TOKEN=ours)
        self.assertEqual([row["tenant"] for row in self.rows("query", "--kind", "ratchet")], ["a"])
        self.assertEqual(self.one("coverage")["gaps"], [])

    def test_a_new_secret_of_the_same_token_sends_its_events_and_keeps_its_tasks(self):
        old = self.sender("laptop")
        self.read_secret_offline(old)
        new = self.aalog("token", "rotate", "laptop").stdout.strip()
        self.restart()
        self.assertEqual(self.call("build", new, "other"), "")
        self.assertEqual(len(self.rows("query", "--kind", "ratchet")), 1)
        self.collector.stop()
        self.assertIn("ratchet", self.call("post", new))

    def test_two_tokens_on_one_machine_share_a_task(self):
        hook, server = self.sender("hook"), self.sender("server")
        self.call("build", server)
        self.read_secret_offline(hook)
        self.assertIn("ratchet", self.call("post", server))

    def test_a_secret_that_is_corrected_or_moved_strands_nothing(self):
        token = self.sender("laptop")

        def record(session, *flags, **environment):
            self.aalog("hook", "--log", self.edge, "--to", self.collector.url, *flags,
                       stdin=call_input("build", session), **environment)

        record("mistyped", AALOG_TOKEN="wrong")
        wait_for(lambda: b"401" in b"".join(path.read_bytes() for path in self.edge.glob("outbox/trouble-*")))
        end_senders(self.edge)
        self.collector.stop()
        record("in a file", "--token-file", self.write("token", token))
        self.restart()
        record("now", AALOG_TOKEN=token)
        self.await_outbox(self.edge)
        self.assertEqual({row["task"] for row in self.rows("query", "--kind", "action")},
                         {"mistyped", "in a file", "now"})


class Erasure(OfflineTest):
    def test_it_gives_back_no_grant_and_no_budget(self):
        grants = [*TEMPLATE["grants"], {"id": "ask", "operation": "ask", "max_uses": 1}]
        self.aalog("template", "add", self.write("next.json", {**TEMPLATE, "version": 2, "grants": grants}))
        token = self.sender("laptop")
        self.read_secret_offline(token)
        self.assertNotIn("Denied", self.call("ask", token))
        self.assertNotIn("Denied", self.call("build", token, "thrifty"))
        for selection in (("--subject", "alice"), ("--task", "s")):
            self.aalog("erase", "--log", self.edge, *selection, "--why", "asked", "--yes")
        self.assertNotRegex(self.on_disk(), b"alice|payroll")
        self.assertIn("was erased", self.call("build", token))
        self.restart()
        self.assertIn("ratchet", self.call("post", token))
        self.assertIn("ratchet", self.call("post", token, machine="second"))
        self.assertIn("limit", self.call("ask", token, machine="second"))
        self.assertEqual(self.call("ask", token, "thrifty"), "")
        self.assertEqual({gap["type"] for gap in self.one("coverage")["gaps"]}, {"declared"})
        self.aalog("audit")
