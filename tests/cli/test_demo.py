"""The demo runs, with real Squid, and its log shows what it says that it shows."""

import subprocess

from harness import AALOG, ROOT, LogTest


class Demo(LogTest):
    def test_it_shows_what_it_says(self):
        done = subprocess.run([ROOT / "examples" / "demo", AALOG, self.folder], env=self.environment(),
                              capture_output=True, encoding="utf-8", timeout=120)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.log = self.folder / "demo-log"
        self.check_review_revokes_narrows_and_widens_once()
        self.check_both_denials_belong_to_the_task()
        reached = done.stdout.partition("reached the servers:\n")[2].partition("\n\n")[0].splitlines()
        self.assertEqual([line.split()[0] for line in reached], ["CONNECT", "GET", "GET", "GET", "POST"])
        self.assertEqual(reached[-1], "POST https://chat.example/messages")

    def check_review_revokes_narrows_and_widens_once(self):
        review = self.one("review")
        by_type = {proposal["type"]: proposal for proposal in review["proposals"]}
        self.assertEqual(len(review["proposals"]), 3)
        self.assertEqual(by_type["narrow"]["grant"], "ledgers")
        self.assertEqual(by_type["revoke"]["grant"], "cleanup")
        self.assertIn("fx.example", str(by_type["widen"]))
        self.assertEqual({item["operation"]: item["reason"] for item in review["withheld"]
                          if item["type"] == "widen"},
                         {"support.open_case": "ratchet", "CONNECT": "ratchet"})

    def check_both_denials_belong_to_the_task(self):
        denials = self.rows("query", "--task", "recon-tonight", "--decision", "deny")
        self.assertEqual([(row["component"], row["reason"], row["principal"]) for row in denials],
                         [(layer, "ratchet", "alice@example.com") for layer in ("harness", "engine", "network")])
        timeline = self.aalog("task", "recon-tonight").stdout
        for denial in denials:
            self.assertIn(denial["resource"], timeline)
