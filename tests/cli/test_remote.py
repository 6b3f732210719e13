"""Queries sent to a real `aalog serve` with --server."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import AALOG, event
from serving import PATIENCE, ServeTest, wait_for

# Each condition searches the whole of a long resource, and the last one then rules the record out.
# On the long records that takes minutes, and prints nothing.
SLOW_FILTER = [*(f"--where=resource!=*x/x/x/x/{n}*" for n in range(1500)), "--where=resource!=*x/"]


class RemoteTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.ingest([
            event(0, "task.start", "broker", task="run-a", tenant="acme", principal="alice"),
            event(1, task="run-a", operation="GET"),
            event(2, "task.start", "broker", task="run-b", tenant="globex", principal="alice"),
            event(3, task="run-b", tenant="globex", source="globex-proxy", seq=1),
            event(4, task="run-b", tenant="globex", source="globex-proxy", seq=5),
        ])
        self.collector = self.serve()
        self.remote = self.reader("soc")

    def reader(self, name, *limits):
        self.secret = self.add_token(name, "--read", *limits, components=())
        return "--server", self.collector.url, "--token-file", self.write(name, self.secret)

    def reads(self):
        return self.rows("query", "--kind", "log.access")

    def last_state(self):
        return next((read["attrs"]["state"] for read in reversed(self.reads())), None)

    def ingest_long_records(self, count=9000):
        self.ingest([event(resource=f"file:///{n}/" + "x/" * 900) for n in range(count)])

    def start_client(self, *words):
        client = subprocess.Popen([AALOG, *words, *self.remote], env=self.environment(),
                                  stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.addCleanup(client.wait, PATIENCE)
        self.addCleanup(client.stdout.close)
        self.addCleanup(client.kill)
        return client

    def begin_long_read(self):
        self.ingest_long_records()
        client = self.start_client("query", "--json")
        client.stdout.readline()
        self.assertEqual([read["attrs"]["state"] for read in self.reads()], ["begun"])
        return client

    def queries(self):
        """The ids of the collector's child processes."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(path.read_text().rpartition(")")[2].split()[1]) == self.collector.process.pid:
                    found.append(int(path.parent.name))
        return found

    def running_queries(self):
        return len(self.queries())

    def begin_silent_scan(self):
        self.ingest_long_records()
        client = self.start_client("query", *SLOW_FILTER)
        wait_for(self.running_queries)
        return client


