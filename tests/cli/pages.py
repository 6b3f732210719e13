"""Reads the project's Markdown: its pages, headings and code blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
MANUAL = sorted(DOCS.rglob("*.md"))
GUIDES = [page for page in MANUAL if page.parent not in (DOCS, DOCS / "reference")]

FENCED = re.compile(r"^(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<body>.*?)^```$",
                    re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    """A fenced block. Its note is the HTML comment on the line above it."""

    note: str
    language: str
    body: str
    start: int  # of the body, in the page's text

    @property
    def is_shell(self):
        return self.language in ("sh", "console")


def name(page):
    return str(page.relative_to(ROOT))


def blocks(text):
    return [Block(found["note"] or "", found["language"], found["body"], found.start("body"))
            for found in FENCED.finditer(text)]


def prose(page):
    return FENCED.sub("", page.read_text())


def anchor(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def sections(page):
    """The text below each second-level heading, by its anchor."""
    _, *parts = re.split(r"^## (.*)\n", page.read_text(), flags=re.MULTILINE)
    return {anchor(heading): text.lstrip("\n") for heading, text in zip(parts[::2], parts[1::2])}
