"""Times, durations, addresses and files, as operators type them and get them wrong."""

import datetime
import json
import time

from harness import event
from serving import ServeTest

DAY = 24 * 60 * 60
TEMPLATE = {"name": "t", "version": 1, "grants": [{"id": "g", "operation": "GET"}]}
# Stands in for another machine: aalog does not know this spelling, but libcurl reads it as loopback.
ELSEWHERE = "127.1"


class Times(ServeTest):
    def bound(self, text, *words, **environment):
        """The time that --since is read as, which an empty answer repeats."""
        done = self.aalog("query", "--task", "none", "--since", text, *words, **environment)
        return done.stderr.split("--since ")[1].strip()

    def setUp(self):
        super().setUp()
        self.ingest([event(id="a")])

    def test_days_are_in_utc_unless_a_zone_follows(self):
        for text, expected in [
            ("2026-03-01", "2026-03-01 00:00:00Z"), ("2026/03/01", "2026-03-01 00:00:00Z"),
            ("1.3.2026", "2026-03-01 00:00:00Z"), ("1 March 2026", "2026-03-01 00:00:00Z"),
            ("mar 1, 2026", "2026-03-01 00:00:00Z"), ("2026-03-01 local", "2026-02-28 15:00:00Z"),
            ("2026-03-01 14:30 local", "2026-03-01 05:30:00Z"), ("2026-03-01 14:30:05 UTC", "2026-03-01 14:30:05Z"),
            ("2026-03-01T14:30 -02:00", "2026-03-01 16:30:00Z"),
        ]:
            with self.subTest(text):
                self.assertEqual(self.bound(text, TZ="JST-9"), expected)
        self.assertEqual(self.bound("2026-03-01 14:30"), "2026-03-01 14:30:00Z")

    def test_a_weekday_is_the_latest_one(self):
        for number, name in enumerate(["monday", "Tuesday", "wed", "THURSDAY", "friday", "saturday", "sunday"]):
            read = datetime.datetime.fromisoformat(self.bound(name).replace("Z", "+00:00"))
            self.assertEqual((read.weekday(), read.hour), (number, 0))
            self.assertTrue(0 <= time.time() - read.timestamp() < 7 * DAY + 60, name)

    def test_what_could_be_two_times_is_refused(self):
        for text, hint in [("2026-03-01 14:30", "'2026-03-01 14:30 local'"), ("03/01/2026", "try"), ("1.3.26", "try"),
                           ("30 Feb 2026", "try"), ("today CST", "try"), ("today Mars/Olympus", "try"),
                           ("monthly", "try"), ("2027", "looks like a date"), ("20270101", "looks like a date"),
                           ("20270101120000", "looks like a date"), ("99999999999y", "try")]:
            with self.subTest(text):
                self.assertIn(hint, self.aalog("query", "--since", text, status=2, TZ="JST-9").stderr)

    def test_a_server_answers_in_the_askers_zone(self):
        collector = self.serve()
        asker = {"AALOG_TOKEN": self.add_token("reader", "--read", components=()), "TZ": "JST-9"}
        for words, count in [(("--since", "2026-03-01 09:00 local"), 1), (("--since", "2026-03-01 09:01 local"), 0),
                             (("--where", "time>=2026-03-01 09:00 local"), 1)]:
            self.assertEqual(len(self.rows("query", "--server", collector.url, *words, **asker)), count)

    def test_m_never_decides_a_removal(self):
        for words in [("prune", "--before", "6m"), ("prune", "--before", "6M"),
                      ("erase", "--until", "6m", "--why", "x", "--yes"),
                      ("erase", "--where", "time < 6m", "--why", "x", "--yes"),
                      ("hold", "--since", "6m", "--why", "x"),
                      ("serve", "--config", self.write("six.ini", "[retention]\nkeep = 6m\n"))]:
            with self.subTest(words):
                self.assertIn("6mo for months, or 6min for minutes", self.aalog(*words, status=2).stderr)
        self.assertEqual(len(self.rows("query", "--until", "6m")), 1)

    def test_months_and_years_are_their_longest(self):
        for text, seconds in [("6min", 360), ("6mo", 186 * DAY), ("7y", 7 * 366 * DAY)]:
            before = time.time()
            read = datetime.datetime.fromisoformat(self.bound(text).replace("Z", "+00:00")).timestamp()
            self.assertTrue(before - 1 <= read + seconds <= time.time(), text)


