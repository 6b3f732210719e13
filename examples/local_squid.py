"""Runs the real Squid with squid.conf from this folder, in a scratch folder and on loopback."""

import base64
import hashlib
import os
import pwd
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from http.client import HTTPResponse
from pathlib import Path

CONFIGURATION = Path(__file__).with_name("squid.conf").read_text()
LOGFORMAT = next(line for line in CONFIGURATION.splitlines() if line.startswith("logformat "))
SQUID = shutil.which("squid") or "/usr/sbin/squid"
PATIENCE = 60

# Keeps a Squid from the machine's own Squid, and from the network.
ISOLATION = """
visible_hostname localhost
dns_nameservers 127.0.0.1
udp_incoming_address 127.0.0.1
pinger_enable off
netdb_filename none
pid_filename none
shutdown_lifetime 0 seconds
cache_log {folder}/cache.log
"""
ONLY_TO_ORIGIN = """
cache_peer 127.0.0.1 parent {origin} 0 no-query no-digest no-netdb-exchange
never_direct allow all
"""


def free_port() -> int:
    """Squid cannot be given port 0."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class LocalSquid:
    """Asks that collector about each request, and sends what is allowed to the port `origin`."""

    def __init__(self, program: Path, collector: str, token: str, logins: list[str], origin: int,
                 configuration: str = CONFIGURATION) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="aalog-squid-", dir="/tmp"))  # $TMPDIR may be closed to its user
        self.access_log = self.folder / "aalog.log"
        self.token_file = self.folder / "aalog-engine.token"
        self.port = free_port()
        self.passwords = {login: secrets.token_hex(16) for login in logins}
        self.token_file.write_text(token)
        (self.folder / "aalog-logins").write_text("".join(
            f"{login}:{hashlib.md5(password.encode()).hexdigest()}\n" for login, password in self.passwords.items()))
        for usual, ours in {"127.0.0.1:3128": f"127.0.0.1:{self.port}", "http://127.0.0.1:4318": collector,
                            "/usr/bin": self.folder, "/etc/squid": self.folder, "/var/log/squid": self.folder}.items():
            configuration = configuration.replace(usual, str(ours))
        (self.folder / "squid.conf").write_text(
            configuration + (ISOLATION + ONLY_TO_ORIGIN).format(folder=self.folder, origin=origin))
        shutil.copy(program, self.folder / "aalog")  # where Squid's user can run it

    def drop_root(self) -> list[str]:
        """Squid does not work as root. Gives the folder to nobody, and returns the words that run a program so."""
        if os.getuid() != 0:
            return []
        nobody = pwd.getpwnam("nobody")
        for path in self.folder, *self.folder.iterdir():
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        return ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]

    def __enter__(self) -> "LocalSquid":
        name = re.sub(r"[\W_]", "", self.folder.name)  # of its shared memory
        self.process = subprocess.Popen([*self.drop_root(), SQUID, "-N", "-n", name, "-f", "squid.conf"],
                                        cwd=self.folder, stdin=subprocess.DEVNULL)
        deadline = time.monotonic() + PATIENCE
        while not listens(self.port):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError("Squid did not start")
            time.sleep(0.02)
        return self

    def stop(self) -> None:
        """Afterwards the access log is complete."""
        self.process.terminate()
        self.process.wait()

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, login: str) -> str:
        return f"http://{login}:{self.passwords[login]}@127.0.0.1:{self.port}"

    def request(self, login: str, method: str, target: str, password: str | None = None) -> tuple[int, str | None]:
        """The status, and the reason of a denial."""
        secret = base64.b64encode(f"{login}:{password or self.passwords[login]}".encode()).decode()
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
            connection.sendall(f"{method} {target} HTTP/1.1\r\nProxy-Authorization: Basic {secret}\r\n"
                               "Content-Length: 0\r\n\r\n".encode())
            with HTTPResponse(connection) as response:
                response.begin()
                response.read()
                return response.status, response.getheader("Aalog-Denied")
