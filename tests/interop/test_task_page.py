"""A task's page, as Chromium reads it."""

import browser
from harness import LogTest, event

HOSTILE = "'\"></p></title><script>alert(1)</script><img src=x onerror=alert(1)>\x1b\u202e"


class TaskPage(LogTest):
    def page(self, events):
        self.ingest(events)
        self.aalog("task", "t", "--html", self.folder / "task.html")
        return browser.Document(self.folder / "task.html")

    def test_hostile_texts_stay_text(self):
        texts = dict.fromkeys(("principal", "actor", "operation", "resource", "rule", "approver", "params", "source",
                               "address", "redirect_from", "scope_returned", "grants", "request"), HOSTILE)
        document = self.page([
            event(0, "task.start", "broker", task="t" + HOSTILE),
            event(0, "task.start", "broker", task=HOSTILE, parent_task="t" + HOSTILE),
            event(1, "gap", until=1772323203, source=HOSTILE),
            event(2, component="model", task=HOSTILE, **texts),
            *(event(2, kind, task=HOSTILE, decision="deny", scope_resolved=[], **texts)
              for kind in ("action", "approval", "ratchet", "evidence"))])
        self.assertEqual(document.console, [])
        self.assertFalse({"script", "img"} & set(document.elements))
        self.assertFalse({"onerror", "src", "style"} & document.attributes)
        self.assertFalse({"\x1b", "\u202e"} & set(document.text))
        for words in "REFUSED by '\"></p>", "WIDER THAN RESOLVED: '\"></p>", "lost events", "person":
            self.assertIn(words, document.text)

    def test_five_thousand_steps_are_all_there_and_denials_are_linked(self):
        document = self.page([event(n, task="t", resource=f"file:///{n}", decision="allow" if n % 1000 else "deny")
                              for n in range(5000)])
        self.assertEqual((document.elements.count("time"), document.elements.count("a")), (5000, 5))
