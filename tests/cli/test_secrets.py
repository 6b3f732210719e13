"""Secrets stay out of the log's files and of diagnostics, wherever in an event they stand."""

import json
import urllib.parse

from harness import LogTest, event

BODY = "q7W2z" * 7 + "Q"
KEY = "ghp_" + BODY
PASSWORD = 'Zq81&x"v/hunter'


class Secrets(LogTest):
    def assert_not_stored(self, *pieces):
        kept = self.aalog("export", "--format", "jsonl").stdout.encode()
        kept += b"".join(path.read_bytes() for path in self.log.rglob("*") if path.is_file())
        for piece in pieces:
            self.assertNotIn(piece.lower().encode(), kept.lower())

    def test_names_lists_and_refusals_hold_no_secret(self):
        lines = [event(attrs={KEY: "a", "db_pass": PASSWORD}, **{"x\\n" + KEY: 1}),
                 event(delegation=[KEY, "--password", PASSWORD, "--verbose", "kept"]),
                 event(resource=f"https://{KEY}.example.com/"), event(source=KEY, effect=KEY)]
        done = self.aalog("ingest", "-", stdin="".join(json.dumps(line) + "\n" for line in lines), status=1)
        self.assertNotIn(BODY, done.stdout + done.stderr)
        self.assert_not_stored(BODY, "hunter")
        self.assertEqual(self.rows("query")[1]["delegation"][3:], ["--verbose", "kept"])

    def test_a_key_that_was_typed_in_the_wrong_place_is_not_repeated(self):
        self.ingest([event()])
        for words, status in [(["ingest", KEY], 3), (["query", "--since", KEY], 2), ([KEY], 2)]:
            said = self.aalog(*words, status=status).stderr
            self.assertIn("[redacted]", said)
            self.assertNotIn(BODY, said)

    def test_attrs_whose_names_become_equal_both_stay_and_are_stable(self):
        self.ingest([event(id="1", attrs={"https://h/?a=1": "one", "https://h/?a=2": "two", "https://h/?a=": "three"})])
        attrs = self.rows("query")[0]["attrs"]
        self.assertEqual(sorted(attrs.values()), ["one", "three", "two"])
        self.ingest([event(id="2", attrs=attrs)])
        self.assertEqual(self.rows("query")[1]["attrs"], attrs)

    def test_digest_finds_a_secret_however_it_was_escaped(self):
        quoted = json.dumps({"password": PASSWORD})
        texts = [quoted, json.dumps(quoted), "https://h/go/" + urllib.parse.quote(quoted, safe=""),
                 f"mysql -p'{PASSWORD}' db", f"app:{urllib.parse.quote(PASSWORD, safe='')}@tcp(db)/x"]
        self.ingest([event(rule=text) for text in texts] + [event(attrs={"authorization": "Bearer " + PASSWORD})])
        self.assert_not_stored("hunter")
        found = self.rows("digest", "--find", "-", stdin=PASSWORD)
        self.assertEqual([row["index"] for row in found], list(range(6)))

    def test_digest_finds_a_value_that_looks_escaped_and_a_key_in_a_host(self):
        self.ingest([event(rule="password=a%41\\tb-9xq"), event(resource=f"https://{KEY}.example.com/"),
                     event(resource="postgres://app:12/Zq81xv@db/ledger")])
        for index, value in enumerate(["a%41\\tb-9xq", KEY, "12/Zq81xv"]):
            self.assertEqual([row["index"] for row in self.rows("digest", "--find", value)], [index])

    def test_ordinary_attrs_stay(self):
        attrs = {"PWD": "/home/alice", "max_token": "4096", "token_type": "refresh", "file": "sk_data.csv"}
        self.ingest([event(attrs=attrs)])
        self.assertEqual(self.rows("query")[0]["attrs"], attrs)

    def test_a_filter_finds_an_attr_whose_value_is_hidden(self):
        self.ingest([event(attrs={"session_id": BODY}), event(attrs={"session_id": BODY + "x"})])
        self.assert_not_stored(BODY)
        self.assertEqual([row["index"] for row in self.rows("query", "--where", "attrs.session_id=" + BODY)], [0])
