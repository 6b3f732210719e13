import json
import time
from concurrent.futures import ThreadPoolExecutor

from evaluating import BATCH, SINGLE, EvaluationTest, evaluation, verdict

REPORT, DOCS, PAY = "https://api.example/reports/1", "https://docs.example/a", "https://bank.example/pay"
RECON = {
    "name": "recon", "version": 1,
    "grants": [
        {"id": "report", "operation": "GET", "effects": ["read"], "resources": ["https://api.example/reports/**"]},
        {"id": "docs", "operation": "*", "effects": ["read"], "resources": ["https://docs.example/**", "db://docs"]},
        {"id": "wiki", "operation": "GET", "resources": ["https://wiki.example/**"], "private": True},
        {"id": "any", "operation": "fetch"},
        {"id": "pay", "operation": "POST", "resources": [PAY], "approval": True},
        {"id": "mail", "operation": "send", "recipients": ["*@example.com"], "max_uses": 3, "max_bytes_out": 100},
    ],
    "deny": [{"id": "admin", "resources": ["https://docs.example/admin/**"], "why": "Ask in #security"}],
    "ratchet": [{"when": {"grant": "report"}, "remove": ["docs"]},
                {"when": {"classification": "pii"}, "remove": ["mail"]}],
}


def mail(task, **context):
    return evaluation(task, "send", "smtp://mail.example", "create", **{"recipient": "bob@example.com", **context})


class ReconTest(EvaluationTest):
    def setUp(self):
        super().setUp()
        self.register(RECON)
        self.collector = self.serve()
        self.start("t")

    def start(self, *tasks, **fields):
        self.report(*({"kind": "task.start", "task": task, "template": "recon", "principal": "alice", **fields}
                      for task in tasks))

    def decisions(self, *words):
        return self.rows("query", "--kind", "action", "--component", "engine", *words)

    def assert_clean_audit(self):
        self.aalog("audit")


