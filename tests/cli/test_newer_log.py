"""A log that uses what this program lacks is called newer. An edited head stands in for a later program's."""

import ctypes
import json

from harness import LogTest, event, json_lines

# The start of a head: format 2, the reader flags, the writer flags. Then a size, and a byte for each field.
HEAD_START = b"\x02\0\0\0\x01\0"
FORMAT, READER_FLAGS, WRITER_FLAGS, FIELD_COUNT, FIRST_FIELD = 0, 4, 5, 6, 7
KIND = FIRST_FIELD + 1

READERS = [("query",), ("status",), ("behalf", "alice"), ("audit",), ("export",), ("checkpoint",), ("hold", "list"),
           ("sql", "select count(*) from events"), ("prove", "0"), ("forward", "--status")]
VERIFIERS = [("verify",), ("verify", "--json"), ("query", "--verify")]
WRITERS = [("ingest", "-"), ("reindex",), ("key", "rotate"), ("prune", "--before", "now"),
           ("erase", "--principal", "alice", "--why", "test", "--yes"), ("hold", "--task", "t", "--why", "test"),
           ("token", "add", "edge", "--component", "harness"), ("serve", "--listen", "127.0.0.1:0")]


def head_checksum(head):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return xxh3(bytes(head), ctypes.c_size_t(len(head))).to_bytes(8, "little")


class NewerLog(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(1, principal="alice", task="t")])
        self.database = self.log / "log.mdb"

    def edit_head(self, edit):
        """`edit` changes a bytearray in place, and keeps its size."""
        content = bytearray(self.database.read_bytes())
        checkpoint = (self.log / "checkpoint").read_bytes()
        end = content.index(checkpoint) + len(checkpoint) + 2
        start = content.rindex(HEAD_START, 0, end)
        head = content[start:end]
        self.assertEqual(content[start - 8:start], head_checksum(head))
        edit(head)
        content[start - 8:end] = head_checksum(head) + head
        self.database.write_bytes(content)

    def set_head_byte(self, offset, value):
        self.edit_head(lambda head: head.__setitem__(offset, value))

    def assert_called_newer(self, commands):
        before = self.database.read_bytes()
        for words in [*commands, ("backup", self.folder / "copy")]:
            with self.subTest(words=words):
                done = self.aalog(*words, stdin=json_lines([event(2)]), status=3)
                self.assertIn("use a newer aalog", done.stderr)
                self.assertNotRegex(done.stdout + done.stderr, "damaged|malformed")
        self.assertEqual(self.database.read_bytes(), before)
        self.assertEqual(list(self.folder.iterdir()), [self.log])

    def test_a_later_format(self):
        self.set_head_byte(FORMAT, 3)
        self.assert_called_newer(READERS + VERIFIERS + WRITERS)

    def test_an_unknown_reader_flag(self):
        self.set_head_byte(READER_FLAGS, 0x41)
        self.assert_called_newer(READERS + VERIFIERS + WRITERS)

    def test_an_unknown_kind(self):
        self.set_head_byte(KIND, 255)
        self.assert_called_newer(READERS + VERIFIERS + WRITERS)
        self.assertIn('value 255 of "kind"', self.aalog("query", status=3).stderr)

    def test_an_unknown_field(self):
        def add_field(head):
            head.insert(FIRST_FIELD + head[FIELD_COUNT], 1)
            head[FIELD_COUNT] += 1
            head.pop()

        self.edit_head(add_field)
        self.assert_called_newer(READERS + VERIFIERS + WRITERS)

    def test_an_unknown_writer_flag_leaves_the_records_readable(self):
        self.set_head_byte(WRITER_FLAGS, 0x40)
        self.assert_called_newer(VERIFIERS + WRITERS)
        for words in READERS:
            self.aalog(*words)
        self.assertEqual(json.loads(self.aalog("export", "--format", "jsonl").stdout)["principal"], "alice")
