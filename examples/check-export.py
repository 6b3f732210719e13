#!/usr/bin/env python3
"""Usage: aalog export --format jsonl | check-export.py CHECKPOINT

Recomputes a checkpoint's root from an export, with none of aalog's code. The
export may be later than the checkpoint. The signature is not checked.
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

peaks: list[bytes] = []  # the roots of the complete subtrees so far, from the left
count = 0
for line in sys.stdin.buffer:
    if count >= int(size):
        break
    entry = json.loads(line)  # a record, or the stub of an erased one or of a pruned run
    end = count + entry.get("count", 1)
    leaf = entry.get("leaf") or hashlib.sha256(b"\x00" + line.rstrip(b"\r\n")).hexdigest()
    for subtree in entry.get("nodes", [leaf]):
        peaks.append(bytes.fromhex(subtree))
        count += min(count & -count or end, 1 << (end - count).bit_length() - 1)
        while len(peaks) > bin(count).count("1"):
            peaks[-2:] = [node(*peaks[-2:])]
while len(peaks) > 1:
    peaks[-2:] = [node(*peaks[-2:])]
root = peaks[0] if peaks else hashlib.sha256().digest()

if count != int(size) or root != base64.b64decode(signed_root):
    sys.exit(f"MISMATCH: these {count} records are not the {size} that {origin} signed")
print(f"ok: the first {count} records give the checkpoint's root")
