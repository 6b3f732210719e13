"""`prune` and `erase` refuse, or keep a record, when a key, a name or a sink is in doubt. Steps of the clock are in
tests/faults/test_clock_steps.py."""

import json
import subprocess
import time

from harness import ROOT, event, json_lines
from serving import wait_for
from test_retention import ALICE, BOB, RetentionTest, ids, start, task

ERASE = "--why", "request 7", "--yes"


class DoubtTest(RetentionTest):
    def received(self, name):
        return self.one("query", "--where", f"id={name}")["received"]

    def change_key(self):
        """Returns the key that was there."""
        path = self.log / "digest.key"
        key = path.read_text()
        path.write_text(("1" if key[0] == "0" else "0") + key[1:])
        return key


class Keys(DoubtTest):
    def assert_both_refuse(self, subject):
        before = self.export()
        for words in (["prune", "--before", "now", "--force"], ["prune", "--before", "now", "--dry-run"],
                      ["erase", "--subject", subject, *ERASE], ["erase", "--kind", "action"]):
            self.assertRegex(self.aalog(*words, status=1).stderr, r"hold \d+ was placed under the key")
        self.assertEqual(self.export(), before)

    def test_a_hold_of_a_lost_key_stops_removal_until_it_is_placed_again(self):
        self.ingest(task("a", principal=ALICE) + task("b") + task("c"))
        old = [self.hold("--principal", ALICE), self.hold("--task", "b")]
        self.change_key()
        self.aalog("key", "accept-digest")
        for hold, words in zip(old, (("--principal", ALICE), ("--task", "b"))):
            self.assert_both_refuse(ALICE)
            self.hold(*words)
            self.aalog("hold", "release", hold)
        self.prune()
        self.assertEqual(self.left(), ids(task("a") + task("b")))

    def test_so_does_a_hold_of_the_first_release(self):
        subprocess.run(["tar", "-xzf", ROOT / "tests/fixtures/format-1.tar.gz", "--no-same-owner", "-C", self.folder],
                       check=True)
        key = self.change_key()
        self.assert_both_refuse("carol@example.com")
        (self.log / "digest.key").write_text(key)
        self.assertEqual(self.prune("--force")["kept"]["held"], 5)

    def test_automatic_retention_says_so(self):
        self.ingest(task("a", principal=ALICE))
        self.hold("--principal", ALICE)
        self.change_key()
        self.aalog("key", "accept-digest")
        collector = self.serve(config="[retention]\nkeep = 1s\n")
        wait_for(lambda: "was placed under the key" in collector.diagnostics(), "the refusal")
        self.assertEqual(self.left(), ids(task("a")))


