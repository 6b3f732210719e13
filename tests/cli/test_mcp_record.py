"""What `aalog mcp` gates besides tools, and the outcomes that it records."""

import json

from enforcing import ENFORCE, EnforcingTest, McpClient, is_denial, request, tool_request

FAILED = {"content": [], "isError": True}
SILENT = {"silent": True}


def answering(result):
    return {"answer": {"result": result}}


def embedding(uri):
    return {"type": "resource", "resource": {"uri": uri, "text": "Qx7-content"}}


def prompt_with(uri):
    return answering({"messages": [{"role": "user", "content": embedding(uri)}]})


class Gating(EnforcingTest):
    def may_post_after(self, *messages):
        client = McpClient(self, *ENFORCE)
        for message in messages:
            self.assertIn("result", client.ask(message))
        return not is_denial(client.ask(tool_request("last", "post")))

    def test_content_turns_the_ratchet_by_whichever_method_it_comes(self):
        for folder, may_post in ("notes", True), ("payroll", False):
            uri = f"file:///w/{folder}/may"
            job = {"resultType": "task", "taskId": "j", "status": "working"}
            done = {"taskId": "j", "status": "completed", "result": {"content": [embedding(uri)]}}
            for messages in (
                    [request(1, "prompts/get", name="p", arguments={"file": f"/w/{folder}/may", "tone": "dry"})],
                    [request(1, "prompts/get", name="p", arguments={"source": uri})],
                    [request(1, "prompts/get", prompt_with(uri), name="p", arguments={"text": "/w/prompts/p"})],
                    [request(1, "resources/read", answering({"contents": [{"uri": uri}]}), uri="file:///w/notes/a")],
                    [tool_request(1, "build", answering({"content": [embedding(uri)]}))],
                    [tool_request(1, "build", answering(job)), request(2, "tasks/get", answering(done), taskId="j")]):
                with self.subTest(messages):
                    self.assertEqual(self.may_post_after(*messages), may_post)
        self.aalog("audit")

    def test_a_prompt_needs_a_grant_for_all_that_it_embeds(self):
        client = McpClient(self, *ENFORCE)
        for message in (request(1, "prompts/get", name="plain"),
                        request(2, "prompts/get", name="p", arguments={"file": "/etc/hosts"}),
                        request(3, "prompts/get", prompt_with("file:///etc/hosts"), name="p",
                                arguments={"text": "/w/prompts/p"})):
            answer = client.ask(message)
            self.assertEqual((answer["id"], is_denial(answer), "Qx7" in str(answer)), (message["id"], True, False))
        self.assertEqual(len(self.rows("query", "--operation", "prompts/get", "--decision", "deny")), 3)

    def test_so_does_each_file_that_a_folders_read_returns(self):
        client = McpClient(self, *ENFORCE)
        for uri, is_denied in ("file:///w/notes/a", False), ("file:///etc/hosts", True):
            contents = answering({"contents": [{"uri": uri, "text": "Qx7"}]})
            answer = client.ask(request(1, "resources/read", contents, uri="file:///w/notes"))
            self.assertEqual((is_denial(answer), "Qx7" in str(answer)), (is_denied, not is_denied))
            self.assertEqual(self.one("resource", uri)["denied" if is_denied else "reads"], 1)

    def test_only_known_methods_pass_without_a_grant(self):
        client = McpClient(self, *ENFORCE)
        for method in "initialize", "server/discover", "prompts/list", "resources/list", "completion/complete":
            self.assertIn("result", client.ask(request(1, method)))
        for method in "files/fetch", "Tools/Call", "tasks/result", "notifications/fetch":
            self.assertTrue(is_denial(client.ask(request(1, method, taskId="of another run"))), method)

    def test_a_denial_has_no_reserved_code_and_no_null_id(self):
        client = McpClient(self, *ENFORCE)
        answer = client.ask(request("a", "resources/read", uri="db://other"))
        self.assertEqual((answer["id"], answer["error"]["code"]), ("a", 403))
        for line in "{", "[]", tool_request(None, "remove"), tool_request({"a": 1}, "remove"):
            self.assertEqual(set(client.ask(line)), {"jsonrpc", "error"}, line)

    def test_a_lone_surrogate_is_well_formed(self):
        client = McpClient(self, *ENFORCE)
        for text in "cut \ud83d", "\udc00 cut", "\ud83d\ud83d":
            self.assertFalse(is_denial(client.ask(tool_request(1, "build", note=text))))
            self.assertIsNone(self.denial("build", note=text))


