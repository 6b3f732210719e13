#!/usr/bin/env python3
"""Checks a bundle with none of aalog's code: only Python 3.10 and the `openssl` command of OpenSSL 3.

The status is 0 if the bundle holds, 1 if it does not, 2 for bad usage, and 3 if it could not be checked.
docs/reference/format.md describes what is checked.
"""

import argparse
import base64
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

ED25519_DER = bytes.fromhex("302a300506032b6570032100")  # what precedes a public key (RFC 8410)
LINE_MAX = 32 << 20
SHOWN = "index time component kind task principal operation resource decision outcome".split()
HASH_LINES = {
    "hidden": rb'\{"count":\d+,"index":\d+,"root":"([0-9a-f]{64})"\}',
    "erased": rb'\{"erased":true,"index":\d+,"leaf":"([0-9a-f]{64})"\}',
    "pruned": rb'\{"count":\d+,"index":\d+,"pruned":true,"root":"([0-9a-f]{64})"\}',
}


class Key(NamedTuple):
    name: str
    id: bytes
    public: bytes


class Checkpoint(NamedTuple):
    origin: str
    size: int
    root: bytes


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def decode(text: str) -> bytes:
    data = base64.b64decode(text)
    require(base64.b64encode(data).decode() == text, "some base64 is malformed")
    return data


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 1 << 63


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "a line repeats a key")
    return dict(pairs)


def read_lines(file: BinaryIO) -> Iterator[tuple[bytes, dict[str, Any]]]:
    for number, raw in enumerate(iter(lambda: file.readline(LINE_MAX), b""), 1):
        require(len(raw) < LINE_MAX, f"line {number} is too long")
        if line := raw.removeprefix(b"\xef\xbb\xbf" if number == 1 else b"").strip(b" \t\n\f\r"):
            try:
                value = json.loads(line.decode(), object_pairs_hook=unique_keys)
            except (ValueError, RecursionError) as problem:
                raise ValueError(f"line {number} is not JSON in UTF-8: {problem}") from None
            require(isinstance(value, dict), f"line {number} is not a JSON object")
            yield line, value


def verifier_key(text: str) -> Key:
    name, key_id, encoded = text.lstrip("\ufeff").strip().split("+", 2)
    typed = decode(encoded)
    key = Key(name, sha256(name.encode() + b"\n" + typed)[:4], typed[1:])
    require(len(typed) == 33 and typed[0] == 1 and key.id.hex() == key_id.lower(), "not an Ed25519 key")
    return key


def signature_holds(key: Key, text: str, signature: bytes) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in ("key", ED25519_DER + key.public), ("text", text.encode()), ("signature", signature):
            Path(folder, name).write_bytes(content)
        command = "openssl pkeyutl -verify -rawin -pubin -keyform DER -inkey key -in text -sigfile signature"
        done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True)
    if "Signature Verif" not in done.stdout:
        raise OSError(f"openssl cannot check Ed25519 signatures: {done.stderr.strip()}")
    return done.returncode == 0


def open_note(note: str, keys: list[Key]) -> Checkpoint:
    """Reads a checkpoint, which one of the keys must have signed (c2sp.org/signed-note)."""
    text, _, block = note.rpartition("\n\n")
    head = re.match(r"(.+)\n(0|[1-9][0-9]*)\n(.{43}=)\n", text + "\n")
    if not head or not re.fullmatch(r"(\u2014 [^ \n]+ .+\n){1,100}", block) or re.search(r"[\0-\t\v-\x1f]", note):
        raise ValueError("a checkpoint is not a signed note")
    signed = False
    for line in block.encode().splitlines():
        _, name, encoded = line.decode().split(" ", 2)
        signature = decode(encoded)
        require(len(signature) > 4, "a signature line is malformed")
        for key in keys:
            if key.name == name == head[1] and key.id == signature[:4]:
                require(len(signature) == 68 and signature_holds(key, text + "\n", signature[4:]),
                        "a checkpoint's signature does not fit its text")
                signed = True
    require(signed, "no given key signed a checkpoint. If the key was rotated, give the verifier key of that time")
    return Checkpoint(head[1], int(head[2]), decode(head[3]))


class Tree:
    """An RFC 6962 tree, kept as the roots of its complete subtrees from the left."""

    def __init__(self) -> None:
        self.size = 0
        self.peaks: list[bytes] = []

    def append(self, node: bytes, count: int) -> None:
        require(count.bit_count() == 1 and self.size % count == 0,
                f"the hash at index {self.size} is not of an aligned subtree")
        self.size += count
        self.peaks.append(node)
        while len(self.peaks) > self.size.bit_count():
            self.peaks[-2:] = [sha256(b"\1" + b"".join(self.peaks[-2:]))]

    def root(self) -> bytes:
        root = self.peaks[-1] if self.peaks else sha256(b"")
        for peak in reversed(self.peaks[:-1]):
            root = sha256(b"\1" + peak + root)
        return root


def read_header(header: dict[str, Any]) -> tuple[str, range]:
    claim = header.get("range", {"index": 0, "count": 0})
    require(set(header) - {"range"} == {"bundle", "checkpoint"} and repr(header["bundle"]) == "1"
            and isinstance(header["checkpoint"], str) and isinstance(claim, dict)
            and set(claim) == {"index", "count"} and all(map(is_count, claim.values())),
            "it does not start with the header of a bundle of version 1")
    return header["checkpoint"], range(claim["index"], claim["index"] + claim["count"])


