"""The pager, under a pseudo-terminal. sed stands in for one, and marks each line."""

import contextlib
import os
import pty
import subprocess

from harness import AALOG, LogTest, event

MARK = "sed 's/^/paged /'"


class Pager(LogTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(operation="GET")])

    def on_terminal(self, *words, status=0, **variables):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        environment = {k: v for k, v in self.environment().items() if "PAGER" not in k}
        done = subprocess.run([AALOG, *words], stdin=subprocess.DEVNULL, stdout=terminal,
                              stderr=terminal, env=environment | variables, timeout=60)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
        self.assertEqual(done.returncode, status, shown)
        return shown.decode()

    def test_which_pager(self):
        self.assertRegex(self.on_terminal("query", PAGER=MARK), "paged .*GET")
        self.assertIn("paged", self.on_terminal("query", AALOG_PAGER=MARK, PAGER="cat"))
        self.assertNotIn("paged", self.on_terminal("query", AALOG_PAGER="", PAGER=MARK))
        self.write("less", '#!/bin/sh\necho "less $1"\n').chmod(0o700)
        self.assertIn("less -FRX", self.on_terminal("query", PATH=str(self.folder), TERM="xterm"))

    def test_when_there_is_none(self):
        self.assertNotIn("paged", self.aalog("query", PAGER=MARK).stdout)
        for words in ("query --no-pager", "query --follow --limit 1", "ingest -"):
            self.assertNotIn("paged", self.on_terminal(*words.split(), PAGER=MARK))

    def test_leaving_early_is_quiet_and_a_missing_pager_is_not(self):
        self.ingest([event(operation="GET")] * 3000)
        self.assertEqual(self.on_terminal("query", PAGER="true"), "")
        self.assertIn("--no-pager", self.on_terminal("query", PAGER="/no/such/pager", status=3))