class Decisions(ReconTest):
    def test_a_decision_is_recorded_as_an_ingested_event_would_be(self):
        secret = "ghp_" + "a1B2" * 9
        answer = self.ask(evaluation("t", "GET", f"HTTPS://u:{secret}@Docs.Example:443/x/../a?key={secret}#top",
                                     request="r1", bytes_out=7, records="2", trace_id="ab" * 16, time="ignored"))
        self.assertEqual(answer, {"decision": True, "context": {"rule": "docs", "ratchet": 0, "request": "r1"}})
        self.collector.kill()
        (record,) = self.decisions()
        wanted = {"task": "t", "principal": "alice", "operation": "GET", "effect": "read", "resource": DOCS + "?key=",
                  "request": "r1", "decision": "allow", "rule": "docs", "ratchet": 0, "bytes_out": 7, "records": 2,
                  "trace_id": "ab" * 16, "sender": "test", "source": "test"}
        self.assertEqual({key: record.get(key) for key in wanted}, wanted)
        for path in self.log.iterdir():
            self.assertFalse(path.is_file() and secret.encode() in path.read_bytes(), path)

    def test_what_is_not_surely_granted_is_denied(self):
        cases = [
            ("allow", evaluation("t", "search", "db://docs", "read")),
            ("not-granted", evaluation("t", "get", "db://docs")),
            ("not-granted", evaluation("t", "DELETE", DOCS)),
            ("not-granted", evaluation("t", "GET", "https://docs.example/a/..%2Fadmin/x")),
            ("not-granted", evaluation("t", "GET", "https://docs.example\\@evil.example/")),
            ("not-granted", evaluation("t", "GET", "https://docs.example.evil.example/")),
            ("not-granted", evaluation("t", "CONNECT", "evil.example:443")),
            ("not-granted", mail("t", recipient="eve@evil.example")),
            ("allow", evaluation("t", "GET", DOCS, address="93.184.216.34")),
            ("other", evaluation("t", "GET", DOCS, address="10.0.0.5")),
            ("other", evaluation("t", "GET", DOCS, address="nowhere")),
            ("allow", evaluation("t", "GET", "https://wiki.example/", address="10.0.0.5")),
            ("other", evaluation("nobody", "GET", DOCS)),
            ("other", evaluation("t", "GET", DOCS, subject_type="credential")),
            ("other", evaluation("t", "GET", DOCS, subject_type="user")),
        ]
        for wanted, body in cases:
            self.assertEqual(self.verdicts(body), [wanted], body)
        context = self.ask(evaluation("t", "fetch", "https://docs.example/admin/users", "read"))["context"]
        self.assertEqual((context["rule"], context["message"]), ("admin", "Ask in #security"))
        self.assertEqual(len(self.decisions()), len(cases) + 1)
        self.start("nobody")
        self.assertEqual(self.verdicts(evaluation("nobody", "GET", DOCS)), ["allow"])
        self.assert_clean_audit()

    def test_any_possible_read_turns_the_ratchet_for_good(self):
        reads = {"get": ("GET", REPORT), "tunnel": ("CONNECT", "api.example:443"), "unknown": ("fetch", REPORT)}
        self.start(*reads)
        for task, read in reads.items():
            context = self.ask(evaluation(task, *read))["context"]
            self.assertEqual((context["ratchet"], context["ratchet_after"]), (0, 1), task)
        self.assertEqual(self.verdicts(evaluation("t", "GET", DOCS, classification=["pii"]), mail("t")),
                         ["allow", "ratchet"])
        self.collector.kill()
        self.collector = self.serve()
        self.assertEqual(self.verdicts(*(evaluation(task, "GET", DOCS) for task in reads)), ["ratchet"] * 3)
        self.assertEqual([(row["kind"], row["ratchet"], row.get("grants")) for row in
                          self.rows("query", "--task", "get", "--component", "engine")],
                         [("action", 0, None), ("ratchet", 1, ["docs"]), ("ratchet.ack", 1, None), ("action", 1, None)])
        self.assert_clean_audit()

    def test_a_denial_does_not_hide_what_was_allowed_under_the_same_request(self):
        docs = evaluation("t", "GET", DOCS, request="r1")
        self.assertEqual(self.verdicts(docs, docs, evaluation("t", "GET", REPORT), docs), ["allow"] * 3 + ["ratchet"])
        summary = self.one("behalf", "alice")
        self.assertEqual((summary["effects"]["read"]["actions"], summary["denied"]), (3, 1))

    def test_a_credential_stands_for_its_task_while_both_last(self):
        self.start("other")
        issued = {"kind": "credential", "task": "t", "time": time.time() - 60}
        self.report({**issued, "credential": "login"}, {**issued, "credential": "old", "expires": time.time() - 30},
                    {**issued, "credential": "shared"}, {**issued, "credential": "shared", "task": "other"})
        login, old, shared = (evaluation(name, "GET", DOCS, subject_type="credential")
                              for name in ("login", "old", "shared"))
        self.assertEqual(self.verdicts(login, old, shared), ["allow", "expired", "other"])
        self.aalog("stop", "t", "--by", "carol")
        self.assertEqual(self.verdicts(login, evaluation("t", "GET", DOCS)), ["expired", "expired"])
        self.assertEqual([row.get("credential") for row in self.decisions("--task", "t")],
                         ["login", "old", "login", None])

    def test_an_approval_is_good_once_and_for_the_whole_request(self):
        def pay(query="?to=bob", properties=None, **context):
            body = evaluation("t", "POST", PAY + query, **context)
            body["action"]["properties"] = properties or {"amount": 5, "memo": "tea"}
            return body

        context = self.ask(pay(request="r1"))["context"]
        self.assertEqual((context["reason"], context["request"]), ("approval", "r1"))
        self.aalog("allow", "r1", "--by", "carol")
        self.assertEqual(self.one("query", "--kind", "approval")["params"], context["params"])
        others = [pay("?to=eve", request="r1"), pay(properties={"amount": 500, "memo": "tea"}), pay(params="p"),
                  pay(recipient="eve@example.com"), pay(bytes_out=9)]
        self.assertEqual(self.verdicts(*others), ["approval"] * len(others))
        retry = pay(properties={"memo": "tea", "amount": 5}, request="r2")
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(self.ask, [retry] * 8))
        self.assertEqual([answer["context"]["request"] for answer in answers if answer["decision"]], ["r1"])
        again = self.ask(pay(request="r1"))["context"]
        self.assertEqual(again["reason"], "approval")
        self.assertNotEqual(again["request"], "r1")
        self.aalog("refuse", again["request"], "--by", "carol")
        self.assertIn("refused", self.ask(pay())["context"]["message"])
        self.assert_clean_audit()

    def test_budgets_hold_however_the_requests_are_named_and_timed(self):
        self.start("reused", "bytes")
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(self.ask, [mail("t")] * 16))
        self.assertEqual(sorted(map(verdict, answers)), ["allow"] * 3 + ["limit"] * 13)
        tokens = [self.token, self.token, self.token, self.add_token("second"), self.token]
        self.assertEqual([verdict(self.ask(mail("reused", request="r1"), token=token)) for token in tokens],
                         ["allow"] * 3 + ["limit"] * 2)
        self.assertEqual(self.verdicts(*(mail("bytes", bytes_out=size) for size in (60, 41, 40, 1))),
                         ["allow", "limit", "allow", "limit"])
        self.assert_clean_audit()
        self.assertIn('aalog_decisions_total{sender="test",result="allow"} 8\n',
                      self.collector.get("/metrics").body.decode())


