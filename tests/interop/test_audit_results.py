import subprocess
import sys

import peers
from harness import AALOG, ROOT, LogTest


class Audit(LogTest):
    def test_the_real_runs_give_no_finding(self):
        subprocess.run([sys.executable, peers.shared("tools/score-review"), "--emit", self.folder], check=True)
        self.aalog("template", "add", *(self.folder / "templates").iterdir())
        self.aalog("ingest", self.folder / "events.jsonl")
        rows = self.rows("audit")
        self.assertEqual([row for row in rows if row["records"]], [])
        self.assertNotIn("outside-ceiling", [row["rule"] for row in rows], "it had all that it needs to judge")

    def test_findings_are_valid_ocsf(self):
        self.aalog("template", "add", ROOT / "examples/office-purchase.json")
        self.aalog("ingest", ROOT / "examples/browser.jsonl", ROOT / "examples/reader.jsonl")
        findings = self.aalog("audit", "--format", "ocsf", status=1).stdout
        done = subprocess.run([sys.executable, peers.shared("tools/ocsf-check")], input=findings, text=True, capture_output=True)
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_proposals_are_valid_ocsf(self):
        subprocess.run([ROOT / "examples/demo", AALOG, self.folder], check=True, capture_output=True)
        findings = self.aalog("review", "--format", "ocsf", "--log", self.folder / "demo-log").stdout
        done = subprocess.run([sys.executable, peers.shared("tools/ocsf-check")], input=findings, text=True, capture_output=True)
        self.assertEqual(done.stdout, "3 records, 0 invalid\n")
