"""The outbox of a harness with --to: its background sender, and the takeover of an earlier release's."""

import json
import os
import signal
import subprocess
from pathlib import Path

import receivers
from harness import AALOG, ROOT
from serving import ServeTest, wait_for


class OutboxTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.edge = self.folder / "edge"
        self.outbox = self.edge / "outbox"
        self.collector = self.serve()
        self.url = self.collector.url

    def hook(self, name, *words, session="s1", token=None):
        """Records a read of /srv/NAME, and returns the hook's diagnostics."""
        call = {"session_id": session, "cwd": "/srv", "hook_event_name": "PreToolUse", "tool_use_id": name,
                "tool_name": "Read", "tool_input": {"file_path": f"/srv/{name}"}}
        return self.aalog("hook", "--log", self.edge, "--to", self.url, "--principal", "bob@example.com", *words,
                          stdin=json.dumps(call), AALOG_TOKEN=token or self.token, HOME=str(self.folder)).stderr

    def delivered(self):
        self.await_outbox(self.edge)
        return [row["resource"].removeprefix("file:///srv/") for row in self.rows("query", "--kind", "action")]

    def files_with(self, text):
        return [path.name for path in self.edge.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]

    def stand_in(self, answer):
        """Puts a stand-in for a proxy before the collector. `answer` gives a status, or None to pass a post on."""
        def relay(request):
            status = answer(request) if request.method == "POST" else 404
            if status:
                return status, {"error": "refused by the proxy"}
            reply = self.collector.post(request.path, request.body, headers={"Content-Type": "application/x-ndjson"})
            return reply.status, reply.body
        server = receivers.Server(relay)
        self.addCleanup(server.__exit__)
        self.url = server.url
        return server


class Sender(OutboxTest):
    def senders(self):
        """The folders in /proc of this outbox's senders."""
        def arguments(process):
            try:
                return (process / "cmdline").read_bytes()
            except OSError:
                return b""
        expected = b"aalog\0--outbox-sender\0" + bytes(self.edge) + b"\0"
        return [process for process in Path("/proc").glob("[0-9]*") if arguments(process) == expected]

    def await_trouble(self, words):
        wait_for(lambda: any(words in path.read_text() for path in self.outbox.glob("trouble-*")), words)

    def gaps(self):
        return [(gap["records"], gap["attrs"]["cause"]) for gap in self.rows("query", "--kind", "gap")]

    def test_hooks_end_while_the_collector_is_paused_and_one_detached_process_sends_for_all(self):
        self.collector.process.send_signal(signal.SIGSTOP)
        self.addCleanup(self.collector.process.send_signal, signal.SIGCONT)
        names = [f"file-{number}" for number in range(4)]
        for name in names:
            self.hook(name)
        (sender,) = self.senders()
        self.assertEqual(os.getsid(int(sender.name)), int(sender.name))
        self.assertEqual([os.readlink(sender / name) for name in ("cwd", "fd/0", "fd/1", "fd/2")],
                         ["/"] + ["/dev/null"] * 3)
        self.assertEqual(self.files_with(self.token), [])
        self.collector.process.send_signal(signal.SIGCONT)
        self.assertEqual(self.delivered(), names)
        self.assertEqual(self.files_with("/srv/file-"), [])

    def test_it_tries_again_without_another_call_and_its_trouble_is_told_once(self):
        status = [503]
        proxy = self.stand_in(lambda _: status[0])
        told = self.hook("a")
        self.await_trouble("503")
        told += self.hook("b")
        tries = len(proxy.requests)
        wait_for(lambda: len(proxy.requests) > tries + 1, "two more attempts")
        told += self.hook("c")
        self.assertEqual(told.count("records wait in the outbox: the collector: HTTP 503"), 1, told)
        status[0] = None
        self.assertEqual(self.delivered(), ["a", "b", "c"])

    def test_a_refused_token_loses_nothing_once_its_file_has_another(self):
        self.hook("a", "--token-file", self.write("token", "revoked-long-ago"))
        self.await_trouble("401")
        self.hook("b", "--token-file", self.write("token", self.token))
        self.assertEqual(self.delivered(), ["a", "b"])

    def test_it_ends_when_its_folder_is_deleted(self):
        self.stand_in(lambda _: 503)
        self.hook("a")
        self.await_trouble("503")
        self.edge.rename(self.folder / "gone")
        wait_for(lambda: not self.senders(), "the sender to end")
        self.assertFalse(self.edge.exists())

    def test_an_event_that_is_too_large_becomes_a_gap_unless_the_gap_is_too(self):
        refused = [b"{"]
        self.stand_in(lambda request: 413 if refused[0] in request.body else None)
        self.hook("a")
        self.await_trouble("413")
        refused[0] = b"/srv/huge"
        told = self.hook("huge") + self.hook("b")
        self.assertEqual((self.delivered(), self.gaps()), (["a", "b"], [(1, "too large for the collector")]))
        self.assertIn("replaced by a gap: too large", told + self.hook("c"))

    def test_rejected_and_damaged_lines_block_nothing(self):
        self.hook("a")
        self.await_outbox(self.edge)
        (state,) = (self.outbox / "state").glob("[0-9a-f]*")
        file = self.outbox / "queue" / f"{state.name}-harness-00000001.jsonl"
        file.write_bytes(b'{"kind": [}\n\0\0 \n{"a\0\xff"}\n\n')
        told = self.hook("b")
        self.assertEqual((self.delivered(), self.gaps()), (["a", "b"], [(1, "damaged in the outbox")]))
        self.assertEqual((told + self.hook("c") + self.hook("d")).count("the collector rejected an event"), 1)


