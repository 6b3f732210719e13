"""Watches the background senders of the outboxes below a folder, through the file in which they hold their locks."""

import fcntl
import os
import struct
import time
from pathlib import Path

PATIENCE = 60


def lock_files(folder):
    return [Path(path, "sender.lock") for path, _, names in os.walk(folder) if "sender.lock" in names]


def is_locked(file):
    """Only asks: taking the lock, even briefly, would keep a sender from starting."""
    whole_file = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
    return struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_GETLK, whole_file))[0] != fcntl.F_UNLCK


def wait_while(condition, what):
    deadline = time.monotonic() + PATIENCE
    while condition():
        if time.monotonic() > deadline:
            raise AssertionError(what)
        time.sleep(0.005)


def await_delivery(folder):
    """Waits until the outboxes are empty, and their senders have ended."""
    for path in lock_files(folder):
        with open(path) as file:
            wait_while(lambda: any((path.parent / "queue").iterdir()) or is_locked(file), f"{path.parent} is not empty")


def end_senders(folder):
    """A sender takes the loss of that file for the loss of its outbox. The next harness creates it again."""
    for path in lock_files(folder):
        with open(path) as file:
            path.unlink()
            wait_while(lambda: is_locked(file), f"the sender of {path.parent} does not end")
