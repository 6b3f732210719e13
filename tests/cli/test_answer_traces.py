"""How answers show runs that are traces. The spans are native events, as the OTLP reader stores them."""

from harness import LogTest, event

TRACE = "ab" * 16


def span(second, kind, number, parent=None, **fields):
    parent_id = f"{parent:016x}" if parent else None
    return event(second, kind, source="app", trace_id=TRACE, span_id=f"{number:016x}", parent_span_id=parent_id,
                 **fields)


AGENT = span(0, "span.agent", 1, principal="ann@example.com", actor="helper", task="chat", outcome="success",
             until="2026-03-01T00:01:00Z")
TOOL = span(1, "action", 2, 1, operation="fetch", request="call-1", outcome="success", until="2026-03-01T00:00:04Z")


class Traces(LogTest):
    def test_query_leaves_spans_out_unless_asked(self):
        self.ingest([TOOL, span(2, "span.model", 3, 1), AGENT])
        self.assertEqual([row["kind"] for row in self.rows("query")], ["action"])
        self.assertEqual(self.rows("query", "--count-by", "kind"), [{"kind": "action", "count": 1}])
        self.assertEqual(len(self.rows("query", "--kind", "span*")), 2)

    def test_a_timeline_has_the_agents_start_and_end(self):
        self.ingest([TOOL, AGENT, event(30, "gap", source="proxy")])
        self.assertRegex(self.aalog("task", "chat").stdout,
                         r"(?s)00:00:00  agent start .*fetch.*00:01:00  agent end +harness: helper, success")
        task, *steps = self.rows("task", "chat")
        self.assertEqual([step["kind"] for step in steps], ["span.agent", "action"])
        self.assertEqual((task["ended"], [gap["type"] for gap in task["gaps"]]),
                         ("2026-03-01T00:01:00.000000Z", ["declared"]))
        self.assertEqual(self.one("behalf", "ann@example.com")["running_tasks"], 0)

    def test_a_person_from_a_header_alone_is_marked_as_claimed(self):
        upload = event(5, component="network", source="proxy", trace_id=TRACE, parent_span_id=f"{1:016x}",
                       operation="POST", effect="create", resource="https://paste.example/", decision="allow")
        self.ingest([TOOL, AGENT, upload])
        answer = self.one("behalf", "ann@example.com")
        self.assertEqual((answer["claimed"], answer["lists"]["changed"]["rows"][0]["claimed"]), (1, 1))
        self.assertEqual(self.one("resource", "https://paste.example/")["who"][0]["claimed"], 1)
        self.assertEqual([row.get("claimed") for row in self.rows("task", "chat")], [None, None, None, ["principal"]])
        self.assertEqual(self.one("sql", "SELECT count(claimed) n FROM actions"), {"n": 1})
        for question in (["resource", "https://paste.example/"], ["task", "chat"], ["task", "chat", "--html", "-"]):
            self.assertIn("ann@example.com (claimed)", self.aalog(*question).stdout)
        for form in ([], ["--html", "-"]):
            self.assertIn("1 action had only a claimed principal",
                          self.aalog("behalf", "ann@example.com", *form).stdout)

    def test_a_cycle_of_parents_is_a_gap(self):
        self.ingest([span(0, "span", 1, 2), span(0, "span", 2, 1),
                     span(1, "action", 3, 1, task="loop", principal="ann", resource="db:x", outcome="success")])
        for question in (["behalf", "ann"], ["resource", "db:x"], ["task", "loop"]):
            (gap,) = self.rows(*question)[0]["gaps"]
            self.assertEqual((gap["type"], gap["cause"], gap["task"]), ("truncated", "cycle", "loop"))
        self.assertIn("cycle of parent spans", self.aalog("tasks").stderr)

    def test_an_oversized_trace_is_a_gap(self):
        self.ingest([AGENT, *(span(1, "action", number, 1, outcome="success") for number in range(2, 50101))])
        answer = self.one("behalf", "ann@example.com")
        (gap,) = answer["gaps"]
        self.assertEqual((gap["type"], gap["cause"], gap["task"]), ("truncated", "size", "chat"))
        self.assertEqual(answer["effects"]["unknown"]["actions"] + gap["count"], 50099)

    def test_coverage_counts_client_spans_with_no_tool_above(self):
        request = {"operation": "GET", "effect": "read", "resource": "https://crm.example/", "outcome": "success",
                   "until": "2026-03-01T00:00:04Z"}
        self.ingest([{**AGENT, "principal": None}, TOOL, span(2, "span.request", 3, 2, **request),
                     span(3, "span.request", 4, 1, **request)])
        (app,) = self.one("coverage")["calls_by_source"]
        self.assertEqual((app["calls"], app["resource"]["count"], app["spans_without_tool"]), (1, 1, 1))
        self.assertIn("user.id", app["principal"]["advice"])
        self.assertIn("1 client span had no tool above", self.aalog("coverage").stdout)

    def test_a_hold_keeps_spans_and_an_erasure_takes_them(self):
        self.ingest([span(2, "span.model", 3, 1), TOOL, AGENT])
        hold = self.one("hold", "--principal", "ann@example.com", "--why", "case 1")["id"]
        self.assertEqual(self.one("prune", "--before", "now")["kept"]["held"], 3)
        self.aalog("hold", "release", hold)
        self.assertEqual(self.one("erase", "--subject", "ann@example.com", "--why", "request 1", "--yes")["erased"], 3)
