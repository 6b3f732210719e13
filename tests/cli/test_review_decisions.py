import json
import shlex
import subprocess

from harness import AALOG, LogTest, event
from test_review import EUR, RATES, allowed, denied, grant, runs

LOW = ("--min-runs", 4, "--min-days", 0)


class DecisionTest(LogTest):
    def start(self, *grants, count=4, name="t", **keys):
        self.original = {"name": name, "version": 1, "grants": [grant("used"), *grants], **keys}
        self.aalog("template", "add", self.write("t.json", self.original))
        self.ingest([{**row, "template": name} for row in runs(count, allowed("used"))])

    def review(self, *words):
        return self.one("review", *LOW, *words)

    def ids(self):
        return {row["grant"]: row["id"] for row in self.review()["proposals"]}

    def reasons(self):
        return [row["reason"] for row in self.review()["withheld"]]

    def decisions(self):
        return [json.loads(row["document"]) for row in self.rows("query", "--kind", "log.decision")]

    def test_approval_makes_the_next_version_once(self):
        self.start(grant("look", effects=["read"], resources=["db://a/b"]), grant("drop"),
                   grant("web", effects=["read"], resources=["https://*.example/**"]))
        ids = self.ids()
        self.assertEqual(list(ids), ["drop", "web", "look"])
        self.aalog("approve", ids["drop"], status=2)
        for wrong in ids["drop"].replace("-r4", "-r3"), ids["drop"][:12], "nonsense":
            self.aalog("approve", wrong, "--by", "alice", status=1)
        self.aalog("approve", ids["drop"], "--by", "alice", "--min-runs", 5, status=1)
        self.assertIn("--min-runs 4", self.aalog("approve", ids["drop"], "--by", "alice").stdout)
        self.assertIn("alice approved", self.aalog("approve", ids["drop"], "--by", "bob", status=1).stderr)
        self.aalog("approve", ids["web"], "--by", "bob", *LOW, "--why", "password=hunter2hunter2")
        shown = self.one("template", "show", "t")
        self.assertEqual((shown["version"], [row["id"] for row in shown["grants"]]), (3, ["used", "look"]))
        first, second = self.decisions()
        self.assertEqual((first["by"], first["to_version"], first["changes"][0]["options"]["min_runs"]), ("alice", 2, 4))
        self.assertTrue(first["os_user"])
        self.assertNotIn("hunter2", second["why"])
        self.ingest(runs(1, allowed("look", effect="read", resource="db://a/b")))
        self.aalog("approve", ids["look"], "--by", "bob", status=1)
        self.aalog("verify")

    def test_approvals_at_once_lose_no_change(self):
        self.start(*map(grant, "abcd"))
        racers = [subprocess.Popen([AALOG, "approve", key, "--by", "alice"], env=self.environment(),
                                   stdout=subprocess.DEVNULL) for key in self.ids().values()]
        self.assertEqual([racer.wait(120) for racer in racers], [0] * 4)
        self.assertEqual(self.one("template", "show", "t"), {"name": "t", "version": 5, "grants": [grant("used")]})

    def test_a_widening_needs_support_and_its_rejection_quotes_no_agent(self):
        self.start(eligible=[RATES], count=20)
        self.ingest(runs(8, denied(), outcome="failure"))
        (key,) = self.ids().values()
        self.assertIn("aalog support", self.aalog("approve", key, "--by", "alice", status=1).stderr)
        self.aalog("support", key, "--by", "treasury")
        self.assertEqual(self.review()["proposals"][0]["needs"], [])
        self.aalog("reject", key, "--by", "alice")
        self.assertEqual([(row["resource"], row["reason"]) for row in self.review()["withheld"]], [(EUR, "rejected")])
        self.assertNotIn("EUR", json.dumps(self.decisions()))
        self.ingest(runs(4, denied(), outcome="failure"))
        self.aalog("approve", key, "--by", "alice", status=1)
        self.aalog("support", key, "--by", "treasury")
        self.aalog("approve", key, "--by", "alice")
        self.assertEqual(self.one("template", "show", "t")["grants"][1]["resources"], [EUR])
        self.aalog("template", "rollback", "t")
        self.assertEqual(self.reasons(), ["rejected"])

    def test_a_rejection_holds_until_there_is_new_evidence(self):
        self.start(grant("idle"), count=10)
        ids = self.ids()
        self.aalog("reject", ids["idle"], "--by", "alice")
        self.assertEqual(self.one("review")["withheld"][0]["reason"], "rejected")
        self.ingest(runs(3, allowed("used")))
        self.assertEqual(self.reasons(), ["rejected"])
        self.aalog("approve", ids["idle"], "--by", "bob", status=1)
        self.ingest(runs(1, allowed("used")))
        self.assertEqual(self.ids(), ids)

    def test_harm_is_warned_of_and_rolled_back(self):
        name = "-it's $(a name)"
        self.start(grant("idle"), name=name)
        self.aalog("template", "rollback", "--", name, status=1)
        self.aalog("approve", self.ids()["idle"], "--by", "alice")

        def later(step, **keys):
            self.ingest([{**row, "template": name} for row in runs(1, {"decision": "deny", **step}, **keys)])
            return self.review("--log", self.log)["warnings"]

        idle = {"operation": "idle"}
        self.assertEqual(later(idle, template_version=2), [])
        self.assertEqual(later(idle, template_version=1, outcome="failure"), [])
        self.assertEqual(later({**idle, "reason": "authority"}, template_version=2, outcome="failure"), [])
        self.assertEqual(later({"operation": "other"}, template_version=2, outcome="failure"), [])
        (warning,) = later(idle, template_version=2, outcome="failure")
        self.aalog(*shlex.split(warning["command"])[1:])
        shown = json.loads(self.aalog("template", "show", "--json", "--", name).stdout)
        self.assertEqual(shown, {**self.original, "version": 3})
        self.assertEqual((self.review()["warnings"], self.ids()), ([], {}))
        self.assertEqual(self.decisions()[1]["by"], self.decisions()[1]["os_user"])

    def test_an_earlier_review_is_recomputed_exactly(self):
        self.start(grant("idle"), grant("late"))
        beat = lambda seq: event(seq, "heartbeat", "broker", seq=seq)
        past = []
        for events in ([beat(1), beat(3), event(task="orphan", **allowed("late"))],
                       [beat(2), event(0, "task.start", "broker", task="orphan", template="t")],
                       [event(n, "heartbeat", "network") for n in range(5000)], runs(1, allowed("used"))):
            self.ingest(events)
            text = self.aalog("review", *LOW, "--json").stdout
            checkpoint = json.loads(text)["checkpoint"]
            self.assertEqual([str(checkpoint[key]) for key in ("origin", "size", "root")],
                             self.aalog("checkpoint").stdout.split("\n")[:3])
            past.append((checkpoint["size"], text))
        self.aalog("approve", self.ids()["idle"], "--by", "alice")
        for size, text in past:
            self.assertEqual(self.aalog("review", *LOW, "--json", "--at", size).stdout, text)
        self.assertEqual(self.rows("review", "--at", 0), [])
        self.aalog("review", "--at", 10**6, status=2)

    def test_files_go_through_a_pull_request(self):
        self.start(grant("a"), grant("b"), owner="finance")
        (self.folder / "git").mkdir()
        path = self.write("git/mine.json", "\ufeff" + json.dumps({**self.original, "owner": "edited"}))
        self.aalog("review", *LOW, "--write", path.parent, status=1)
        self.write("git/mine.json", "\ufeff" + json.dumps(self.original))
        result = self.review("--write", path.parent)
        written = json.loads(path.read_text())
        self.assertEqual((written, list(written)), (result["proposed_template"], list(self.original)))
        self.assertEqual(result["proposals"][0]["simulation"]["successful_runs"], 4)
        cited = [word for key in self.ids().values() for word in ("--proposal", key)]
        self.aalog("template", "add", self.folder / "t.json", *cited, "--by", "alice", status=1)
        for _ in range(2):
            self.aalog("template", "add", path, *cited, "--ref", "4be1c07", "--by", "alice")
        (merge,) = self.decisions()
        self.assertEqual((merge["ref"], merge["edited"], len(merge["changes"])), ("4be1c07", False, 2))

    def test_any_name_gets_a_safe_file_and_an_edit_is_recorded(self):
        self.start(grant("a"), name="../x")
        self.review("--write", self.folder / "new")
        (path,) = (self.folder / "new").iterdir()
        self.assertEqual(path.name, "_._x.json")
        path.write_text(json.dumps({**json.loads(path.read_text()), "owner": "finance"}))
        self.aalog("template", "add", path, "--proposal", self.ids()["a"], "--by", "alice")
        self.assertTrue(self.decisions()[0]["edited"])
