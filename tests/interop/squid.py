"""A real Squid on loopback, whose access log goes to a collector."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import peers
from harness import AALOG
from local_squid import ISOLATION, LOGFORMAT, LocalSquid
from serving import ServeTest, wait_for
from stand_ins import Origin

CONFIGURATION = ISOLATION + """
http_port 127.0.0.1:{port}
cache deny all
logformat agents {logformat}
access_log stdio:{folder}/access.log agents
{rules}
"""


class SquidTest(ServeTest):
    def start(self, *words, **options):
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)

    def start_squid(self, collector, logformat, rules):
        """Returns its port."""
        peers.debian("squid")
        folder = Path(tempfile.mkdtemp(prefix="aalog-squid-"))
        self.addCleanup(shutil.rmtree, folder)
        folder.chmod(0o777)  # started by root, Squid becomes another user
        port = peers.free_port()
        text = CONFIGURATION.format(port=port, folder=folder, logformat=logformat, rules=rules)
        self.start("/usr/sbin/squid", "-N", "-n", f"aalog{os.getpid()}", "-f", self.write("squid.conf", text))
        self.start(AALOG, "ship", "--to", collector.url, "--log", self.folder / "shipper", "--format", "squid",
                   "--logformat", logformat, folder / "access.log",
                   env=self.environment(AALOG_TOKEN=self.add_token("squid", components=["network"])))
        wait_for(lambda: peers.listens(port), "Squid")
        return port


class DecidingSquidTest(ServeTest):
    """Squid with examples/squid.conf, in front of a stand-in for every server."""

    def start_all(self, template, tasks, **options):
        """The broker starts those tasks. Each has a credential, and so a login, named Cred-TASK."""
        peers.debian("squid")
        self.aalog("template", "add", self.write("template.json", template))
        self.broker = self.add_token("broker", components=["broker"])
        engine = self.add_token("squid-helper", components=["engine"])
        self.network = self.add_token("squid", components=["network"])
        self.collector = self.serve()
        expires = int(time.time()) + 600
        for task in tasks:
            self.as_broker(task, "task.start", template=template["name"], expires=expires)
            self.as_broker(task, "credential", credential=f"Cred-{task}", key="sha256:1", expires=expires)
        self.origin = self.enterContext(Origin())
        self.squid = self.enterContext(LocalSquid(AALOG, self.collector.url, engine, [f"Cred-{task}" for task in tasks],
                                                  self.origin.server_port, **options))

    def as_broker(self, task, kind, **fields):
        event = {"time": time.time(), "kind": kind, "component": "broker", "task": task, "principal": "alice", **fields}
        self.assertEqual(self.collector.send([event], token=self.broker).json["accepted"], 1)

    def request(self, task, method, target, **options):
        return self.squid.request(f"Cred-{task}", method, target, **options)

    def ship_access_log(self):
        self.squid.stop()
        self.aalog("ship", "--once", "--to", self.collector.url, "--log", self.folder / "shipper", "--format", "squid",
                   "--logformat", LOGFORMAT, self.squid.access_log, AALOG_TOKEN=self.network)
