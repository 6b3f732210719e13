"""The demo runs, and its history shows what it says that it shows."""

import subprocess

from harness import AALOG, ROOT, LogTest


class Demo(LogTest):
    def setUp(self):
        super().setUp()
        self.demo = self.run_demo()
        self.log = self.folder / "demo-log"

    def run_demo(self):
        done = subprocess.run([ROOT / "examples" / "demo", AALOG, self.folder],
                              capture_output=True, encoding="utf-8", timeout=120)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_review_revokes_narrows_and_widens_once(self):
        review = self.one("review")
        by_type = {proposal["type"]: proposal for proposal in review["proposals"]}
        self.assertEqual(len(review["proposals"]), 3)
        self.assertEqual(by_type["narrow"]["grant"], "ledgers")
        self.assertEqual(by_type["revoke"]["grant"], "cleanup")
        self.assertIn("fx.example", str(by_type["widen"]))
        self.assertEqual({item["operation"]: item["reason"] for item in review["withheld"]
                          if item["type"] == "widen"},
                         {"support.open_case": "ratchet", "CONNECT": "ratchet"})

    def test_both_denials_belong_to_the_task(self):
        denials = self.rows("query", "--task", "recon-2026-03-01", "--decision", "deny")
        self.assertEqual([(row["component"], row["principal"]) for row in denials],
                         [("harness", "alice@example.com"), ("network", "alice@example.com")])
        timeline = self.aalog("task", "recon-2026-03-01").stdout
        for denial in denials:
            self.assertIn(denial["resource"], timeline)
