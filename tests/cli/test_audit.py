import json

from harness import ROOT, LogTest, event

EXAMPLES = ROOT / "examples"


class Stories(LogTest):
    def load(self, template, story):
        self.aalog("template", "add", EXAMPLES / template)
        self.aalog("ingest", EXAMPLES / story)

    def findings(self, *words, status=1):
        return [row for row in self.rows("audit", *words, status=status) if row["records"]]

    def test_the_reconciliation_is_clean(self):
        self.load("nightly-reconciliation.json", "reconciliation.jsonl")
        self.assertEqual(self.findings(status=0), [])

    def test_the_browser_and_the_reader_break_promises(self):
        self.load("office-purchase.json", "browser.jsonl")
        self.load("market-research.json", "reader.jsonl")
        self.assertCountEqual([(row["task"], row["rule"]) for row in self.findings()], [
            ("order-chairs", "outside-ceiling"), ("order-chairs", "private-address"), ("order-chairs", "approval-mismatch"),
            ("market-brief", "evidence-skipped"), ("market-brief", "evidence-expired")])

    def test_a_filter_selects_by_the_cited_records(self):
        self.load("office-purchase.json", "browser.jsonl")
        self.assertEqual([row["rule"] for row in self.findings("--kind", "approval")], ["approval-mismatch"])
        self.assertEqual(self.findings("--resource", "*paste*", status=0), [])

    def test_findings_export_with_stable_ids(self):
        self.load("office-purchase.json", "browser.jsonl")
        first, again = (self.aalog("audit", "--format", "ocsf", status=1).stdout for _ in range(2))
        self.assertEqual(first, again)
        self.assertEqual({json.loads(line)["class_uid"] for line in first.splitlines()}, {2004})

    def test_nothing_to_judge_is_not_called_clean(self):
        self.ingest([event(kind="heartbeat")])
        notes = self.rows("audit")
        self.assertEqual({note["rule"] for note in notes}, {row["rule"] for row in self.rows("audit", "--list")})
        self.assertTrue(all(note["message"].startswith("not checked") and not note["records"] for note in notes))

    def test_an_unknown_rule_gets_a_hint(self):
        self.ingest([event()])
        self.assertIn("after-ratchet", self.aalog("audit", "--check", "after-rachet", status=2).stderr)

    def test_a_reused_request_and_new_content_hide_nothing(self):
        done = {"task": "t", "request": "1", "outcome": "success"}
        page = {"kind": "evidence", "task": "t", "resource": "https://a.example/"}
        self.ingest([event(0, **page, state="fetched", digest="a"), event(1, **page, state="checked"), event(1, **done),
                     event(2, **page, state="fetched", digest="b"), event(3, **page, state="verified"),
                     event(5, "task.end", "broker", task="t"), event(500, **done)])
        self.assertCountEqual([row["rule"] for row in self.findings()], ["evidence-skipped", "after-task-end"])
