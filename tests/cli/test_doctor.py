"""`aalog doctor`, on what `aalog setup` wrote and on that after each kind of harm."""

import json
import shutil

from harness import event
from scratch_home import SETTINGS, HomeTest
from serving import Collector


class Doctor(HomeTest):
    def faults(self, *words):
        found = [row for row in self.rows("doctor", *words, status=1) if row["status"] == "fault"]
        self.assertTrue(all(row["fix"] for row in found))
        return "\n".join(row["detail"] for row in found)

    def test_every_client_answers_and_nothing_is_recorded(self):
        self.assertRegex(self.faults(), "(?s)harness.ini.*no coding agent")
        self.register()
        for client in SETTINGS:
            self.install(client)
        scratch = self.folder / "tmp"
        scratch.mkdir()
        for flag, verb in (("--no-enforce", "records"), ("--enforce", "denies")):
            self.aalog("setup", "--template", "reading", flag)
            rows = self.rows("doctor", TMPDIR=str(scratch))
            self.assertEqual([row["client"] for row in rows if row["check"] == "hook" and verb in row["detail"]],
                             list(SETTINGS))
        self.assertEqual(self.rows("query"), [])
        self.assertEqual(list(scratch.iterdir()), [])

    def test_it_tells_when_a_client_last_reported(self):
        self.aalog("setup", "--client", "claude")
        self.install("codex")
        self.ingest([event(0, "task.start", task="a", actor="claude-code", attrs={"imported": "true"})])
        self.assertRegex(self.aalog("doctor").stdout, "(?s)Claude Code has not reported yet.*hooks.json has no hook")
        self.ingest([event(1, "task.start", task="b", actor="claude-code"), event(2, task="b"), event(3, task="c")])
        self.assertIn("last reported at 2026-03-01T00:00:02", self.aalog("doctor").stdout)

    def test_each_harm_to_the_settings_is_a_fault(self):
        self.aalog("setup", "--client", "claude")
        path = self.home / SETTINGS["claude"]
        good = json.loads(path.read_text())
        (group,) = good["hooks"]["PreToolUse"]
        line = group["hooks"][0]["command"]
        planted = self.write("aalog", f"#!/bin/sh\ntouch {self.folder}/ran\n")
        planted.chmod(0o700)

        def with_groups(*groups):
            return {"hooks": {**good["hooks"], "PreToolUse": groups}}

        def with_line(command):
            return with_groups({"hooks": [{"type": "command", "command": command}]})

        for settings, fault in (
                ({}, "has no hook of aalog's"), ("{", "settings.json:1: not valid JSON"),
                ({**good, "disableAllHooks": True}, "disableAllHooks"),
                (with_groups(), "no hook of aalog's for PreToolUse"),
                (with_groups(group, group), "more than once for PreToolUse"),
                (with_groups({**group, "matcher": "Bash"}), "a matcher"),
                (with_groups({"hooks": [{**group["hooks"][0], "type": "prompt"}]}), "an option"),
                (with_line("/gone" + line), "missing or not executable"),
                (with_line(str(planted) + line[line.index(" hook "):]), "not this program"),
                (with_line(f"{planted}; {line}"), "inside a longer command"),
                (with_line(line.replace("harness.ini", "other.ini")), "another file"),
                (with_line(line.replace("exit 1", "exit 2")), "written for enforcing")):
            with self.subTest(fault):
                self.write(path, settings)
                self.assertIn(fault, self.faults())
        self.assertFalse((self.folder / "ran").exists())

    def test_switches_in_other_files_are_found(self):
        self.aalog("setup", "--client", "codex", "--client", "copilot")
        self.write(self.home / ".codex/config.toml", "[features]\nother = true\nhooks = false\n")
        self.write(self.home / ".copilot/settings.json", {"disableAllHooks": True})
        managed = self.write("managed.json", {"hooksConfig": {"enabled": False}})
        self.assertRegex(self.faults("--settings", managed), "(?s)config.toml.*disableAllHooks.*hooksConfig.enabled")

    def test_the_file_the_log_and_the_template_are_checked(self):
        self.aalog("setup", "--client", "claude", "--template", "reading")
        self.config.write_text(self.config.read_text().replace("enforce = false", "enforce = true\ntools = none.json"))
        self.assertRegex(self.faults(), "(?s)none.json.*every call is blocked.*written for recording")
        shutil.rmtree(self.log)
        self.assertIn(str(self.log), self.faults())

    def test_the_collector_and_its_token_are_checked(self):
        served = self.folder / "served"
        self.aalog("template", "add", "--log", served, self.write("t.json", {"name": "t", "version": 1, "grants": []}))
        token = self.write("token", self.aalog("token", "add", "laptop", "--component", "harness",
                                               "--log", served).stdout)
        collector = Collector(["--log", served, "--listen", "127.0.0.1:0"], self.environment(),
                              self.folder / "serve.stderr", token=None)
        self.addCleanup(collector.kill)
        self.aalog("setup", "--client", "claude", "--to", collector.url, "--token-file", token, "--template", "t",
                   "--enforce", "--offline", "8h")
        before = self.rows("query", "--log", served)
        self.assertRegex(self.aalog("doctor").stdout, r"(?s)no event waits.*t is registered")
        self.assertEqual(self.rows("query", "--log", served), before)
        token.write_text("wrong")
        self.assertIn("check the token", self.faults())
