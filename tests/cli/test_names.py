"""One person in any spelling: in answers, holds, erasure and tokens."""

import unicodedata

from harness import LogTest, event
from serving import ServeTest


def read(second, **fields):
    return event(second, **{"effect": "read", "decision": "allow", **fields})


class Answers(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest([
            read(0, task="a", principal="éva@example.com"),
            read(1, task="b", principal="E\u0301va@Example.COM", effect="delete"),
            read(2, task="c", principal="svc-build"),
            read(3, task="d", principal="SVC-Build", effect="delete"),
        ])

    def tasks(self, *words):
        return [row["task"] for row in self.rows("query", *words)]

    def test_a_mail_address_is_one_person(self):
        for typed in ("éva@example.com", "ÉVA@EXAMPLE.COM"):
            answer = self.one("behalf", typed)
            self.assertEqual((answer["principal"], answer["tasks"], sorted(answer["effects"]), answer["similar"]),
                             ("éva@example.com", 2, ["delete", "read"], []))

    def test_filters_fold_only_mail_addresses(self):
        self.assertEqual(self.tasks("--principal", "*@EXAMPLE.com"), ["a", "b"])
        self.assertEqual(self.tasks("--principal", "SVC-*"), ["d"])
        self.assertEqual(self.tasks("--where", "principal!=ÉVA@example.com"), ["c", "d"])

    def test_an_alias_is_a_name_in_any_spelling(self):
        (self.log / "aliases").write_text("svc-build\n  Éva@example.com\n")
        self.assertEqual(self.one("behalf", "éVA@example.com")["tasks"], 3)

    def test_sql_compares_and_joins_any_spelling(self):
        for statement in ("SELECT count(*) n FROM events WHERE principal = 'ÉVA@example.com'",
                          "SELECT count(*) n FROM actions WHERE principal IN ('Éva@example.com', 'x')",
                          ("SELECT count(*) n FROM json_each('[\"x\", \"y\", \"Éva@example.com\"]') j"
                           " CROSS JOIN tasks t ON t.principal = j.value")):
            self.assertEqual(self.one("sql", statement), {"n": 2}, statement)
        self.assertEqual(self.one("sql", "SELECT count(DISTINCT principal) n FROM events"), {"n": 3})

    def test_other_names_stay_apart_and_are_listed(self):
        answer = self.one("behalf", "svc-build")
        self.assertEqual((answer["tasks"], answer["similar"]), (1, ["SVC-Build"]))
        self.assertEqual(self.one("behalf", "svc-*")["similar"], ["SVC-Build"])
        for form in ([], ["--html", "-"], ["--csv"]):
            self.assertIn("SVC-Build", self.aalog("behalf", "svc-build", *form).stdout)
        self.assertIn("SVC-Build", self.aalog("query", "--principal", "svc-build").stderr)

    def test_a_resource_that_prints_alike_is_spelt_out(self):
        composed = "file:///srv/menú.txt"
        decomposed = unicodedata.normalize("NFD", composed)
        filler = [read(6, resource=f"file:///srv/{n}") for n in range(5000)]
        self.ingest([read(5, resource=decomposed, effect="delete"), *filler, read(7, resource=composed)])
        for pattern in (composed, "file:///srv/menú*"):
            answer = self.one("resource", pattern)
            self.assertEqual((answer["changes"], answer["similar"]), (0, [decomposed]))
        self.assertIn("menu<U+0301>.txt, not file:///srv/men<U+00FA>.txt", self.aalog("resource", composed).stdout)


class Erasure(LogTest):
    WHOLE = ("ann@example.com", "to=ANN@Example.com.", "https://crm.example/u/Ann%40example.com/orders",
             "<ann@example.com>, bob@example.com", "100% ann%40example.com", "line\\nann@example.com")
    PARTIAL = ("jo-ann@example.com", "jo.ann@example.com", "jo+ann@example.com", "jo_ann@example.com",
               "o'ann@example.com", "https://crm.example/u/jo%2Bann%40example.com", "zoéann@example.com",
               "ann@example.com.au", "ann@example.com-eu.example", "ann@example.community")

    def erase(self, name, *words):
        return self.one("erase", "--subject", name, "--why", "request 7", "--yes", *words)

    def recipients(self):
        return tuple(row.get("recipient") for row in self.rows("query"))

    def prune(self):
        return self.one("prune", "--before", "now")

    def test_a_subject_is_a_whole_name(self):
        self.ingest([read(0, recipient=text) for text in self.WHOLE + self.PARTIAL])
        receipt = self.erase("ann@example.com")
        self.assertEqual((receipt["erased"], receipt["spared"]["partial"]), (len(self.WHOLE), len(self.PARTIAL)))
        self.assertEqual(self.recipients(), self.PARTIAL)

    def test_a_subject_goes_in_any_unicode_form_and_leaves_the_reason(self):
        self.ingest([read(0, recipient="E\u0301va@example.com"),
                     read(1, resource="https://x.example/%C3%89va@example.com")])
        why = "asked by ÉVA@example.com (%C3%A9va%40example.com)"
        self.assertEqual(self.one("erase", "--subject", "éva@example.com", "--why", why, "--yes")["erased"], 2)
        self.assertNotIn("example.com", self.one("query", "--kind", "log.erase")["document"])

    def test_a_hold_covers_every_spelling_of_its_principal(self):
        self.ingest([read(0, principal="ann@example.com"), read(1, principal="ANN@example.com")])
        self.aalog("hold", "--principal", "Ann@Example.com", "--why", "case 1")
        self.assertEqual(self.erase("ann@example.com")["spared"]["held"], 2)
        self.assertEqual(self.prune()["pruned"], 0)

    def test_a_hold_covers_mentions_of_someone_who_is_never_a_principal(self):
        self.ingest([read(0, recipient=text) for text in self.WHOLE[1:] + self.PARTIAL])
        self.ingest([read(1, payload="ann@example.com")])
        self.aalog("hold", "--principal", "ann@example.com", "--why", "case 1")
        self.assertEqual(self.erase("ann@example.com", "--partial")["erased"], 0)
        self.assertEqual(self.prune()["pruned"], len(self.PARTIAL))
        self.assertEqual(self.recipients(), (*self.WHOLE[1:], None))
        self.assertNotIn("ann", self.one("query", "--kind", "log.hold")["document"])

    def test_a_hold_finds_names_of_many_words_within_its_period(self):
        for name in ("Ann Lee", "+15550100", "a/b/c/d/e/f/g/h/i/j/k"):
            self.ingest([read(second, attrs={"note": f"for {name.upper()}, today"}) for second in (0, 7200)])
            self.aalog("hold", "--principal", name, "--until", "2026-03-01T01:00:00Z", "--why", "case 2")
        self.assertEqual(self.prune()["pruned"], 3)
        self.assertEqual([row["time"][11:13] for row in self.rows("query")], ["00"] * 3)


class Tokens(ServeTest):
    def test_a_token_admits_its_principal_in_any_spelling(self):
        mail = self.add_token("laptop", "--principal", "Ann@example.com")
        other = self.add_token("robot", "--principal", "svc")
        collector = self.serve()
        reply = collector.send([read(0, principal="ann@EXAMPLE.com"), read(1, principal="bob@example.com")], token=mail)
        self.assertEqual((reply.json["accepted"], reply.json["rejected"]), (1, 1))
        self.assertEqual(collector.send([read(2, principal="SVC")], token=other).json["rejected"], 1)
        self.assertIn('"principal":"ann@EXAMPLE.com"', self.aalog("export", "--format", "jsonl").stdout)