class Takeover(OutboxTest):
    """In the fixture's outbox, session-1 has started and has read /srv/waiting.txt. Neither was delivered."""

    def setUp(self):
        super().setUp()
        subprocess.run(["tar", "-xzf", ROOT / "tests/fixtures/format-1.tar.gz", "--no-same-owner", "-C", self.folder,
                        "edge/outbox"], check=True)
        self.old_log = self.outbox / "log.mdb"

    def hook(self, name):
        return super().hook(name, session="session-1")

    def test_its_unsent_records_are_delivered_and_it_is_deleted(self):
        key = (self.outbox / "digest.key").read_text()
        self.hook("next")
        self.assertEqual(self.delivered(), ["waiting.txt", "next"])
        self.assertEqual((self.files_with("waiting.txt"), (self.outbox / "digest.key").read_text()), ([], key))
        self.assertEqual([name for name in ("log.mdb", "checkpoint", "signing.key", "reserve", "taken")
                          if (self.outbox / name).exists()], [])

    def test_what_it_had_delivered_is_not_sent_again(self):
        (self.outbox / "sent-harness").write_text(f"{self.one('verify', '--log', self.outbox)['records']}\n")
        self.hook("next")
        self.assertEqual(self.delivered(), ["next"])

    def test_it_stays_while_another_process_has_it_open_and_what_that_adds_is_delivered(self):
        """A harness without --to stands in for an older one, since it writes to that log in the same way."""
        older = subprocess.Popen([AALOG, "mcp", "--log", self.outbox, "--task", "older", "--principal", "ann", "--",
                                  "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                 env=self.environment(HOME=str(self.folder)))
        with older:
            def call(number):
                print(json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": "older"}}),
                      file=older.stdin, flush=True)
                older.stdout.readline()
            call(1)
            self.hook("a")
            self.assertTrue(self.old_log.exists())
            call(2)
        expected = [row["id"] for row in self.rows("query", "--log", self.outbox, "--task", "older")]
        self.hook("b")
        self.await_outbox(self.edge)
        self.assertEqual([row["id"] for row in self.rows("query", "--task", "older")], expected)
        self.assertFalse(self.old_log.exists())

    def test_a_hold_keeps_it_until_it_is_released(self):
        hold = self.one("hold", "--log", self.outbox, "--task", "session-1", "--why", "case 1")
        self.hook("a")
        self.assertEqual(self.delivered(), ["waiting.txt", "a"])
        self.assertEqual(len(self.rows("query", "--log", self.outbox, "--task", "session-1")), 2)
        self.aalog("hold", "release", hold["id"], "--log", self.outbox, "--why", "closed")
        self.hook("b")
        self.assertFalse(self.old_log.exists())

    def test_erase_reaches_it_before_the_takeover(self):
        receipt = self.one("erase", "--log", self.edge, "--subject", "bob@example.com", "--why", "asked", "--yes")
        self.assertEqual((receipt["erased"], receipt["copies"][0]["undelivered"]), (2, 2))
        super().hook("next", session="s2")
        self.assertEqual(self.delivered(), ["next"])
        self.assertEqual([gap["records"] for gap in self.rows("query", "--kind", "gap")], [2])
