"""The source tree is as ARCHITECTURE.md draws it."""

import re
import unittest
from collections import Counter
from pathlib import Path, PurePath

ROOT = Path(__file__).resolve().parents[2]

# A folder may include those of the rows above its own, and none beside it.
LAYERS = [{"base"}, {"event"}, {"store", "policy"}, {"query"}, {"review", "retention"},
          {"enforce", "report", "exporters"}, {"collector"}, {"cli"}]
MAY_INCLUDE = {"net": {"base"}}
for depth, layer in enumerate(LAYERS):
    below = set().union(*LAYERS[:depth])
    MAY_INCLUDE.update(dict.fromkeys(layer, below | {"net"} if "store" in below else below))
# These hold C that is not part of the program.
OTHER_FOLDERS = {"tests", "packaging"}
# Headers that bring LMDB in, for store/ alone.
LMDB_HEADERS = {"lmdb.h", "store/db/db_internal.h"}
FILES_MAX, COMMAND_FILES_MAX, LINES_MAX = 40, 60, 500

C_FILES = [file.relative_to(ROOT) for top in ROOT.iterdir() if top.name not in (".git", "build")
           for file in [top, *top.rglob("*")] if file.suffix in (".c", ".h")]


def forbidden(folder, source):
    def allowed(header):
        if header in LMDB_HEADERS:
            return folder == "store"
        top = header.split("/")[0]
        return top == folder or top in MAY_INCLUDE[folder] or top not in {*MAY_INCLUDE, *OTHER_FOLDERS, ".."}

    headers = re.findall(r'^\s*#\s*include\s*["<]([^">]+)', source, re.MULTILINE)
    return [header for header in headers if not allowed(header)]


def unknown_folders(files):
    return {file.parts[0] for file in files} - {*MAY_INCLUDE, *OTHER_FOLDERS}


class Layers(unittest.TestCase):
    def test_every_folder_has_a_layer(self):
        self.assertEqual(unknown_folders(C_FILES), set())
        self.assertEqual(set(MAY_INCLUDE) - {file.parts[0] for file in C_FILES}, set())

    def test_no_include_points_against_the_arrows(self):
        for file in C_FILES:
            if file.parts[0] in MAY_INCLUDE:
                self.assertEqual(forbidden(file.parts[0], (ROOT / file).read_text()), [], file)

    def test_no_two_headers_share_a_name(self):
        names = Counter(file.name for file in C_FILES if file.suffix == ".h")
        self.assertEqual([name for name, count in names.items() if count > 1], [])

    def test_folders_and_files_stay_small(self):
        for folder, count in Counter(file.parent for file in C_FILES).items():
            self.assertLessEqual(count, COMMAND_FILES_MAX if folder == Path("cli/commands") else FILES_MAX, folder)
        for file in C_FILES:
            self.assertLessEqual((ROOT / file).read_text().count("\n"), LINES_MAX, file)

    def test_the_files_that_the_map_names_exist(self):
        named = re.findall(r"`((?:\w+/)+\w+\.(?:[ch]|py))`", (ROOT / "ARCHITECTURE.md").read_text())
        self.assertGreater(len(named), 50)
        self.assertEqual([name for name in named if not (ROOT / name).exists()], [])

    def test_the_checks_notice_each_kind_of_breach(self):
        for folder, header in [("store", "query/history.h"), ("store", "policy/grant.h"),
                               ("policy", "net/client/client.h"), ("report", "exporters/ocsf.h"),
                               ("report", "cli/args.h"), ("query", "lmdb.h"),
                               ("cli", "store/db/db_internal.h"), ("event", "../store/store.h")]:
            self.assertEqual(forbidden(folder, f'#include <glib.h>\n#include "{header}"\n'), [header])
        self.assertEqual(unknown_folders([PurePath("alerts/new/alert.c"), PurePath("base/arena.c")]), {"alerts"})
