"""`prune` and `erase` in a harness's outbox and a shipper's spool."""

import json
import socket
import subprocess

import test_erase
from harness import AALOG, event, json_lines
from serving import ServeTest, wait_for

ANN, BOB = "ann.zq7@example.com", "bob@example.com"
SECRET = "ghp_" + "a1B2c3" * 6


class CopiesTest(test_erase.Erasing, ServeTest):
    def setUp(self):
        super().setUp()
        self.edge = self.folder / "edge"
        self.collector = self.serve()

    def outage(self):
        """Stops the collector, and keeps its port from others."""
        self.collector.stop()
        self.held_port = socket.socket()
        self.addCleanup(self.held_port.close)
        self.held_port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.held_port.bind(("127.0.0.1", self.collector.port))

    def recovery(self):
        self.held_port.close()
        self.collector = self.serve(port=self.collector.port)

    def edge_files_with(self, value):
        log, self.log = self.log, self.edge
        try:
            return self.files_with(value)
        finally:
            self.log = log

    def gaps(self):
        return [(gap["records"], gap["attrs"]["cause"]) for gap in self.rows("query", "--kind", "gap")]


class Outbox(CopiesTest):
    def hook(self, session, principal, name="PreToolUse", path="/srv/a"):
        call = {"session_id": session, "cwd": "/srv", "hook_event_name": name, "tool_use_id": path,
                "tool_name": "Read", "tool_input": {"file_path": path}}
        self.aalog("hook", "--log", self.edge, "--to", self.collector.url, "--principal", principal,
                   stdin=json.dumps(call), AALOG_TOKEN=self.token, HOME=str(self.folder))

    def deliver(self, session):
        self.recovery()
        self.hook(session, BOB)
        self.await_outbox(self.edge)

    def test_the_collectors_receipt_names_it_and_erase_there_empties_its_state(self):
        self.hook("s1", ANN)
        self.await_outbox(self.edge)
        self.assertRegex(self.aalog("erase", "--subject", ANN).stdout, "(?s)Not reached.*outbox.*spool.*tokens test")
        self.assertEqual(len(self.edge_files_with(ANN)), 1)
        receipt = self.erase("--log", self.edge, "--subject", ANN)
        self.assertEqual((receipt["erased"], self.edge_files_with(ANN)), (0, []))
        self.assertIn("collector", [entry["place"] for entry in receipt["not_reached"]])

    def test_what_was_never_delivered_becomes_a_gap(self):
        self.outage()
        self.hook("s1", ANN)
        self.hook("s2", BOB)
        self.assertEqual(self.one("erase", "--log", self.edge, "--subject", ANN)["selected"], 2)
        self.assertEqual(self.erase("--log", self.edge, "--subject", ANN)["copies"][0]["undelivered"], 2)
        self.assertEqual(self.edge_files_with(ANN), [])
        self.deliver("s3")
        self.assertEqual(self.gaps(), [(2, "erased before delivery")])
        self.assertEqual((self.files_with(ANN), [name for name in self.left("task") if name]),
                         ([], ["s2", "s2", "s3", "s3"]))
        self.assertEqual(sorted(self.left("seq")[1:]), list(range(1, 7)))

    def test_it_knows_whose_an_event_is_after_the_start_was_delivered(self):
        self.hook("s1", ANN)
        self.await_outbox(self.edge)
        self.outage()
        self.hook("s1", ANN, path="/srv/diary")
        self.assertEqual(self.erase("--log", self.edge, "--subject", BOB)["erased"], 0)
        self.assertEqual(self.erase("--log", self.edge, "--subject", ANN)["erased"], 1)
        self.assertEqual((self.edge_files_with("/srv/diary"), self.edge_files_with(ANN)), ([], []))

    def test_it_goes_by_the_folders_aliases_and_secret_patterns(self):
        self.edge.mkdir()
        (self.edge / "secret-patterns").write_text("zq-[0-9]{6}\n")
        (self.edge / "aliases").write_text(f"{ANN}\n  u-77\n")
        self.outage()
        self.hook("s1", "u-77")
        self.hook("s2", BOB, path="/srv/zq-123456")
        self.assertEqual(self.erase("--log", self.edge, "--principal", ANN)["erased"], 2)
        self.assertEqual(self.erase("--log", self.edge / "outbox", "--resource", "file:///srv/zq-123456")["erased"], 1)

    def test_prune_keeps_what_waits(self):
        self.outage()
        self.hook("waiting", BOB)
        result = self.one("prune", "--log", self.edge, "--before", "now", "--force")
        self.assertEqual((result["pruned"], result["kept"]["unsent"], result["outbox"]["pruned"]), (0, 2, 0))
        self.deliver("next")
        self.assertEqual(self.left("task").count("waiting"), 2)

    def test_the_holds_of_a_log_in_the_same_folder_bind_it(self):
        self.edge = self.log
        self.outage()
        self.hook("s1", ANN)
        self.aalog("hold", "--principal", ANN, "--why", "case 1")
        (copy,) = self.erase("--task", "s1")["copies"]
        self.assertEqual((copy["erased"], copy["spared"]["held"]), (0, 2))


