"""Presses Tab in real, interactive shells, which find the packaged scripts by themselves."""

import os
import pty
import re
import select
import subprocess
import termios

from installed import PATIENCE, InstalledTest

# Ctrl-T prints the line as it stands, and clears it.
BASH_SETUP = r"""
PS1= HISTFILE= XDG_DATA_DIRS={share}
source /usr/share/bash-completion/bash_completion
bind 'set completion-query-items 0'
bind 'set page-completions off'
bind -x '"\C-t": printf "<%s>%s\n" "$READLINE_LINE" END; READLINE_LINE='
"""
ZSH_SETUP = r"""
PS1= LISTMAX=1000
fpath=({share}/zsh/vendor-completions $fpath)
autoload compinit; compinit -u -D
show-line() {{ print -r -- "<$BUFFER>"END; BUFFER= }}
zle -N show-line; bindkey -e; bindkey '^T' show-line
"""

# What is typed before Tab, and what that adds.
COMPLETIONS = [
    ("aalog beh", "alf "),
    ("aalog --vers", "ion "),
    ("aalog template ro", "llback "),
    ("aalog help template ro", "llback "),
    ("aalog key ro", "tate "),
    ("aalog key --no-p", "ager "),
    ("aalog query --json --cha", "nges "),
    ("aalog query --decision d", "eny "),
    ("aalog query --decision=d", "eny "),
    ("aalog query --kind log.pr", "une "),
    ("aalog query --resource postgres://a/b --effect=del", "ete "),
    ("aalog query --color ne", "ver "),
    ("aalog query --format c", "sv "),
    ("aalog export --format o", "csf "),
    ("aalog ingest --format clo", "udtrail "),
    ("aalog audit --check after-r", "atchet "),
    ("aalog schema te", "mplate "),
    ("aalog token add x --component ha", "rness "),
    ("aalog token add x --component lo", ""),
    ("aalog query --where classif", "ication="),
    ("aalog query --where=classif", "ication="),
    ("aalog ingest eve", "nts.jsonl "),
    ("aalog ingest events.jsonl two", r"\ words.jsonl "),
    ("aalog serve --config=eve", "nts.jsonl "),
    ("aalog verify --log e", "lsewhere/"),
    ("aalog backup e", "lsewhere/"),
    ("aalog task eve", ""),
    ("aalog ingest --set eve", ""),
    ("aalog ingest -- --js", ""),
    ("aalog forward --secret-env LC_A", "LL "),
    ("aalog mcp --enforce -- sha512s", "um "),
]


class ShellChecks:
    def start(self, shell, setup):
        self.unpack()
        (self.home / "elsewhere").mkdir()
        (self.home / "events.jsonl").touch()
        (self.home / "two words.jsonl").touch()
        self.terminal, other_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        termios.tcsetwinsize(other_end, (500, 200))
        process = subprocess.Popen(["env", "TERM=xterm", *shell], stdin=other_end, stdout=other_end,
                                   stderr=other_end, preexec_fn=lambda: os.login_tty(0),
                                   **self.options())
        self.addCleanup(self.kill_group, process)
        os.close(other_end)
        (self.folder / "setup").write_text(setup.format(share=self.prefix / "share"))
        self.type(f"source {self.folder}/setup; echo '<>'END\n")

    def type(self, keys):
        """Returns what the terminal then shows."""
        os.write(self.terminal, keys.encode())
        shown = b""
        while b">END" not in shown:
            self.assertTrue(select.select([self.terminal], [], [], PATIENCE)[0], shown)
            shown += os.read(self.terminal, 65536)
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", " ", shown.decode())

    def completed(self, typed):
        return re.search(r"<([^<]*)>END", self.type(f"{typed}\t\x14"))[1]

    def test_completions(self):
        for typed, added in COMPLETIONS:
            with self.subTest(typed):
                self.assertEqual(self.completed(typed), typed + added)

    def test_a_list_of_fields(self):
        self.assertEqual(self.completed("aalog query --fields time,princ").rstrip(","),
                         "aalog query --fields time,principal")

    def test_every_command_and_flag_is_listed(self):
        for command in self.commands():
            *above, last = ["aalog", *command.split()]
            self.assertIn(last, self.type(f"{' '.join(above)} {self.LIST}\x14").split())
            shown = self.type(f"aalog {command} --{self.LIST}\x14")
            self.assertLessEqual(self.flags(command), set(shown.split()), command)


class BashTest(ShellChecks, InstalledTest):
    LIST = "\x1b?"

    def setUp(self):
        super().setUp()
        self.start(["bash", "--norc", "-i"], BASH_SETUP)


class ZshTest(ShellChecks, InstalledTest):
    LIST = "\x04"

    def setUp(self):
        super().setUp()
        self.start(["zsh", "--no-rcs", "-i"], ZSH_SETUP)
