"""The main job on real agent runs: WorkBench's, as the shared score-review tool writes them."""

import json
import re
import subprocess
import sys
from collections import Counter

import peers
from harness import AALOG, LogTest

# What `behalf` must say of every principal, worked out from the input alone.
BEHALF_IN_JQ = """
  map(select(.kind != "task.end")) | group_by(.task)
  | map({principal: (.[] | select(.kind == "task.start") | .principal),
         actions: map(select(.kind == "action"))})
  | group_by(.principal)[] | [.[].actions[]] as $actions
  | {principal: .[0].principal, tasks: length,
     denied: ($actions | map(select(.decision == "deny")) | length),
     effects: ($actions | map(select(.decision == "allow")) | group_by(.effect)
               | map({key: .[0].effect, value: length}) | from_entries)}
"""


def score_review(*words):
    return subprocess.run([sys.executable, peers.shared("tools/score-review"), *words],
                          check=True, stdout=subprocess.PIPE, text=True).stdout


def texts_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


class History(LogTest):
    def setUp(self):
        super().setUp()
        score_review("--emit", self.folder)
        self.events = self.folder / "events.jsonl"
        self.aalog("template", "add", *sorted((self.folder / "templates").iterdir()))
        self.first_ingest = self.one("ingest", self.events)

    def test_everything_is_stored_once(self):
        self.assertEqual(len(self.rows("template", "list")), 69)
        again = self.one("ingest", self.events)
        self.assertEqual([(counts["accepted"], counts["duplicates"], counts["rejected"])
                          for counts in (self.first_ingest, again)],
                         [(25405, 0, 0), (0, 25405, 0)])
        self.assertTrue(self.one("verify")["ok"])

    def test_behalf_agrees_with_jq(self):
        peers.debian("jq")
        lines = subprocess.run(["jq", "--slurp", "--compact-output", BEHALF_IN_JQ, self.events],
                               check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
        totals = Counter()
        for expected in map(json.loads, lines):
            answer = self.one("behalf", expected["principal"])
            answer["effects"] = {effect: sums["actions"]
                                 for effect, sums in answer["effects"].items() if sums["actions"]}
            self.assertEqual({key: answer[key] for key in expected}, expected)
            totals.update(answer["effects"], denied=answer["denied"])
        self.assertEqual(totals, {"read": 8262, "create": 3810, "update": 1109, "delete": 974,
                                  "denied": 210})

    def test_no_payload_value_is_exported(self):
        sent = [json.loads(line) for line in self.events.read_text().splitlines()]
        payloads = [item.pop("payload") for item in sent if "payload" in item]
        elsewhere = "\n".join(set(texts_in(sent)))
        # A short or numeric value turns up by chance, in a time or a hash.
        secrets = {text for text in set(texts_in(payloads))
                   if len(text) >= 12 and re.search("[g-z]", text) and text not in elsewhere}
        self.assertGreater(len(secrets), 100, "too few values to look for")
        for name in "jsonl", "ocsf":
            lines = self.aalog("export", "--format", name).stdout.splitlines()
            self.assertGreaterEqual(len(lines), len(sent))
            exported = "\n".join(text for text in set(texts_in(list(map(json.loads, lines))))
                                 if not re.fullmatch("[0-9a-f]+", text))
            self.assertEqual([text for text in secrets if text in exported], [], name)


class Review(LogTest):
    def test_most_grants_are_removed_and_few_runs_break(self):
        for words in ["--splits", "4"], ["--splits", "4", "--seed", "100", "--disguise", "salt"]:
            report = score_review(AALOG, *words)
            ((removed, broken),) = re.findall(
                r"^aalog: ([\d.]+)% of grants removed, ([\d.]+)%", report, re.MULTILINE)
            self.assertGreaterEqual(float(removed), 59, report)
            self.assertLessEqual(float(broken), 0.5, report)
