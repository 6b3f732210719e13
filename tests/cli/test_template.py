import json

from harness import LogTest


def template(**changes):
    return {"name": "nightly", "version": 1, "grants": [{"id": "report", "operation": "GET"}], **changes}


def with_grant(**keys):
    return template(grants=[{"id": "g", "operation": "GET", **keys}])


class TemplateTest(LogTest):
    def add(self, *contents, status=0):
        paths = [self.write(f"{number}.json", content) for number, content in enumerate(contents)]
        return self.aalog("template", "add", *paths, status=status)

    def test_show_prints_the_newest_unless_asked(self):
        self.add(template(version=10, purpose="café\x1b"), template(version=2))
        self.assertEqual(self.one("template", "show", "nightly", "--version", 2), template(version=2))
        shown = self.aalog("template", "show", "nightly").stdout
        self.assertEqual(json.loads(shown), template(version=10, purpose="café\x1b"))
        self.assertEqual(self.one("template", "list")["versions"], [2, 10])
        self.assertIn('did you mean "nightly"', self.aalog("template", "show", "nihgtly", status=2).stderr)

    def test_the_same_content_is_stored_once_however_it_was_saved(self):
        self.add(template())
        self.add("\ufeff" + json.dumps(template(), indent=2, sort_keys=True).replace("\n", "\r\n"))
        self.assertEqual(len(self.rows("query", "--kind", "log.template")), 1)

    def test_one_refused_file_keeps_all_out(self):
        self.add(template())
        self.assertIn("never changes", self.add(template(name="b"), template(owner="x"), status=1).stderr)
        self.add(template(name="b"), template(name="b", owner="x"), status=1)
        self.add(template(name="b"), "{", status=1)
        self.assertEqual(self.one("template", "list")["name"], "nightly")

    def test_refusals_name_the_place_and_the_cause(self):
        for content, words in [
            (with_grant(efects=["read"]), 'grants[0]: unknown key "efects"; did you mean "effects"?'),
            (with_grant(effects=["raed"]), 'did you mean "read"?'),
            (with_grant(optional=["effects"]), 'grants[0].optional[0]: must be "resources" or "recipients"'),
            (with_grant(resources=[]), "grants[0].resources: must not be empty"),
            (with_grant(resources=["https://me@a.example/"]), "grants[0].resources[0]: leave out"),
            (template(grants=[{"id": "g"}]), '"operation" is required'),
            (template(grants=template()["grants"] * 2), "repeats the id of grants[0]"),
            (template(ratchet=[{"when": {"grant": "report"}, "remove": ["x"]}]), "ratchet[0].remove[0]: no grant"),
            (template(ratchet=[{"when": {}, "remove": ["report"]}]), "ratchet[0].when: needs"),
            ('{"name": "a",\n"name": "b"}', "line 2"),
            (json.dumps(template()).encode("utf-16"), "not UTF-8"),
            (" " * (1 << 20) + "{}", "1 MiB"),
        ]:
            with self.subTest(words):
                message = self.add(content, status=1).stderr
                self.assertIn("0.json: ", message)
                self.assertIn(words, message)

    def test_a_secret_is_refused_and_not_repeated(self):
        for content in [template(purpose="password=hunter22"), template(**{"password=hunter22": 1}),
                        with_grant(resources=["https://a.example/?token=hunter22"]), '{"a" "hunter22"}']:
            self.assertNotIn("hunter22", self.add(content, status=1).stderr)
        self.assertFalse(self.log.exists())
