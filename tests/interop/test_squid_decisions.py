"""Real Squid asks a real collector about each request, through `aalog squid-helper`."""

import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import peers  # noqa: F401
from local_squid import CONFIGURATION
from squid import DecidingSquidTest

TEMPLATE = {"name": "web", "version": 1, "grants": [
    {"id": "docs", "operation": "GET", "effects": ["read"],
     "resources": ["http://a.example/docs/**", "http://[2001:db8::1]:81/*"]},
    {"id": "post", "operation": "POST", "resources": ["http://b.example/cases"], "max_uses": 5},
    {"id": "pay", "operation": "POST", "resources": ["http://b.example/pay"], "approval": True}],
    "deny": [{"id": "drafts", "resources": ["http://a.example/docs/drafts/**"]}]}
ALLOWED, NOT_GRANTED = (200, None), (403, "not-granted")


class Decisions(DecidingSquidTest):
    def race_for_the_budget(self):
        """The collector is paused, so that the equal lookups are all under way at once."""
        self.collector.process.send_signal(signal.SIGSTOP)
        with ThreadPoolExecutor(20) as pool:
            answers = pool.map(lambda _: self.request("t", "POST", "http://b.example/cases"), range(20))
            time.sleep(0.3)
            self.collector.process.send_signal(signal.SIGCONT)
            self.assertEqual(Counter(answers), {ALLOWED: 5, (403, "limit"): 15})
        self.assertEqual(len(self.origin.seen), 5)
        self.assertEqual(len(self.rows("query", "--component", "engine", "--kind", "action")), 20)

    def test_a_request_is_one_decision_and_one_action(self):
        self.start_all(TEMPLATE, ["t"])
        self.race_for_the_budget()
        self.assertEqual(self.request("t", "POST", "http://b.example/pay"), (403, "approval"))
        self.aalog("allow", self.one("approvals")["request"], "--by", "bob")
        self.assertEqual([self.request("t", "POST", "http://b.example/pay") for _ in range(2)],
                         [ALLOWED, (403, "approval")])
        self.aalog("stop", "t", "--by", "bob")
        self.assertEqual(self.request("t", "GET", "http://a.example/docs/1"), (403, "expired"))
        self.ship_access_log()
        summary = self.one("behalf", "alice")
        self.assertEqual((summary["effects"]["create"]["actions"], summary["denied"]), (6, 17))
        answered = self.rows("query", "--component", "network", "--decision", "allow")
        self.assertEqual(summary["effects"]["create"]["bytes_in"], sum(row["bytes_in"] for row in answered))
        self.aalog("audit")

    def test_no_answer_is_reused_even_with_squids_default_options(self):
        careless, count = re.subn(r"(negative_ttl|ttl|cache|concurrency)=\d+ ", "", CONFIGURATION)
        self.assertEqual(count, 4)
        self.start_all(TEMPLATE, ["t"], configuration=careless)
        self.race_for_the_budget()

    def test_a_url_is_judged_as_squid_requests_it(self):
        self.start_all(TEMPLATE, ["t"])
        cases = {
            "http://a.example/docs/100%25": ALLOWED,
            "http://a.example/docs/~a|b?key=hunter2": ALLOWED,
            "http://a.example/docs/\N{SNOWMAN}": ALLOWED,
            "http://a.example/docs/" + "|" * 1000: ALLOWED,
            "http://[2001:db8::1]:81/a": ALLOWED,
            "http://a.example/%2564ocs/1": NOT_GRANTED,
            "http://a.example/docs%2F1": NOT_GRANTED,
            "http://a.example/docs/../admin": NOT_GRANTED,
            "http://a.example/docs/%2e%2e/admin": NOT_GRANTED,
            "http://a.example/docs/..\\admin": NOT_GRANTED,
            "http://a.example/docs/%64rafts/1": NOT_GRANTED,
            "http://a.example@c.example/docs/1": NOT_GRANTED,
            "http://c.example/" + "|" * 8000: NOT_GRANTED,
            "http://c.example/%0A1%20OK%20log=x": NOT_GRANTED,
            "http://a.example/docs/1#/../../admin": (403, "other")}
        self.assertEqual({url: self.request("t", "GET", url) for url in cases}, cases)
        self.assertEqual(self.request("t", "GET", "http://a.example/docs/1", password="guess"), (407, None))
        self.assertEqual(len(self.origin.seen), 5)

        self.ship_access_log()
        summary = self.one("behalf", "alice")
        self.assertEqual((summary["effects"]["read"]["actions"], summary["denied"]), (5, 10))
        self.assertEqual(self.one("query", "--component", "network", "--resource", "*/drafts/1")["rule"], "drafts")
        self.assertNotIn("hunter2", self.aalog("export").stdout)
        self.aalog("audit")
