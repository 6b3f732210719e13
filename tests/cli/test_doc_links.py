"""The manual's shape, and that what the Markdown points at exists: files, headings and sources."""

import re
import unittest

from pages import DOCS, FENCED, GUIDES, MANUAL, ROOT, anchor, name, prose, sections

PAGES = sorted([*ROOT.glob("*.md"), *MANUAL, *ROOT.glob("bench/*.md")])
MANUAL_PAGES_MAX = 36


def anchors(page):
    return {anchor(heading) for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


def links(page):
    """Each relative link, as a path and an anchor."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, fragment = target.partition("#")
        yield (page.parent / path).resolve() if path else page, fragment


def starts_with_a_command(text):
    block = FENCED.match(text)
    return block and block["language"] in ("sh", "console")


class DocLinks(unittest.TestCase):
    maxDiff = None

    def test_relative_links_and_anchors_resolve(self):
        broken = [f"{name(page)}: {path.name}#{fragment}" for page in PAGES for path, fragment in links(page)
                  if not path.exists() or (fragment and fragment not in anchors(path))]
        self.assertEqual(broken, [])

    def test_the_readme_leads_to_the_index_and_that_to_every_page(self):
        index = DOCS / "README.md"
        self.assertIn(index, {path for path, _ in links(ROOT / "README.md")})
        self.assertEqual(set(MANUAL) - {index} - {path for path, _ in links(index)}, set())

    def test_the_manual_stays_short(self):
        self.assertLessEqual(len(MANUAL), MANUAL_PAGES_MAX, "add a section to a page instead")

    def test_each_task_starts_with_a_command(self):
        self.assertEqual([f"{name(page)}#{task}" for page in GUIDES for task, text in sections(page).items()
                          if not starts_with_a_command(text)], [])

    def test_the_manual_names_no_c_source(self):
        self.assertEqual([f"{name(page)}: {source}" for page in MANUAL
                          for source in re.findall(r"\w+/\w+\.[ch]\b", page.read_text())], [])

    def test_the_architecture_names_real_files(self):
        named = re.findall(r"`(\w+/[\w/]+\.\w+)`", prose(ROOT / "ARCHITECTURE.md"))
        self.assertGreater(len(named), 20)
        self.assertEqual([source for source in named if not (ROOT / source).exists()], [])
