"""`ingest --follow` on real files that grow, rotate and are truncated."""

import gzip
import json
import os
import random
import shutil
import signal
import subprocess
import time
import unittest

from harness import AALOG, LogTest, event, json_lines
from serving import PATIENCE, wait_for


def lines(*seconds):
    return json_lines(event(second, records=second) for second in seconds)


class FollowTest(LogTest):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "app.log"
        self.stderr = self.folder / "stderr"
        self.ingest([])

    def append(self, text, name="app.log"):
        with open(self.folder / name, "a") as file:
            file.write(text)

    def follow(self):
        with open(self.stderr, "a") as stderr:
            process = subprocess.Popen([AALOG, "ingest", "--follow", "--json", self.path],
                                       env=self.environment(), stdout=subprocess.PIPE, stderr=stderr)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def stop(self, process, status=0):
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), status, self.stderr.read_text())
        return json.loads(process.stdout.read())

    def stored(self):
        return sorted(row["records"] for row in self.rows("query"))

    def expect(self, *seconds):
        wait_for(lambda: len(self.stored()) >= len(seconds), f"the events {seconds[:9]}")
        self.assertEqual(self.stored(), sorted(seconds))

    def run_until(self, *seconds):
        process = self.follow()
        self.expect(*seconds)
        counts = self.stop(process)
        self.expect(*seconds)
        return counts

    def test_waits_for_the_file_and_for_the_rest_of_a_line_across_a_restart(self):
        process = self.follow()
        wait_for(lambda: "waiting for" in self.stderr.read_text())
        self.append(lines(1) + lines(1)[:20])
        self.expect(1)
        self.stop(process)
        self.append(lines(1)[20:] + lines(2))
        counts = self.run_until(1, 1, 2)
        self.assertEqual(counts, {"accepted": 2, "duplicates": 0, "rejected": 0, "skipped": 0})
        self.assertEqual(self.one("ingest", self.path)["accepted"], 0)

    def test_a_whole_last_event_needs_no_line_end(self):
        self.append(lines(1).rstrip())
        self.run_until(1)
        self.append("\n" + lines(2))
        self.run_until(1, 2)

    def test_an_open_array_resumes_in_the_middle(self):
        self.append("[\n" + lines(1) + ",")
        self.run_until(1)
        self.append(lines(1) + "]")
        self.run_until(1, 1)

    def test_rename_with_a_writer_that_stays_on_the_old_file(self):
        self.append(lines(1))
        self.follow()
        self.expect(1)
        self.path.rename(self.folder / "app.log.1")
        self.append(lines(1, 2))
        self.expect(1, 1, 2)
        self.append(lines(3), "app.log.1")
        self.expect(1, 1, 2, 3)
        self.assertEqual(self.one("ingest", self.path, self.folder / "app.log.1")["accepted"], 0)

    def test_two_rotations_while_stopped_leave_older_and_unrelated_files_alone(self):
        self.append(lines(90), "app.log.3")
        os.utime(self.folder / "app.log.3", (1, 1))
        self.append(lines(1))
        self.run_until(1)
        self.append(lines(2))
        self.path.rename(self.folder / "app.log.2")
        self.append(lines(3), "app.log.1")
        self.append(lines(91), "app-2.log")
        self.append(lines(4))
        self.run_until(1, 2, 3, 4)

    def test_rotated_and_compressed_while_stopped(self):
        self.append(lines(1, 1))
        self.run_until(1, 1)
        self.write("app.log.1.gz", gzip.compress(lines(1, 1, 2).encode()))
        self.write("app.log", lines(3))
        self.run_until(1, 1, 2, 3)

    def test_copytruncate_finishes_the_copy_even_if_the_file_has_regrown(self):
        self.append(lines(1))
        process = self.follow()
        self.expect(1)
        process.send_signal(signal.SIGSTOP)
        self.append(lines(2))
        shutil.copy(self.path, self.folder / "app.log.1")
        self.write("app.log", lines(3, 4, 5))
        process.send_signal(signal.SIGCONT)
        self.expect(1, 2, 3, 4, 5)

    def test_truncation_under_a_writer_that_keeps_its_offset(self):
        with open(self.path, "wb", buffering=0) as writer:
            writer.write(lines(1).encode())
            process = self.follow()
            self.expect(1)
            writer.truncate(0)
            writer.write(lines(2).encode())
        self.expect(1, 2)
        self.assertEqual(self.stop(process)["rejected"], 0)

    def test_a_longer_copy_renamed_over_the_file_repeats_nothing(self):
        self.append(lines(1))
        self.follow()
        self.expect(1)
        self.write("new", lines(1, 2)).rename(self.path)
        self.expect(1, 2)

    def test_a_refusal_has_its_line_in_the_file_and_is_noted_once(self):
        self.append(lines(1, 2))
        self.run_until(1, 2)
        self.append("nonsense\n" + lines(3))
        process = self.follow()
        self.expect(1, 2, 3)
        self.stop(process, status=1)
        self.assertIn("app.log:3:", self.stderr.read_text())
        self.append(lines(4))
        self.run_until(1, 2, 3, 4)
        self.assertEqual(len(self.rows("query", "--kind", "log.reject")), 1)

    def test_a_file_has_one_follower(self):
        self.append(lines(1))
        self.follow()
        self.expect(1)
        self.assertIn("in use", self.aalog("ingest", "--follow", self.path, status=3).stderr)

    def test_kills_and_rotations_neither_lose_nor_repeat(self):
        chance = random.Random(1)
        written = [0]
        self.append(lines(0))
        self.run_until(0)
        for turn in range(20):
            seconds = [chance.randrange(turn, turn + 3) for _ in range(300)]
            self.append(lines(*seconds))
            written += seconds
            process = self.follow()
            time.sleep(chance.uniform(0, 0.06))
            process.kill()
            process.wait()
            if turn % 5 == 4:
                self.path.rename(self.folder / f"app.log.{turn}")
        self.run_until(*written)


if __name__ == "__main__":
    unittest.main()
