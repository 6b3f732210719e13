"""A real disk that fills up: a small tmpfs, in a mount namespace that ends with the test."""

import errno
import subprocess
import sys

from harness import ROOT

UNSHARE = "unshare", "--map-root-user", "--mount"
MOUNT = "mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs"


class SmallDisk:
    """For a LogTest whose file, when it is run as a script, runs its `inside_the_namespace`."""

    def run_in_a_namespace(self, script):
        if subprocess.run([*UNSHARE, *MOUNT, self.folder], capture_output=True).returncode != 0:
            self.skipTest("this user may not mount a tmpfs in a namespace")
        done = subprocess.run([*UNSHARE, sys.executable, script], capture_output=True, text=True,
                              env=self.environment(PYTHONPATH=str(ROOT / "tests" / "cli")))
        self.assertEqual(done.returncode, 0, done.stderr)

    def mount_disk(self):
        """Puts the log on the disk, and returns the disk's folder."""
        disk = self.folder / "disk"
        disk.mkdir()
        subprocess.run([*MOUNT, disk], check=True)
        self.addCleanup(subprocess.run, ["umount", disk], check=True)
        self.log = disk / "log"
        return disk

    def fill_disk(self):
        with self.assertRaises(OSError) as caught, open(self.log.parent / "ballast", "wb", 0) as file:
            while True:
                file.write(bytes(4096))
        self.assertEqual(caught.exception.errno, errno.ENOSPC)
