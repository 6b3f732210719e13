import re

import test_review as made
from harness import LogTest

HOSTILE = ["<script>document.write('<hr>')</script>", "'\"><img src=x onerror=alert(1)>", "&#x3c;hr&#x3e;",
           "`` ` @alice [a](b) | ![c](d)\n```\n# e", "a\u202eb\x1b[2Jc"]


class ReviewedLog(LogTest):
    def fill(self, resources):
        grants = [made.grant("ledger"), made.grant("idle", resources=["<hr>`"]), made.grant("undo")]
        self.aalog("template", "add", self.write("t.json", {
            "name": "t", "version": 1, "owner": "finance", "grants": grants, "eligible": [made.RATES]}))
        self.ingest(made.runs(400, made.allowed("ledger"))
                    + made.runs(8, made.denied(), made.allowed("undo"), outcome="failure")
                    + made.runs(1, *map(made.denied, resources), outcome=None))


class FormatsTest(ReviewedLog):
    def test_markdown_keeps_agent_text_in_code(self):
        self.fill(HOSTILE)
        text = self.aalog("review", "--markdown").stdout
        self.assertIn("@alice", text)
        prose = re.sub(r"(?ms)^```\w+\n.*?^```$|`[^`\n]+`", "", text)
        self.assertNotRegex(prose, "[`@<\\[|&\u202e\x1b]")

    def test_thousands_of_denials_stay_short(self):
        self.fill([f"https://h{number}.example/{'x' * 200}" for number in range(3000)])
        for flags in (["--markdown"], []):
            text = self.aalog("review", *flags).stdout
            self.assertLess(len(text), 8000)
            self.assertRegex(text, r"and [\d,]+ more")
            self.assertIn("aalog approve", text)

    def test_markdown_counts_the_proposals_that_do_not_fit(self):
        grants = [made.grant(f"g{number}", resources=["x" * 400]) for number in range(200)]
        self.aalog("template", "add", self.write("t.json", {"name": "t", "version": 1, "grants": grants + [made.grant("a")]}))
        self.ingest(made.runs(400, made.allowed("a")))
        text = self.aalog("review", "--markdown").stdout
        self.assertLessEqual(len(text), 65536)
        left_out = len(self.one("review")["proposals"]) - text.count("\n### ")
        self.assertIn(f"with {left_out} proposals", text)

    def test_the_page_is_private(self):
        self.fill([])
        self.aalog("review", "--html", self.folder / "r.html")
        self.assertEqual((self.folder / "r.html").stat().st_mode & 0o777, 0o600)
