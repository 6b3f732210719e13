"""Finds the shared data, and installs real peers when they are missing.

Importing this module also makes tests/cli/harness.py and the modules in examples/ importable.
"""

import contextlib
import fcntl
import os
import shutil
import socket
import subprocess
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("AALOG_SHARED") or ROOT.parent / "shared").resolve()
PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aalog-peers"
NO_DATA = "the shared data is absent"  # ends the reason of a skip, for tests/run.py to count

sys.path += [str(ROOT / "tests" / "cli"), str(ROOT / "examples")]
sys.dont_write_bytecode = True  # all of examples/ is installed


def shared(name: str) -> Path:
    """A path in the shared data. Skips the test if there is no such data at all."""
    if not SHARED.is_dir():
        raise unittest.SkipTest(f"needs {name}, and {NO_DATA}")
    return SHARED / name


@contextlib.contextmanager
def install_lock() -> Iterator[None]:
    """Test files run side by side, and two may want the same peer."""
    PEERS.mkdir(parents=True, exist_ok=True)
    with open(PEERS / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def debian(*packages: str) -> None:
    with install_lock():
        subprocess.run([ROOT / "packaging" / "install-packages", *packages], check=True)


def install_once(folder: Path, installer: list[str], packages: tuple[str, ...]) -> Path:
    """Installs unless a finished install of the same packages is there."""
    receipt = folder / ".installed"
    wanted = " ".join(packages)
    with install_lock():
        if not receipt.exists() or receipt.read_text() != wanted:
            print(f"Installing {wanted} into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run([*installer, *packages], check=True)
            receipt.write_text(wanted)
    return folder


def conda(name: str, *others: str) -> Path:
    """The prefix that holds those conda-forge packages; their programs are in its bin/."""
    if not shutil.which("micromamba"):
        raise unittest.SkipTest(f"needs {name} from conda-forge, and micromamba is not installed")
    folder = PEERS / name
    return install_once(folder, ["micromamba", "create", "--yes", "--quiet", "--prefix", str(folder),
                                 "--override-channels", "--channel", "conda-forge"], (name, *others))


def debian_unpacked(name: str) -> Path:
    """The root of a package that cannot be installed beside another peer. Its libraries are installed."""
    folder = PEERS / name
    script = ('mkdir -p "$0" && cd "$0" && { apt-get -qq download "$1" || '
              '{ apt-get -qq update; apt-get -qq download "$1"; }; } && dpkg-deb --extract "$1"_*.deb .')
    (package,) = install_once(folder, ["sh", "-c", script, str(folder)], (name,)).glob("*.deb")
    needs = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    debian(*(word for word in needs.replace(",", " ").split() if word.startswith("lib")))
    return folder


def npm(name: str, *packages: str) -> Path:
    """A folder of that name, whose node_modules/ holds those packages."""
    if not shutil.which("npm"):
        debian("npm")
    folder = PEERS / name
    return install_once(folder, ["npm", "install", "--loglevel=error", "--no-audit", "--no-fund",
                                 "--ignore-scripts", "--prefix", str(folder)], packages)


def free_port() -> int:
    """For a peer that cannot be given port 0."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