class Names(DoubtTest):
    def test_a_hold_on_a_pasted_name_is_refused_unless_the_log_has_it(self):
        self.ingest([event(principal="bob@example.com"), event(principal="Ann <ann@example.com>")])
        for name in " bob@example.com", "Bob <bob@example.com>", "bob@example.com,ann@example.com":
            self.assertIn("protect nothing", self.aalog("hold", "--principal", name, "--why", "x", status=2).stderr)
        self.hold("--principal", "Ann <ann@example.com>")

    def test_a_hold_says_which_period_it_covers(self):
        self.ingest([event()])
        self.assertIn("from 2026-03-01 00:00:00Z until it is released",
                      self.aalog("hold", "--since", "1.3.2026", "--why", "x").stderr)

    def test_a_name_is_found_under_escapes(self):
        own = ["https://h.test/u/ann%2540example.com", r"ann\u0040example.com", "\x1b[1mann@example.com"]
        self.ingest([event(resource=text) for text in own] + [event(principal=r"CORP\tann@example.com")])
        receipt = self.one("erase", "--subject", "ann@example.com", *ERASE)
        self.assertEqual((receipt["erased"], receipt["spared"]["partial"]), (3, 1))

    def test_the_name_of_another_that_contains_it_is_not_erased_but_is_held(self):
        for name, own, others in (
                ("ann@example.com", ["Ann Lee <ann@example.com>", "user:ann@example.com"],
                 ["jo=ann@example.com", "jo&ann@example.com", "jo--ann@example.com", "CORP\\jann@example.com",
                  "o\u2019ann@example.com"]),
                ("Mei Lee", ["mei lee", "CN=Mei Lee,OU=Sales"], ["Su Mei Lee", "Mei Lee Park"]),
                ("李明", ["李明"], ["李明华", "王李明"])):
            with self.subTest(name):
                self.ingest([event(principal=principal) for principal in own + others])
                receipt = self.one("erase", "--subject", name, *ERASE)
                self.assertEqual((receipt["erased"], receipt["spared"]["partial"]), (len(own), len(others)))
                hold = self.hold("--principal", name)
                self.assertEqual(self.one("erase", "--subject", name, "--partial", *ERASE)["erased"], 0)
                self.aalog("hold", "release", hold)
                self.assertEqual(self.one("erase", "--subject", name, "--partial", *ERASE)["erased"], len(others))

    def test_a_resource_that_may_be_anothers_is_not_erased_but_is_held(self):
        for name, own, doubtful in (
                ("王伟", ["/home/王伟/cv.pdf"], ["/home/王伟明/cv.pdf", "请联系王伟确认"]),
                ("สมชาย", ["/home/สมชาย"], ["ติดต่อสมชายครับ"]),
                ("김민수", ["/home/김민수"], ["김민수님"]),
                ("ann@example.com", ["&lt;ann@example.com&gt;", r"line\nann@example.com"],
                 ["/x/ann@example.com.csv", "o&#39;ann@example.com", "jo&ann@example.com"]),
                ("ann", [r"C:\Users\ann\x"], [r"C:\Users\tann", r"C:\rann\x", r"\\fs\Home\nann", "/home/ann.lee"])):
            for resources in own, *([resource] for resource in doubtful):
                with self.subTest(resources):
                    self.ingest([event(resource=resource) for resource in resources])
                    hold = self.hold("--principal", name)
                    self.assertEqual(self.one("prune", "--before", "now")["pruned"], 0)
                    self.aalog("hold", "release", hold)
                    self.assertEqual(self.one("erase", "--subject", name, *ERASE)["erased"],
                                     len(own) if resources is own else 0)
                    self.aalog("prune", "--before", "now")

    def test_each_of_many_aliases_that_begin_alike_is_found(self):
        names = [f"ann{'x' * (number % 7)}{number}" for number in range(100)]
        self.ingest([event(attrs={"to": f"for {name}."}) for name in names] +
                    [event(id=name, attrs={"to": name}) for name in ("ann", "annx", "ann100", "annx11")])
        (self.log / "aliases").write_text(ALICE + "".join(f"\n  {name}" for name in names))
        self.assertEqual(self.one("erase", "--subject", ALICE, *ERASE)["erased"], 100)
        self.assertEqual(len(self.left()), 4)

    def test_another_aliases_file_does_not_narrow_a_hold(self):
        self.ingest(task("a", principal="asmith"))
        self.hold("--principal", ALICE)
        (self.log / "aliases").write_text(f"{ALICE}\n  asmith\n")
        receipt = self.one("erase", "--task", "a", "--aliases", self.write("other", "zed\n  asmith\n"), *ERASE)
        self.assertEqual((receipt["erased"], receipt["spared"]["held"]), (0, 3))

    def test_a_template_with_her_home_folder_is_warned_of(self):
        for name in ("carol", "caroline"):
            self.aalog("template", "add", self.write("t.json", {"name": name[::-1], "version": 1, "grants": [
                {"id": "home", "operation": "*", "resources": [f"file:///home/{name}/**"]}]}))
        self.assertIn("1 record of kind log.template", self.aalog("erase", "--subject", "carol@example.com").stderr)
        self.assertEqual(self.aalog("erase", "--subject", "dave@example.com").stderr, "")

    def test_a_reason_names_none_of_hundreds_of_erased_people(self):
        self.ingest([event(principal=f"p{number}@example.com", operation="leak") for number in range(600)])
        self.aalog("erase", "--operation", "leak", "--why", "for P599@example.com, p300%40example.com", "--yes")
        self.assertNotIn("example.com", self.one("query", "--kind", "log.erase")["document"])

    def test_no_reason_of_a_hold_or_its_release_names_the_person(self):
        self.ingest(task("a"))
        (self.log / "aliases").write_text("Mei Lee\n  mlee@example.com\n")
        why = "--why", "MEI LEE's case_mlee@example.com, see /u/mlee%40example.com"
        self.aalog("hold", "release", self.one("hold", "--principal", "Mei Lee", *why)["id"], *why)
        self.assertEqual([json.loads(row["document"])["why"] for row in self.rows("query", "--kind", "log.hold")],
                         ["[subject]'s case_[subject], see /u/[subject]"] * 2)


