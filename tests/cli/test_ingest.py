import gzip
import json
import os
import pty
import subprocess
import time

from harness import AALOG, LogTest, event, json_lines


def counts(accepted=0, duplicates=0, rejected=0):
    return {"accepted": accepted, "duplicates": duplicates, "rejected": rejected, "skipped": 0}


class IngestTest(LogTest):
    def records(self, kind):
        lines = self.aalog("export", "--format", "jsonl").stdout.splitlines()
        return [record for record in map(json.loads, lines) if record["kind"] == kind]

    def ingest_file(self, content, *flags, status=0):
        return self.one("ingest", *flags, self.write("events", content), status=status)

    def start(self, *words, **streams):
        process = subprocess.Popen([AALOG, *words], env=self.environment(TERM="xterm"),
                                   stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, **streams)
        self.addCleanup(process.__exit__, None, None, None)
        return process


class Forms(IngestTest):
    def test_every_form_of_a_file_holds_the_same_events(self):
        events = [event(0, payload='}]\n{"'), event(1, delegation=["a", "b"])]
        lines = json_lines(events)
        self.assertEqual(self.ingest_file(lines), counts(2))
        forms = {
            "windows": "\ufeff" + lines.replace("\n", "\r\n\r\n"),
            "unended": lines.rstrip(),
            "array": json.dumps(events),
            "indented array": json.dumps(events, indent=2),
            "indented objects": "\n".join(json.dumps(item, indent=2) for item in events),
            "gzip": gzip.compress(lines[:9].encode()) + gzip.compress(lines[9:].encode()),
        }
        for name, content in forms.items():
            with self.subTest(name):
                self.assertEqual(self.ingest_file(content), counts(duplicates=2))

    def test_order_is_kept_across_batches(self):
        self.assertEqual(self.ingest([event(seq=n) for n in range(10000)]), counts(10000))
        self.assertEqual([record["seq"] for record in self.records("action")], list(range(10000)))

    def test_a_pipe_is_committed_while_it_stays_open(self):
        self.ingest([])
        process = self.start("ingest", "-")
        process.stdin.write(json_lines([event()]).encode())
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not self.records("action"):
            self.assertLess(time.monotonic(), deadline)
        self.assertIsNone(process.poll())

    def test_progress_shows_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        process = self.start("ingest", "-", stderr=terminal)
        os.close(terminal)
        process.stdin.write(b"\n" * 1000000)  # more than a pipe holds, so reading has begun
        time.sleep(0.3)
        process.communicate(b"\n")
        self.assertIn(b"B read", os.read(screen, 4096))


class Duplicates(IngestTest):
    def test_equal_lines_are_two_events_and_only_growth_is_new(self):
        self.assertEqual(self.ingest_file(json_lines([event()] * 2)), counts(2))
        self.assertEqual(self.ingest_file(json_lines([event()] * 3)), counts(1, 2))

    def test_a_default_spelled_out_does_not_merge_two_lines(self):
        self.assertEqual(self.ingest_file(json_lines([event(source="harness"), event()])), counts(2))

    def test_fixing_a_line_adds_only_that_line(self):
        rest = json_lines([event(1), event(1)])
        self.assertEqual(self.ingest_file("oops\n" + rest, status=1), counts(2, rejected=1))
        self.assertEqual(self.ingest_file(rest), counts(duplicates=2))
        self.assertEqual(self.ingest_file(json_lines([event(0)]) + rest), counts(1, 2))

    def test_stdin_is_always_new_without_an_id(self):
        self.ingest([event(), event(id="a")])
        self.assertEqual(self.ingest([event(), event(id="a")]), counts(1, 1))


