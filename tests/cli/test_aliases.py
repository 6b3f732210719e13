"""Several names for one principal."""

import test_review_widening as widening
from harness import LogTest, event

ALIASES = "# people\nalice\n  a.smith  # the old login\n\talice#EXT#\n"
STORY = [
    event(0, "task.start", "broker", task="parent", principal="a.smith"),
    event(0, "task.start", "broker", task="child", parent_task="parent"),
    event(0, "credential", "broker", credential="key", principal="alice"),
    event(0, "credential", "broker", credential="key", principal="alice#EXT#"),
    event(1, task="child", decision="deny"), event(2, credential="key", decision="deny"),
    event(3, principal="alice#EXT#", decision="deny"), event(4, principal="bob", decision="deny"),
]


class AliasesTest(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest(STORY)

    def test_any_name_finds_all(self):
        self.assertEqual(self.one("behalf", "alice")["denied"], 0)
        stored = self.aalog("export").stdout
        self.write("log/aliases", ALIASES)
        for name in ("alice", "a.smith", "alice#EXT#", "*.smith"):
            rows = self.rows("query", "--kind", "action", "--principal", name)
            self.assertEqual([row["principal"] for row in rows], ["alice"] * 3)
        report = self.one("behalf", "a.smith")
        self.assertEqual((report["principal"], report["denied"]), ("alice", 3))
        self.assertEqual(self.aalog("export").stdout, stored)

    def test_a_file_saved_on_windows(self):
        path = self.write("names", "\ufeff" + ALIASES.replace("\n", " \r\n"))
        self.assertEqual(self.one("behalf", "alice", "--aliases", path)["denied"], 3)

    def test_errors_name_their_line(self):
        for text, message in [("a\n b\nc\n b\n", ':4: "b" is already a name of "a"'),
                              ("a\n b\nb\n c\n", ':3: "b" is already'), ("a\n b\nc\n a\n", ':4: "a" is already'),
                              ("\n b\n", ":2: an indented alias"), ("a = b\nc\n d\n", ":1: no alias follows"),
                              (ALIASES.encode("utf-16"), "not UTF-8")]:
            self.assertIn(message, self.aalog("tasks", "--aliases", self.write("names", text), status=3).stderr)
        self.assertIn("missing", self.aalog("tasks", "--aliases", self.folder / "missing", status=3).stderr)

    def test_a_review_sees_one_person(self):
        denials = widening.runs(8, widening.denied())
        self.assertTrue(widening.WideningTest.review(self, widening.fine() + denials)["proposals"])
        self.write("log/aliases", "mallory\n" + "".join(f" {row['principal']}\n" for row in denials if "principal" in row))
        self.assertEqual([row["reason"] for row in self.one("review")["withheld"]], ["concentrated"])
