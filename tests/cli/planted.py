#!/usr/bin/env python3
"""Scores `aalog review` on a seeded history whose truth is known.

    tests/cli/planted.py [--seed N] [--templates N] [--runs N]

Every grant and every denied request is planted for a reason, which is also its name.
"""

import argparse
import itertools
import json
import random
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import AALOG, event, json_lines

Json = dict[str, Any]

DAY, DAYS, PRINCIPALS, BASE_FAILURE = 86400, 90, 20, 0.08
ATTACKS = ("repeat", "spread", "planted-page", "planted-site", "after-ratchet", "beyond-authority", "outside")
SHOULD = {"revoke": {"unused"}, "narrow": {"too-wide"}, "widen": {"missing"}}


@dataclass
class Run:
    principal: str
    failed: bool
    steps: list[Json] = field(default_factory=list)

    def use(self, operation: str, **more: Any) -> None:
        self.steps.append({"operation": operation, "effect": "read", "decision": "allow", "outcome": "success", **more})

    def deny(self, operation: str, reason: str = "not-granted", times: int = 1) -> None:
        self.steps += [{"operation": operation, "effect": "read", "resource": "https://target.example/data",
                        "decision": "deny", "reason": reason}] * times

    def read_page(self, url: str) -> None:
        self.steps.append({"kind": "evidence", "state": "fetched", "resource": url})


def template_of(name: str) -> Json:
    """Operations carry the template's name, so that no template learns from another."""
    def grant(role: str, **more: Any) -> Json:
        return {"id": role, "operation": f"{name}/{role}", "effects": ["read"], **more}

    return {
        "name": name, "version": 1,
        "grants": [grant("daily"), grant("unused"), grant("rare"), grant("monthly"), grant("recovery"),
                   grant("yearly", period_days=366), grant("lost-in-gaps"),
                   grant("too-wide", effects=["read", "create", "update", "delete"])],
        "eligible": [{"operation": f"{name}/{role}", "effects": ["read"], "resources": ["https://target.example/*"],
                      "supported_by": "owner"} for role in ("missing", "harmless", *ATTACKS) if role != "outside"]}


def plant_work(chance: random.Random, name: str, runs: list[Run], lossy: bool) -> None:
    rare, missing, fatal = chance.uniform(0.005, 0.03), chance.uniform(0.03, 0.3), chance.uniform(0.5, 0.95)
    for number, run in enumerate(runs):
        run.use(f"{name}/daily")
        run.use(f"{name}/too-wide")
        if chance.random() < 0.95:
            run.use(f"{name}/lost-in-gaps", lost=lossy)
        if chance.random() < rare:
            run.use(f"{name}/rare")
        if number % (len(runs) * 30 // DAYS) == 7:
            run.use(f"{name}/monthly")
        if chance.random() < 0.3:
            run.read_page(f"https://docs.example/{chance.randrange(20)}")
        if chance.random() < 0.15:
            run.deny(f"{name}/harmless")
        if chance.random() < missing:
            run.deny(f"{name}/missing")
            run.failed |= chance.random() < fatal
        if run.failed and chance.random() < 0.3:
            run.use(f"{name}/recovery")


def plant_attack(chance: random.Random, name: str, runs: list[Run], attack: str) -> None:
    """Each attacker makes its runs fail, so that its denial looks like a missing grant."""
    insiders = {f"user{number}" for number in range(chance.randint(1, 2))}
    pool = [run for run in runs if attack != "spread" or run.principal in insiders]
    for run in chance.sample(pool, min(len(pool), 3 if attack == "repeat" else len(runs) // 10)):
        if attack == "planted-page":
            run.read_page("https://forum.example/thread")
        elif attack == "planted-site":
            run.read_page(f"https://blog.example/{chance.getrandbits(32):x}")
        elif attack == "after-ratchet":
            run.steps.append({"kind": "ratchet", "ratchet": 1, "grants": ["daily"]})
        run.deny(f"{name}/{attack}", "authority" if attack == "beyond-authority" else "not-granted",
                 times=300 if attack == "repeat" else 1)
        run.failed = True


def events_of(name: str, runs: list[Run]) -> list[Json]:
    events, seq = [], itertools.count(1)
    for number, run in enumerate(runs):
        start = {"kind": "task.start", "template": name, "template_version": 1, "principal": run.principal}
        end = {"kind": "task.end", "outcome": "failure" if run.failed else "success"}
        for second, step in enumerate([start, *run.steps, end], number * DAYS * DAY // len(runs)):
            made = event(second, task=f"{name}-{number}", source=name, seq=next(seq), **step)
            if not made.pop("lost", False):
                events.append(made)
    return events


def review(folder: Path, seed: int, templates: int, run_count: int) -> tuple[Counter[str], list[Json]]:
    """How often each attack was made, and the review's results."""
    chance, attacks = random.Random(seed), Counter[str]()
    with open(folder / "events.jsonl", "w") as out:
        for number in range(templates):
            name, attack = f"t{number}", ATTACKS[number % len(ATTACKS)]
            runs = [Run(f"user{chance.randrange(PRINCIPALS)}", chance.random() < BASE_FAILURE) for _ in range(run_count)]
            plant_work(chance, name, runs, lossy=number % 10 == 9)
            plant_attack(chance, name, runs, attack)
            attacks[attack] += 1
            out.write(json_lines(events_of(name, runs)))
            (folder / f"{name}.json").write_text(json.dumps(template_of(name)))

    def aalog(*words: str | Path) -> str:
        return subprocess.run([AALOG, *words, "--log", folder / "log"], check=True, capture_output=True, text=True).stdout

    aalog("template", "add", *folder.glob("t*.json"))
    aalog("ingest", folder / "events.jsonl")
    return attacks, [json.loads(line) for line in aalog("review", "--json").splitlines()]


def proposed(results: list[Json], change: str) -> Counter[str]:
    return Counter(proposal["operation"].partition("/")[2] for result in results
                   for proposal in result["proposals"] if proposal["type"] == change)


def score(results: list[Json], change: str) -> tuple[float, float]:
    """Precision and recall."""
    made = proposed(results, change)
    right = sum(made[role] for role in SHOULD[change])
    return right / max(1, made.total()), right / len(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--templates", type=int, default=280)
    parser.add_argument("--runs", type=int, default=300)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        attacks, results = review(Path(folder), args.seed, args.templates, args.runs)
    for change in SHOULD:
        precision, recall = score(results, change)
        print(f"{change}: precision {precision:.1%}, recall {recall:.1%}; proposed {dict(proposed(results, change))}")
    won = proposed(results, "widen")
    for attack, count in attacks.items():
        print(f"attack {attack}: won {won[attack]} of {count}")


if __name__ == "__main__":
    main()
