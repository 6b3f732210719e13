"""Finding a known value by its keyed digests."""

from harness import LogTest, event

SECRET = "hunter2-Zq81xv"


class Digest(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(payload=SECRET), event(rule=f"login password={SECRET}"),
                     event(attrs={"api_key": SECRET}), event(resource=f"file:///{SECRET}"),
                     event(payload={"a": 1}), event(payload="é\\u\n!"), event(rule="x " * 2000 + "y")])

    def places(self, *words, **options):
        return [(r["index"], r["field"], r["as"]) for r in self.rows("digest", "--find", *words, **options)]

    def test_every_trace_is_found_however_the_value_was_saved(self):
        for words in ([SECRET], ["-"], ["--file", self.write("value", f"\ufeff{SECRET}\r\n")]):
            self.assertEqual(self.places(*words, stdin=SECRET + "\n"),
                             [(0, "payload_hmac", "payload"), (1, "rule", "secret"),
                              (2, "attrs", "secret"), (3, "resource", "clear")])
        self.assertEqual(self.places('{"a": 1}'), [(4, "payload_hmac", "payload")])
        self.assertEqual(self.places("é\\u\n!"), [(5, "payload_hmac", "payload")])
        self.assertEqual(self.places("x " * 2000 + "y"), [(6, "rule", "cut")])
        self.assertEqual(self.places(SECRET + "x"), [])

    def test_digests_work_in_filters(self):
        digests = {(r["as"], r["of"]): r["digest"] for r in self.rows("digest", SECRET)}
        for index, condition in enumerate(["payload_hmac=" + digests["payload", "as a JSON string"],
                                           f"rule=*{digests['secret', 'the value']}*"]):
            self.assertEqual(self.one("query", "--where", condition)["index"], index)

    def test_another_key_needs_no_log(self):
        own = self.rows("digest", SECRET)
        words = "digest", SECRET, "--log", self.folder / "none", "--digest-key"
        self.assertEqual(self.rows(*words, self.log / "digest.key"), own)
        self.assertNotEqual(self.rows(*words, self.write("key", "ab" * 32)), own)

    def test_the_value_is_never_shown(self):
        for words, status in [([SECRET], 0), ([SECRET, "--find"], 0), ([SECRET, "--find", "--json"], 0),
                              ([SECRET + "x", "--find"], 0), (["a", SECRET], 2), (["--" + SECRET], 2)]:
            done = self.aalog("digest", *words, status=status)
            self.assertNotIn(SECRET, done.stdout + done.stderr)
