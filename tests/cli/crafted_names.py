"""Seeded URLs and addresses that parsers tend to differ on, and what real parsers make of them.

Nothing here connects anywhere: the names are only parsed, and the server is a stand-in that echoes."""

import json
import posixpath
import random
import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from harness import LogTest, event

SERVER = ("--", sys.executable, Path(__file__).resolve().with_name("mcp_standin.py"))
TOOLS = {"get": {"effect": "read", "resource": "url"}, "mail": {"effect": "create", "recipient": "to"}}
GRANTS = [{"id": "get", "operation": "get", "resources": ["http://**.wiki.test/open/**"]},
          {"id": "mail", "operation": "mail", "recipients": ["*@firm.test"]}]
HOSTS = ["a.wiki.test", "A.Wiki.test", "far.test", "far.test:81", "a.wiki.test:80", "u", "u:p", "faß.wiki.test"]
JOINTS = ["@", "@", "\\", "\\@", "#", "#@", "?", "?@", "/", ":", ":+81", ":8_1", ":%381", ":65616", " ", "\t", "\n",
          ";", "%2F", "%40", "%23", "%00", "\uff0f", "\uff03", "\u3002", ".", "[", "]", "&", ","]
SEGMENTS = ["open", "open", "shut", "a", "..", "..", ".", "", "%2e%2e", ".%2E", "%2e", "..;", "..;x", ";x", "..%2F",
            "..%5c", "..\\", "a%2Fb", "a\\b", ".\t.", "%252e%252e", "..%252f", "..%00", ".. ", "%6Fpen", "#", "?"]


def crafted_urls(seed, count):
    pick = random.Random(seed)
    for _ in range(count):
        scheme = pick.choice(["http://"] * 12 + ["HTTP://", "http:/", "http:///", "http:\\\\", " http://", "//"])
        before = "".join(pick.choice(HOSTS) + "".join(pick.choices(JOINTS, k=pick.randint(1, 2)))
                         for _ in range(pick.choice([0, 0, 1, 1, 2])))
        path = pick.choices(SEGMENTS, k=pick.randint(0, 4))
        path.insert(pick.choice([0, 0, len(path)]), "open")
        yield f"{scheme}{before}a.wiki.test/{'/'.join(path)}/x"


def crafted_addresses(seed, count):
    pick = random.Random(seed)
    pieces = ["x@far.test", "b@firm.test", "Bo", " ", " ", "<", ">", "(", ")", '"', ",", ";", ":", "@", "\\", "\n",
              "<c@firm.test>", "<x@far.test>", "[", "]"]
    for _ in range(count):
        yield "".join(pick.choices(pieces, k=pick.randint(0, 4))) + pick.choice(["a@firm.test", "<a@firm.test>"])


def urllib_reading(url):
    """Host, port and path, or None. http.client reads a port with int(), which takes +81 and 8_1."""
    try:
        parts = urlsplit(url)
        port = re.search(r":([^:\]]+)$", unquote(parts.netloc.rpartition("@")[2]))
        host = parts.hostname and parts.hostname.encode("idna").decode()
        return host and (host, int(port[1]) if port else 80, parts.path)
    except ValueError:
        return None


def served_paths(path):
    """Models of servers: each resolves dot segments, after one of the usual steps."""
    steps = [re.sub("%6F", "o", path), unquote(path), unquote(unquote(path)), unquote(path).replace("\\", "/"),
             unquote(re.sub(";[^/]*", "", path)), unquote(path).partition("\0")[0]]
    return {posixpath.normpath("/" + step.lstrip("/")) for step in steps}


def verdicts(reading):
    """For each model of a server, whether the request stays within GRANTS."""
    host, port, path = reading
    return {host.endswith(".wiki.test") and port == 80 and (served + "/").startswith("/open/")
            for served in served_paths(path)}


class GateTest(LogTest):
    def grant(self, grants, ratchet=(), tools=TOOLS):
        self.version = getattr(self, "version", 0) + 1
        template = {"name": "t", "version": self.version, "grants": grants, **({"ratchet": ratchet} if ratchet else {})}
        self.aalog("template", "add", self.write("t.json", template))
        self.flags = ("--template", "t", "--principal", "ann", "--tools", self.write("tools.json", tools))

    def send(self, calls, *flags, server=SERVER):
        """Sends (tool, arguments) pairs as one task. Each result is None, or the denial."""
        lines = [{"jsonrpc": "2.0", "id": number, **(
            {"method": tool, "params": arguments} if "/" in tool else
            {"method": "tools/call", "params": {"name": tool, "arguments": arguments}})}
            for number, (tool, arguments) in enumerate(calls)]
        done = self.aalog("mcp", *flags, *server, stdin="".join(json.dumps(line) + "\n" for line in lines))
        answers = {json.loads(line)["id"]: line for line in done.stdout.split("\n") if line}
        return [answers[number] if "Denied by aalog" in answers[number] else None for number in range(len(calls))]

    def allowed(self, *calls):
        return [denial is None for denial in self.send(calls, *self.flags, "--enforce")]

    def hooked(self, *calls, cwd="/srv/none"):
        """Whether the hook allows each call of one new session."""
        self.sessions = getattr(self, "sessions", 0) + 1
        inputs = ({"session_id": f"s{self.sessions}", "cwd": str(cwd), "hook_event_name": "PreToolUse",
                   "tool_name": tool, "tool_input": arguments} for tool, arguments in calls)
        return [self.aalog("hook", *self.flags, "--enforce", stdin=json.dumps(item)).stdout == "" for item in inputs]

    def decisions(self):
        return [row for row in self.rows("query", "--kind", "action") if "decision" in row]

    def findings(self, operation, field, names, status=1):
        """The names that `audit` calls outside the ceiling, if another program allowed them."""
        events = [event(kind="task.start", task="told", template="t")]
        events += [event(1, task="told", request=f"r{number}", operation=operation, decision="allow", **{field: name})
                   for number, name in enumerate(names)]
        self.ingest(events)
        requests = {row["index"]: row.get("request") for row in self.rows("query", "--task", "told")}
        rows = self.rows("audit", "--task", "told", "--check", "outside-ceiling", status=status)
        return {names[int(requests[index][1:])] for row in rows for index in row.get("records", ()) if requests[index]}

    def check_urls(self, urls, readings):
        """`readings` has, for each URL, what each parser makes of it."""
        self.grant(GRANTS)
        allowed = self.allowed(*(("get", {"url": url}) for url in urls))
        outside = self.findings("get", "resource", urls)
        for url, found, is_allowed in zip(urls, readings, allowed):
            within = set().union(*(verdicts(reading) for reading in found if reading))
            self.assertFalse(is_allowed and False in within, (url, found))
            self.assertFalse(url in outside and True in within, (url, found))
        self.assertGreater(sum(allowed), len(urls) / 20)
        self.assertGreater(len(outside), len(urls) / 50)
