#!/usr/bin/env python3
"""Usage: aalog export --format jsonl | check-export.py CHECKPOINT

Recomputes a checkpoint's root from an export, with none of aalog's code. The
export may be later than the checkpoint. The signature is not checked. Anyone can
put a stub in a record's place, so a later log.erase or log.prune record must
list each stub.
"""

import base64
import hashlib
import json
import sys


def node(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


if len(sys.argv) != 2:
    sys.exit(__doc__)
with open(sys.argv[1], encoding="utf-8-sig") as checkpoint:
    origin, size, signed_root = checkpoint.read().splitlines()[:3]

STUB_KEYS = ({"erased", "index", "leaf"}, {"chain", "count", "index", "nodes", "pruned"})
peaks: list[bytes] = []  # the roots of the complete subtrees so far, from the left
unlisted: dict[str, set[int]] = {"log.erase": set(), "log.prune": set()}  # the stubs' indexes
count = listed_later = 0
for line in sys.stdin.buffer:
    entry = json.loads(line)
    for kind in {"log.erase": unlisted, "log.prune": ["log.prune"]}.get(entry.get("kind"), []):
        for first, length in json.loads(entry["document"])["spans"]:
            listed = unlisted[kind].intersection(range(first, min(first + length, count)))
            unlisted[kind] -= listed
            listed_later += len(listed) if count >= int(size) else 0
    if count >= int(size):
        continue
    end, subtrees = count + 1, [hashlib.sha256(b"\x00" + line.rstrip(b"\r\n")).hexdigest()]
    if set(entry) in STUB_KEYS:
        end, subtrees = count + entry.get("count", 1), entry.get("nodes") or [entry["leaf"]]
        unlisted["log.erase" if "erased" in entry else "log.prune"].update(range(count, end))
    for subtree in subtrees:
        peaks.append(bytes.fromhex(subtree))
        count += min(count & -count or end, 1 << (end - count).bit_length() - 1)
        while len(peaks) > bin(count).count("1"):
            peaks[-2:] = [node(*peaks[-2:])]
    if count != end:
        sys.exit(f"MISMATCH: the hashes of the stub before record {count} do not fit its count")
while len(peaks) > 1:
    peaks[-2:] = [node(*peaks[-2:])]
root = peaks[0] if peaks else hashlib.sha256().digest()

if count != int(size) or root != base64.b64decode(signed_root):
    sys.exit(f"MISMATCH: these {count} records are not the {size} that {origin} signed")
if missing := unlisted["log.erase"] | unlisted["log.prune"]:
    sys.exit(f"MISSING: record {min(missing)} is a stub, and no record says that it was removed")
print(f"ok: the first {count} records give the checkpoint's root")
if listed_later:
    print(f"not proved that {listed_later} of them were removed on record: use a later checkpoint")
