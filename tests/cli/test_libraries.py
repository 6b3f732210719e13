"""`make` stops at a library that is too old. Files that state a version stand in for the libraries."""

import subprocess

from harness import ROOT, LogTest


class Libraries(LogTest):
    def make(self, target, *words, status, **environment):
        command = ["make", "-s", "-C", ROOT, f"BUILD={self.folder}/build", target, *words]
        environment = self.environment(MAKEFLAGS="", PKG_CONFIG_PATH=str(self.folder), **environment)
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def pretend(self, versions):
        for name, version in versions.items():
            self.write(f"{name}.pc", f"Name: {name}\nDescription: a stand-in\nVersion: {version}\n")

    def test_each_library_that_ubuntu_22_04_has_too_old_is_named_before_anything_is_built(self):
        self.pretend({"glib-2.0": "2.72.4", "libcurl": "7.81.0", "sqlite3": "3.37.2", "jansson": "2.13.1"})
        said = self.make("all", status=2)
        self.assertEqual([line for line in said.splitlines() if "too old" in line],
                         ["glib-2.0 is too old: 2.72.4 was found, and 2.74 or later is needed",
                          "sqlite3 is too old: 3.37.2 was found, and 3.38 or later is needed",
                          "libcurl is too old: 7.81.0 was found, and 7.83 or later is needed"])
        self.assertFalse((self.folder / "build").exists())

    def test_versions_compare_as_numbers_and_the_oldest_will_do(self):
        self.pretend({"glib-2.0": "2.100.0", "libcurl": "7.83.0", "libssl": "3.0.0", "libevent_core": "2.1.8-stable"})
        self.assertEqual(self.make("libraries", status=0), "")
        self.pretend({"libnghttp2": "1.9.2"})
        self.assertIn("libnghttp2 is too old", self.make("libraries", status=2))

    def test_a_library_without_pkg_config_is_checked_by_its_header(self):
        self.write("http_parser.h", "#define HTTP_PARSER_VERSION_MAJOR 2\n#define HTTP_PARSER_VERSION_MINOR 8\n")
        self.assertIn("http-parser is too old: 2.8 was", self.make("libraries", f"CPPFLAGS=-I{self.folder}", status=2))

    def test_what_is_missing_is_named_with_the_way_to_install_it(self):
        said = self.make("libraries", status=2, PKG_CONFIG_LIBDIR=str(self.folder))
        self.assertRegex(said, "(?s)lmdb is missing.*install-packages build")
        self.assertIn("no-such-tool is missing", self.make("libraries", "PKG_CONFIG=no-such-tool", status=2))
