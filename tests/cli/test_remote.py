"""Questions put to a real `aalog serve` with --server."""

import json
import subprocess

from harness import AALOG, event
from serving import PATIENCE, ServeTest, wait_for


class Remote(ServeTest):
    def setUp(self):
        super().setUp()
        self.ingest([
            event(0, "task.start", "broker", task="run-a", tenant="acme", principal="alice"),
            event(1, task="run-a", operation="GET"),
            event(2, "task.start", "broker", task="run-b", tenant="globex", principal="alice"),
            event(3, task="run-b", tenant="globex", source="globex-proxy", seq=1),
            event(4, task="run-b", tenant="globex", source="globex-proxy", seq=5),
        ])
        self.collector = self.serve()
        self.remote = self.reader("soc")

    def reader(self, name, *limits):
        self.secret = self.add_token(name, "--read", *limits, components=())
        return "--server", self.collector.url, "--token-file", self.write(name, self.secret)

    def reads(self):
        return self.rows("query", "--kind", "log.access")

    def begin_long_read(self):
        self.ingest([event(resource=f"file:///{n}/" + "x/" * 900) for n in range(9000)])
        client = subprocess.Popen([AALOG, "query", "--json", *self.remote], env=self.environment(),
                                  stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.addCleanup(client.wait, PATIENCE)
        self.addCleanup(client.stdout.close)
        client.stdout.readline()
        self.assertEqual([read["attrs"]["state"] for read in self.reads()], ["begun"])
        return client

    def test_answers_as_the_command_does_and_records_it(self):
        for words in (["query", "--json", "--task", "run-a"], ["behalf", "alice"], ["task", "run-b"]):
            self.assertEqual(self.aalog(*words, *self.remote).stdout, self.aalog(*words).stdout)
        first = self.reads()[0]
        self.assertEqual([first[key] for key in ("sender", "operation", "records", "outcome")],
                         ["soc", "query", 2, "success"])
        self.assertEqual(first["attrs"]["flags"], "json,task")
        self.assertNotRegex(json.dumps(self.reads()), "alice|run-")

    def test_a_tenant_sees_only_its_own(self):
        acme = self.reader("acme", "--tenant", "acme")
        self.assertEqual([row["index"] for row in self.rows("query", *acme)], [0, 1])
        self.assertEqual(self.rows("query", "--tenant", "globex", *acme), [])
        for words in (["query"], ["behalf", "alice"], ["task", "run"], ["query", "--task", "x"]):
            done = self.aalog(*words, *acme)
            self.assertNotRegex(done.stdout + done.stderr, f"globex|run-b|{self.folder}")

    def test_tokens_do_one_job_and_flags_name_no_log(self):
        self.assertEqual(self.collector.send([event()], token=self.secret).status, 403)
        self.assertEqual(self.collector.post("/v1/questions", '["query"]').status, 403)
        for body in ('["export"]', '["query", 1]', "{"):
            self.assertEqual(self.collector.post("/v1/questions", body, token=self.secret).status, 400)
        self.assertIn("--log", self.aalog("query", "--log", self.log, *self.remote, status=2).stderr)

    def test_a_stalled_reader_holds_up_nobody_and_gets_everything(self):
        client = self.begin_long_read()
        self.assertEqual(self.collector.send([event()]).status, 200)
        self.assertEqual(1 + client.stdout.read().count(b"\n"), 9005)
        self.assertEqual((client.wait(PATIENCE), self.reads()[-1]["records"]), (0, 9005))

    def test_an_abandoned_read_is_recorded(self):
        self.begin_long_read().stdout.close()
        wait_for(lambda: self.reads()[-1]["attrs"]["state"] == "abandoned")

    def test_revoking_cuts_an_answer_short(self):
        client = self.begin_long_read()
        self.aalog("token", "revoke", "soc")
        wait_for(lambda: self.reads()[-1]["attrs"]["state"] == "revoked")
        client.stdout.read()
        self.assertEqual(client.wait(PATIENCE), 3)
