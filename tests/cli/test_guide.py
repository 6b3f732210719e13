"""Runs the commands of docs/investigating.md. With UPDATE_GUIDE=1, writes their output into it."""

import os
import re
import shlex
import subprocess

from harness import AALOG, ROOT, LogTest

GUIDE = ROOT / "docs" / "investigating.md"


class Guide(LogTest):
    def replay(self, block):
        transcript = "```console\n"
        for command in re.findall(r"^\$ (aalog .*)", block[0], re.MULTILINE):
            done = subprocess.run([AALOG, *shlex.split(command)[1:]], cwd=ROOT, env=self.environment(),
                                  capture_output=True, text=True)
            self.assertIn(done.returncode, (0, 1), done.stderr)
            transcript += f"$ {command}\n{done.stdout}"
        return transcript + "```"

    def test_the_output_is_true(self):
        self.maxDiff = None
        replayed = re.sub(r"```console\n.*?```", self.replay, GUIDE.read_text(), flags=re.DOTALL)
        if os.environ.get("UPDATE_GUIDE"):
            GUIDE.write_text(replayed)
        self.assertEqual(GUIDE.read_text(), replayed)
