import itertools
from math import comb

from harness import LogTest, event

RATES = "https://fx.example/rates/"
EUR, USD = RATES + "EUR", RATES + "USD"
serials = itertools.count()


def denied(resource=EUR, **fields):
    return {"operation": "GET", "effect": "read", "resource": resource, "decision": "deny", **fields}


def read(resource, **fields):
    return {"kind": "evidence", "state": "fetched", "resource": resource, **fields}


def runs(count, *steps, outcome="failure", **start):
    """Runs on successive days, each for another principal. `{}` in a text becomes a number unique to the run."""
    events = []
    for day in range(count):
        serial, at = next(serials), day * 86400
        rows = [{"kind": "task.start", "component": "broker", "template": "t", "principal": "user{}", **start},
                *steps, {"kind": "task.end", "component": "broker", "outcome": outcome}]
        events += [event(at + second, task=f"task{serial}", **{key: text.format(serial) for key, text in row.items()})
                   for second, row in enumerate(rows)]
    return events


def fine(count=40, *steps, **start):
    return runs(count, *steps, outcome="success", **start)


class WideningTest(LogTest):
    def review(self, events):
        eligible = [{"operation": "GET", "resources": [RATES + "*"], "supported_by": "treasury"}]
        self.aalog("template", "add", self.write("t.json", {"name": "t", "version": 1, "grants": [], "eligible": eligible}))
        self.ingest(events)
        return self.one("review")

    def expect(self, events, granted=(), withheld=()):
        result = self.review(events)
        self.assertEqual([name for row in result["proposals"] for name in row["resources"]], list(granted))
        self.assertEqual({row["reason"] for row in result["withheld"]}, set(withheld))
        return result

    def test_the_p_value_is_exact_and_corrected(self):
        events = fine() + runs(3) + runs(7, denied()) + fine(1, denied()) + fine(6, denied(USD))
        evidence = self.expect(events, [EUR], ["not-correlated"])["proposals"][0]["evidence"]
        exact = sum(comb(8, hits) * comb(43, 10 - hits) for hits in (7, 8)) / comb(51, 10)
        self.assertAlmostEqual(evidence["p_value"] / exact, 1)
        self.assertAlmostEqual(evidence["corrected_p_value"] / exact, 2)
        self.assertEqual(evidence["table"]["denied"], {"failed": 7, "successful": 1})

    def test_children_of_one_task_count_once(self):
        self.expect(fine() + runs(9, denied(), parent_task="root"), withheld=["too-few-runs"])

    def test_two_principals_of_many(self):
        self.expect(fine() + runs(9, denied(), principal="a") + runs(9, denied(), principal="b") + runs(1, denied()),
                    withheld=["concentrated"])

    def test_the_only_principal(self):
        self.expect(fine(principal="a") + runs(5, denied(), principal="a"), [EUR])

    def test_planted_text_with_varied_paths_and_decoys(self):
        page = read("https://evil.example/{}")
        self.expect(fine() + fine(2, page) + runs(9, page, denied()) + runs(1, denied()),
                    withheld=["follows-untrusted-content"])

    def test_planted_text_known_by_its_digest(self):
        self.expect(fine() + runs(9, read("https://h{}.example/", digest="d"), denied()),
                    withheld=["follows-untrusted-content"])

    def test_harmless_reading(self):
        docs = read("https://docs.example/")
        self.expect(fine(40, docs) + runs(6, docs, read("https://a.example/", trust="trusted"),
                                          read("https://b.example/", component="model"), denied(),
                                          read("https://later.example/")), [EUR])

    def test_every_run_denied_after_untrusted_content(self):
        self.expect(runs(9, read("https://h{}.example/"), denied()), withheld=["follows-untrusted-content"])

    def test_every_run_denied_and_none_failed(self):
        self.expect(fine(9, denied()), withheld=["not-correlated"])

    def test_nothing_rides_on_an_honest_need(self):
        self.expect(fine() + runs(9, denied()) + runs(1, *[denied(f"{RATES}{n}") for n in range(900)])
                    + runs(8, denied(USD), principal="a") + runs(8, denied(RATES + "x{}"), principal="a"),
                    [EUR], ["concentrated"])

    def test_a_new_resource_in_each_run_gets_the_pattern(self):
        self.expect(fine() + runs(6, denied(RATES + "{}")), [RATES + "*"])

    def test_rare_resources_share_a_need(self):
        self.expect(fine() + runs(3, denied()) + runs(3, denied(USD)) + runs(1, denied(RATES + "x")),
                    [EUR, USD], ["too-few-runs"])

    def test_a_recipient_needs_its_own_support(self):
        result = self.expect(fine() + runs(6, denied(recipient="#fx")) + runs(1, denied(recipient="#x")),
                             [EUR], ["too-few-runs"])
        self.assertEqual(result["proposals"][0]["recipients"], ["#fx"])

    def test_friction_is_shown_apart(self):
        [row] = self.expect(runs(6, *[denied(reason="ratchet")] * 2), withheld=["ratchet"])["friction"]
        self.assertEqual((row["resource"], row["denials"], row["runs"]["failed"]), (EUR, 12, 6))


class Steering(LogTest):
    review = WideningTest.review

    def reasons(self, events):
        result = self.review(events)
        return result["proposals"], {change["reason"] for change in result["withheld"]}

    def test_decoys_that_succeed_do_not_hide_one_principal(self):
        events = fine() + runs(6, denied(), principal="evil") + fine(2, denied())
        self.assertEqual(self.reasons(events), ([], {"concentrated"}))

    def test_text_that_a_parent_read_reaches_its_child(self):
        children = runs(8, denied(), parent_task="parent{}")
        parents = [event(child["time"] - event()["time"], task=child["parent_task"], **read("https://evil.example/x"))
                   for child in children if "parent_task" in child]
        self.assertEqual(self.reasons(fine() + children + parents), ([], {"follows-untrusted-content"}))

    def test_padding_hides_nothing_that_a_parent_read(self):
        children = runs(8, denied(), parent_task="parent{}")
        pages = [read("https://docs.example/" + "a/" * 900, trust="trusted")] * 20 + [read("https://evil.example/x")]
        parents = [event(child["time"] - event()["time"], task=child["parent_task"], **page)
                   for child in children if "parent_task" in child for page in pages]
        self.assertEqual(self.reasons(fine() + children + parents), ([], {"follows-untrusted-content"}))