class Refusals(IngestTest):
    def test_a_bad_line_is_located_and_noted_without_its_content(self):
        bad = event(effect="hunter2", payload={"source": "forged"}, source="proxy-1")
        path = self.write("events", json_lines([event(), bad, bad, event(1)]) +
                          '{"component": "network", "task": "hunter2')
        done = self.aalog("ingest", "--json", path, status=1)
        self.assertEqual(json.loads(done.stdout), counts(2, rejected=3))
        self.assertRegex(done.stderr, f"{path}:2: .*effect")
        notes = self.records("log.reject")
        self.assertEqual([(note["source"], note["records"]) for note in notes],
                         [("proxy-1", 2), ("network", 1)])
        self.assertIn("effect", notes[0]["attrs"]["cause"])
        self.assertNotIn("hunter2", done.stderr + json.dumps(notes))

    def test_one_cause_at_different_offsets_is_one_note(self):
        self.aalog("ingest", "-", stdin='{"a"\n{"abc"\n', status=1)
        notes = self.records("log.reject")
        self.assertEqual([note["records"] for note in notes], [2])

    def test_a_flood_is_counted_in_full_and_reported_in_part(self):
        path = self.write("events", json_lines({"source": f"s{n}"} for n in range(500)))
        errors = self.aalog("ingest", path, status=1).stderr.splitlines()
        self.assertEqual(len(errors), 101)
        self.assertIn("400 more", errors[-1])
        notes = self.records("log.reject")
        self.assertEqual((len(notes), sum(note["records"] for note in notes)), (65, 500))

    def test_an_oversized_event_spares_its_neighbours(self):
        events = [event(0), event(1, payload="x" * (64 << 20)), event(2)]
        self.assertEqual(self.ingest_file(json_lines(events), status=1), counts(2, rejected=1))

    def test_truncated_gzip_keeps_what_came_before(self):
        path = self.write("events.gz", gzip.compress(json_lines([event()] * 3).encode())[:-4])
        self.assertIn("gzip data is truncated", self.aalog("ingest", path, status=1).stderr)
        self.assertEqual(len(self.records("action")), 3)

    def test_utf16_is_named(self):
        path = self.write("events", json_lines([event()]).encode("utf-16"))
        self.assertIn("UTF-16", self.aalog("ingest", path, status=1).stderr)

    def test_an_unreadable_file_does_not_stop_the_others(self):
        good = self.write("events", json_lines([event()]))
        done = self.aalog("ingest", "--json", self.folder / "absent", self.folder, good, status=3)
        self.assertEqual(json.loads(done.stdout), counts(1))
        self.assertRegex(done.stderr, "absent: No such file.*\n.*Is a directory")

    def test_an_unknown_key_is_warned_of_once(self):
        done = self.aalog("ingest", "-", stdin=json_lines([event(colour="red")] * 3))
        self.assertEqual(done.stderr.count("colour"), 1)

    def test_bad_usage_creates_no_log(self):
        self.aalog("ingest", "--format", "nonesuch", "-", status=2)
        self.aalog("ingest", "--secret-pattern", "(", "-", status=2)
        self.assertFalse(self.log.exists())


class SecretPatterns(IngestTest):
    def test_the_file_and_the_flag_both_apply(self):
        self.log.mkdir()
        self.write("log/secret-patterns", "\ufeffACME-[0-9]+\r\n\r\n")
        self.ingest_file(json_lines([event(rule="ACME-123 and zz-abc")]),
                         "--secret-pattern", "zz-[a-z]+")
        (record,) = self.records("action")
        self.assertIn(" and ", record["rule"])
        self.assertNotRegex(record["rule"], "ACME-123|zz-abc")

    def test_a_filter_finds_what_the_file_redacted(self):
        self.log.mkdir()
        self.write("log/secret-patterns", "ACME-[0-9]+\n")
        self.ingest([event(rule="ACME-123"), event(rule="ACME-456", task="other")])
        self.assertEqual(self.one("query", "--where", "rule=ACME-456")["task"], "other")

    def test_a_bad_line_stops_everything(self):
        self.log.mkdir()
        self.write("log/secret-patterns", "fine\n(\n")
        self.assertIn("secret-patterns:2:", self.aalog("ingest", "-", status=3).stderr)


class DryRun(IngestTest):
    def test_it_shows_redacted_events_and_creates_nothing(self):
        events = [event(task="t", resource="https://a.example/?q=hunter2"), event(1, task="t")]
        shown = self.aalog("ingest", "--dry-run", "-", stdin=json_lines(events)).stdout
        self.assertIn("https://a.example/", shown)
        self.assertNotIn("hunter2", shown)
        self.assertIn("0% have a principal, 100% a task and 50% a resource", shown)
        self.assertFalse(self.log.exists())

    def test_it_predicts_the_counts_and_changes_nothing(self):
        self.ingest([event(id="old")])
        before = self.aalog("checkpoint").stdout
        path = self.write("events", json_lines([event(id="old"), event(task="t"), {}]))
        self.assertEqual(self.one("ingest", "--dry-run", path, path, status=1),
                         {**counts(1, 3, 2), "dry_run": True, "with_principal": 0, "with_task": 2,
                          "with_resource": 0})
        self.assertEqual(self.aalog("checkpoint").stdout, before)
        self.assertEqual(self.one("ingest", path, path, status=1), counts(1, 3, 2))