class Prune(DoubtTest):
    def test_a_time_in_the_future_needs_force(self):
        self.ingest(task("a"))
        self.assertIn("in the future", self.aalog("prune", "--before", "2206-01-01", status=1).stderr)
        self.assertEqual(self.left(), ids(task("a")))
        self.assertEqual(self.prune("--force", before="2206-01-01")["pruned"], 3)

    def test_what_attributes_a_remaining_record_stays(self):
        def lease(second):
            return event(second, "credential", "broker", id=f"lease-{second}", credential="db", principal=ALICE,
                         expires=1772323200 + second + 90)

        old = [start("parent", principal=ALICE, expires=1), start("child", parent_task="parent", expires=1), lease(200),
               event(1, "ratchet", id="turn", task="child", ratchet=1)]
        self.ingest(old + [lease(0), lease(100), event(1, id="early", task="child")] + task("whole", principal=ALICE))
        self.ingest([event(2, id="late", task="child"), event(999, id="login", credential="db")])
        self.assertEqual(self.prune(before=self.received("late"))["kept"]["attributing"], 4)
        self.assertEqual(self.left(), ids(old) | {"late", "login"})
        self.assertEqual(self.one("erase", "--subject", ALICE, *ERASE)["erased"], 6)

    def test_refusals_go_too_and_leave_one_stub(self):
        for number in range(20):
            self.aalog("ingest", "-", stdin=json_lines([event(id=str(number)), {"kind": "action"}]), status=1)
        self.assertEqual(self.prune()["pruned"], 40)
        stub, record = map(json.loads, self.export().splitlines())
        self.assertEqual((stub["count"], json.loads(record["document"])["spans"]), (40, [[0, 40]]))
        self.assertEqual([gap["type"] for gap in self.one("behalf", BOB)["gaps"]], ["pruned"])
        self.assertTrue(self.one("verify")["ok"])

    def test_a_damaged_cursor_is_a_refusal_with_a_way_out(self):
        self.ingest(task("a") + task("b"))
        self.aalog("forward", "--once", "--to", f"file://{self.folder}/out")
        (cursor,) = [path for path in (self.log / "forward").iterdir() if '"next"' in path.read_text()]
        cursor.write_text("{")
        done = self.aalog("prune", "--before", "now", status=1)
        self.assertRegex(done.stderr, f"(?s){cursor.name}.*damaged.*--force")
        self.assertTrue(self.one("erase", "--task", "a", *ERASE)["sinks"][0]["uncertain"])
        self.assertEqual(self.prune("--force")["pruned"], 3)

    def test_a_backup_is_refused_since_it_knows_no_later_hold(self):
        self.ingest(task("a"))
        backup = self.folder / "monday"
        self.aalog("backup", backup)
        for words in (["prune", "--before", "now"], ["erase", "--task", "a", *ERASE]):
            self.assertIn("is a backup", self.aalog(*words, "--log", backup, status=1).stderr)
        self.assertEqual(self.one("erase", "--task", "a", "--log", backup)["selected"], 3)
        self.aalog("restore", backup, "--log", self.folder / "restored")
        self.assertEqual(self.prune("--log", self.folder / "restored")["pruned"], 3)

    def test_it_knows_the_sinks_of_the_services_configuration(self):
        self.ingest(task("a"))
        self.serve(config="").stop()
        self.write("aalog.ini", f"[sink archive]\nurl = file://{self.folder}/out\n")
        self.assertIn("sink archive", self.aalog("prune", "--before", "now", status=1).stderr)
        self.serve().stop()
        self.assertEqual(self.prune()["pruned"], 3)

    def test_so_do_the_other_commands(self):
        self.ingest(task("a"))
        self.serve(config="").stop()
        self.write("aalog.ini", f"[sink archive]\nurl = file://{self.folder}/out\n[coverage]\nexpect = proxy\n")
        self.assertEqual([gap["source"] for gap in self.one("coverage")["gaps"]], ["proxy"])
        self.assertEqual(self.one("forward", "--once")["delivered"], self.one("status")["records"])

    def test_each_of_thousands_of_incomplete_tasks_is_known(self):
        self.ingest([event(0, task=f"t{number}", operation=operation) for number in range(2100) for operation in "ab"] +
                    [event(0, task="whole", operation="b")])
        self.assertEqual(self.one("erase", "--operation", "a", *ERASE)["incomplete_tasks"], 2100)
        self.assertEqual([len(self.rows("task", name)[0]["gaps"]) for name in ("t0", "t2099", "whole")], [1, 1, 0])
        self.assertEqual(self.one("verify")["erased"], 2100)


class Service(DoubtTest):
    def test_each_automatic_prune_is_reported(self):
        self.ingest(task("a"))
        collector = self.serve(config="[retention]\nkeep = 1s\n")
        wait_for(lambda: "retention pruned 3 records" in collector.diagnostics(), "the first report")
        collector.send([event(time=time.time())] * 2)
        wait_for(lambda: "retention pruned 2 records" in collector.diagnostics(), "the second report")

    def test_no_post_fails_and_no_sink_misses_one_while_it_prunes(self):
        collector = self.serve(config=f"[retention]\nkeep = 1s\n[sink f]\nurl = file://{self.folder}/out\n")
        replies = []

        def send_until_pruned_thrice():
            replies.append(collector.send([event(id=str(len(replies)))]).status)
            return collector.diagnostics().count("retention pruned") >= 3

        wait_for(send_until_pruned_thrice, "three prunes")
        wait_for(lambda: self.one("forward", "--status")["lag_records"] == 0, "the sink")
        self.assertEqual((set(replies), collector.stop()), ({200}, 0))
        self.assertNotIn("cannot", collector.diagnostics())
        self.assertTrue(self.one("verify")["ok"])