class Spellings(ReconTest):
    def test_an_approval_covers_any_order_of_nested_keys(self):
        def pay(**to):
            return {**evaluation("t", "POST", PAY, request="r"), "action": {"name": "POST", "properties": {"to": to}}}

        self.ask(pay(a=1, b=2))
        self.aalog("allow", "r", "--by", "carol")
        self.assertEqual(self.verdicts(pay(b=1, a=2), pay(b=2, a=1)), ["approval", "allow"])
        self.assertIn(SINGLE, self.post({}, "/access/v1/evaluate").json["error"])

    def test_a_label_that_is_cut_from_its_list_still_turns_the_ratchet(self):
        labels = [f"label{number}" for number in range(64)]
        for sent, after in (labels, "allow"), ([*labels, "pii"], "ratchet"):
            self.assertEqual(self.verdicts(evaluation("t", "GET", DOCS, classification=sent), mail("t")),
                             ["allow", after])
        self.assert_clean_audit()


class Batches(ReconTest):
    def batch(self, items, semantic=None, task="t"):
        body = {**evaluation(task, "GET", DOCS), "evaluations": items, "options": {"evaluations_semantic": semantic}}
        return self.ask(body, BATCH)["evaluations"]

    def test_items_take_defaults_and_each_binds_the_next(self):
        answers = self.batch([{}, {"resource": {"type": "uri"}}, 7, {"resource": {"type": "uri", "id": REPORT}},
                              {"subject": None}, *[mail("t")] * 4])
        self.assertEqual(list(map(verdict, answers)),
                         ["allow", "error", "error", "allow", "ratchet", "allow", "allow", "allow", "limit"])
        self.assertEqual(answers[1]["context"], {"error": {"status": 400, "message": '"resource.id" is missing'}})
        self.assertEqual(len(self.decisions()), 7)
        self.assert_clean_audit()

    def test_what_follows_an_early_stop_is_not_decided(self):
        denied, read = {"action": {"name": "PUT"}}, {"resource": {"type": "uri", "id": REPORT}}
        for semantic, items, wanted in [("deny_on_first_deny", [{}, denied, read], ["allow", "not-granted"]),
                                        ("deny_on_first_deny", [{"action": {}}, read], ["error"]),
                                        ("permit_on_first_permit", [denied, {}, read], ["not-granted", "allow"]),
                                        ("execute_all", [denied, {}, denied], ["not-granted", "allow", "not-granted"])]:
            self.assertEqual(list(map(verdict, self.batch(items, semantic))), wanted, semantic)
        self.assertEqual(len(self.rows("query", "--component", "engine")), 7)

    def test_without_items_it_is_a_single_evaluation(self):
        for more in {}, {"evaluations": []}:
            self.assertEqual(self.verdicts({**evaluation("t", "GET", DOCS), **more}, path=BATCH), ["allow"])
        self.assertEqual(self.verdicts({**evaluation("t", "GET", DOCS), "evaluations": 7, "options": 7}), ["allow"])
        self.assertEqual(len(self.batch([{}] * 1000)), 1000)


