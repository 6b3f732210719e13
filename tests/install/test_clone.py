"""The README's way in: clone, `make demo`, `sudo make install`. It sees only what is committed."""

import unittest

from harness import ROOT
from installed import AS_ORDINARY_USER, InstalledTest, files_under


@unittest.skipUnless((ROOT / ".git").exists(), "this is no git checkout")
class CloneTest(InstalledTest):
    def make(self, *words):
        self.run_ok("make", "-C", self.clone, f"PREFIX={self.prefix}", *words)

    def build_times(self):
        return {path: path.stat().st_mtime_ns for path in self.clone.rglob("*")}

    def test_build_install_use_and_uninstall(self):
        self.clone = self.home / "aalog"
        self.run_ok("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), self.clone)
        self.give_to_user(self.clone)
        # Unoptimised, since the package's tests run the optimised program.
        self.run_ok(*AS_ORDINARY_USER, "make", "-C", self.clone, "demo", "CFLAGS=-O0 -w")

        built = self.build_times()
        self.make("install")
        self.assertEqual(self.build_times(), built, "make install wrote in the checkout")

        pages = self.prefix / "share/doc/aalog/docs"
        self.assertEqual({page.relative_to(pages) for page in pages.rglob("*.md")},
                         {page.relative_to(self.clone / "docs") for page in self.clone.glob("docs/**/*.md")})

        config = self.prefix / "etc/aalog/aalog.ini"
        hidden = self.clone.rename(self.home / "elsewhere")
        self.check_main_job(self.prefix / "share/doc/aalog/examples", config)
        hidden.rename(self.clone)
        log = self.home / ".local/share/aalog/log.mdb"
        self.assertNotEqual(log.stat().st_uid, 0)
        self.run_ok("systemd-analyze", "verify", "--man=no",
                    self.prefix / "lib/systemd/system/aalog.service")

        self.make("uninstall")
        self.assertEqual(files_under(self.prefix), set())
        self.assertTrue(log.exists())

        self.make("install")
        config.write_text("# edited\n")
        self.make("install")
        self.make("uninstall")
        self.assertEqual(files_under(self.prefix), {config})
        self.assertEqual(config.read_text(), "# edited\n")
