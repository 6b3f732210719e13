"""A name that two parsers could read differently is never granted, and an ordinary one is."""

import json
from email.utils import getaddresses, parseaddr

from crafted_names import GRANTS, TOOLS, GateTest, crafted_addresses, crafted_urls, urllib_reading
from harness import event

AMBIGUOUS_HOSTS = [
    "http://far.test:+81/x?q=Qx7#@a.wiki.test/open/a", "http://far.test:8_1/x?q=Qx7#@a.wiki.test/open/a",
    "http://far.test:%381/x?q=Qx7@a.wiki.test/open/a", "http://far.test\\Qx7@a.wiki.test/open/a",
    "http://Qx7@far.test:80@a.wiki.test/open/a", "http://far.test Qx7@a.wiki.test/open/a",
    "http://a.wiki.test#Qx7@far.test/open/a", "http://far.test\uff03Qx7@a.wiki.test/open/a"]
ODD_HOSTS = ["http://faß.wiki.test/open/a", "http://far.test%2F.wiki.test/open/a", "http://a.wiki.test:65616/open/a",
             "http://far.test;.wiki.test/open/a", "http:///a.wiki.test/open/a", "http:a.wiki.test/open/a",
             "http://0x7f.1/open/a", "http://010.0.0.1/open/a"]
AMBIGUOUS_PATHS = ["http://a.wiki.test" + path for path in (
    "/open/..%2Fshut", "/open/..%5Cshut", "/open/..;/shut", "/shut/%2e%2e/open/a", "/open/..\\shut", "/shut//../open/a",
    "/open/%252e%252e/shut", "/open/%c0%ae%c0%ae/shut", "/open/..%00/shut", "/open/password=Qx7%2F..%2F..%2Fshut",
    "/open/" + "a" * 3000 + "\\..\\..\\shut")]
AMBIGUOUS_ADDRESSES = ["a@firm.test?,x@far.test", "a@firm.test?a=1,x@far.test", "a@firm.test#,x@far.test",
                       "x@far.test(@firm.test", "<x@far.test>a@firm.test", "x%far.test@firm.test",
                       '"x@far.test"@firm.test',
                       "far.test!x@firm.test", "x@far.test a@firm.test", "x@far.test <a@firm.test>", "x,a@firm.test",
                       "=?utf-8?q?x=40far.test=3e?=@firm.test", "x\uff20far.test\uff0ca@firm.test",
                       "@far.test:a@firm.test"]