class Protocol(ReconTest):
    def test_a_refused_request_says_why_and_changes_nothing(self):
        good = evaluation("t", "GET", REPORT)
        text = json.dumps(good)
        malformed = [
            ("", "not a JSON object"), ("[]", "not a JSON object"), (text[:-1], "not JSON"), (text * 2, "text after"),
            (text.replace('"id": "t"', '"id": "x", "\\u0069d": "t"'), "repeats a key"),
            (text.encode().replace(b"GET", b"G\xffT"), "not well-formed"),
            ({**good, "subject": None}, '"subject" is missing'), ({**good, "action": "GET"}, '"action" must be'),
            ({**good, "resource": {"id": REPORT}}, '"resource.type" is missing'),
            ({**good, "context": []}, '"context" must be'), (evaluation(7, "GET", REPORT), '"subject.id" must be'),
            (evaluation("t", "", REPORT), '"action.name" must be'),
            ({**good, "action": {"name": "GET", "properties": 1}}, '"action.properties" must be'),
            (evaluation("t", "GET", REPORT, "peek"), '"effect" must be one of'),
            (evaluation("t", "GET", REPORT, bytes_out=-1), '"bytes_out" must be'),
            (evaluation("t", "GET", REPORT, recipient=["a", "b"]), '"recipient" must be'),
        ]
        cases = [(400, cause, body, {"path": path}) for body, cause in malformed for path in (SINGLE, BATCH)] + [
            (400, '"evaluations" must be', {**good, "evaluations": {}}, {"path": BATCH}),
            (400, "execute_all", {"evaluations": [good], "options": {"evaluations_semantic": "x"}}, {"path": BATCH}),
            (413, "1000 evaluations", {**good, "evaluations": [{}] * 1001}, {"path": BATCH}),
            (413, "defaults", {**good, "context": {"x": "y" * 9000}, "evaluations": [{}] * 200}, {"path": BATCH}),
            (413, "1048576", "", {"headers": {"Content-Length": "1048577"}}),
            (400, "content-type", good, {"headers": {"Content-Type": "text/plain"}}),
            (415, "compressed", good, {"headers": {"Content-Encoding": "gzip"}}),
            (401, "send a token", good, {"token": ""}), (401, "unknown", good, {"token": "wrong"}),
            (403, "engine", good, {"token": self.add_token("laptop", components=["harness", "network"])}),
            (403, "queries", good, {"token": self.add_token("reader", "--read", components=[])}),
        ]
        before = self.stored()
        for status, cause, body, options in cases:
            reply = self.post(body, **{**options, "headers": {"X-Request-ID": "a <b>", **options.get("headers", {})}})
            self.assertEqual((reply.status, reply.headers["X-Request-ID"]), (status, "a <b>"), cause)
            self.assertIn(cause, reply.json["error"])
        for request_id in "x" * 1025, b"a\xc2\x9bb":
            reply = self.post(good, headers={"X-Request-ID": request_id})
            self.assertEqual((reply.status, reply.headers["X-Request-ID"]), (400, None))
        self.assertEqual(self.stored(), before)
        reply = self.post(b"\xef\xbb\xbf" + json.dumps(good, indent=1).replace("\n", "\r\n").encode(),
                          headers={"X-Request-ID": "1"})
        self.assertEqual((reply.json["decision"], reply.headers["X-Request-ID"]), (True, "1"))

    def test_discovery_names_no_host_that_a_client_chose(self):
        def discover(collector, host):
            return collector.get("/.well-known/authzen-configuration", token="", headers={"Host": host}).json

        url, local = self.collector.url, f"localhost:{self.collector.port}"
        self.assertEqual(discover(self.collector, "evil.example"), {
            "policy_decision_point": url, "access_evaluation_endpoint": url + SINGLE,
            "access_evaluations_endpoint": url + BATCH})
        self.assertEqual(discover(self.collector, local)["policy_decision_point"], "http://" + local)
        self.collector.stop()
        public = self.serve(config="[serve]\npublic_url = https://aalog.example/\n")
        self.assertEqual(discover(public, local)["access_evaluation_endpoint"], "https://aalog.example" + SINGLE)
        for wrong in "aalog.example", "https://", "https://u:p@aalog.example":
            config = self.write("wrong.ini", f"[serve]\npublic_url = {wrong}\n")
            self.assertIn("public_url", self.aalog("serve", "--check", "--config", config, status=2).stderr)