class Outcomes(EnforcingTest):
    def test_requests_that_share_an_id_get_no_outcome(self):
        client = McpClient(self)
        for first, second in ((tool_request(1, "a", SILENT), 1), (request(2, "ping", SILENT), 2.0)):
            client.send(first, tool_request(second, "b", {"first": [{"id": first["id"], "result": {}}],
                                                          **answering(FAILED)}))
            self.assertEqual([client.read()["id"], client.read()["id"]], [second, second])
        client.send(tool_request(3, "c", SILENT))
        client.ask(tool_request("3", "d"))
        client.ask(tool_request(1, "e", answering(FAILED)))
        self.assertEqual(self.outcomes(), [("d", "success"), ("e", "failure")])

    def test_a_cancelled_call_is_settled_and_its_late_answer_is_nobodys(self):
        client = McpClient(self)
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        client.send(tool_request(1, "slow", SILENT), cancel, cancel)
        client.ask(tool_request(1, "next", {"first": [{"id": 1, "result": {}}], **SILENT}))
        self.assertEqual(self.outcomes(), [("slow", "timeout")])

    def test_a_job_gives_its_call_one_outcome(self):
        def state(job, status, **more):
            return {"taskId": job, "status": status, **more}

        def ask_after(method, job, result):
            return request(2, method, answering(result), taskId=job)

        def notify(params):
            return request(2, "ping", {"first": [{"method": "notifications/tasks/status", "params": params}], **SILENT})

        endings = {
            "a": ([ask_after("tasks/get", "a", state("a", "working"))] +
                  [ask_after("tasks/get", "a", state("a", "completed", result=FAILED))] * 2, "failure"),
            "b": ([ask_after("tasks/get", "b", state("b", "completed")), ask_after("tasks/result", "b", FAILED)],
                  "failure"),
            "c": ([ask_after("tasks/result", "c", {"content": []})], "success"),
            "d": ([ask_after("tasks/get", "d", state("d", "failed", error={"code": 1}))], "failure"),
            "e": ([ask_after("tasks/cancel", "e", state("e", "cancelled"))], "timeout"),
            "f": ([ask_after("tasks/get", "f", state("f", "completed"))], "success"),
            "g": ([notify(state("g", "failed")) | {"id": None}], "failure"),
        }
        client = McpClient(self)
        for number, (job, (messages, _)) in enumerate(endings.items()):
            started = state(job, "working")
            client.ask(tool_request(1, job, answering({"task": started} if number % 2
                                                      else {"resultType": "task", **started})))
            for message in messages:
                client.ask(message)
        self.assertEqual(client.close(), 0)
        self.assertEqual(sorted(self.outcomes()), [(job, outcome) for job, (_, outcome) in endings.items()])

    def test_a_hint_lasts_only_while_the_server_repeats_it(self):
        hinted = {"name": "sync", "annotations": {"readOnlyHint": True}}
        changed = {"first": [{"method": "notifications/tools/list_changed"}], **SILENT}
        client = McpClient(self)
        for later in (request(1, "tools/list", answering({"tools": []}), cursor="page 2"),
                      request(1, "tools/list", answering({"tools": [{"name": "sync"}]})),
                      request(1, "tools/list", answering({"tools": []})), request(9, "ping", changed)):
            client.ask(request(1, "tools/list", answering({"tools": [hinted]})))
            client.ask(later)
            client.ask(tool_request(1, "sync"))
        self.assertEqual([row.get("effect") for row in self.rows("query", "--outcome", "success")],
                         ["read", None, None, None])

    def test_a_run_that_only_probes_the_server_leaves_no_task(self):
        for lines in [], [request(1, "server/discover")], [request(1, "initialize"), tool_request(2, "build")]:
            client = McpClient(self, *ENFORCE)
            for line in lines:
                client.ask(json.dumps(line))
            self.assertEqual(client.close(), 0)
        self.assertIn("end", self.one("tasks"))
