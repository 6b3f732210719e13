"""Removal under a wrong clock. libfaketime shifts the program's wall clock, and never the machine's."""

import glob
import json
import random
import subprocess
import time

from harness import AALOG, event, json_lines
from serving import ServeTest, wait_for

(FAKETIME,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
DAY = 86400
YEAR = "[retention]\nkeep = 365d\n"
TO_1970 = -int(time.time()) // DAY + 2


class ClockTest(ServeTest):
    """`set_clock` steps the clock of every process, running or not. `day` is the true time, in days from now."""

    day = 0

    def setUp(self):
        super().setUp()
        self.serial = 0
        self.set_clock(0)

    def set_clock(self, days):
        self.clock = days
        self.write("clock.new", f"{round(days * DAY):+}\n").rename(self.folder / "clock")

    def go_to(self, day):
        self.day = day
        self.set_clock(day)

    def environment(self, **extra):
        return super().environment(LD_PRELOAD=FAKETIME, FAKETIME_TIMESTAMP_FILE=str(self.folder / "clock"),
                                   FAKETIME_NO_CACHE="1", FAKETIME_DONT_FAKE_MONOTONIC="1", HOME=str(self.folder),
                                   **extra)

    def events(self, count, shared_clock=False, **fields):
        """From a sender whose clock is right, or else is this machine's."""
        moment = int(time.time() + (self.clock if shared_clock else self.day) * DAY)
        self.serial += count
        return [event(time=moment, id=f"e{self.serial - number}", **fields) for number in range(count)]

    def left(self):
        return {row["id"] for row in self.rows("query") if "id" in row}

    def prune(self, before, status=0):
        return self.aalog("prune", "--before", before, status=status)

    def await_report(self, text, count=1):
        wait_for(lambda: (self.folder / "serve.stderr").read_text().count(text) >= count, text)


class ByHand(ClockTest):
    def test_a_clock_that_is_ahead_is_doubted_whatever_is_written_meanwhile(self):
        self.ingest(self.events(50))
        self.set_clock(730)
        call = {"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {}}
        for write in (lambda: None,
                      lambda: self.aalog("hold", "--task", "none", "--why", "case 1"),
                      lambda: [self.aalog("ingest", "-", stdin="{}\n", status=1) for _ in range(25)],
                      lambda: self.ingest(self.events(3, shared_clock=True)),
                      lambda: [self.aalog("hook", stdin=json.dumps(call)) for _ in range(25)],
                      lambda: self.aalog("ingest", "--format", "claude-hook", "-", stdin=json_lines([call] * 25)),
                      lambda: [self.aalog("task-end", "s") for _ in range(6)],
                      lambda: self.ingest(self.events(100, source="afar") + self.events(30, shared_clock=True))):
            write()
            before = self.left()
            for age in ("30d", "yesterday"):
                self.assertIn("the clock may be ahead", self.prune(age, status=1).stderr)
            for words in (("--until", "30d"), ("--where", "received<30d")):
                self.aalog("erase", *words, "--why", "old", "--yes", status=1)
            self.assertEqual(self.left(), before)
        self.prune("now")
        self.assertEqual(self.rows("query", "--where", "id=e*", "--task", ""), [])

    def test_an_idle_log_is_pruned_by_the_date_that_the_refusal_gives(self):
        self.ingest(self.events(3))
        self.go_to(400)
        self.prune(self.prune("365d", status=1).stderr.split()[-1])
        self.assertEqual(self.left(), set())

    def test_many_events_or_a_few_days_of_them_end_the_doubt(self):
        for day, batches in ((400, [30]), (800, [1, 1, 1])):
            self.ingest(self.events(3))
            fresh = []
            for number, count in enumerate(batches):
                self.go_to(day + 2 * number)
                self.prune("365d", status=1)
                fresh += self.events(count)
                self.ingest(fresh)
            self.prune("365d")
            self.assertEqual(self.left(), {item["id"] for item in fresh})

    def test_records_received_while_the_clock_was_behind_age_from_when_it_was_right(self):
        for first in (TO_1970, -730):
            self.set_clock(first)
            self.ingest(self.events(5, shared_clock=first == TO_1970))
        self.set_clock(0)
        self.ingest(self.events(1))
        self.set_clock(-500)
        self.ingest(self.events(5, shared_clock=True))
        self.set_clock(0)
        self.assertIn("Kept 15 records received while the clock was behind", self.prune("365d").stdout)
        self.ingest(self.events(1))
        self.go_to(366)
        self.ingest(self.events(30))
        self.prune("365d")
        self.assertEqual(len(self.left()), 30)

    def test_a_date_spares_those_that_belie_their_receipt(self):
        self.ingest(self.events(1))
        for clock in (TO_1970, -730):
            self.set_clock(clock)
            self.ingest(self.events(5, shared_clock=clock == TO_1970))
        self.set_clock(0)
        result = self.one("prune", "--before", int(time.time()) - DAY)
        self.assertEqual((result["pruned"], result["kept"]["misdated"]), (0, 10))

    def test_a_log_that_is_filled_once_a_month_is_pruned(self):
        for lag, status in ((0, 0), (7, 1)):
            self.log = self.folder / f"lag-{lag}"
            for month in range(1, 6):
                self.go_to(30 * month)
                self.ingest([event(time=int(time.time() + (self.day - lag - hour / 24) * DAY), id=f"{month}/{hour}")
                             for hour in range(720, 0, -2)])
            self.prune("85d", status=status)
            self.prune("75d")
            self.assertEqual({name[0] for name in self.left()}, set("345"))

    def test_a_sender_gains_nothing_by_a_date_in_the_future(self):
        self.ingest([event(time="2099-01-01T00:00:00Z", id="far")])
        for day in range(1, 33):
            self.go_to(day)
            self.ingest(self.events(1))
        self.prune("30d")
        self.assertNotIn("far", self.left())


class Automatic(ClockTest):
    def test_it_waits_out_steps_while_it_runs_and_then_resumes(self):
        self.go_to(-400)
        self.token = self.add_token("test")
        self.ingest(self.events(10))
        self.go_to(0)
        self.set_clock(730)
        collector = self.serve(config=YEAR)
        self.await_report("the clock may be ahead")
        self.set_clock(0)
        for day in (0, 2, 4):
            self.assertEqual(len(self.left()), 10 + day // 2)
            self.go_to(day)
            collector.send(self.events(1))
        self.go_to(4.1)
        self.await_report("retention pruned 10 records")

        doubts = collector.diagnostics().count("the clock may be ahead")
        self.set_clock(900)
        self.await_report("the clock may be ahead", doubts + 1)
        collector.send(self.events(100, shared_clock=True))
        self.set_clock(900.1)
        collector.stop()
        self.assertEqual(len(self.left()), 103)

    def test_a_restart_ends_no_doubt(self):
        self.ingest(self.events(10))
        self.set_clock(730)
        for run in (1, 2):
            collector = self.serve(config=YEAR)
            self.await_report("the clock may be ahead", run)
            collector.send(self.events(100, shared_clock=True))
            collector.stop()
        self.prune("365d", status=1)
        self.assertEqual(len(self.left()), 210)

    def test_refusals_do_not_make_the_log_grow(self):
        self.token = self.add_token("test")
        kept, sizes = [], []
        for day in range(8):
            self.go_to(day)
            for _ in range(10):
                self.aalog("ingest", "-", stdin=json_lines(self.events(5) + [{"kind": "action"}]), status=1)
            collector = self.serve(config="[retention]\nkeep = 60h\n")
            self.await_report("retention pruned 60 records", day - 2)
            collector.stop()
            kept.append(len(self.aalog("export", "--format", "jsonl").stdout.splitlines()))
            sizes.append((self.log / "log.mdb").stat().st_size)
        self.assertLessEqual(kept[-1] - kept[-2], 2, "more than a log.prune record and a stub a day")
        self.assertLessEqual(sizes[-1], sizes[2])


class Histories(ClockTest):
    """Nothing fresh or held ever goes, and in the end all else does."""

    KEEP = 30
    PEOPLE = "ann@example.com", "jo.ann@example.com", "bob"

    def write_events(self, chance):
        wrong = self.clock != self.day
        shared = wrong and self.clock > self.day and self.may_share and chance.random() < 0.5
        self.may_share &= not shared  # senders that keep to a wrong clock for days cannot be told from the truth
        count = chance.choice([1, 3] if shared else [1, 3, 25])
        batch = self.events(count, shared, principal=chance.choice(self.PEOPLE))
        self.ingest(batch)
        self.written.update({item["id"]: (self.day, item["principal"]) for item in batch})

    def remove(self, chance):
        person = chance.choice(self.PEOPLE) if chance.random() < 0.15 else None
        words = ("erase", "--subject", person, "--why", "asked", "--yes") if person else ("prune", "--before", "30d")
        key = (self.log / "digest.key").read_text()
        if chance.random() < 0.2:
            (self.log / "digest.key").write_text(f"{chance.getrandbits(256):064x}\n")
        before = self.left()
        done = subprocess.run([AALOG, *words], capture_output=True, text=True, env=self.environment())
        (self.log / "digest.key").write_text(key)
        gone = before - self.left()
        if done.returncode != 0:
            self.assertEqual(gone, set())
            self.assertRegex(done.stderr, "clock|key")
        for day, principal in map(self.written.get, gone):
            self.assertNotIn(principal, self.holds)
            self.assertTrue(principal == person if person else self.day - day >= self.KEEP - 0.01, (day, self.day))

    def toggle_hold(self, chance):
        person = chance.choice(self.PEOPLE)
        if person in self.holds:
            self.aalog("hold", "release", self.holds.pop(person))
        else:
            self.holds[person] = self.one("hold", "--principal", person, "--why", "case 1")["id"]

    def let_time_pass(self, chance):
        self.go_to(self.day + chance.choice([0.1, 1, 2, 9, 40]))

    def step_clock(self, chance):
        self.set_clock(chance.choice([self.day + 45, self.day + 730, self.day - 45, self.day - 730, TO_1970]))

    def test_seeded(self):
        for seed in range(6):
            with self.subTest(seed=seed):
                self.log = self.folder / f"log-{seed}"
                self.written, self.holds, self.may_share = {}, {}, True
                self.go_to(0)
                chance = random.Random(seed)
                self.write_events(chance)
                for step in chance.choices([self.write_events, self.remove, self.toggle_hold, self.let_time_pass,
                                            self.step_clock], [6, 5, 1, 4, 2], k=60):
                    step(chance)
                for _ in range(2):
                    self.go_to(self.day + 800)
                    last = self.events(600)
                    self.ingest(last)
                self.prune("30d")
                self.assertEqual({self.written[name][1] for name in self.left() - {item["id"] for item in last}} -
                                 set(self.holds), set())
                self.assertTrue(self.one("verify")["ok"])