class LimitedTokens(ReconTest):
    def test_another_task_is_as_an_unknown_one_and_is_not_touched(self):
        self.register({**RECON, "name": "ours"})
        self.start("own", tenant="acme", principal="Bob@example.com", template="ours")
        self.start("theirs", tenant="globex")
        self.report({"kind": "credential", "task": "theirs", "credential": "login", "key": "k"})
        subjects = [("later", "task"), ("t", "task"), ("theirs", "task"), ("none", "credential"),
                    ("login", "credential")]
        for flag, value in ("tenant", "acme"), ("principal", "bob@example.com"), ("template", "ours"):
            token = self.add_token(flag, f"--{flag}", value, components=["engine"])
            self.assertEqual(self.verdicts(evaluation("own", "GET", DOCS), token=token), ["allow"])
            answers = [self.ask(evaluation(name, "GET", REPORT, subject_type=kind, request="r"), token=token)
                       for name, kind in subjects]
            self.assertFalse(answers[0]["decision"] or answers[3]["decision"])
            self.assertEqual(answers, [answers[0]] * 3 + [answers[3]] * 2)
        self.start("later")
        denied = self.decisions("--decision", "deny")
        self.assertEqual([(row["attrs"]["subject"], row["attrs"]["subject_type"]) for row in denied], subjects * 3)
        self.assertEqual({row.get("task") for row in denied}, {None})
        self.assertEqual(self.verdicts(*(evaluation(task, "GET", DOCS) for task in ("t", "theirs", "later"))),
                         ["allow"] * 3)
        self.assert_clean_audit()

    def test_a_token_keeps_to_its_templates(self):
        self.register({**RECON, "name": "ours"})
        self.add_token("team", "--template", "ours", "--template", "recon2")
        token = self.aalog("token", "rotate", "team").stdout.strip()
        start = {"time": time.time(), "kind": "task.start", "component": "harness", "task": "new"}
        reply = self.collector.send([{**start, "template": "recon"}, {**start, "template": "ours"}], token=token).json
        self.assertEqual((reply["accepted"], reply["errors"]),
                         (1, [{"line": 1, "message": "the token is limited to other templates"}]))
        replies = [self.collector.get("/v1/templates/" + name, token=token) for name in ("ours", "recon", "recon2")]
        self.assertEqual([reply.status for reply in replies], [200, 403, 404])
        self.assertNotIn(b"recon", replies[2].body)
        self.assertIn("ours, recon2", self.aalog("token", "list").stdout)
        self.assertIn("recon2", json.dumps(self.one("query", "--kind", "log.admin", "--operation", "token.rotate")))
        self.aalog("token", "add", "reader", "--read", "--template", "ours", status=2)

        # A version without the limit looks a secret up by its hash in lower case.
        path = self.log / "tokens.json"
        entries = json.loads(path.read_text())
        hashes = [entries[1]["sha256"], entries[1]["previous"][0]["sha256"]]
        self.assertEqual(hashes, [each.upper() for each in hashes])
        entries[1]["templates"] = "ours"
        path.write_text(json.dumps(entries))
        self.assertEqual(self.collector.get("/v1/templates/recon", token=token).status, 503)
