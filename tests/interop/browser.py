"""Opens a page on disk in headless Chromium."""

import os
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser
from pathlib import Path

import peers

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"]


def chromium(page: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    if not shutil.which("chromium"):
        peers.debian("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(prefix="aalog-browser-", ignore_cleanup_errors=True) as profile:
        return subprocess.run(["chromium", *FLAGS, *as_root, f"--user-data-dir={profile}", *flags,
                               page.resolve().as_uri()],
                              capture_output=True, encoding="utf-8", check=True, timeout=120)


def screenshot(page: Path, image: Path, width: int, height: int) -> None:
    chromium(page, f"--screenshot={image}", f"--window-size={width},{height}", "--hide-scrollbars")


class Document(HTMLParser):
    """What the browser made of a page, and what it complained of, such as a breach of policy."""

    def __init__(self, page: Path) -> None:
        super().__init__()
        self.elements: list[str] = []
        self.attributes: set[str] = set()
        self.text = ""
        done = chromium(page, "--dump-dom")
        self.console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
        self.feed(done.stdout)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data: str) -> None:
        self.text += data
