from browser import Document
from test_review_formats import HOSTILE, ReviewedLog


class PageTest(ReviewedLog):
    def test_agent_text_stays_text_in_chromium(self):
        self.fill(HOSTILE)
        self.aalog("review", "--html", self.folder / "r.html")
        page = Document(self.folder / "r.html")
        self.assertEqual(page.console, [])
        self.assertEqual({"script", "img", "hr"} & set(page.elements), set())
        self.assertEqual({"src", "onerror"} & page.attributes, set())
        for text in HOSTILE[:3]:
            self.assertIn(text, page.text)
        self.assertNotRegex(page.text, "[\u202e\x1b]")
        self.assertEqual(page.elements.count("svg"), 3)
        self.assertIn("aalog support", page.text)
