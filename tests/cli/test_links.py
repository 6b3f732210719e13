"""The harness follows symbolic links, on a real file system."""

import json
import os
import random

from crafted_names import GateTest


def read(path):
    return "read_text_file", {"path": str(path)}


def write(path):
    return "write_file", {"path": str(path), "content": ""}


class Links(GateTest):
    def setUp(self):
        super().setUp()
        self.root = self.folder.resolve() / "files"
        self.app, self.out = self.root / "app", self.root / "out"
        for folder in self.app / "src", self.app / "secret", self.out / "deep":
            folder.mkdir(parents=True)
            (folder / "a").touch()
        self.files = {"id": "files", "operation": "*", "resources": [f"file://{self.app}/**"]}
        self.grant([self.files])

    def link(self, name, target):
        (self.app / name).symlink_to(target)
        return self.app / name

    def test_a_link_out_of_the_grant_is_denied_and_recorded_as_what_it_reaches(self):
        link = self.link("file", self.out / "deep/a")
        self.assertEqual(self.allowed(read(link), ("resources/read", {"uri": link.as_uri()})), [False, False])
        self.assertEqual(self.hooked(("Read", {"file_path": "file"}), cwd=self.app), [False])
        for row in self.decisions():
            self.assertEqual((row["resource"], row["attrs"]["named_as"]),
                             (f"file://{self.out}/deep/a", link.as_uri()))

    def test_every_other_way_out_is_denied(self):
        folder = self.link("folder", "../out/deep")
        calls = [write(self.link("dangling", self.out / "new")), write(folder / "new/newer"), read(folder / "../a"),
                 read(self.link("loop", "loop")), read(self.link("chain", "folder/a")),
                 read(self.link("process", "/proc/self/cwd") / "a"), read(f"/proc/self/root{self.app}/src/a"),
                 read(f"{folder} ")]
        self.assertEqual(self.allowed(*calls), [False] * len(calls))
        for number in 2, 3, 5, 6:
            self.assertEqual(self.decisions()[number]["resource"], "file:///[ambiguous]" + calls[number][1]["path"])
        self.assertEqual(self.hooked(("Glob", {"pattern": "folder/*"}), ("Glob", {"pattern": "src/*"}), cwd=self.app),
                         [False, True])

    def test_a_link_within_the_grant_is_allowed(self):
        self.assertEqual(self.allowed(read(self.link("near", "src") / "a"), write(self.app / "near/new")), [True, True])
        self.aalog("audit", "--check", "outside-ceiling")

    def test_whatever_is_allowed_is_in_the_grant_for_the_kernel(self):
        pick = random.Random(4)
        steps = ["..", "..", ".", "src", "deep", "app", "out", "a", "l0", "l1", "l2", "l3"]
        for folder in self.app, self.app / "src", self.out:
            for name in steps[-4:]:
                (folder / name).symlink_to(pick.choice([self.app, self.out / "deep", "src", "..", "l1", "../out", "."]))
        paths = [f"{self.app}/{'/'.join(pick.choices(steps, k=pick.randint(1, 5)))}" for _ in range(500)]
        allowed = self.allowed(*map(read, paths))
        for path, is_allowed in zip(paths, allowed):
            if not all(map(os.path.exists, (path, os.path.normpath(path)))):
                continue
            places = {os.path.realpath(path), os.path.realpath(os.path.normpath(path))}
            self.assertEqual(is_allowed, len(places) == 1 and places.pop().startswith(f"{self.app}/"), path)
        self.assertGreater(sum(allowed), 50)

    def test_a_pattern_that_names_a_link_grants_nothing_behind_it(self):
        current = self.root / "current"
        current.symlink_to(self.app)
        self.grant([{**self.files, "resources": [f"file://{current}/**"]}])
        self.assertEqual(self.allowed(read(current / "src/a"), read(self.app / "src/a")), [False, False])
        self.grant([self.files])
        self.assertEqual(self.allowed(read(current / "src/a")), [True])

    def test_a_ratchet_matches_either_path(self):
        self.link("secret/to-open", "../src/a")
        self.link("src/to-secret", "../secret/a")
        (self.app / "src/b").touch()
        self.link("vault", self.out / "deep")
        sources = [f"file://{self.app}/secret/**", f"file://{self.app}/vault/**"]
        self.grant([{"id": "read", "operation": "*", "effects": ["read"]}, {"id": "write", "operation": "write_file"},
                    {"id": "source", "operation": "Read", "resources": sources}],
                   [{"when": {"grant": "source"}, "remove": ["write"]}])
        for call, turns in ((read(self.app / "secret/to-open"), True), (read(self.app / "src/to-secret"), True),
                            (read(self.out / "deep/a"), True), (("search_files", {"path": str(self.out)}), True),
                            (read(self.app / "src/b"), False)):
            self.assertEqual(self.allowed(call, write(self.app / "x")), [True, not turns], call)

    def test_the_logs_folder_is_guarded_behind_a_link_and_dots(self):
        self.grant([{"id": "all", "operation": "*"}])
        key = f"{self.link('near', self.root)}/../{self.log.name}/signing.key"
        denials = self.send([read(key), ("unmapped", {"what": key}), ("unmapped", {"what": f"file://{key}"}),
                             ("unmapped", {"what": f"{str(self.log)[:-1]}*/signing.key"}),
                             ("get", {"url": key}), write(self.link("dangling", self.log / "new"))], *self.flags,
                            "--enforce")
        for denial in denials:
            self.assertIn("log's folder", denial or "")

    def test_a_glob_is_denied_only_if_it_matches_one_of_its_files(self):
        self.grant([{"id": "all", "operation": "*"}])
        globs = ["**/signing.key", "{x,%s}/*.key" % self.log.name, "**" + "{*,?}" * 99,
                 "**/*.{c,py}", "*", "*/package.json", "*(" * 99 + "x" + ")" * 99]
        self.assertEqual(self.hooked(*(("unmapped", {"path": f"{self.log.parent}/{glob}"}) for glob in globs)),
                         [False] * 3 + [True] * 4)

    def test_it_is_guarded_behind_a_relative_path_too(self):
        self.grant([{"id": "all", "operation": "*"}])
        names = [f"../../{self.log.name}/signing.key", f"{self.log.name}/./digest.key", f"{self.log.name}/README"]
        for tool in "mcp__fs__read_file", "unmapped":
            self.assertEqual(self.hooked(*((tool, {"path": name}) for name in names)), [False, False, True])

    def test_ingest_follows_no_link(self):
        link = self.link("file", self.out / "deep/a")
        saved = {"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Read",
                 "tool_input": {"file_path": str(link)}}
        self.aalog("ingest", "--format", "claude-hook", "-", stdin=json.dumps(saved))
        self.assertEqual(self.one("query", "--kind", "action")["resource"], link.as_uri())