def read_hash(line: bytes, entry: dict[str, Any], unbroken: range) -> tuple[str, range, bytes]:
    """The type of a line that is no record, the indexes that it stands for, and its hash."""
    kind = "erased" if "erased" in entry else "pruned" if "pruned" in entry else "hidden"
    index, count = entry["index"], entry.get("count", 1)
    match = is_count(count) and re.fullmatch(HASH_LINES[kind], line)
    if not match:
        raise ValueError(f"the line at index {index} is neither a record nor a hash")
    inside = max(0, min(index + count, unbroken.stop) - max(index, unbroken.start))
    require(inside == (0 if kind == "hidden" else count),
            f"index {index} is {kind} {'inside' if kind == 'hidden' else 'outside'} the unbroken range")
    return kind, range(index, index + count), bytes.fromhex(match[1].decode())


def read_removal(record: dict[str, Any]) -> list[range]:
    try:
        return [range(first, first + count) for first, count in json.loads(record["document"])["spans"]]
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"record {record['index']} does not list the records that were removed") from None


def check_listed(stubs: list[range], listed: list[range]) -> None:
    """Anyone can put a stub in a record's place, so a record must say that it was removed."""
    spans = sorted(listed, key=lambda span: span.start, reverse=True)
    listed_until = 0
    for stub in stubs:
        while spans and spans[-1].start <= max(stub.start, listed_until):
            listed_until = max(listed_until, spans.pop().stop)
        require(stub.stop <= listed_until,
                f"record {max(stub.start, listed_until)} is missing, and no record says it was removed")


def check(file: BinaryIO, keys: list[Key], old: Checkpoint | None, show: bool) -> list[str]:
    """What to print. Nothing is proved, and so nothing is shown, before the last line has been read."""
    lines = read_lines(file)
    note, unbroken = read_header(next((entry for _, entry in lines), {}))
    signed = open_note(note, keys)
    tree, records, report = Tree(), 0, ["\t".join(SHOWN)] * show
    old_root = tree.root() if old and old.size == 0 else None
    spans: dict[str, list[range]] = {"erased": [], "pruned": [], "log.erase": [], "log.prune": []}
    for line, entry in lines:
        require(is_count(entry.get("index")) and entry["index"] == tree.size, f"index {tree.size} is due, but not next")
        if "kind" in entry:
            tree.append(sha256(b"\0" + line), 1)
            records += 1
            if unbroken and entry["kind"] in ("log.erase", "log.prune"):
                spans[entry["kind"]] += read_removal(entry)
            if show:
                report.append("\t".join(printable(entry.get(field, "")) for field in SHOWN))
        else:
            kind, covered, node = read_hash(line, entry, unbroken)
            tree.append(node, len(covered))
            spans.get(kind, []).append(covered)
        if old and old.size == tree.size:
            old_root = tree.root()
    require((tree.size, tree.root()) == (signed.size, signed.root),
            "its lines do not give the checkpoint's root: one was changed, if only by a tool that writes JSON again")
    require(unbroken.stop <= signed.size, "its range passes the end of the log")
    check_listed(spans["erased"], spans["log.erase"])
    check_listed(spans["pruned"], spans["log.erase"] + spans["log.prune"])

    report.append(f"ok: the log {printable(signed.origin)}, signed at {signed.size} records, holds these {records}")
    if unbroken:
        erased, pruned = (sum(map(len, spans[kind])) for kind in ("erased", "pruned"))
        report.append(f"ok: nothing is left out from index {unbroken[0]} to {unbroken[-1]}, "
                      f"but for {erased} erased and {pruned} pruned on record")
    if old:
        require(old_root, f"none of its lines ends at the {old.size} records of the given checkpoint")
        require((old.origin, old.root) == (signed.origin, old_root), "it contradicts the given checkpoint")
        report.append(f"ok: the log starts with the {old.size} records of the given checkpoint")
    else:
        report.append("not proved that others were shown the same log: compare its checkpoint")
    return [*report, f"not proved that no record {'outside that range ' if unbroken else ''}belongs with these"]


def printable(value: object) -> str:
    """Agents wrote the text, so it must neither steer a terminal nor be a spreadsheet's formula."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(value))
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@", '"')) else text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", help="a file, or - for stdin")
    parser.add_argument("--verifier-key", metavar="VKEY", type=verifier_key, action="append", required=True,
                        help="the log's key, from a source that you trust; after a rotation, each of its keys")
    parser.add_argument("--checkpoint", metavar="FILE", type=Path, help="a checkpoint that the log must start with")
    parser.add_argument("--list", action="store_true", help="also print the proved records, as tab-separated lines")
    args = parser.parse_args()
    try:
        old = None
        if args.checkpoint:
            saved = args.checkpoint.read_text(encoding="utf-8-sig").strip().split("\n")
            old = open_note("".join(line.strip() + "\n" for line in saved), args.verifier_key)
        with sys.stdin.buffer if args.bundle == "-" else open(args.bundle, "rb") as file:
            report = check(file, args.verifier_key, old, args.list)
    except ValueError as finding:
        print(f"FAILED: {finding}", file=sys.stderr)
        return 1
    except OSError as problem:
        print(f"cannot check the bundle: {problem}", file=sys.stderr)
        return 3
    print("\n".join(report))
    return 0


if __name__ == "__main__":
    sys.exit(main())
