from harness import event
from serving import ServeTest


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
