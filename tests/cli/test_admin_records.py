"""log.admin: who could send or read, since when, and under which configuration."""

import fcntl
import json
import os
import signal
import subprocess

from harness import ROOT, event
from serving import ServeTest, wait_for


class AdminRecords(ServeTest):
    def records(self, *words):
        return [{**row, **row["attrs"], **json.loads(row["document"])}
                for row in self.rows("query", "--kind", "log.admin", *words)]

    def history(self):
        return [(row["operation"], row["cause"]) for row in self.records()]

    def edit_tokens(self, change):
        entries = json.loads((self.log / "tokens.json").read_text())
        self.write("next", change(entries)).rename(self.log / "tokens.json")

    def test_each_token_command_leaves_one_record(self):
        self.aalog("token", "add", "soc", "--read", "--tenant", "acme", "--expires", "2999-01-01")
        self.aalog("token", "rotate", "soc")
        self.aalog("token", "revoke", "soc")
        self.aalog("token", "revoke", "soc", status=2)
        self.ingest([event()])
        self.assertEqual(self.history(), [(f"token.{verb}", "command") for verb in ("add", "rotate", "revoke")])
        added, rotated, revoked = (row["state"] for row in self.records("--where", "attrs.name=soc"))
        self.assertEqual((added["read"], added["tenant"], added["expires"][:4]), (True, "acme", "2999"))
        self.assertEqual(rotated["previous"][0]["secret_id"], added["secret_id"])
        self.assertEqual(revoked["revoked"], self.one("token", "list", "--all")["revoked"])
        self.assertEqual(self.records()[0]["os_uid"], os.getuid())
        self.assertEqual(len(self.rows("query")), 1)
        self.aalog("verify")

    def test_no_record_holds_a_secret_or_a_person(self):
        secrets = [self.add_token("Annika-laptop", "--principal", "annika", "--source", "annika/desk"),
                   self.add_token("phone", "--principal", "Annika@example.com"),
                   self.aalog("token", "add", "annika@example.com", "--read").stdout.strip()]
        hashes = [entry["sha256"] for entry in json.loads((self.log / "tokens.json").read_text())]
        self.write("log/aliases", "annika@example.com\n  annika\n")
        self.write("log/aalog.ini", "[sink siem]\nurl = splunk+https://annika:hunter2@127.0.0.1:1\n")
        self.aalog("token", "revoke", "phone")
        exported = self.aalog("export").stdout.lower()
        for private in *secrets, *hashes, "annika", "hunter2":
            self.assertNotIn(private, exported)
        self.assertEqual(len(self.records()), 6)
        self.assertEqual([row["operation"] for row in self.records("--subject", "ANNIKA@example.com")],
                         ["token.add"] * 3 + ["token.revoke"])

    def test_serve_notices_edits_by_hand(self):
        self.token = self.add_token("test", "--tenant", "acme")
        self.serve()
        for edit, operation in (
            (lambda: self.edit_tokens(lambda old: [{**old[0], "tenant": "other"}]), "token.change"),
            (lambda: self.edit_tokens(lambda old: [*old, {**old[0], "name": "copy", "sha256": "0" * 64}]), "token.add"),
            (lambda: self.edit_tokens(lambda old: old[:1]), "token.remove"),
            (lambda: self.write("next", "ann\n  a.lee\n").rename(self.log / "aliases"), "aliases.change"),
        ):
            expected = [*self.history(), (operation, "noticed")]
            edit()
            wait_for(lambda: self.history() == expected, operation)

    def test_an_edit_is_not_blamed_on_the_next_command(self):
        self.add_token("a")
        self.edit_tokens(lambda old: [{**old[0], "sha256": "0" * 64}])
        self.assertEqual(self.one("status")["unrecorded"], ["token.change"])
        self.aalog("token", "revoke", "a")
        self.assertEqual(self.history()[1:], [("token.change", "noticed"), ("token.revoke", "command")])

    def test_commands_that_write_record_edits_first_and_others_write_nothing(self):
        self.ingest([event(principal="bob")])
        for number, words in enumerate((["ingest", "/dev/null"], ["prune", "--before", "2020-01-01"],
                                        ["hold", "--task", "t", "--why", "case"],
                                        ["erase", "--subject", "bob", "--why", "asked", "--yes"])):
            self.write("log/aliases", f"ann\n  alias-{number}\n")
            self.aalog("prune", "--before", "now", "--dry-run")
            self.aalog("erase", "--subject", "bob")
            self.assertEqual(len(self.records()), number)
            self.aalog(*words)
            self.assertEqual(len(self.records()), number + 1)
        self.assertLess(self.records()[-1]["index"], self.one("query", "--kind", "log.erase")["index"])
        self.assertIn(self.records()[-1]["state"]["digest"],
                      self.aalog("digest", "--file", self.log / "aliases").stdout)
        (self.log / "aliases").unlink()
        self.ingest([])
        self.assertIsNone(self.records()[-1]["state"])

    def test_the_configuration_is_recorded_when_edited_and_when_loaded(self):
        def keeps():
            return [(row["operation"], row["state"].get("keep_seconds"))
                    for row in self.records("--operation", "config.*")]

        self.serve(config="[retention]\nkeep = 2d\n").stop()
        collector = self.serve("--config", self.folder / "aalog.ini")
        first = [("config.change", 172800), ("config.load", 172800)]
        self.assertEqual(keeps(), first)
        self.write("next", "[retention]\nkeep = 1d\n").rename(self.folder / "aalog.ini")
        wait_for(lambda: keeps() == [*first, ("config.change", 86400)])
        self.assertEqual({**self.one("status")["policy"], "config": None},
                         {"keep_seconds": 172800, "needs_reload": True, "config": None})
        collector.process.send_signal(signal.SIGHUP)
        wait_for(lambda: keeps()[3:] == [("config.load", 86400)])
        self.assertIn("keep 1d", self.aalog("status").stdout)

    def test_a_revocation_needs_no_record_but_a_new_secret_does(self):
        self.add_token("leaked")
        key = self.log / "signing.key"
        key.rename(self.folder / "key")
        refused = self.aalog("token", "add", "new", "--read", status=3)
        self.assertEqual(refused.stdout + self.aalog("token", "rotate", "leaked", status=3).stdout, "")
        self.assertNotIn("rotated", self.one("token", "list"))
        self.assertIn("recorded later", self.aalog("token", "revoke", "leaked").stderr)
        self.assertEqual(self.rows("token", "list"), [])
        self.assertEqual(self.one("status")["unrecorded"], ["token.revoke"])
        (self.folder / "key").rename(key)
        self.ingest([])
        self.assertEqual(self.history()[1:], [("token.revoke", "noticed")])
        self.assertEqual(self.records()[1]["state"]["revoked"], self.one("token", "list", "--all")["revoked"])

    def test_a_revocation_does_not_wait_for_a_prune(self):
        self.add_token("leaked")
        with open(self.log / "journal.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.aalog("token", "revoke", "leaked")
        self.assertEqual(self.history()[-1], ("token.revoke", "command"))

    def test_a_backup_gets_no_record(self):
        self.add_token("a")
        backup = self.folder / "backup"
        self.aalog("backup", backup)
        self.write("backup/aliases", "ann\n  a.lee\n")
        self.aalog("prune", "--before", "now", "--log", backup, status=1)
        self.aalog("token", "revoke", "a", "--log", backup)
        self.assertEqual(self.one("status", "--log", backup)["records"], 1)

    def test_no_sender_can_forge_one(self):
        reply = self.serve().send([event(kind="log.admin", operation="token.revoke")])
        self.assertEqual((reply.json["rejected"], len(self.records())), (1, 1))

    def test_the_tokens_of_the_first_release_are_taken_as_found(self):
        subprocess.run(["tar", "-xzf", ROOT / "tests/fixtures/format-1.tar.gz", "--no-same-owner", "-C", self.folder],
                       check=True)
        released = self.rows("token", "list")
        self.assertEqual(self.one("status")["unrecorded"][0], "token.add")
        self.aalog("token", "revoke", "edge")
        added = self.records("--operation", "token.add")
        self.assertEqual([(row["state"]["created"], row["cause"]) for row in added],
                         [(token["created"], "noticed") for token in released])
        self.assertEqual(self.records("--operation", "token.revoke")[0]["name"], "edge")
        self.aalog("verify")