class Urls(GateTest):
    def test_whatever_is_allowed_stays_in_the_grant_for_urllib(self):
        urls = list(crafted_urls(1, 600))
        self.check_urls(urls, [[urllib_reading(url)] for url in urls])

    def test_each_kind_is_denied_and_its_record_names_no_place(self):
        self.grant(GRANTS)
        urls = AMBIGUOUS_HOSTS + AMBIGUOUS_PATHS + ODD_HOSTS
        self.assertEqual(self.allowed(*(("get", {"url": url}) for url in urls)), [False] * len(urls))
        stored = dict(zip(urls, (row["resource"] for row in self.decisions())))
        self.assertEqual({stored[url] for url in AMBIGUOUS_HOSTS}, {"http://[ambiguous]"})
        for url in AMBIGUOUS_PATHS:
            self.assertTrue(stored[url].startswith("http://a.wiki.test/[ambiguous]/"), stored[url])
        self.assertEqual([stored[url] for url in ODD_HOSTS], ODD_HOSTS)
        self.assertNotIn("Qx7", self.aalog("export", "--format", "jsonl").stdout)

    def test_it_is_unknown_to_audit_simulate_and_draft(self):
        self.grant(GRANTS)
        urls = ["http://a.wiki.test/open/a"] + AMBIGUOUS_HOSTS + AMBIGUOUS_PATHS + ODD_HOSTS[:4] + ODD_HOSTS[6:]
        self.assertEqual(self.findings("get", "resource", urls, status=0), set())
        self.assertIn("who reads a name", self.aalog("audit", "--check", "outside-ceiling").stdout)
        self.ingest([event(2, kind="task.end", task="told", outcome="success")])
        narrower = {"name": "t", "version": 2, "grants": GRANTS[:1]}
        result = self.one("simulate", self.write("n.json", narrower))
        self.assertEqual((result["broken_runs"], result["uncertain_runs"]), (0, 1))
        draft = json.loads(self.aalog("template", "draft", "d", "--task", "told").stdout)
        self.assertEqual([grant["resources"] for grant in draft["grants"]], [urls[:1]])

    def test_a_file_that_could_be_anywhere_is_unknown_to_audit(self):
        self.grant([{"id": "read", "operation": "*", "resources": ["file:///srv/none/**"]}])
        names = ["a", "~/a", "file:///etc/a", "file:///etc/a#/../../srv/none/a", "file://far.test/srv/none/a"]
        self.assertEqual(self.findings("read_text_file", "resource", names), {"file:///etc/a"})

    def test_redaction_hides_no_dot_segment_of_a_plain_name(self):
        self.grant([{"id": "get", "operation": "get", "resources": ["/srv/none/**"]}])
        names = ["/srv/none/" + rest + "/../../b" for rest in ("a?b=", "token=Qx7", "a" * 3000)]
        self.assertEqual(self.allowed(*(("get", {"url": name}) for name in ["/srv/none/a", *names])),
                         [True, False, False, False])

    def test_a_review_counts_it_as_a_possible_use(self):
        self.grant(GRANTS)
        for day in range(40):
            common = {"task": f"t{day}", "second": day * 86400}
            self.ingest([event(kind="task.start", template="t", **common),
                         event(operation="get", resource=AMBIGUOUS_HOSTS[0], decision="allow", **common),
                         event(kind="task.end", outcome="success", **common)])
        self.assertEqual([item["grant"] for item in self.one("review", "t")["proposals"]], ["mail"])

    def test_ordinary_urls_are_allowed(self):
        self.grant([{"id": "get", "operation": "get", "resources": [
            "https://npm.test/**", "https://lab.test/projects/team%2Fapp/**", "https://bücher.test/my books/*",
            "http://192.0.2.1:8080/a/**", "http://[2001:db8::1]/a/**", "s3://data/in/**"]}])
        urls = ["https://npm.test/@scope%2fname", "https://lab.test/projects/team%2fapp/files/src%2Fa.c/raw?ref=a@b",
                "https://u:p@npm.test/a;v=1//b#c", "https://u:p@ss@npm.test/a...b", "https://BÜCHER.test/my%20books/é",
                "http://192.0.2.1:8080/b/../a/c", "http://[2001:db8::1]/a/b", "s3://data/in/a#1",
                "https://npm.test?a=b@c"]
        self.assertEqual(self.allowed(*(("get", {"url": url}) for url in urls)), [True] * len(urls))

    def test_one_wildcard_does_not_cover_what_may_be_two_segments(self):
        self.grant([{"id": "get", "operation": "get", "resources": ["https://a.test/r/*.md", "s3://data/**"]}])
        urls = ["https://a.test/r/" + name for name in ("a.md", "a%2Fb.md", "a.key;.md", "a.key%00.md")]
        self.assertEqual(self.allowed(*(("get", {"url": url}) for url in urls + ["s3://data/../other/a"])),
                         [True, False, False, False, False])

    def test_a_draft_allows_the_encoded_slashes_that_it_came_from(self):
        self.grant(GRANTS)
        calls = [("get", {"url": f"https://lab.test/projects/team%2Fapp{number}/issues"}) for number in range(12)]
        self.send(calls, *self.flags)
        self.grant(json.loads(self.aalog("template", "draft", "d").stdout)["grants"])
        self.assertEqual(self.allowed(*calls), [True] * len(calls))

    def test_a_file_url_with_a_host_is_not_a_local_file(self):
        self.grant([{"id": "read", "operation": "*", "resources": ["file:///srv/none/**"]}])
        uris = ["file:///srv/none/a", "file://localhost/srv/none/a", "file://far.test/srv/none/a",
                "file:////srv/none/a",
                "file:///etc/%2e%2e/srv/none/a", "file:///srv/none/a\ufffd"]
        self.assertEqual(self.allowed(*(("resources/read", {"uri": uri}) for uri in uris)), [True] * 2 + [False] * 4)
        self.assertEqual(self.decisions()[2]["resource"], uris[2])

    def test_two_containers_are_two_resources(self):
        names = [f"abfss://{container}@acct.test/q.csv" for container in ("open", "pay")]
        self.ingest(event(resource=name) for name in names)
        self.assertEqual([row["resource"] for row in self.rows("query")], names)


