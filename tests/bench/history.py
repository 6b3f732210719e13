"""The generated history, and the flags that choose it."""

import argparse
import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parents[2]
GENERATE = Path(os.environ.get("GENERATE", ROOT / "build/tests/bench/generate")).resolve()

Shape = Literal["usual", "sprawling"]


@dataclass(frozen=True)
class History:
    events: int
    file: Path
    templates: list[Path]


def generate(folder: Path, events: int, seed: int, shape: Shape) -> History:
    file = folder / f"{shape}-{events}.jsonl"
    templates = folder / "templates"
    templates.mkdir(exist_ok=True)
    with open(file, "wb") as out:
        subprocess.run([GENERATE, str(events), str(seed), shape, templates], stdout=out, check=True)
        os.fsync(out.fileno())  # or the first contender would wait for this file's writes
    return History(events, file, sorted(templates.iterdir()))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_flags(description: str | None, events: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--events", type=positive, default=events)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=positive, default=5, help="timed runs, after one warm-up")
    parser.add_argument("--folder", type=Path, default=ROOT / "build",
                        help="on the disk to measure; nothing is left there (default: build)")
    return parser.parse_args()


@contextlib.contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bench-", dir=parent) as folder:
        yield Path(folder).resolve()
