"""What the Markdown points at exists: files, headings, and the sources that ARCHITECTURE.md names."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("bench/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link, as a path and an anchor."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


class DocLinks(unittest.TestCase):
    def test_relative_links_and_anchors_resolve(self):
        broken = [f"{page.name}: {path.name}#{anchor}" for page in PAGES for path, anchor in links(page)
                  if not path.exists() or (anchor and anchor not in anchors(path))]
        self.assertEqual(broken, [])

    def test_the_readme_leads_to_every_page(self):
        linked = {path for path, _ in links(ROOT / "README.md")}
        self.assertEqual({page.name for page in ROOT.glob("docs/*.md") if page not in linked}, set())

    def test_the_architecture_names_real_files(self):
        named = re.findall(r"`(\w+/[\w/]+\.\w+)`", prose(ROOT / "ARCHITECTURE.md"))
        self.assertGreater(len(named), 20)
        self.assertEqual([name for name in named if not (ROOT / name).exists()], [])
