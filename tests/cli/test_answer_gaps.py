"""Every answer names pruned periods, silent sources and sampling."""

from harness import LogTest, event
from serving import ServeTest

HOUR = 3600


def at(hour):
    return f"2026-03-01T{hour:02}:00:00.000000Z"


def call(second, **fields):
    return event(second, **{"task": "t", "principal": "ann", "effect": "read", "decision": "allow",
                            "resource": "db:x", "source": "agent", **fields})


class Gaps(LogTest):
    def gaps(self, kind, *words):
        return [gap for gap in self.rows(*words)[0]["gaps"] if gap["type"] == kind]

    def assert_in_every_answer(self, kind, words):
        for question in (["behalf", "ann"], ["resource", "db:x"], ["resource", "db:x", "--then"], ["task", "t"]):
            self.assertEqual(len(self.gaps(kind, *question)), 1, question)
            self.assertIn(words, self.aalog(*question).stdout)
        for question in (["behalf", "ann", "--html", "-"], ["behalf", "ann", "--csv"], ["task", "t", "--html", "-"],
                         ["coverage"]):
            self.assertIn(words, self.aalog(*question).stdout)
        for question in (["tasks"], ["query"], ["sql", "SELECT * FROM events LIMIT 1"]):
            self.assertIn(words, self.aalog(*question).stderr)


class Pruned(Gaps):
    def prune(self, *events):
        self.ingest(events)
        self.aalog("prune", "--before", "now")

    def test_every_answer_names_it_once(self):
        self.prune(call(HOUR, task="old"))
        self.prune(call(2 * HOUR, task="older"))
        self.ingest([call(0)])
        self.assert_in_every_answer("pruned", "2 records from 2026-03-01 01:00:00Z to 2026-03-01 02:00:00Z were pruned")

    def test_it_goes_by_the_records_times_not_by_their_receipt(self):
        self.prune(call(HOUR), call(2 * HOUR))
        self.prune(call(0, time="2090-01-01T00:00:00Z"))
        for period, count in ((["--until", at(1)], 0), (["--since", at(2), "--until", at(3)], 1),
                              (["--since", at(3), "--until", "2089-01-01"], 0), (["--since", "2089-01-01"], 1)):
            self.assertEqual(len(self.gaps("pruned", "behalf", "ann", *period)), count, period)

    def test_pruned_records_were_not_searched(self):
        self.prune(call(0), call(1), call(2))
        self.assertRegex(self.aalog("behalf", "ann").stderr, r"searched 1 record in .* \(not the 3 pruned\)")

    def test_strict_coverage_counts_it_only_with_since(self):
        self.prune(call(HOUR))
        self.aalog("coverage", "--strict")
        self.aalog("coverage", "--strict", "--since", at(0), status=1)
        self.aalog("coverage", "--strict", "--since", at(2))


class Silent(Gaps):
    def expect(self, source):
        (self.log / "aalog.ini").write_text(f"[coverage]\nexpect = {source}\n")

    def silences(self, since, until):
        found = self.gaps("silence", "behalf", "ann", "--since", at(since), "--until", at(until))
        return [(gap.get("time"), gap["until"]) for gap in found]

    def test_every_answer_names_a_source_that_never_reported(self):
        self.ingest([call(0)])
        self.expect("proxy")
        self.assert_in_every_answer("silence", "proxy is expected, but was never heard")

    def test_one_gap_covers_the_silences_of_the_period(self):
        alive = [second for hour in (2, 6, 9) for second in range(hour * HOUR, (hour + 1) * HOUR + 1, 600)]
        self.ingest([call(second, source="proxy", tenant=f"tenant-{second}") for second in alive])
        self.expect("proxy")
        self.assertEqual(self.silences(6, 7), [])
        self.assertEqual(self.silences(4, 5), [(at(3), at(6))])
        self.assertEqual(self.silences(2, 10), [(at(3), at(9))])
        self.assertEqual(self.silences(0, 1), [(None, at(2))])

    def test_slow_heartbeats_are_no_silence(self):
        self.ingest([event(hour * HOUR, "heartbeat", source="proxy") for hour in (0, 4, 8, 12)])
        self.expect("proxy")
        self.assertEqual(self.silences(5, 6), [])

    def test_a_broken_configuration_stops_only_those_who_name_it(self):
        self.ingest([call(0)])
        (self.log / "aalog.ini").write_text("[nonsense]\n")
        self.assertIn("cannot tell whether an expected source was silent", self.aalog("behalf", "ann").stderr)
        self.aalog("behalf", "ann", "--config", self.log / "aalog.ini", status=2)
        other = self.write("other.ini", "[coverage]\nexpect = proxy\n")
        self.assertEqual(len(self.gaps("silence", "behalf", "ann", "--config", other)), 1)


def sampled(hour, share):
    return event(hour * HOUR, "gap", source="agent", until=at(hour + 1), attrs={"sampled": share})


class Sampled(Gaps):
    def test_a_source_has_one_gap_from_its_first_hour_to_its_last(self):
        self.ingest([sampled(5, "0.1"), call(HOUR + 1), sampled(1, "0.25")])
        self.assert_in_every_answer("sampled", "kept as few as 10% of its traces")
        (gap,) = self.one("coverage")["gaps"]
        self.assertEqual((gap["source"], gap["time"], gap["until"], gap["share"]), ("agent", at(1), at(6), 0.1))

    def test_it_excludes_no_run_from_a_review(self):
        template = {"name": "job", "version": 1, "grants": [{"id": "all", "operation": "*"}]}
        self.aalog("template", "add", self.write("job.json", template))
        self.ingest([sampled(0, "0.5"), event(1, "task.start", "broker", task="t", template="job", template_version=1),
                     call(2, operation="get"), event(3, "task.end", "broker", task="t", outcome="success")])
        self.assertEqual(self.one("review")["runs"]["successful"], 1)
        self.ingest([sampled(0, "some")])
        self.assertEqual(self.one("review")["runs"]["excluded"], 1)


class Remote(Gaps, ServeTest):
    def test_a_tenant_learns_only_the_periods(self):
        self.ingest([call(0, tenant="acme"), call(1, tenant="globex")])
        self.aalog("prune", "--before", "now")
        (self.log / "aalog.ini").write_text("[coverage]\nexpect = globex-proxy\n")
        secret = self.add_token("acme", "--read", "--tenant", "acme", components=())
        remote = ("--server", self.serve().url, "--token-file", self.write("token", secret))
        gaps = self.one("behalf", "ann", *remote)["gaps"]
        self.assertEqual([(gap["type"], gap.get("source"), gap.get("count")) for gap in gaps],
                         [("silence", None, None), ("pruned", None, None)])

    def test_a_server_expects_what_its_own_configuration_does(self):
        self.ingest([call(0)])
        secret = self.add_token("soc", "--read", components=())
        collector = self.serve("--config", self.write("service.ini", "[coverage]\nexpect = proxy\n"))
        remote = ("--server", collector.url, "--token-file", self.write("token", secret))
        self.assertEqual([gap["source"] for gap in self.gaps("silence", "behalf", "ann", *remote)], ["proxy"])
