"""`aalog squid-helper` against a real collector. The tests play Squid; tests/interop runs the real one."""

import signal
import subprocess
import time
from urllib.parse import parse_qsl

from harness import AALOG
from serving import ServeTest, wait_for

TEMPLATE = {"name": "web", "version": 1, "grants": [
    {"id": "docs", "operation": "GET", "effects": ["read"], "resources": ["https://a.example/docs/**"]},
    {"id": "post", "operation": "POST", "resources": ["https://b.example/*"], "max_uses": 70},
    {"id": "put", "operation": "PUT", "resources": ["https://b.example/*"], "max_bytes_out": 1000}]}
ALLOWED = "https://a.example/docs/1 GET cred-1 - 1 -"
LOGFORMAT = "%tS %ea %Ss/%03>Hs %rm %ru %Sh/%<a %[un"


def verdict(answer):
    """All but the note."""
    return answer.partition(" log=")[0]


def note(answer):
    return answer.partition(" log=")[2].strip('"')


class SquidHelper(ServeTest):
    def start(self, *flags):
        self.aalog("template", "add", self.write("web.json", TEMPLATE))
        self.token_file = self.write("token", self.add_token("squid", components=["engine"]))
        self.collector = self.serve()
        broker = {"time": time.time(), "component": "broker", "task": "t", "principal": "alice"}
        self.collector.send([{**broker, "kind": "task.start", "template": "web"},
                             {**broker, "kind": "credential", "credential": "cred-1"}])
        self.helper = subprocess.Popen(
            [AALOG, "squid-helper", "--to", self.collector.url, "--token-file", self.token_file, *flags], text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=self.environment())
        self.addCleanup(self.helper.kill)

    def ask(self, *lines):
        print(*lines, sep="\n", file=self.helper.stdin, flush=True)
        return [self.helper.stdout.readline().rstrip("\n") for _ in lines]

    def finish(self):
        """Returns the diagnostics."""
        more, diagnostics = self.helper.communicate(timeout=60)
        self.assertEqual((more, self.helper.returncode), ("", 0))
        return diagnostics

    def test_each_line_gets_its_own_answer(self):
        self.start()
        cases = {
            ALLOWED: "OK",
            "1 " + ALLOWED: "1 OK",
            "2 https://a.example/docs/1 DELETE cred-1 - 1 -": '2 ERR message="not-granted"',
            "3 https://a.example/docs/1 GET - - 1 -": '3 ERR message="other"',
            "4 https://a.example/%252564ocs/1 GET cred-1 - 1 -": '4 ERR message="not-granted"',
            "5 https://a.example/docs/..%5Csecret GET cred-1 - 1 -": '5 ERR message="not-granted"',
            "6 https://a.example/docs/" + "hunter2" * 30000 + " GET cred-1 - 1 -": '6 ERR message="other"',
            "https://b.example/x PUT cred-1 1001 1 -": 'ERR message="limit"',
            "https://b.example/x PUT cred-1 1000 1 -": "OK",
            "": 'ERR message="other"',
            "7 a.example:443 CONNECT cred-1 - 1 -": "7 OK",
            "8 c.example:443 CONNECT cred-1 - 1 -": '8 ERR message="not-granted"',
            "9 https://a.example/docs/%FF%0A9%20OK GET cred-2 - 1 -": '9 ERR message="other"'}
        self.assertEqual(list(map(verdict, self.ask(*cases))), list(cases.values()))
        spent = list(map(verdict, self.ask(*(f"{n} https://b.example/x POST cred-1 - {n} -" for n in range(100)))))
        self.assertEqual(spent, [f"{n} OK" if n < 70 else f'{n} ERR message="limit"' for n in range(100)])
        self.assertNotIn("hunter2", self.finish())

    def test_the_access_log_joins_the_decision(self):
        self.start()
        allowed, denied, overruled = map(note, self.ask(ALLOWED, "https://c.example/ GET cred-1 - 1 -", ALLOWED))
        self.finish()
        lines = [f"{allowed} TCP_MISS/200 GET https://a.example/docs/1 HIER_DIRECT/203.0.113.7",
                 f"{denied} TCP_DENIED/403 GET https://c.example/ HIER_NONE/-",
                 f"{overruled} TCP_DENIED/403 GET https://a.example/docs/1 HIER_NONE/-"]
        self.aalog("ingest", "--format", "squid", "--logformat", LOGFORMAT, "-",
                   stdin="".join(f"{time.time():.3f} {line} cred-1\n" for line in lines))
        records = self.rows("query", "--component", "network")
        self.assertEqual([(row.get("rule"), row.get("reason"), row["ratchet"]) for row in records],
                         [("docs", None, 0), (None, "not-granted", 0), (None, None, 0)])
        self.assertEqual(records[0]["request"], dict(parse_qsl(allowed.removeprefix("aalog:")))["request"])
        summary = self.one("behalf", "alice")
        self.assertEqual((summary["effects"]["read"]["actions"], summary["denied"]), (1, 2))

    def test_trouble_denies_until_it_is_over(self):
        self.start("--timeout", "2s")
        denied = ['ERR message="other"']

        def answers():
            return list(map(verdict, self.ask(ALLOWED)))

        self.aalog("token", "revoke", "squid")
        wait_for(lambda: answers() == denied, "the revocation")
        self.token_file.write_text(self.add_token("squid-2", components=["engine"]))
        wait_for(lambda: answers() == ["OK"], "the new token")

        self.collector.process.send_signal(signal.SIGSTOP)
        self.assertEqual(answers(), denied)
        self.collector.kill()
        self.assertEqual(answers(), denied)
        self.serve(port=self.collector.port)
        self.assertEqual(answers(), ["OK"])
        self.assertRegex(self.finish(), r"(?s)HTTP 401.*did not answer in time")

    def test_bad_usage_names_the_cause(self):
        to = ("--to", "http://127.0.0.1:1")
        for words, cause in ((), "--to URL"), (to, "--token-file"), ((*to, "--timeout", "0"), "--timeout"):
            self.assertIn(cause, self.aalog("squid-helper", *words, status=2, AALOG_TOKEN="").stderr)
