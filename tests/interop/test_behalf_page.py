from browser import Document
from harness import LogTest, event
from test_review_formats import HOSTILE


class BehalfPage(LogTest):
    def test_agent_text_stays_text_in_chromium(self):
        texts = ("principal", "actor", "task", "parent_task", "delegation", "operation", "resource",
                 "recipient", "scope_returned", "rule")
        self.ingest([event(n, effect="create", decision=decision, **dict.fromkeys(texts, text))
                     for n, text in enumerate(HOSTILE) for decision in ("allow", "deny")] +
                    [event(n, "gap", source=text, until=event(n + 1)["time"]) for n, text in enumerate(HOSTILE)])
        self.aalog("behalf", "--actor", "*", "--actor", HOSTILE[0], "--html", self.folder / "b.html")
        page = Document(self.folder / "b.html")
        self.assertEqual(page.console, [])
        self.assertEqual({"script", "img", "hr"} & set(page.elements), set())
        self.assertEqual({"src", "href", "onerror"} & page.attributes, set())
        for text in HOSTILE[:3]:
            self.assertIn(text, page.text)
        self.assertNotRegex(page.text, "[\u202e\x1b]")
        self.assertEqual(page.elements.count("rect"), 3 * len(HOSTILE))
