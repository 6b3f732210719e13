import json
import subprocess

from harness import AALOG, event
from serving import ServeTest, wait_for


class Tokens(ServeTest):
    def add(self, name, *limits, status=0):
        return self.aalog("token", "add", name, *limits, status=status)

    def test_the_secret_is_printed_once_and_kept_nowhere(self):
        (secret,) = self.add("proxy", "--component", "network", "--tenant", "acme").stdout.splitlines()
        self.ingest([event(rule=f"leaked:{secret}")])
        listed = self.one("token", "list")
        self.assertEqual((listed["name"], listed["components"], listed["tenant"]), ("proxy", ["network"], "acme"))
        self.assertNotIn("sha256", listed)
        for path in self.log.iterdir():
            self.assertNotIn(secret.encode(), path.read_bytes())
            self.assertEqual(path.stat().st_mode & 0o077, 0)

    def test_a_name_is_free_again_once_revoked(self):
        first = self.add("a", "--component", "broker").stdout
        self.assertIn("revoke it first", self.add("a", "--component", "broker", status=2).stderr)
        self.aalog("token", "revoke", "a")
        self.assertEqual(self.rows("token", "list"), [])
        self.aalog("token", "revoke", "a", status=2)
        self.assertNotEqual(self.add("a", "--component", "broker").stdout, first)

    def test_limits_that_mean_nothing_are_refused(self):
        for limits in ([], ["--component", "log"], ["--component", "proxy"], ["--component", "broker", "--tenant="]):
            self.add("a", *limits, status=2)
        self.add("two words", "--component", "broker", status=2)
        self.assertFalse(self.log.exists())

    def test_a_laptop_cannot_claim_a_credential(self):
        token = self.add_token("laptop", "--principal", "alice", components=["harness"])
        reply = self.serve().send([event(kind="credential", credential="bobs"), event()], token=token)
        self.assertEqual((reply.json["accepted"], reply.json["rejected"]), (1, 1))


class Lifetimes(ServeTest):
    def rotate(self, *words, status=0):
        return self.aalog("token", "rotate", "proxy", *words, status=status).stdout.strip()

    def statuses(self, collector, *secrets):
        return [collector.get("/v1/checkpoint", token=secret).status for secret in secrets]

    def listed(self, *words):
        return [row for row in self.rows("token", "list", *words) if row["name"] == "proxy"]

    def test_a_token_expires_and_can_be_renewed(self):
        collector = self.serve()
        lasting = self.add_token("lasting", "--expires", "2999-01-01")
        brief = self.add_token("proxy", "--expires", "1s")
        wait_for(lambda: self.statuses(collector, brief, lasting) == [401, 200])
        self.assertIn("expired", collector.send([event()], token=brief).json["error"])
        self.assertEqual(self.listed()[0]["state"], "expired")
        self.assertIn("active until 2999-01-01T00:00:00Z", self.aalog("token", "list").stdout)
        self.rotate(status=2)
        self.assertEqual(self.statuses(collector, self.rotate("--expires", "90d"), brief), [200, 401])

    def test_a_time_that_is_past_or_unclear_is_refused(self):
        for time in "2020-01-01", "yesterday", "0s", "soon", "":
            self.aalog("token", "add", "a", "--read", "--expires", time, status=2)
        self.assertFalse(self.log.exists())
        self.add_token("proxy")
        self.rotate("--overlap", "-1h", status=2)
        self.aalog("token", "rotate", "nobody", status=2)

    def test_an_expiry_that_cannot_be_read_does_not_mean_never(self):
        collector = self.serve()
        entries = json.loads((self.log / "tokens.json").read_text())
        self.write("log/tokens.json", [{**entries[0], "expires": "next year"}])
        self.assertEqual(collector.send([event()]).status, 503)

    def test_rotation_keeps_the_limits_and_the_old_secrets_for_a_while(self):
        collector = self.serve()
        secrets = [self.add_token("proxy", "--tenant", "acme"), self.rotate(), self.rotate()]
        for number, secret in enumerate(secrets):
            collector.send([event(number)], token=secret)
        self.assertEqual([(row["sender"], row["tenant"]) for row in self.rows("query")], [("proxy", "acme")] * 3)
        self.assertIn("overlap_until", self.listed()[0])
        self.assertNotIn("sha256", json.dumps(self.listed()))
        secrets.append(self.rotate("--overlap", "1s"))
        wait_for(lambda: self.statuses(collector, *secrets) == [401, 401, 401, 200])
        self.assertEqual(self.statuses(collector, self.rotate("--overlap", "0s"), secrets[-1]), [200, 401])

    def test_a_running_shipper_takes_up_the_new_secret(self):
        collector, saved = self.serve(), self.write("token", self.add_token("proxy"))
        lines = self.write("events.jsonl", json.dumps(event(0)) + "\n")
        shipper = subprocess.Popen([AALOG, "ship", lines, "--to", collector.url, "--token-file", saved, "--spool",
                                    self.folder / "spool"], env=self.environment(), stdout=subprocess.DEVNULL)
        self.addCleanup(shipper.wait)
        self.addCleanup(shipper.kill)
        wait_for(lambda: len(self.rows("query", "--kind", "action")) == 1)
        old = saved.read_text()
        saved.write_text(self.rotate("--overlap", "0s"))
        wait_for(lambda: self.statuses(collector, old) == [401])
        with open(lines, "a") as file:
            print(json.dumps(event(1, operation="later")), file=file)
        wait_for(lambda: self.rows("query", "--operation", "later"))

    def test_a_revoked_token_loses_every_secret_and_its_person_but_stays_listed(self):
        collector = self.serve()
        secrets = [self.add_token("proxy", "--principal", "ann@example.com"), self.rotate()]
        self.aalog("token", "revoke", "proxy")
        self.assertEqual(self.statuses(collector, *secrets), [401, 401])
        self.assertNotIn("ann@", (self.log / "tokens.json").read_text())
        self.add_token("proxy")
        self.assertEqual([row["state"] for row in self.listed()], ["active"])
        old, new = self.listed("--all")
        self.assertEqual(old["state"], "revoked")
        self.assertTrue(old["created"] < old["revoked"] < new["created"])

    def test_a_restore_does_not_bring_back_a_secret_that_was_rotated_away(self):
        leaked = self.add_token("proxy")
        self.aalog("backup", self.folder / "backup")
        current = self.rotate("--overlap", "0s")
        self.log.rename(self.folder / "old")
        self.aalog("restore", self.folder / "backup")
        self.assertEqual(self.statuses(self.serve(), leaked, current), [401, 200])
