"""When a record is set aside and when it is not, and sending it again. The receivers are stand-ins."""

import random
import re
import subprocess

from harness import AALOG, event
from receivers import ReceiverTest, Splunk, indexes
from serving import wait_for

PROTOBUF = {"Content-Type": "application/x-protobuf"}


def operations_in(request):
    return [int(number) for number in dict.fromkeys(re.findall(rb"op-(\d+)-", request.body))]


class SetAsideTest(ReceiverTest):
    def start(self, records, refused=()):
        """A Splunk behind a proxy that finds any request with one of `self.refused` too large."""
        self.ingest([event(n, operation=f"op-{n}-") for n in range(records)])
        self.splunk, self.refused = Splunk(), set(refused)
        self.server = self.listen(lambda request: (413,) if self.refused.intersection(operations_in(request))
                                  else self.splunk(request))
        self.url = f"splunk+{self.server.url}"

    def arrived(self):
        return sorted(indexes(item["event"] for item in self.splunk.events))

    def listed(self):
        return [entry["index"] for entry in self.rows("forward", "--set-aside")]

    def resend(self, *words, **options):
        return self.one("forward", "--to", self.url, "--resend", *words, **options)

    def test_passing_refusals_of_everything_set_nothing_aside(self):
        for duration in (1, 6, 7, 9, 10, 11, 12, 25):  # in requests, so that it ends at each stage
            self.log = self.folder / f"log-{duration}"
            self.start(20)
            self.server.answer = lambda request: ((413,) if len(self.server.requests) <= duration
                                                  else self.splunk(request))
            self.assertEqual(self.once(self.url)["set_aside"], 0)
            self.assertEqual(self.arrived(), list(range(20)))

    def test_a_sink_that_refuses_at_random_sets_nothing_aside(self):
        chance = random.Random(5)
        for number, refuses in enumerate((lambda: len(self.server.requests) % 3, lambda: len(self.server.requests) % 2,
                                          *[lambda: chance.random() < 0.65] * 4)):
            self.log = self.folder / f"log-{number}"
            self.start(3000)
            self.server.answer = lambda request: ((400,) if refuses() and b"op-" in request.body
                                                  else self.splunk(request))
            self.assertEqual(self.once(self.url)["delivered"], 3000)
            self.assertLess(len(self.server.requests), 300)

    def test_a_record_that_a_firewall_blocks_stops_nothing(self):
        self.start(21)
        self.server.answer = lambda request: (403,) if 10 in operations_in(request) else self.splunk(request)
        self.once(self.url, status=1)
        self.assertEqual((self.listed(), len(self.arrived())), ([10], 20))
        done = self.aalog("forward", "--set-aside")
        self.assertEqual(("403" in done.stdout, done.stderr), (True, ""))

    def test_a_lasting_error_for_everything_sets_nothing_aside(self):
        self.start(21)
        self.server.answer = lambda request: (500,) if len(self.server.requests) < 7 else self.splunk(request)
        self.assertEqual(self.once(self.url)["delivered"], 21)

    def test_an_unnamed_entry_of_the_first_release_sends_its_whole_batch(self):
        self.start(20, refused={19})
        self.once(self.url, status=1)
        (listing,) = self.log.glob("forward/*.set-aside")
        listing.write_text('{"index":19,"reason":"the receiver rejected 1 of a batch of 15 without saying which, '
                           'so this one only stands for one"}\n')
        self.refused = {7}
        self.assertEqual((self.resend(status=1)["delivered"], self.listed()), (14, [7]))

    def test_a_sink_that_refuses_everything_is_not_flooded(self):
        self.start(1000)
        self.server.answer = lambda request: (413,)
        self.assertIn("takes nothing", self.fails(self.url))
        self.assertLess(len(self.server.requests), 20)
        self.assertEqual((self.cursor()["next"], self.listed()), (0, []))

    def test_2100_refusals_in_a_row_are_passed_listed_and_sent_again(self):
        self.start(2105, refused=range(2, 2102))
        done = self.aalog("forward", "--to", self.url, "--once", status=1)
        self.assertLess(len(done.stderr.splitlines()), 10)
        self.assertEqual((self.arrived(), self.listed()), ([0, 1, 2102, 2103, 2104], list(range(2, 2102))))
        self.assertEqual((self.cursor()["set_aside"], len(self.cursor()["latest_set_aside"])), (2100, 100))
        self.refused = {7}
        outcome = self.resend(status=1)
        self.assertEqual((outcome["delivered"], outcome["set_aside"], self.listed()), (2099, 1, [7]))
        self.refused = set()
        self.resend()
        self.assertEqual((self.arrived(), self.listed(), self.cursor()["set_aside"]), (list(range(2105)), [], 0))
        self.assertEqual(self.resend()["delivered"], 0)

    def test_sending_again_needs_no_stop_of_the_forwarder(self):
        self.start(3, refused={1, 4})
        process = subprocess.Popen([AALOG, "forward", "--to", self.url], env=self.environment(),
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        wait_for(lambda: self.listed() == [1] and self.cursor()["next"] == 3)
        self.refused = {4}
        self.assertEqual(self.resend()["delivered"], 1)
        self.ingest([event(n, operation=f"op-{n}-") for n in (3, 4)])
        wait_for(lambda: self.cursor()["next"] == 5)
        self.assertEqual((self.arrived(), self.listed(), self.cursor()["set_aside"]), ([0, 1, 2, 3], [4], 1))

    def test_an_outage_while_sending_again_keeps_the_list_and_the_cursor(self):
        self.start(5, refused={1, 3})
        self.once(self.url, status=1)
        before = self.cursor()
        self.server.answer = lambda request: (503,)
        self.resend("--retry-for", 0, status=3)
        self.assertEqual(self.cursor(), before)

    def test_a_removed_record_leaves_the_list_and_is_not_sent(self):
        self.start(3, refused={1})
        self.once(self.url, status=1)
        self.aalog("erase", "--operation", "op-1-", "--why", "test", "--yes")
        self.refused = set()
        self.assertEqual((self.resend(status=1)["removed"], self.listed(), self.arrived()), (1, [], [0, 2]))

    def test_starting_over_or_a_crash_lists_no_record_twice(self):
        self.start(3, refused={1})
        self.once(self.url, status=1)
        (listing,), (cursor,) = self.log.glob("forward/*.set-aside"), self.log.glob("forward/*.cursor")
        listing.write_text(listing.read_text() + '{"index":3,"reason":"unsaved"}\n{"index":4,"rea')
        self.once(self.url)
        self.assertEqual(self.listed(), [1])
        cursor.unlink()
        self.refused = set()
        self.once(self.url)
        self.assertEqual(self.listed(), [])

    def test_a_damaged_list_is_named_and_stops_no_sink(self):
        self.start(3, refused={1})
        self.once(self.url, status=1)
        (listing,) = self.log.glob("forward/*.set-aside")
        listing.write_text("garbage\n" + listing.read_text())
        self.once(self.url)
        self.aalog("forward", "--status")
        self.assertIn(":1 is damaged", self.aalog("forward", "--to", self.url, "--resend", status=3).stderr)

    def test_sending_again_to_an_unknown_sink_makes_no_cursor(self):
        self.start(1)
        self.assertIn("not been forwarded", self.aalog("forward", "--to", self.url, "--resend", status=2).stderr)
        self.assertEqual(self.rows("forward", "--status"), [])

    def test_without_a_name_it_goes_to_the_configured_sinks_that_have_any(self):
        self.start(3, refused={1})
        (self.log / "aalog.ini").write_text(f"[sink siem]\nurl = {self.url}\n[sink new]\nurl = {self.url}\n")
        self.once("siem", status=1)
        self.refused = set()
        self.assertEqual(self.one("forward", "--resend")["sink"], "siem")
        self.assertIn("no record", self.aalog("forward", "--resend").stderr)
        self.refused = {1}
        self.once(self.url, status=1)
        self.assertIn("--to", self.aalog("forward", "--resend", status=2).stderr)

    def test_records_that_a_partial_success_does_not_name_are_found(self):
        self.start(10, refused={2, 5})

        def answer(request):
            rejected = self.refused.intersection(operations_in(request))
            return 200, {"partialSuccess": {"rejectedLogRecords": str(len(rejected)), "errorMessage": ""}}

        self.server.answer, self.url = answer, f"otlp+{self.server.url}"
        self.assertEqual(self.once(self.url, status=1)["set_aside"], 2)
        self.assertEqual([entry["among"] for entry in self.rows("forward", "--set-aside")],
                         [{"index": 0, "count": 10}] * 2)
        self.assertIn("one of 0-9", self.aalog("forward", "--set-aside").stdout)
        self.resend(status=1)
        self.assertEqual([(entry["index"], entry.get("among")) for entry in self.rows("forward", "--set-aside")],
                         [(2, None), (5, None)])

    def test_a_record_on_which_the_server_cuts_the_connection_stops_nothing(self):
        self.start(1)
        self.ingest([event(kind="task.start", grants=[f"{n}-" + "g " * 500 for n in range(4000)]), event()])

        def answer(request):
            if len(request.body) > 3 << 20:
                raise ConnectionError
            return self.splunk(request)

        self.server.answer = answer
        self.once(self.url, status=1)
        self.assertEqual((self.arrived(), self.listed()), ([0, 2], [1]))


class OtlpReplyTest(ReceiverTest):
    def forward(self, *reply, status):
        self.ingest([event()])
        return self.fails(f"otlp+{self.listen(lambda request: reply).url}", status=status)

    def test_another_services_success_is_no_delivery(self):
        for reply in ((b"OK", {"Content-Type": "text/plain"}), (b"OK", {}), ({"status": "ok"}, {}), ([], {}),
                      (b"", {"Content-Type": "text/html"}), (b"OK", PROTOBUF)):
            self.assertIn("not OTLP", self.forward(200, *reply, status=3))
        self.assertEqual({cursor["next"] for cursor in self.rows("forward", "--status")}, {0})

    def test_a_warning_is_shown_once(self):
        self.assertEqual(self.forward(200, b"\x0a\x0c\x12\x0adeprecated", PROTOBUF, status=0).count("deprecated"), 1)

    def test_a_long_retry_after_is_not_cut_short(self):
        self.ingest([event()])
        server = self.listen(lambda request: (503, b"", {"Retry-After": 3600}))
        # It gives up at once, since the wait would outlast this limit. One of 300 seconds would not.
        done = self.aalog("forward", "--to", f"otlp+{server.url}", "--once", "--retry-for", 3000, status=3)
        self.assertIn("asked to wait 60 minutes", done.stderr)
        self.assertEqual(len(server.requests), 1)


class OutageTest(ReceiverTest):
    def test_an_outage_does_not_keep_the_catalogs_journal_growing(self):
        def add_tasks(batch):
            self.ingest([event(kind="task.start", component="broker", task=f"t{batch}-{n}", principal=f"p{n}")
                         for n in range(1500)] + [event(task=f"t{batch}-0")])
            self.aalog("task", f"t{batch}-0")

        def can_reset_journal():
            """A connection that is the last to close does that."""
            self.aalog("task", "t0-0")
            return not any(path.stat().st_size for path in self.log.glob("catalog.sqlite-wal"))

        add_tasks(0)
        splunk = Splunk()
        server = self.listen(lambda request: (503,))
        process = subprocess.Popen([AALOG, "forward", "--to", f"splunk+{server.url}"], env=self.environment(),
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        wait_for(lambda: len(server.requests) > 1)
        add_tasks(1)
        self.assertTrue(can_reset_journal())
        server.answer = splunk
        wait_for(lambda: len(splunk.events) > 3002)
        actions = [item["event"] for item in splunk.events if item["event"]["metadata"]["event_code"] == "action"]
        self.assertEqual([item["actor"]["user"]["name"] for item in actions], ["p0", "p0"])
