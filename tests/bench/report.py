"""Figures and verdicts as Markdown."""

import os
import platform
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from measure import Failure, run

MIB = 1024 * 1024


def hardware(folder: Path) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1024 / MIB
    file_system = run(["df", "--output=fstype", folder]).output.split()[-1]
    return (f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
            f"{memory:.0f} GiB, {file_system}, Linux {platform.release()}")


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def rate(events: int, seconds: float) -> str:
    return f"{duration(seconds)}, {events / seconds:,.0f}/s"


def mebibytes(size: float) -> str:
    return f"{size / MIB:,.1f} MiB"


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row appears as soon as it is measured."""
    print(f"\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def exit_on_failure(main: Callable[[], None]) -> None:
    try:
        main()
    except Failure as failure:
        sys.exit(f"{Path(sys.argv[0]).name}: {failure}")
