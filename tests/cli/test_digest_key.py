"""A log knows its digest key."""

from harness import event, json_lines
from serving import PATIENCE, ServeTest


class DigestKeyTest(ServeTest):
    def setUp(self):
        super().setUp()
        self.events = self.write("events.jsonl", json_lines([event(id="1", payload="a letter")]))
        self.aalog("ingest", self.events)
        self.key = self.log / "digest.key"
        self.original = self.key.read_text()

    def change_a_digit(self):
        self.key.write_text("01"[self.original[0] == "0"] + self.original[1:])

    def test_writers_refuse_another_key_and_checks_notice_it(self):
        self.change_a_digit()
        for words in [("ingest", self.events), ("serve", "--listen", "127.0.0.1:0"), ("prune", "--before", "now"),
                      ("hold", "--task", "t", "--why", "x"), ("digest", "--find", "a letter")]:
            self.assertIn("not this log's digest key", self.aalog(*words, status=3).stderr)
        self.assertIn("digest key", self.one("verify", status=1)["error"])
        self.assertIn("accept-digest", self.one("status", status=1)["digest_key_error"])
        self.aalog("backup", self.folder / "backup", status=1)
        done = self.aalog("query", "--json")
        self.assertEqual(done.stdout.count("\n"), 1)
        self.assertIn("digest key", done.stderr)

        self.key.write_text(self.original)
        self.assertEqual(self.one("ingest", self.events)["duplicates"], 1)
        self.aalog("verify")

    def test_a_copy_without_the_key_verifies(self):
        self.key.unlink()
        self.aalog("verify")

    def test_a_key_that_cannot_be_read_is_neither_damage_nor_replaced(self):
        self.key.unlink()
        self.key.mkdir()
        self.aalog("verify")
        self.assertIn("cannot read", self.aalog("key", "accept-digest", status=3).stderr)

    def test_a_lost_key_can_be_replaced_on_the_record(self):
        self.assertIn("nothing has changed", self.aalog("key", "accept-digest").stdout)
        for count, lose in enumerate([self.change_a_digit, self.key.unlink, lambda: self.key.write_text("?")], 1):
            lose()
            self.assertIn("accept-digest", self.aalog("ingest", self.events, status=3).stderr)
            self.aalog("key", "accept-digest")
            self.ingest([event(id=f"after-{count}")])
            self.assertEqual(len(self.rows("query", "--kind", "log.key")), count)
        self.aalog("key", "rotate")
        self.aalog("verify")

    def test_a_collector_keeps_the_right_key_and_exits_once_another_is_accepted(self):
        collector = self.serve()
        self.change_a_digit()
        for accepted in 1, 0:
            self.assertEqual(collector.send([event(id="2", payload="a letter")]).json["accepted"], accepted)
        self.assertEqual(len({row["payload_hmac"] for row in self.rows("query")}), 1)
        self.aalog("key", "accept-digest")
        self.assertEqual(collector.process.wait(PATIENCE), 3)