class Answers(RemoteTest):
    def test_answers_as_the_command_does_and_records_it(self):
        for words in (["query", "--json", "--task", "run-a"], ["behalf", "alice"], ["task", "run-b"]):
            self.assertEqual(self.aalog(*words, *self.remote).stdout, self.aalog(*words).stdout)
        first = self.reads()[0]
        self.assertEqual([first[key] for key in ("sender", "operation", "records", "outcome")],
                         ["soc", "query", 2, "success"])
        self.assertEqual(first["attrs"]["flags"], "json,task")
        self.assertNotRegex(json.dumps(self.reads()), "alice|run-")

    def test_a_tenant_sees_only_its_own(self):
        acme = self.reader("acme", "--tenant", "acme")
        self.assertEqual([row["index"] for row in self.rows("query", *acme)], [0, 1])
        self.assertEqual(self.rows("query", "--tenant", "globex", *acme), [])
        for words in (["query"], ["behalf", "alice"], ["task", "run"], ["query", "--task", "x"]):
            done = self.aalog(*words, *acme)
            self.assertNotRegex(done.stdout + done.stderr, f"globex|run-b|{self.folder}")

    def test_tokens_do_one_job_and_flags_name_no_log(self):
        self.assertEqual(self.collector.send([event()], token=self.secret).status, 403)
        self.assertEqual(self.collector.post("/v1/questions", '["query"]').status, 403)
        for body in ('["export"]', '["query", 1]', "{"):
            self.assertEqual(self.collector.post("/v1/questions", body, token=self.secret).status, 400)
        self.assertIn("--log", self.aalog("query", "--log", self.log, *self.remote, status=2).stderr)

    def test_the_server_itself_refuses_flags_that_name_its_files(self):
        page = self.folder / "page.html"
        for words in (["query", "--aliases=x"], ["query", "--follow"], ["query", "--cluster=x"],
                      ["task", "run-a", f"--html={page}"]):
            reply = self.collector.post("/v1/questions", json.dumps(words), token=self.secret)
            self.assertTrue(reply.body.endswith(b"s\x01\0\0\0\x02"), reply.body)
        self.assertFalse(page.exists())

    def test_a_failure_names_no_path_on_the_server(self):
        (Path(self.log) / "aliases").write_text("  indented\n")
        done = self.aalog("query", *self.remote, status=3)
        self.assertIn("aalog: ./aliases:1: ", done.stderr)

    def test_queries_at_the_same_time_keep_their_own_tenant_and_colour(self):
        for tenant in ("acme", "globex"):
            self.ingest([event(n % 50, tenant=tenant, principal="alice", task=f"{tenant}-{n % 9}",
                               resource=f"file:///{tenant}/{n}") for n in range(1500)])
        readers = [(*self.reader("acme", "--tenant", "acme"), "--color=always"),
                   (*self.reader("globex", "--tenant", "globex"), "--color=never")]
        commands = [("query", "--kind", "action"), ("behalf", "alice"), ("tasks",), ("resource", "*")]
        jobs = [(*command, *reader) for command in commands for reader in readers]
        alone = [self.aalog(*words).stdout for words in jobs]
        for acme, globex in zip(alone[::2], alone[1::2]):
            self.assertNotIn("globex", acme)
            self.assertNotRegex(globex, "acme|\x1b")
        with ThreadPoolExecutor(6) as pool:
            self.assertEqual(list(pool.map(lambda words: self.aalog(*words).stdout, jobs * 4)), alone * 4)


class SlowReaders(RemoteTest):
    def test_a_stalled_reader_holds_up_nobody_and_gets_everything(self):
        client = self.begin_long_read()
        self.assertEqual(self.collector.send([event()]).status, 200)
        self.assertEqual(1 + client.stdout.read().count(b"\n"), 9005)
        self.assertEqual((client.wait(PATIENCE), self.reads()[-1]["records"]), (0, 9005))

    def test_an_abandoned_read_is_recorded(self):
        self.begin_long_read().stdout.close()
        wait_for(lambda: self.reads()[-1]["attrs"]["state"] == "abandoned")

    def test_revoking_cuts_an_answer_short(self):
        client = self.begin_long_read()
        self.aalog("token", "revoke", "soc")
        wait_for(lambda: self.reads()[-1]["attrs"]["state"] == "revoked")
        client.stdout.read()
        self.assertEqual(client.wait(PATIENCE), 3)

    def test_a_stalled_reader_stalls_its_query(self):
        self.begin_long_read()
        time.sleep(1)
        self.assertEqual((self.running_queries(), self.last_state()), (1, "begun"))

    def test_one_token_runs_eight_queries_and_leaves_room_for_others(self):
        first = self.begin_long_read()
        for _ in range(7):
            self.start_client("query", "--json")
        wait_for(lambda: self.running_queries() == 8)
        self.assertIn("503", self.aalog("query", *self.remote, status=3).stderr)
        self.assertEqual(len(self.rows("query", *self.reader("acme", "--tenant", "acme"))), 2)
        self.assertEqual(self.running_queries(), 8)
        first.kill()
        wait_for(lambda: any(read["attrs"]["state"] == "abandoned" for read in self.reads()))