class Files(ServeTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(principal="ann"), event(1, principal="a.n")])

    def test_an_endless_file_is_refused_at_the_limit(self):
        for words, status in [(("query", "--aliases"), 3), (("coverage", "--config"), 2),
                              (("ingest", "-", "--tools"), 2),
                              (("query", "--server", "http://127.0.0.1:1", "--token-file"), 2),
                              (("forward", "--to", "splunk+http://127.0.0.1:1", "--secret-file"), 2)]:
            with self.subTest(words):
                self.assertIn("larger than 16 MiB", self.aalog(*words, "/dev/zero", status=status).stderr)

    def test_no_break_spaces_are_spaces(self):
        config = self.write("pasted.ini", "[coverage]\u00a0\n\u00a0expect\u00a0=\u00a0proxy\u00a0\n")
        self.assertIn('"proxy"', self.aalog("coverage", "--json", "--config", config).stdout)
        aliases = self.write("aliases", "ann\u00a0\n\u00a0\u00a0a.n\u00a0\u00a0# her login\n")
        self.assertEqual(len(self.rows("query", "--principal", "ann", "--aliases", aliases)), 2)

    def test_a_path_that_would_name_another_folder_is_refused(self):
        for path in ["s3://user:hunter2@bucket.example.com/x", "backup@witness:/srv/x", "~/checkpoints", "$HOME/x",
                     "%h/x", '"/srv/x"']:
            config = self.write("publish.ini", f"[checkpoint]\npublish = {path}\n")
            message = self.aalog("serve", "--listen", "127.0.0.1:0", "--config", config, status=2).stderr
            self.assertIn("publish.ini:2: publish takes a path", message)
            self.assertNotIn("hunter2", message)

    def test_a_templates_slips_are_named(self):
        for text, cause in [(json.dumps({**TEMPLATE, "version": 1.0}), "write 1, not 1.0"),
                            (json.dumps({**TEMPLATE, "version": 1.5}), "must be a whole number"),
                            (json.dumps(TEMPLATE).replace(" ", "\u00a0"), "no-break spaces")]:
            self.assertIn(cause, self.aalog("template", "add", self.write("t.json", text), status=1).stderr)


class Plaintext(ServeTest):
    def test_no_secret_goes_to_another_machine_in_clear(self):
        self.ingest([event()])
        there = f"{ELSEWHERE}:{self.serve().port}"
        secret = self.write("secret", "hunter2\n")
        hook = json.dumps({"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Read"})
        for words in [("ship", "--to", f"http://{there}", "--once", secret),
                      ("query", "--server", f"HTTP://{there}"),
                      ("hook", "--enforce", "--template", "t", "--to", f"http://{there}"),
                      ("forward", "--once", "--to", f"splunk+http://{there}", "--secret-file", secret),
                      ("forward", "--once", "--to", f"otlp+grpc://{there}", "--secret-file", secret),
                      ("query", "--cluster", f"http://{there}/aalog")]:
            with self.subTest(words):
                done = self.aalog(*words, stdin=hook, status=2, AALOG_TOKEN="t", AALOG_OPENSEARCH_SECRET="a:b")
                self.assertIn("--allow-plaintext", done.stderr)

    def test_the_flag_or_this_machine_allows_it(self):
        port = self.serve().port
        for number, (host, *flag) in enumerate([(ELSEWHERE, "--allow-plaintext"), ("localhost",)]):
            self.aalog("ship", "--to", f"http://{host}:{port}", *flag, "--once", "--spool", self.folder / host,
                       self.write(f"{host}.jsonl", json.dumps(event(number)) + "\n"), AALOG_TOKEN=self.token)
        self.assertEqual(len(self.rows("query")), 2)
