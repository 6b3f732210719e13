"""The operations that faults interrupt, and what must hold after each, however far it got."""

import ctypes
import json
import re
import shutil
import subprocess

from harness import AALOG, ROOT, event, json_lines
from serving import PATIENCE, ServeTest

SHIM = ROOT / "build" / "tests" / "faults" / "shim.so"
BLOCK_RECORDS = 4096
VALUE = "wq7zk-jx9vy@example.com"
ZSTD = ctypes.CDLL("libzstd.so.1")


def numbered(name, count, **fields):
    return [event(number, id=f"{name}-{number}", **fields) for number in range(count)]


def ids_in(lines):
    return re.findall(r'"id":"([^"]+)"', "\n".join(lines))


def with_frames_unpacked(content):
    yield content
    room = ctypes.create_string_buffer(1 << 20)
    for magic in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), content):
        rest = content[magic.start():]
        packed = ZSTD.ZSTD_findFrameCompressedSize(rest, ctypes.c_size_t(len(rest)))
        size = ZSTD.ZSTD_decompress(room, ctypes.c_size_t(len(room)), rest,
                                    ctypes.c_size_t(max(packed, 0)))
        yield ctypes.string_at(room, max(size, 0))


class FaultTest(ServeTest):
    """Each `prepare_X` builds a log, and returns a command and a check of what that left behind.
    The check is told whether the command reported success."""

    def start(self, *words, **environment):
        process = subprocess.Popen([AALOG, *map(str, words)], stdin=subprocess.DEVNULL,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                                   env=self.environment(**environment))
        self.addCleanup(process.kill)
        return process

    def finish(self, process):
        """Returns the exit status and the diagnostics."""
        stderr = process.communicate(timeout=PATIENCE)[1]
        return process.returncode, stderr

    def exported(self):
        return self.aalog("export", "--format", "jsonl").stdout.splitlines()

    def files_with_value(self):
        return [path.name for path in self.log.rglob("*") if path.is_file()
                and any(VALUE.encode() in part for part in with_frames_unpacked(path.read_bytes()))]

    def save(self):
        self.before = self.exported()
        self.anchor = self.write("anchor", self.aalog("checkpoint").stdout)
        shutil.copytree(self.log, self.folder / "saved")

    def restore(self):
        shutil.rmtree(self.log, ignore_errors=True)
        if (self.folder / "saved").exists():
            shutil.copytree(self.folder / "saved", self.log)

    def verify(self):
        self.aalog("verify", "--checkpoint", self.anchor)

    def prepare_creation(self):
        events = numbered("new", 3)
        words = "ingest", self.write("new.jsonl", json_lines(events))

        def check(acknowledged):
            if not acknowledged:
                self.aalog(*words)
            self.aalog("verify")
            self.assertEqual(ids_in(self.exported()), [item["id"] for item in events])
        return words, check

    def prepare_sealing(self):
        self.ingest(numbered("old", BLOCK_RECORDS - 50))
        self.save()
        events = numbered("new", 100)
        words = "ingest", self.write("new.jsonl", json_lines(events))

        def check(acknowledged):
            self.verify()
            if not acknowledged:
                self.aalog(*words)
            lines = self.exported()
            self.assertTrue(lines[:len(self.before)] == self.before, "an earlier record changed")
            self.assertEqual(ids_in(lines[len(self.before):]), [item["id"] for item in events])
        return words, check

    def fill_for_removal(self):
        """Leaves VALUE in a sealed block, in the tail, in freed pages and in the catalog."""
        def task(name):
            return [event(0, kind, "broker", id=f"doomed-{name}-{kind}", task=name, principal=VALUE)
                    for kind in ("task.start", "task.end")]
        self.ingest(task("sealed"))
        self.ingest(numbered("old", BLOCK_RECORDS) + task("tail"))
        self.ingest(numbered("recent", 20))
        self.aalog("query", "--principal", VALUE)
        self.save()
        self.assertGreaterEqual(len(self.files_with_value()), 2)

    def removal_was_begun(self, acknowledged, survivors):
        """Lets the next writer in. The removal must then be whole, or else not begun."""
        self.verify()
        self.ingest(numbered("next", 1))
        self.verify()
        lines = self.exported()
        begun = any('"component":"log"' in line for line in lines)
        self.assertTrue(begun or not acknowledged, "an acknowledged removal left no record")
        kept = [line for line in lines if '"id":' in line and '"component":"log"' not in line]
        self.assertTrue(kept[:-1] == (survivors if begun else self.before),
                        f"{len(kept) - 1} of {len(self.before)} records are left; begun: {begun}")
        return begun

    def prepare_prune(self):
        self.fill_for_removal()
        survivors = self.before[-20:]
        words = "prune", "--before", json.loads(survivors[0])["received"]
        return words, lambda acknowledged: self.removal_was_begun(acknowledged, survivors)

    def prepare_erase(self):
        self.fill_for_removal()
        survivors = [line for line in self.before if VALUE not in line]

        def check(acknowledged):
            if acknowledged:
                self.assertEqual(self.files_with_value(), [])
            if self.removal_was_begun(acknowledged, survivors):
                self.assertEqual(self.files_with_value(), [])
        return ("erase", "--principal", VALUE, "--why", "a request", "--yes"), check
