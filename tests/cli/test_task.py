"""What `task` keeps apart in an action's row, and what it points out."""

from harness import LogTest, event

PAY = {"operation": "POST", "effect": "create", "resource": "https://shop.example/pay"}


def step(second, component, kind="action", **fields):
    return event(second, kind, component, **{"task": "t", "request": "r", **fields})


def approval(second=1, component="harness", **fields):
    return step(second, component, "approval", approver="alice", decision="allow", **fields)


class Task(LogTest):
    def steps(self, events):
        self.ingest(events)
        self.shown = self.aalog("task", "t").stdout
        return [row for row in self.rows("task", "t") if row["type"] != "task"]

    def test_one_row_keeps_four_voices_apart_whatever_the_order_of_arrival(self):
        (row,) = self.steps([
            step(4, "harness", decision="allow", outcome="timeout", params="p1", **PAY),
            step(3, "engine", decision="allow", rule="pay", params="p1"),
            approval(params="p1"), step(0, "model", outcome="success", **PAY)])
        self.assertEqual((row["outcome"], row["indexes"]), ("timeout", [0, 1]))
        self.assertEqual([part["outcome"] for part in row["proposed"] + row["answered"]], ["success", "timeout"])
        self.assertEqual([(part["component"], part.get("rule")) for part in row["decided"]],
                         [("engine", "pay"), ("harness", None)])
        self.assertRegex(self.shown, r"proposed +model: claimed: success.*\n +decided +engine: allowed, rule pay.*\n"
                                     r" +confirmed +approved by alice, params match\n +answered +harness: timeout")

    def test_params_match_only_if_every_layer_names_those_approved(self):
        cases = [("a", "a", "a"), ("a", "b", "b"), ("a", "a", "b"), (None, "a", "a"), ("a", None, None)]
        rows = self.steps([item for n, (saw, first, second) in enumerate(cases) for item in (
            approval(n, request=f"r{n}", params=saw), step(n, "engine", request=f"r{n}", params=first),
            step(n, "harness", request=f"r{n}", params=second))])
        self.assertEqual([row["confirmed"][0].get("params_match") for row in rows], [True, False, False, None, None])
        self.assertEqual(self.shown.count("PARAMS DIFFER: saw a, request has b"), 2)

    def test_the_model_confirms_nothing(self):
        (row,) = self.steps([approval(component="model"), step(2, "harness", decision="deny")])
        self.assertEqual((row["confirmed"], len(row["proposed"])), ([], 1))
        self.assertNotIn("approved by", self.shown)

    def test_a_proposal_or_approval_without_an_action_stands_alone(self):
        rows = self.steps([step(0, "model", **PAY), approval(), step(2, "harness", request="other")])
        self.assertEqual([row["type"] for row in rows], ["event", "event", "action"])
        self.assertEqual(self.shown.count("no layer reports it"), 2)

    def test_each_hop_has_its_address(self):
        first, second = "https://a.example/", "https://b.example/"
        rows = self.steps([step(0, "model", resource=second), step(1, "network", resource=first, address="192.0.2.1"),
                           step(2, "network", resource=second, redirect_from=first, address="192.0.2.2")])
        self.assertEqual([(row["reached"][0]["address"], len(row["proposed"])) for row in rows],
                         [("192.0.2.1", 0), ("192.0.2.2", 1)])
        self.assertIn(f"address 192.0.2.2, redirected from {first}", self.shown)

    def test_scope_is_wider_only_beyond_the_patterns_that_the_engine_resolved(self):
        returned = ["read:x", "db/a", "db/a/b", "tree/a/b", "write:x"]
        rows = self.steps([step(0, "engine", scope_resolved=["read:*", "db/*", "tree/**"]),
                           step(1, "harness", scope_resolved=["*"], scope_returned=returned),
                           step(2, "harness", request="unresolved", scope_returned=["x"]),
                           step(3, "harness", request="nothing", scope_resolved=[], scope_returned=["x"])])
        self.assertEqual([row.get("scope_wider") for row in rows], [["db/a/b", "write:x"], None, ["x"]])
        self.assertIn("WIDER THAN RESOLVED: db/a/b, write:x", self.shown)

    def test_evidence_keeps_its_expiry(self):
        page = {"kind": "evidence", "resource": "https://a.example/"}
        rows = self.steps([step(61, "harness", state="verified", **page), step(60, "harness", state="checked", **page),
                           step(0, "harness", state="fetched", expires="2026-03-01T00:01:00Z", **page)])
        self.assertEqual([row["expired"] for row in rows], [False, False, True])
        self.assertIn("verified, EXPIRED 2026-03-01 00:01:00Z", self.shown)

    def test_a_page_on_stdout_is_all_that_is_printed(self):
        self.steps([step(0, "harness")])
        self.assertEqual(self.aalog("task", "t", "--html", self.folder / "page").stdout, self.shown)
        self.assertEqual(self.aalog("task", "t", "--html", "-").stdout, (self.folder / "page").read_text())
        self.aalog("task", "t", "--html", "-", "--json", status=2)
