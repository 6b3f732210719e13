"""Records reach a real rsyslog whole, over TCP and TLS."""

import json
import subprocess
import sys

import peers
from harness import ROOT, LogTest, event
from serving import wait_for

CONFIG = """
global(workDirectory="{folder}" {limit} {tls_files})
module(load="imtcp" {driver})
input(type="imtcp" address="127.0.0.1" port="{port}")
template(name="bare" type="string" string="%msg%\\n")
action(type="omfile" file="{folder}/received" template="bare")
"""


class Rsyslog(LogTest):
    def forward(self, scheme, *flags, query="", limit='maxMessageSize="64k"', tls_files="", driver=""):
        peers.debian("rsyslog", "rsyslog-openssl")
        port = peers.free_port()
        config = self.write("rsyslog.conf", CONFIG.format(folder=self.folder, port=port, limit=limit, tls_files=tls_files, driver=driver))
        server = subprocess.Popen(["/usr/sbin/rsyslogd", "-n", "-f", config, "-i", self.folder / "pid"])
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        wait_for(lambda: peers.listens(port), "rsyslog")
        self.aalog("forward", "--once", "--to", f"{scheme}://127.0.0.1:{port}{query}", *flags)

        received = self.folder / "received"
        wait_for(lambda: received.exists() and b"verifier_key" in received.read_bytes(), "the checkpoint")
        return [line for line in received.read_text("utf-8").replace("\ufeff", "").split("\n") if line.startswith("{")]

    def round_trip(self, *words, **options):
        self.aalog("ingest", ROOT / "examples/reconciliation.jsonl")
        self.ingest([event(operation='a\n12 <1>1 "] é')])
        lines = self.forward(*words, **options)
        self.assertEqual([json.loads(line) for line in lines[:-1]], self.rows("export", "--format", "ocsf"))
        done = subprocess.run([sys.executable, peers.shared("tools/ocsf-check")], input="\n".join(lines), text=True,
                              capture_output=True)
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_its_default_limit_is_met_with_max_size(self):
        self.ingest([event(operation="GET", resource="https://a.example/" + "p/" * 1000, principal="alice")])
        (shortened, _) = self.forward("syslog+tcp", query="?max_size=8096", limit="")
        self.assertEqual(json.loads(shortened)["actor"]["user"]["name"], "alice")
        self.assertIn("shortened_from", shortened)

    def test_tcp(self):
        self.round_trip("syslog+tcp")

    def test_tls(self):
        certificate, key = self.folder / "cert.pem", self.folder / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate], check=True, capture_output=True)
        self.round_trip("syslog+tls", "--tls-ca", certificate,
                        driver='StreamDriver.Name="ossl" StreamDriver.Mode="1" StreamDriver.AuthMode="anon"',
                        tls_files=f'defaultNetstreamDriverCAFile="{certificate}" defaultNetstreamDriverCertFile="{certificate}" '
                                  f'defaultNetstreamDriverKeyFile="{key}"')
