"""The packaged man pages, through man and groff, against what `aalog help` says."""

from installed import InstalledTest


def squeezed(text):
    return " ".join(text.split())


class ManTest(InstalledTest):
    def setUp(self):
        super().setUp()
        self.unpack()

    def man(self, *words):
        """man finds the pages from the program's place in PATH."""
        done = self.finish("env", "MANWIDTH=80", "man", "--warnings=w", *words)
        self.assertEqual(done.stderr, "", words)
        return squeezed(done.stdout)

    def test_every_line_of_help_survives_roff(self):
        for command in self.commands():
            page = self.man("aalog-" + command.replace(" ", "-"))
            for line in self.aalog("help", *command.split()).splitlines():
                if line not in ("Examples:", "Usage:", "Flags:"):
                    self.assertIn(squeezed(line), page, command)

    def test_the_overview_lists_every_command(self):
        page = self.man("aalog")
        self.assertIn(self.aalog("--version").strip(), page)
        for command, summary in self.commands().items():
            self.assertIn(f"aalog-{command.replace(' ', '-')}(1) {summary}.", page)

    def test_a_family_lists_its_commands(self):
        self.assertIn("aalog-token-revoke(1)", self.man("aalog", "token"))

    def test_typesetting_warns_of_nothing_and_whatis_reads_each_name(self):
        pages = sorted((self.prefix / "share/man/man1").iterdir())
        self.assertGreater(len(pages), len(self.commands()))
        for page in pages:
            done = self.finish("groff", "-man", "-ww", "-z", stdin=self.run_ok("zcat", page))
            self.assertEqual(done.stderr, "", page.name)
        self.assertIn('"aalog-token-add - ', self.run_ok("lexgrog", *pages))

    def test_examples_can_be_pasted(self):
        """Debian's groff forgives a bare - or ' on a terminal; others typeset it."""
        source = self.run_ok("zcat", self.prefix / "share/man/man1/aalog-query.1.gz")
        self.assertIn(r"aalog query \-\-where \(aqrecords>10000\(aq", source)
