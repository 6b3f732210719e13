"""What every command shares: flags, help, hints, exit status and output."""

import os
import re
import subprocess

from harness import AALOG, LogTest, event


class Help(LogTest):
    def test_every_listed_command_has_help_with_examples(self):
        listing = self.aalog("--help").stdout
        names = re.findall(r"^  ([a-z-]+(?: [a-z-]+)?)  +[A-Z]", listing, re.MULTILINE)
        self.assertLessEqual({"ingest", "template add", "verify"}, set(names))
        for name in names:
            with self.subTest(name):
                text = self.aalog("help", *name.split()).stdout
                self.assertEqual(self.aalog(*name.split(), "--help").stdout, text)
                self.assertLess(text.index("Examples:"), text.index("Usage:"))
                flags = re.findall(r"^  --(\S+)", text.split("\nFlags:\n")[1], re.MULTILINE)
                self.assertLessEqual({"log", "color", "help"}, set(flags))
                self.assertEqual(len(flags), len(set(flags)))
        self.assertFalse(self.log.exists())

    def test_an_unfinished_name_lists_what_may_follow(self):
        self.assertIn("behalf", self.aalog(status=2).stdout)
        family = self.aalog("template", status=2).stdout
        self.assertIn("template show", family)
        self.assertNotIn("behalf", family)
        self.assertEqual(self.aalog("template", "--help").stdout, family)

    def test_version(self):
        self.assertRegex(self.aalog("--version").stdout, r"^aalog \d+\.\d+\.\d+\n$")


class Arguments(LogTest):
    def test_bad_usage_gets_one_line_that_names_the_cause(self):
        self.ingest([event()])
        for words, message in [
            (["qeury"], 'did you mean "query"?'),
            (["templat", "list"], 'did you mean "template"?'),
            (["template", "lsit"], 'did you mean "list"?'),
            (["help", "frobnicate"], 'unknown command "frobnicate"'),
            (["--log", "x", "query"], "flags go after"),
            (["query", "--principle", "x"], 'did you mean "--principal"?'),
            (["query", "--princ", "x"], 'unknown flag "--princ"'),
            (["query", "-json"], 'did you mean "--json"?'),
            (["query", "--json=yes"], "--json takes no value"),
            (["query", "--limit"], "--limit needs a value"),
            (["query", "--log", "--json"], "--log needs a value"),
            (["query", "--log="], "--log needs a folder"),
            (["query", "--limit", "-1"], "whole number"),
            (["query", "--limit", "9" * 30], "whole number"),
            (["query", "--limit=1", "--limit=2"], "only once"),
            (["query", "--color", "red"], "auto, always or never"),
            (["query", "extra"], 'unexpected "extra"'),
            (["behalf"], "behalf needs"),
        ]:
            with self.subTest(words):
                done = self.aalog(*words, status=2)
                self.assertIn(message, done.stderr)
                self.assertEqual((done.stdout, done.stderr.count("\n")), ("", 1))

    def test_flags_go_anywhere_until_two_dashes(self):
        self.ingest([event(principal="--help")])
        for words in (["--json", "--", "--help"], [f"--log={self.log}", "--json", "--", "--help"]):
            self.assertIn('"principal":"--help"', self.aalog("behalf", *words).stdout)

    def test_the_folder_comes_from_the_flag_then_the_environment(self):
        file = self.write("event.json", event())
        self.aalog("ingest", file, "--log", self.folder / "flag")
        self.aalog("ingest", file, AALOG_DIR="", XDG_DATA_HOME=str(self.folder / "new" / "data"))
        self.assertTrue((self.folder / "flag").is_dir())
        self.assertTrue((self.folder / "new" / "data" / "aalog").is_dir())
        self.assertFalse(self.log.exists())


class Output(LogTest):
    def query_into(self, stdout, *words):
        return subprocess.run([AALOG, "query", *words], stdout=stdout, stderr=subprocess.PIPE,
                              encoding="utf-8", env=self.environment(), timeout=120)

    def test_what_cannot_be_seen_is_escaped(self):
        typed = "a\x1b\n\x7f\x9b\u202e\u200b\u2028\ufe0f\U000e0041\udcff\udce2\udc80é日"
        shown = r"a\x1b\n\x7f\u009b\u202e\u200b\u2028\ufe0f\U000e0041\xff\xe2\x80é日"
        self.assertIn(f'"{shown}"', self.aalog(typed, status=2).stderr)

    def test_tables_align_by_screen_width_and_cut_nothing(self):
        names = ["日本語", "abcdef", "\x1b[2"]
        self.ingest([event(actor=name, operation="x" * 300) for name in names])
        lines = self.aalog("query", "--count-by", "actor,operation", LC_ALL="C",
                           COLUMNS="40").stdout.splitlines()
        for shown in "日本語", "abcdef", r"\x1b[2":
            self.assertEqual(sum(f"{shown}  {'x' * 300}" in line for line in lines), 1, lines)
        self.assertEqual(lines, [line.rstrip() for line in lines])

    def test_a_pipe_gets_colour_only_on_request(self):
        self.assertNotIn("\x1b", self.aalog("query", "--help").stdout)
        self.assertIn("\x1b[1m", self.aalog("query", "--color=always", "--help").stdout)

    def test_a_closed_pipe_ends_quietly(self):
        self.ingest([event(second) for second in range(500)])
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for words in [], ["--json"]:
            done = self.query_into(writer, *words)
            self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_full_disk_fails(self):
        self.ingest([event(second) for second in range(500)])
        for words in [], ["--json"], ["--limit", "1"]:
            with open("/dev/full", "w") as full:
                done = self.query_into(full, *words)
            self.assertEqual(done.returncode, 3)
            self.assertIn("No space left", done.stderr)

    def test_closed_streams_do_not_lend_their_numbers_to_the_log(self):
        file = self.write("events.jsonl", '{"time":1,"kind":"action","component":"harness"}\n{\n')
        done = subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", AALOG, "ingest", file],
                              env=self.environment(), timeout=120)
        self.assertEqual(done.returncode, 3)
        self.assertTrue(self.one("verify")["ok"])
        self.assertEqual(len(self.rows("query")), 1)
