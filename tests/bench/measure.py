"""Times whole processes, and watches their heaps."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Command = Sequence[str | Path]
Key = TypeVar("Key")

FINE, FINDING = 0, 1
SAMPLE_SECONDS = 0.004


class Failure(Exception):
    """A program failed or answered wrongly, so its figures mean nothing."""


@dataclass(frozen=True)
class Timed:
    seconds: float
    output: str


@dataclass(frozen=True)
class Watched:
    seconds: float
    heap: int  # bytes, at the peak


def check_status(command: Command, status: int, worst: int, complaint: bytes) -> None:
    if not FINE <= status <= worst:
        raise Failure(f"{' '.join(map(str, command))} exited with {status}: "
                      f"{complaint.decode(errors='replace').strip()}")


def run(command: Command, worst: int = FINE) -> Timed:
    start = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    seconds = time.perf_counter() - start
    check_status(command, done.returncode, worst, done.stderr)
    return Timed(seconds, done.stdout.decode())


def heap_of(process: int) -> int:
    """Anonymous memory only: the pages of a mapped file are the kernel's to take back."""
    found = re.search(r"^RssAnon:\s+(\d+) kB", Path(f"/proc/{process}/status").read_text(), re.M)
    return int(found[1]) * 1024 if found else 0


def watch(command: Command, worst: int = FINE, output: Path = Path(os.devnull)) -> Watched:
    with open(output, "wb") as out, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=errors) as child:
            peak = 0
            while child.poll() is None:
                peak = max(peak, heap_of(child.pid))
                time.sleep(SAMPLE_SECONDS)
        seconds = time.perf_counter() - start
        errors.seek(0)
        check_status(command, child.returncode, worst, errors.read())
    return Watched(seconds, peak)


def race(contenders: Mapping[Key, Callable[[], float]], rounds: int) -> dict[Key, float]:
    """Each one's median after a warm-up. They take turns, so that a busy spell hurts all alike."""
    laps = [{key: lap() for key, lap in contenders.items()} for _ in range(1 + rounds)]
    return {key: statistics.median(lap[key] for lap in laps[1:]) for key in contenders}
