"""A program's log that is rotated at random, while a follower is stopped, paused and killed."""

import gzip
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from datetime import datetime

from harness import AALOG, event, json_lines
from serving import PATIENCE, ServeTest, wait_for

SCHEMES = ("rename", "copytruncate", "dated", "months", "link", "link-folders")


class RotatedLog:
    """Writes numbered events without ids, and rotates them by one of the SCHEMES."""

    def __init__(self, folder, scheme, chance):
        self.folder, self.scheme, self.chance = folder, scheme, chance
        self.path = folder / "app.log"
        self.written = self.unfollowed = 0
        self.day = 0
        self.rotated = []  # the newest first
        folder.mkdir()
        if scheme.startswith("link"):
            self.relink()
        self.path.touch()

    def write(self):
        numbers = range(self.written, self.written + self.chance.randint(1, 30))
        self.written = numbers.stop
        with open(self.path, "a") as file:
            file.write(json_lines(event(number, records=number) for number in numbers))

    def relink(self):
        self.day += 1
        name = f"data/{self.day}/out.log" if self.scheme == "link-folders" else f"app-202603{self.day:02}.log"
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).touch()
        (self.folder / "new-link").symlink_to(name)
        (self.folder / "new-link").rename(self.path)

    def renumber(self):
        for place in reversed(range(len(self.rotated))):
            old = self.rotated[place]
            suffix = old.suffix if old.suffix in (".gz", ".zst") else ""
            self.rotated[place] = old.rename(self.folder / f"app.log.{place + 2}{suffix}")
        return self.folder / "app.log.1"

    def rotate(self):
        if self.scheme.startswith("link"):
            old = self.path.resolve()
            self.relink()
        elif self.scheme == "copytruncate":
            old = shutil.copy(self.path, self.renumber())
            os.truncate(self.path, 0)
        else:
            self.day += 1
            month = ("Dec", "Jan", "Feb")[self.day % 3]
            date = f".{self.day:02}-{month}-2026" if self.scheme == "months" else f"-202603{self.day:02}"
            old = self.path.rename(self.renumber() if self.scheme == "rename" else self.folder / f"app.log{date}")
            self.path.touch()
        self.rotated.insert(0, old)

    def compress(self):
        if self.scheme == "months":  # a file last seen empty could not be found again, which is a gap
            return
        for place, old in enumerate(self.rotated):
            if old.suffix in (".gz", ".zst") or self.chance.random() < 0.3:
                continue
            if self.chance.random() < 0.7:
                self.rotated[place] = old.with_name(old.name + ".gz")
                self.rotated[place].write_bytes(gzip.compress(old.read_bytes()))
            else:
                self.rotated[place] = old.with_name(old.name + ".zst")
                subprocess.run(["zstd", "-q", old], check=True)
            old.unlink()

    def misdate(self):
        when = time.time() + self.chance.choice((-1e8, -3600, 3600, 1e8))
        os.utime(self.chance.choice([self.path, *self.rotated]), (when, when))

    def destroy(self):
        """Loses the newest lines, unless they have been read."""
        if self.chance.random() < 0.5:
            os.truncate(self.path, 0)
        else:
            self.rotate()
            self.rotated.pop(0).unlink()


class RotationTest(ServeTest):
    """Subclasses may give the follower a `follower_environment`, and more `disturbances`."""

    process = None
    paused = False
    follower_environment = {}

    def disturbances(self, chance):
        return []

    def start(self):
        if self.process:
            self.resume()
            return
        with open(self.folder / "stderr", "a") as stderr:
            self.process = subprocess.Popen([AALOG, *self.words], stdout=subprocess.DEVNULL, stderr=stderr,
                                            env=self.environment(**self.follower_environment,
                                                                 AALOG_TOKEN=self.token or ""))

    def pause(self):
        if self.process:
            self.process.send_signal(signal.SIGSTOP)
            self.paused = True

    def resume(self):
        """Only if paused: a SIGCONT that meets a process as it exits hangs LeakSanitizer."""
        if self.paused:
            self.process.send_signal(signal.SIGCONT)
        self.paused = False

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.resume()
            self.assertIn(self.process.wait(PATIENCE), (0, -how), (self.folder / "stderr").read_text())
        self.process = None

    def kill(self):
        self.stop(signal.SIGKILL)

    def stored(self):
        return Counter(row["records"] for row in self.rows("query", "--kind", "action"))

    def catch_up(self, log):
        self.start()
        log.write()
        wait_for(lambda: log.written - 1 in self.stored(), "the last line")

    def finish(self, log):
        """A stopping follower takes one more step, which reads from only one of the files."""
        self.catch_up(log)
        wait_for(lambda: not self.uncovered(log), "every line, or a gap")
        self.stop()

    def gaps(self):
        def second(text):
            return datetime.fromisoformat(text).timestamp() - event()["time"]
        return [(second(row["time"]), second(row["until"]))
                for row in self.rows("query", "--kind", "gap", "--kind", "log.reject")]

    def uncovered(self, log):
        stored, gaps = self.stored(), self.gaps()
        return [number for number in range(log.unfollowed, log.written)
                if number not in stored and not any(start <= number <= end for start, end in gaps)]

    def check(self, command, scheme, seed, losses):
        """Every line is stored once, or is in a gap. Without `losses`, there is no gap."""
        chance = random.Random(f"{command} {scheme} {seed}")
        self.log = self.folder / f"log-{command}-{scheme}-{seed}"
        self.addCleanup(self.kill)
        self.kill()
        self.ingest([])
        log = RotatedLog(self.folder / f"files-{command}-{scheme}-{seed}", scheme, chance)
        self.words, self.token = ["ingest", "--follow", log.path], None
        if command == "ship":
            self.words = ["ship", "--to", self.serve().url, "--spool-limit", "2KiB", log.path]

        log.write()
        log.rotate()  # before the follower's time, so not to be read
        older = log.unfollowed = log.written
        self.catch_up(log)
        steps = [*[log.write] * 5, *[log.rotate] * 3, log.compress, log.misdate, self.start, self.start, self.pause,
                 self.stop, self.kill, lambda: time.sleep(chance.uniform(0, 0.15)), *self.disturbances(chance)]
        for turn in range(3):
            for step in chance.choices(steps, k=20):
                step()
            if turn < losses:
                self.catch_up(log)
                chance.choice((self.start, self.pause, self.stop, self.kill))()
                log.write()
                log.destroy()
        self.finish(log)
        stored = self.stored()
        self.assertEqual([number for number, count in stored.items() if count > 1 or number < older], [])
        if not losses:
            self.assertEqual((len(stored), self.gaps()), (log.written - older, []),
                             (self.folder / "stderr").read_text())
