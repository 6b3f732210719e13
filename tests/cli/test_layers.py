"""Includes follow the arrows that ARCHITECTURE.md draws."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

BELOW_QUERY = {"base", "event", "store", "net"}
MAY_INCLUDE = {
    "base": set(),
    "event": {"base"},
    "net": {"base"},
    "store": {"base", "event"},
    "query": BELOW_QUERY,
    "review": {"base", "event", "store", "query"},
    "collector": BELOW_QUERY | {"query"},
    "exporters": BELOW_QUERY | {"query"},
    "cli": BELOW_QUERY | {"query", "review", "collector", "exporters"},
}
# Headers that bring LMDB in, for store/ alone.
LMDB_HEADERS = {"lmdb.h", "store/db_internal.h"}


def forbidden(folder, source):
    def allowed(header):
        if header in LMDB_HEADERS:
            return folder == "store"
        top = header.split("/")[0]
        return top == folder or top in MAY_INCLUDE[folder] or top not in {*MAY_INCLUDE, "tests", ".."}

    headers = re.findall(r'^\s*#\s*include\s*["<]([^">]+)', source, re.MULTILINE)
    return [header for header in headers if not allowed(header)]


class Layers(unittest.TestCase):
    def test_no_include_points_against_the_arrows(self):
        for folder in MAY_INCLUDE:
            files = sorted((ROOT / folder).rglob("*.[ch]"))
            self.assertTrue(files, folder)
            for file in files:
                self.assertEqual(forbidden(folder, file.read_text()), [], file.relative_to(ROOT))

    def test_the_check_notices_each_kind_of_breach(self):
        for folder, header in [("store", "query/filter.h"), ("collector", "exporters/forwarder.h"),
                               ("review", "net/client.h"), ("query", "lmdb.h"),
                               ("cli", "store/db_internal.h"), ("event", "../store/store.h")]:
            self.assertEqual(forbidden(folder, f'#include <glib.h>\n#include "{header}"\n'), [header])