class Recipients(GateTest):
    def setUp(self):
        super().setUp()
        self.grant(GRANTS)

    def test_whatever_is_allowed_stays_in_the_grant_for_pythons_parser(self):
        texts = list(crafted_addresses(2, 400))
        allowed = self.allowed(*(("mail", {"to": text}) for text in texts))
        for text in (text for text, is_allowed in zip(texts, allowed) if is_allowed):
            for _, address in getaddresses([text]) + [parseaddr(text)]:
                self.assertRegex(address, r"^$|^[^@]+@firm\.test$", text)
        self.assertGreater(sum(allowed), 50)

    def test_ambiguous_addresses_are_denied_and_unknown(self):
        self.assertNotIn(True, self.allowed(*(("mail", {"to": text}) for text in AMBIGUOUS_ADDRESSES)))
        clear = ["a@firm.test", "x@far.test", "x@far.test, a@firm.test"]
        self.assertEqual(self.findings("mail", "recipient", AMBIGUOUS_ADDRESSES + clear), set(clear[1:]))
        draft = json.loads(self.aalog("template", "draft", "d", "--task", "told").stdout)
        self.assertEqual(draft["grants"][0]["recipients"], clear[:2])

    def test_ordinary_addresses_are_allowed(self):
        texts = ["a+tag@firm.test", "o'neil@FIRM.test", "Zoë Lee <z@firm.test>", '"Lee, Bo" <b@firm.test>; c@firm.test']
        self.assertEqual(self.allowed(*(("mail", {"to": text}) for text in texts)), [True] * len(texts))
        self.assertEqual([row["recipient"] for row in self.decisions()[2:]],
                         ["z@firm.test", "b@firm.test", "c@firm.test"])

    def test_copies_are_recipients_too(self):
        for address, expected in ("x@far.test", False), ("b@firm.test", True):
            extras = [{"bcc": address}, {"CC": [address]}, {"cc_emails": address}, {"headers": {"Bcc": address}},
                      {"bccRecipients": [{"emailAddress": {"name": "Bo", "address": address}}]},
                      {"headers": [{"name": "Bcc", "value": address}]}, {"bcc": [{"username": address}]},
                      {"Headers": [{"Value": address, "Name": "Bcc"}]}, {"headers": [["Bcc", address]]},
                      {"headers": f"Bcc :\r\n {address}"}, {"headers": '{"Bcc": "%s"}' % address},
                      {"reply_to": f"a@firm.test\r\nBcc: {address}"},
                      {"cc": [{"address": address, "type": "required"}]},
                      *({key: [address]} for key in ("additional_to", "forwardTo", "email_to", "cclist", "attendees"))]
            self.assertEqual(self.allowed(*(("mail", {"to": "a@firm.test", **extra}) for extra in extras)),
                             [expected] * len(extras))
        self.assertEqual([row["recipient"] for row in self.decisions()[:2]], ["a@firm.test", "x@far.test"])
        harmless = {"to": "a@firm.test", "cc": [], "bcc": "", "body": "Qx7@far.test", "reply_to": "Qx7@far.test",
                    "in_reply_to": "<Qx7@far.test>", "text_to_add": "@Qx7", "assigned_to": "@Qx7",
                    "subject": "To: all, lunch @ noon", "guest_message": "see you @ 5",
                    "headers": "Reply-To: Qx7@far.test"}
        self.assertEqual(self.allowed(("mail", harmless)), [True])
        for key in "headers", "subject":
            self.assertEqual(self.allowed(("mail", {"to": "a@firm.test", key: "Re: 1\r\nBcc: x@far.test"})), [False])
        self.assertNotIn("Qx7", self.aalog("export", "--format", "jsonl").stdout)

    def test_every_value_of_a_path_is_checked(self):
        self.grant(GRANTS, tools={"mail": {"effect": "create", "recipient": "people[*].mail"}})
        calls = [("mail", {"people": [{"mail": "a@firm.test"}, {"mail": last}]})
                 for last in ("b@firm.test", "x@far.test")]
        self.assertEqual(self.allowed(*calls), [True, False])


class Keys(GateTest):
    def test_letter_case_matters_only_where_a_rule_reads(self):
        self.grant([{"id": "all", "operation": "*"}], tools={**TOOLS, "deep": {"effect": "read", "file": "opts.path"}})
        denials = self.send([
            ("job", {"id": 1, "ID": 2}), ("deep", {"opts": {"path": "/a", "n": 1, "N": 2}, "body": {"Path": 1}}),
            ("deep", {"opts": {"path": "/a", "Path": "/b"}}),
            ("deep", {"opts": {"path": "/a"}, "optſ": {"path": "/b"}}),
            ("read_text_file", {"PATH": "/b"})], *self.flags, "--enforce")
        self.assertEqual([denial and "letter case" in denial for denial in denials], [None, None, True, True, True])

    def test_a_wrong_type_in_a_tool_map_is_named(self):
        tools = self.write("tools.json", {"get": {"effect": "read", "classification": ["a", "b"]}})
        self.assertIn('"classification" must be a text (a JSON string), not a list',
                      self.aalog("mcp", "--tools", tools, "--", "true", status=2).stderr)