class Spool(CopiesTest):
    def setUp(self):
        super().setUp()
        self.path = self.write("app.log", "")

    def append(self, events):
        with open(self.path, "a") as file:
            file.write(json_lines(events))

    def ship(self, *words):
        """Starts a shipper during an outage, and waits until it has spooled the file."""
        stderr = self.folder / "ship.stderr"
        with open(stderr, "w") as file:
            process = subprocess.Popen([AALOG, "ship", "--to", self.collector.url, *words, self.path], stderr=file,
                                       stdout=subprocess.DEVNULL, env=self.environment(AALOG_TOKEN=self.token))
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        wait_for(lambda: "cannot deliver" in stderr.read_text(), "the first attempt")
        return process

    def test_a_running_shipper_goes_on_and_sends_a_gap(self):
        self.outage()
        twice = event(id="twice", source=ANN)
        self.append(test_erase.task("a", ANN) + test_erase.task("b", BOB) + [twice, twice, event(operation=SECRET)])
        shipper = self.ship("--log", self.edge)
        subjects = "--log", self.edge, "--subject", ANN, "--subject", SECRET
        self.assertEqual(self.one("erase", *subjects)["selected"], 5)
        self.assertEqual(self.edge_files_with(ANN), ["spool.db"])
        self.assertEqual(self.erase(*subjects)["erased"], 5)
        self.assertEqual(self.edge_files_with(ANN), [])
        self.assertEqual(self.one("prune", "--log", self.edge, "--before", "now")["pruned"], 0)
        self.append([event(task="later")])
        self.recovery()
        wait_for(lambda: sum(count for count, _ in self.gaps()) == 5 and "later" in self.left("task"), "the rest")
        self.assertEqual([name for name in self.left("task") if name], ["b"] * 3 + ["later"])
        self.assertEqual(self.files_with(ANN), [])
        self.assertIsNone(shipper.poll())

    def test_the_log_says_whose_its_events_are_and_which_are_held(self):
        self.ingest([event(0, "task.start", "broker", task=name, principal=ANN) for name in "ab"])
        self.aalog("hold", "--task", "b", "--why", "case 1")
        self.outage()
        self.append([event(1, task=name) for name in "abc"])
        self.ship("--spool", self.edge).kill()
        (copy,) = self.erase("--subject", ANN, "--spool", self.edge)["copies"]
        self.assertEqual((copy["place"], copy["erased"], copy["spared"]["held"]), ("spool", 1, 1))

    def test_one_that_cannot_be_read_is_named_and_the_log_is_erased_all_the_same(self):
        self.ingest(test_erase.task("a", ANN))
        (self.log / "spool").mkdir()
        (self.log / "spool" / "spool.db").write_text("no database, " * 100)
        receipt = self.one("erase", "--subject", ANN, "--why", "asked", "--yes", status=3)
        self.assertEqual((receipt["erased"], receipt["not_reached"][0]["place"]), (3, "spool"))
