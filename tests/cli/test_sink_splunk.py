"""The Splunk sink against a stand-in for the HTTP Event Collector."""

import collections
import itertools
import json
import re

from harness import ROOT, event
from receivers import ReceiverTest, Splunk, indexes


class SplunkTest(ReceiverTest):
    def start(self, answer, records=3):
        self.ingest([event(n, operation=f"op-{n}") for n in range(records)])
        self.server = self.listen(answer)
        return f"splunk+{self.server.url}"

    def posts(self):
        return sum(request.path.endswith("/event") for request in self.server.requests)

    def test_ack_true_posts_nothing_to_a_token_without_acknowledgements(self):
        splunk = Splunk()
        url = self.start(splunk) + "?ack=true"
        done = self.aalog("forward", "--to", url, "--once", "--retry-for", 1, status=3)
        self.assertIn("acknowledgements are off", done.stderr)
        self.assertIn("Splunk Cloud", done.stderr)
        self.assertEqual(self.posts(), 0)
        splunk.acks = True
        self.assertEqual(self.once(url)["delivered"], 3)

    def test_a_batch_that_was_taken_without_an_acknowledgement_is_not_posted_again(self):
        splunk = Splunk()
        url = self.start(lambda request: (404,) if request.path.endswith("/ack") else splunk(request), 1500)
        self.aalog("forward", "--to", url + "?ack=true", "--once", "--retry-for", 1, status=3)
        self.assertEqual((self.posts(), self.cursor()["next"]), (1, 1000))

    def test_a_failed_poll_is_repeated_and_the_batch_is_not(self):
        splunk, polls = Splunk(acks=True), itertools.count()
        self.once(self.start(lambda request: (503, {"code": 9}) if request.path.endswith("/ack") and next(polls) < 3
                             else splunk(request)))
        self.assertEqual(indexes(item["event"] for item in splunk.events), [0, 1, 2])

    def test_nothing_is_posted_again_while_the_ack_endpoint_is_out_of_reach(self):
        splunk = Splunk(acks=True)
        url = self.start(lambda request: (404,) if request.path.endswith("/ack") else splunk(request))
        done = self.aalog("forward", "--to", url, "--once", "--retry-for", 1, status=3)
        self.assertIn("asking for an acknowledgement", done.stderr)
        self.assertEqual((self.posts(), self.cursor()["next"]), (1, 0))

    def test_a_batch_that_is_never_acknowledged_is_not_delivered(self):
        splunk = Splunk(acks=True)
        url = self.start(lambda request: (200, {"acks": {"0": False}}) if request.path.endswith("/ack")
                         else splunk(request))
        self.assertIn("ack_timeout", self.fails(url + "?ack_timeout=1s"))
        self.assertEqual(self.cursor()["next"], 0)

    def test_a_sticky_balancers_cookie_is_kept(self):
        indexers, turns = [Splunk(acks=True), Splunk(acks=True)], itertools.count()

        def balance(request):
            number = int((request.headers["Cookie"] or f"={next(turns) % 2}").partition("=")[2])
            return *indexers[number](request), {"Set-Cookie": f"AWSALB={number}; Path=/"}

        self.once(self.start(balance) + "?ack=true", "--retry-for", 0)
        self.assertEqual(indexes(item["event"] for indexer in indexers for item in indexer.events), [0, 1, 2])

    def test_many_invalid_events_repeat_no_other_more_than_once(self):
        splunk = Splunk()
        splunk.is_invalid = lambda line: re.search(rb'"op-\d*5"', line)
        outcome = self.once(self.start(splunk, 300), "--retry-for", 0, status=1)
        self.assertEqual((outcome["delivered"], outcome["set_aside"]), (270, 30))
        copies = collections.Counter(indexes(item["event"] for item in splunk.events))
        self.assertEqual((len(copies), max(copies.values())), (270, 2))

    def test_the_source_type_suits_splunks_ocsf_add_on_and_the_saved_searches(self):
        splunk = Splunk()
        self.once(self.start(splunk))
        (sourcetype,) = {item["sourcetype"] for item in splunk.events}
        self.assertTrue(sourcetype.startswith("ocsf:"))
        searches = (ROOT / "examples" / "splunk-savedsearches.conf").read_text()
        self.assertEqual(searches.count(f'sourcetype="{sourcetype}"'), searches.count("search = "))

    def test_a_long_url_leaves_the_person_within_splunks_reach(self):
        self.ingest([event(component="network", operation="GET", resource="https://a.example/" + '"' * 1900, task="t",
                           decision="deny", principal="alice@example.com", actor="agent", request='"' * 1900)])
        line = self.aalog("export", "--format", "ocsf").stdout
        for key in ("actor", "metadata"):
            self.assertIn(json.dumps(json.loads(line)[key], separators=(",", ":")), line[:1000])

        searches = (ROOT / "examples" / "splunk-savedsearches.conf").read_text().partition("[aalog")[2]
        paths = re.findall(r"spath output=\w+ path=(\S+)", searches)
        self.assertEqual(len(paths), searches.count("spath"))
        for path in set(paths) - {"unmapped.revision"}:
            value = json.loads(line)
            for step in path.split("."):
                value = value[step]
            self.assertNotIsInstance(value, dict, path)
