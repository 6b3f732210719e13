#!/usr/bin/env python3
"""The time that `aalog mcp` adds to a call, with its records on the disk of FOLDER.

    tests/bench/mcp_latency.py [FOLDER]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
AALOG = os.environ.get("AALOG", str(ROOT / "build" / "aalog"))
SERVER = [sys.executable, str(ROOT / "tests" / "cli" / "mcp_standin.py")]
CALLS = 2000
TEMPLATE = {"name": "bench", "version": 1, "grants": [
    {"id": "read", "operation": "read_text_file", "resources": ["file:///srv/*"]}]}


def round_trips(command: list[str]) -> list[float]:
    """Milliseconds for each call, one at a time."""
    times = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        assert peer.stdin and peer.stdout
        for number in range(CALLS):
            line = json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {
                "name": "read_text_file", "arguments": {"path": f"/srv/{number}"}}})
            start = time.perf_counter()
            print(line, file=peer.stdin, flush=True)
            answer = peer.stdout.readline()
            times.append((time.perf_counter() - start) * 1000)
            assert not json.loads(answer)["result"]["isError"], answer
    return times


def main() -> None:
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if len(sys.argv) > 1 else ".") as scratch:
        log = ["--log", f"{scratch}/log"]
        template = Path(scratch, "bench.json")
        template.write_text(json.dumps(TEMPLATE))
        subprocess.run([AALOG, "template", "add", *log, template], check=True, capture_output=True)
        direct = statistics.median(round_trips(SERVER))
        for name, flags in (("record", []), ("enforce", ["--enforce"])):
            times = round_trips([AALOG, "mcp", *log, "--template", "bench", "--task", name, *flags,
                                 "--", *SERVER])
            print(f"{name}: adds {statistics.median(times) - direct:.2f} ms at the median, and "
                  f"{statistics.quantiles(times, n=100)[98] - direct:.2f} ms at the 99th percentile")


if __name__ == "__main__":
    main()
