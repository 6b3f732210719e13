"""The Debian package: unpacked by anyone, and installed by dpkg where we are root."""

import subprocess
import unittest
from pathlib import Path

from installed import IS_ROOT, InstalledTest, package

LOG = "/var/lib/aalog"
CONFIG = "/etc/aalog/aalog.ini"

# Whatever is written to the system lands in memory, and is gone when the shell's input ends. The
# empty /run keeps the package's scripts from the machine's systemd.
PRIVATE_SYSTEM = """
mount -t tmpfs tmpfs "$1"
for tree in etc usr var; do
    mkdir "$1/$tree" "$1/$tree.work"
    mount -t overlay -o "lowerdir=/$tree,upperdir=$1/$tree,workdir=$1/$tree.work" overlay "/$tree"
done
mount -t tmpfs tmpfs /run
rm -f /var/lib/man-db/auto-update
echo ready
read -r end
"""


class UnpackedTest(InstalledTest):
    def test_main_job(self):
        self.unpack()
        self.check_main_job(self.prefix / "share/doc/aalog/examples",
                            self.prefix.parent / "etc/aalog/aalog.ini")

    def test_version_is_the_programs(self):
        self.unpack()
        version = self.run_ok("dpkg-deb", "--field", package(), "Version")
        self.assertEqual(self.aalog("--version"), f"aalog {version}")

    def test_depends_on_every_library(self):
        self.unpack()
        depends = self.run_ok("dpkg-deb", "--field", package(), "Depends").replace(",", " ").split()
        headers = self.run_ok("objdump", "-p", self.prefix / "bin/aalog").splitlines()
        needed = [line.split()[1] for line in headers if "NEEDED" in line]
        self.assertTrue(needed)
        for library in [*needed, "libcurl.so.4"]:
            owners = self.run_ok("dpkg-query", "--search", f"*/{library}").splitlines()
            self.assertTrue({owner.split(":")[0] for owner in owners} & set(depends), library)


@unittest.skipUnless(IS_ROOT, "dpkg needs root")
@unittest.skipIf(Path(LOG).exists() or Path(CONFIG).exists(), "this machine has its own aalog")
class DpkgTest(InstalledTest):
    def setUp(self):
        super().setUp()
        layers = self.folder / "layers"
        layers.mkdir()
        holder = self.enterContext(subprocess.Popen(
            ["unshare", "--mount", "sh", "-ec", PRIVATE_SYSTEM, "sh", layers],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        if (answer := holder.stdout.readline().strip()) != "ready":
            self.skipTest(f"no private overlay: {answer}")
        self.inside = ["nsenter", f"--target={holder.pid}", "--mount"]

    def system(self, *words):
        return self.run_ok(*self.inside, *words)

    def program(self):
        return [*self.inside, "setpriv", "--reuid=aalog", "--regid=aalog", "--clear-groups",
                "env", f"AALOG_DIR={LOG}", "/usr/bin/aalog"]

    def test_the_log_outlives_upgrade_and_purge(self):
        self.system("dpkg", "--install", package())
        self.assertEqual(self.system("stat", "-c", "%U %a", LOG), "aalog 700\n")
        self.system("systemd-analyze", "verify", "--man=no", "aalog.service")
        self.unpack()
        self.check_main_job(self.prefix / "share/doc/aalog/examples", CONFIG)
        checkpoint = self.aalog("checkpoint")

        self.system("sh", "-c", f"echo '# edited' >>{CONFIG}")
        self.system("dpkg", "--install", package())
        self.assertIn("# edited", self.system("cat", CONFIG))

        self.system("systemctl", "enable", "aalog")
        self.system("dpkg", "--purge", "aalog")
        self.assertEqual(self.system("find", "/etc/systemd", "/usr/bin", "-name", "aalog*"), "")
        self.system("test", "!", "-e", CONFIG)

        self.system("dpkg", "--install", package())
        self.assertEqual(self.aalog("checkpoint"), checkpoint)
        self.aalog("verify")
        self.assertFalse(Path(LOG).exists())
