"""The syslog sink against a real syslog-ng, which hangs up on a frame over its limit."""

import collections
import json
import subprocess

import peers
from harness import LogTest, event
from receivers import indexes
from serving import wait_for

CONFIG = """@version: current
source s {{ syslog(ip("127.0.0.1") port({port}) transport("tcp") {options}); }};
destination d {{ file("{folder}/received" template("$MSG\\n")); }};
log {{ source(s); destination(d); flags(flow-control); }};
"""


class SyslogNg(LogTest):
    def start(self, options=""):
        self.ingest([event(n, principal="alice", attrs={f"k{k}": "v " * 1000 for k in range(40)} if n == 10 else {})
                     for n in range(21)])
        root, port = peers.debian_unpacked("syslog-ng-core") / "usr", peers.free_port()
        (modules,) = {path.parent for path in root.rglob("libafsocket.so")}
        config = self.write("syslog-ng.conf", CONFIG.format(port=port, folder=self.folder, options=options))
        server = subprocess.Popen([root / "sbin/syslog-ng", "--foreground", "--no-caps", "--module-path", modules,
                                   "--cfgfile", config, "--persist-file", self.folder / "persist",
                                   "--pidfile", self.folder / "pid", "--control", self.folder / "control"],
                                  env={"LD_LIBRARY_PATH": str(modules.parent)})
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        wait_for(lambda: peers.listens(port), "syslog-ng")
        self.url = f"syslog+tcp://127.0.0.1:{port}"

    def received(self, wanted):
        path = self.folder / "received"
        wait_for(lambda: path.exists() and wanted in (text := path.read_text()) and text.endswith("\n"), wanted)
        return [json.loads(line) for line in path.read_text().splitlines()]

    def test_with_its_default_limit_a_large_record_arrives_shortened(self):
        self.start()
        self.aalog("forward", "--to", self.url, "--once")
        events = self.received("verifier_key")
        self.assertEqual(indexes(events), list(range(21)))
        self.assertEqual([item["actor"]["user"]["name"] for item in events if "shortened_from" in item["unmapped"]],
                         ["alice"])

    def test_with_a_lower_limit_it_is_set_aside_and_can_be_sent_again(self):
        self.start("log-msg-size(16384)")
        config = self.write("aalog.ini", f"[sink ng]\nurl = {self.url}\n")
        self.aalog("forward", "--config", config, "--once", status=1)
        copies = collections.Counter(indexes(self.received("verifier_key")))
        self.assertEqual(sorted(copies), [*range(10), *range(11, 21)])
        self.assertLessEqual(max(copies.values()), 2)

        self.write("aalog.ini", f"[sink ng]\nurl = {self.url}?max_size=16384\n")
        self.aalog("forward", "--config", config, "--resend")
        self.assertEqual(indexes(self.received("shortened_from"))[-1], 10)
