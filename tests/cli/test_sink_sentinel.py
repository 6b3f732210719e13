"""The Sentinel sink against a stand-in for Microsoft's token endpoint and Logs Ingestion API."""

from harness import ROOT, event
from receivers import ReceiverTest, Sentinel, indexes


class SentinelTest(ReceiverTest):
    def setUp(self):
        super().setUp()
        self.sentinel = Sentinel()
        self.server = self.listen(self.sentinel)
        self.url = Sentinel.url(self.server)
        self.aalog("ingest", ROOT / "examples" / "reconciliation.jsonl")
        self.size = len(self.rows("export"))

    def assert_nothing_lost(self):
        self.assertEqual((self.cursor()["next"], self.cursor()["set_aside"]), (0, 0))

    def test_rows_are_the_ocsf_events_and_fit_the_rule(self):
        self.aalog("template", "add", ROOT / "examples" / "nightly-reconciliation.json")
        self.ingest([event(kind="gap", until=1772323300), event(operation="x", attrs={"would_deny": "not-granted"}),
                     event(operation="read", resource="s3://b/k"), event(component="network", resource="ftp://h/p"),
                     *(event(n, operation="pad", resource="r" * 500) for n in range(900))])
        self.once(self.url)
        exported = self.rows("export", "--format", "ocsf")
        self.assertEqual(self.sentinel.rows[:-1], [
            {"TimeGenerated": item["unmapped"]["time"], **{key: item[key] for key in item.keys() - {"time"}}}
            for item in exported])
        self.assertEqual(self.sentinel.dropped, {"time"})
        self.assertEqual(self.sentinel.issued, 1)
        self.assertLessEqual(max(len(request.body) for request in self.server.requests), 1_000_000)

    def test_a_huge_record_is_shortened_before_azure_would_truncate_it(self):
        self.ingest([event(operation="wide", attrs={f"k{n}": "v " * 1000 for n in range(60)})])
        self.once(self.url)
        self.assertEqual(self.sentinel.dropped, {"time"})
        self.assertGreater(self.sentinel.rows[self.size]["unmapped"]["shortened_from"], 120_000)

    def test_a_revoked_token_is_replaced_and_never_shown(self):
        def revoke_first(request):
            self.sentinel.valid.discard("Bearer access-token-1")
            return self.sentinel(request)

        self.server.answer = revoke_first
        done = self.aalog("forward", "--to", self.url, "--once")
        self.assertIn("InvalidToken", done.stderr)
        self.assertNotIn("access-token", done.stderr)
        self.assertEqual((self.sentinel.issued, indexes(self.sentinel.rows)), (2, list(range(self.size))))

    def test_a_token_is_renewed_before_it_expires(self):
        self.sentinel.life = 1
        self.server.answer = lambda request: ((429, {}, {"Retry-After": 1}) if len(self.server.requests) == 2
                                              else self.sentinel(request))
        self.once(self.url)
        self.assertEqual(self.server.requests[3].headers["Authorization"], "Bearer access-token-2")

    def test_a_wrong_secret_is_named_and_not_shown(self):
        said = self.fails(self.url, AALOG_SENTINEL_SECRET="wrong secret~1")
        self.assertIn("cannot get an access token: HTTP 401: invalid_client: AADSTS7000215", said)
        self.assertNotIn("secret~1", said + self.cursor()["last_error"])
        self.assert_nothing_lost()

    def test_a_wrong_stream_is_named_and_sets_nothing_aside(self):
        self.assertIn("InvalidStream", self.fails(self.url.replace("Custom-Aalog", "Custom-Other")))
        self.assert_nothing_lost()

    def test_only_the_apis_own_acceptance_counts(self):
        self.server.answer = lambda request: self.sentinel(request) if "token" in request.path else (200, b"Welcome")
        self.assertIn("not an acceptance", self.fails(self.url))
        self.assert_nothing_lost()

    def test_an_authorization_header_takes_the_place_of_the_login(self):
        self.sentinel.valid.add("Bearer managed")
        self.once(self.url.partition("?")[0] + "?api-version=2023-01-01", "--headers-env", "HEADERS",
                  HEADERS="Authorization: Bearer managed", AALOG_SENTINEL_SECRET="")
        self.assertEqual((self.sentinel.issued, len(indexes(self.sentinel.rows))), (0, self.size))

    def test_headers_do_not_go_to_the_token_endpoint(self):
        self.once(self.url, "--headers-env", "HEADERS", HEADERS="X-Gateway-Key: k3y-value")
        self.assertEqual({("token" in request.path, request.headers["X-Gateway-Key"])
                          for request in self.server.requests}, {(True, None), (False, "k3y-value")})

    def test_wrong_settings_are_named(self):
        stream, _, options = self.url.partition("?")
        for url, secret, cause in ((stream, "s", "tenant=ID"), (self.url, "", "AALOG_SENTINEL_SECRET"),
                                   (f"sentinel+{self.server.url}?{options}", "s", "dataCollectionRules"),
                                   (self.url + "&tenant_id=x", "s", "no option 'tenant_id'"),
                                   (self.url.replace("tenant=", "tenant=../"), "s", "tenant=ID"),
                                   (self.url.replace("authority=http", "authority=ftp"), "s", "authority")):
            self.assertIn(cause, self.fails(url, status=2, AALOG_SENTINEL_SECRET=secret))
        self.assertEqual(self.server.requests, [])