class SilentScans(RemoteTest):
    def assert_soon(self, condition):
        began = time.monotonic()
        wait_for(condition)
        self.assertLess(time.monotonic() - began, 15)

    def test_it_ends_when_the_reader_leaves(self):
        self.begin_silent_scan().kill()
        self.assert_soon(lambda: self.last_state() == "abandoned")
        self.assertEqual(self.running_queries(), 0)

    def test_it_ends_when_serve_stops(self):
        client = self.begin_silent_scan()
        self.assert_soon(lambda: self.collector.stop() == 0)
        self.assertEqual((client.wait(PATIENCE), self.last_state()), (3, "interrupted"))

    def test_only_the_query_has_low_priority(self):
        self.begin_silent_scan()
        usual = os.getpriority(os.PRIO_PROCESS, 0)
        wait_for(lambda: os.getpriority(os.PRIO_PROCESS, *self.queries()) == max(usual, 10))
        self.assertEqual(self.collector.send([event()]).status, 200)
        self.assertEqual(os.getpriority(os.PRIO_PROCESS, self.collector.process.pid), usual)

    def test_a_crash_ends_only_the_query(self):
        self.ingest_long_records()
        # As from a lack of memory, and from a damaged page. A sanitizer's hooks allocate, so they can deadlock in a
        # signal handler.
        is_sanitized = AALOG.parent.name in ("sanitize", "tsan")
        for how in (signal.SIGKILL,) if is_sanitized else (signal.SIGKILL, signal.SIGBUS):
            client = self.start_client("query", *SLOW_FILTER)
            (query,) = wait_for(self.queries)
            wait_for(lambda: Path(f"/proc/{query}/comm").read_text() == "aalog query\n")
            os.kill(query, how)
            self.assertEqual((client.wait(PATIENCE), self.last_state()), (3, "failed"))
        self.assertEqual(self.collector.send([event()]).status, 200)
        self.aalog("task", "run-a", *self.remote)

    def test_it_ends_when_serve_is_killed(self):
        self.begin_silent_scan()
        (query,) = self.queries()
        wait_for(lambda: Path(f"/proc/{query}/comm").read_text() == "aalog query\n")
        ended = os.pidfd_open(query)
        self.addCleanup(os.close, ended)
        self.collector.kill()
        self.assertTrue(select.select([ended], [], [], PATIENCE)[0])


class MemoryLimit(RemoteTest):
    def setUp(self):
        super().setUp()
        self.collector.stop()
        self.collector = self.serve(config="[limits]\nquery_memory = 1MiB\n")
        self.remote = self.reader("limited")

    def assert_too_large(self, cause, *words):
        self.assertIn(f"{cause} would take more than the 1.0 MB", self.aalog(*words, *self.remote, status=3).stderr)
        self.assertEqual(self.last_state(), "failed")
        self.aalog(*words)

    def test_an_enormous_task_fails_only_the_queries_that_hold_it_whole(self):
        self.ingest([event(task="huge", principal="bob", resource=f"file:///{n}") for n in range(3000)])
        for words in (["task", "huge"], ["tasks"], ["behalf", "bob"], ["resource", "file:///*"]):
            self.assert_too_large("one task", *words)
        self.assertEqual(len(self.rows("query", "--principal", "bob", *self.remote)), 3000)
        self.aalog("task", "run-a", *self.remote)
        self.assertEqual(self.collector.send([event()]).status, 200)

    def test_many_small_parts_add_up(self):
        def children(parent, count):
            return [event(0, "task.start", "broker", task=f"{parent}-{n}", parent_task=parent) for n in range(count)]

        self.ingest([event(task="some"), event(task="many"), *children("some", 1000), *children("many", 5000)])
        self.assert_too_large("the timeline", "task", "some")
        self.assert_too_large("the child tasks", "task", "many")
        self.ingest([event(0, "gap", source=f"source-{n}") for n in range(1000)])
        self.assert_too_large("the coverage gaps", "query", "--limit", "1")

    def test_the_rows_that_a_reader_asks_for_count(self):
        self.ingest([event(task=f"t{n}", principal="bob", resource=f"file:///{n}", effect="read", decision="allow")
                     for n in range(400)])
        self.assert_too_large("an answer with this --limit", "behalf", "bob", "--json", "--limit", "400")
        self.aalog("behalf", "bob", "--json", "--limit", "10", *self.remote)

    def test_a_table_has_a_bounded_width(self):
        fields = ",".join(["resource"] * 101)
        self.assertIn("at most 100", self.aalog("query", "--fields", fields, *self.remote, status=2).stderr)
