"""What happens to a followed file between two runs: its lines are read, or there is a gap."""

import gzip
import lzma
import os
import shutil
import sqlite3
import time

from harness import event, json_lines
from rotating import RotationTest
from serving import ServeTest, wait_for


def lines(*numbers):
    return json_lines(event(number, records=number) for number in numbers).encode()


class BetweenRuns(ServeTest):
    def setUp(self):
        super().setUp()
        self.url = self.serve().url
        self.files = self.folder / "files"
        self.path = self.files / "app.log"

    def append(self, name, content):
        path = self.files / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "ab") as file:
            file.write(content)
        return path

    def link(self, target, name="app.log"):
        (self.files / name).unlink(missing_ok=True)
        (self.files / name).symlink_to(target)

    def ship(self):
        return self.one("ship", "--once", "--to", self.url, self.path, AALOG_TOKEN=self.token)

    def begin(self, name="app.log"):
        """Event 1 is shipped, and event 2 is written after that."""
        path = self.append(name, lines(1))
        if path != self.path and not self.path.exists():
            self.link(name)
        self.ship()
        return self.append(name, lines(2))

    def expect(self, *numbers, gap=None):
        for _ in range(2):  # the second run must find nothing more to say
            self.assertEqual(self.ship()["duplicates"], 0)
            self.assertEqual(sorted(row["records"] for row in self.rows("query", "--kind", "action")), list(numbers))
            causes = [row["attrs"]["cause"] for row in self.rows("query", "--kind", "gap")]
            self.assertEqual([gap in cause for cause in causes] if gap else causes, [True] if gap else [])

    def test_a_modification_time_in_the_future_or_the_past_hides_no_file(self):
        os.utime(self.append("app.log", lines(1)), (time.time() + 86400,) * 2)
        self.ship()
        self.path.rename(self.files / "app.log.3")
        self.append("app.log.2", lines(2))
        os.utime(self.append("app.log.1", lines(3)), (1, 1))
        self.append("app.log", lines(4))
        self.expect(1, 2, 3, 4)

    def test_a_file_from_before_the_first_run_stays_unread_when_touched_and_compressed(self):
        old = self.append("app.log.1", lines(90))
        self.begin()
        self.append("app.log.2.gz", gzip.compress(old.read_bytes()))
        self.path.rename(old)
        self.expect(1, 2)

    def test_the_state_of_the_first_release_goes_on_by_its_modification_time(self):
        os.utime(self.append("app.log.3", lines(90)), (1, 1))
        self.begin()
        with sqlite3.connect(self.log / "spool" / "spool.db") as state:
            state.executescript("""
                CREATE TABLE p AS SELECT path, seed, 2000000000 AS read_until, recent FROM paths;
                CREATE TABLE f (key INTEGER PRIMARY KEY, path, count_on, inode, anchor, anchor_lines, offset, lines,
                                fingerprint);
                INSERT INTO f SELECT key, path, count_on, inode, anchor, anchor_lines, offset, lines, fingerprint
                    FROM files;
                DROP TABLE files; DROP TABLE finished; DROP TABLE paths;
                CREATE TABLE paths (path PRIMARY KEY, seed, read_until, recent); INSERT INTO paths SELECT * FROM p;
                ALTER TABLE f RENAME TO files""")
        state.close()
        self.path.rename(self.files / "app.log.2")
        self.append("app.log.1", lines(3))
        self.append("app.log", lines(4))
        self.expect(1, 2, 3, 4)

    def test_a_link_that_passed_dated_files_in_another_folder(self):
        self.append("data/out-2026-02-28.txt", lines(90))
        self.begin("data/out-2026-03-09.txt")
        self.append("data/out-2026-03-10.txt.gz", gzip.compress(lines(3)))
        self.append("data/other-2026-03-10.txt", lines(91))
        self.link(self.append("data/out-2026-03-11.txt", lines(4)))
        self.expect(1, 2, 3, 4)

    def test_a_link_that_moves_to_another_folder_and_back(self):
        self.begin("blue/app.log")
        self.link(self.append("green/app.log", lines(3)))
        self.expect(1, 2, 3)
        self.link(self.append("blue/app.log", lines(4)))
        self.expect(1, 2, 3, 4)

    def test_a_link_that_may_have_passed_a_file_of_another_name(self):
        self.begin("data/alpha.log")
        self.append("data/beta.log", lines(3))
        self.link(self.append("data/gamma.log", lines(4)))
        self.expect(1, 2, 4, gap="a link was moved")

    def test_a_link_to_a_folder_that_is_moved(self):
        self.path = self.files / "current" / "app.log"
        self.append("release-9/app.log", b"")
        self.link("release-9", "current")
        self.begin("release-9/app.log")
        self.append("release-10/app.log", lines(3))
        self.append("release-11/app.log", lines(4))
        self.link("release-11", "current")
        self.expect(1, 2, 3, 4)

    def test_the_links_and_rotation_of_kubernetes(self):
        pod = "pods/ns_agent_5f1c/proxy/"
        first = self.begin(pod + "0.log")
        self.append(pod + "0.log.20260301-020000.gz", gzip.compress(first.read_bytes()))
        first.unlink()
        self.append(pod + "0.log.20260301-030000", lines(3))
        self.append(pod + "0.log", lines(4))
        self.append(pod + "1.log", lines(5))
        self.link(self.append(pod + "2.log", lines(6)))
        self.expect(1, 2, 3, 4, 5, 6)

    def test_unusual_rotated_names_are_learned_from_the_old_file(self):
        self.begin().rename(self.files / "app_old_2.log")
        self.append("app_old_1.log", lines(3))
        self.append("app.log", lines(4))
        self.expect(1, 2, 3, 4)

    def test_a_neighbour_whose_name_extends_the_followed_one_is_not_read(self):
        neighbour = self.append("app.log.worker1", lines(90))
        time.sleep(0.05)  # beyond the tick of the files' clock
        self.begin().rename(self.files / "app.log.1")
        self.append(neighbour, lines(91))
        self.append("app.log", lines(3))
        self.expect(1, 2, 3)

    def test_a_copy_of_the_file_repeats_nothing(self):
        shutil.copy(self.begin(), self.files / "app.log.1")
        self.append("app.log", lines(3))
        self.expect(1, 2, 3)

    def test_more_rotated_files_than_may_be_open(self):
        self.begin().rename(self.files / "app.log-20260000")
        for number in range(3, 200):
            self.append(f"app.log-2026{number:04}", lines(number))
        self.expect(*range(1, 200))

    def test_as_many_with_unusual_names_after_the_old_one_is_compressed(self):
        self.append("app.log.0-Nov", lines(900))
        old = self.begin().read_bytes()
        for number in range(3, 200):
            self.append(f"app.log.{number}-Jan", lines(number))
        self.append("app.log.1-Dec.gz", gzip.compress(old))
        self.path.unlink()
        self.append("app.log", lines(200))
        self.expect(*range(1, 201))

    def test_a_large_compressed_copy_is_read_from_where_the_file_was_left(self):
        padding = b"".join(b" " * size + b"\n" for size in range(4000))
        self.append("app.log", padding)
        self.append("app.log.1.gz", gzip.compress(self.begin().read_bytes() + padding + lines(3), 1))
        self.path.unlink()
        self.expect(1, 2, 3)

    def test_a_file_that_was_moved_to_another_folder_is_a_gap(self):
        self.begin().rename(self.folder / "app.log.1")
        self.append("app.log", lines(3))
        self.expect(1, 3, gap="no copy was found")

    def test_an_empty_file_that_is_gone_is_a_gap(self):
        self.append("app.log", b"")
        self.ship()
        self.append("app.log", lines(1)).rename(self.folder / "elsewhere")
        self.append("app.log", lines(2))
        self.expect(2, gap="removed before it was read")

    def test_an_empty_file_that_was_compressed_is_no_gap(self):
        for day in 1, 2:
            self.append("app.log", b"")
            self.ship()
            self.append(f"app.log-2026030{day}.gz", gzip.compress(b"", mtime=0))
            self.path.unlink()
        self.append("app.log", lines(1))
        self.expect(1)

    def test_nor_is_an_empty_target_of_a_link_that_was_compressed_in_its_own_folder(self):
        self.append("1/app.log.1", lines(90))
        self.begin("1/app.log")
        self.link(self.append("2/app.log", lines(3)))
        self.ship()
        shutil.rmtree(self.files / "1")
        self.link(self.append("3/app.log", b""))
        self.ship()
        self.append("3/app.log.gz", gzip.compress(lines(4))).with_suffix("").unlink()
        self.link(self.append("4/app.log", lines(5)))
        self.expect(1, 2, 3, 4, 5)

    def test_a_missing_number_among_the_rotated_files_is_a_gap(self):
        self.begin().rename(self.files / "app.log.3")
        self.append("app.log.1", lines(4))
        self.expect(1, 2, 4, gap="removed before it was read")

    def test_a_file_in_an_unknown_compression_is_a_gap(self):
        self.begin().rename(self.files / "app.log.2")
        os.utime(self.append("app.log.1.xz", lzma.compress(lines(3))), (5, 5))
        self.expect(1, 2, gap="neither gzip nor zstd")

    def test_a_damaged_compressed_file_gives_what_it_can_and_a_gap(self):
        self.begin().rename(self.files / "app.log.2")
        self.append("app.log.1.gz", gzip.compress(lines(3)) + gzip.compress(lines(4))[:10])
        self.expect(1, 2, 3, gap="damaged")


class UnusualNames(RotationTest):
    """Rotations to names that follow no known scheme, while the follower is paused or stopped."""

    def append(self, name, *numbers):
        (self.files / name).parent.mkdir(parents=True, exist_ok=True)
        with open(self.files / name, "ab") as file:
            file.write(lines(*numbers))

    def move(self, *names):
        """Each file takes the name before its own. Then the program writes a line to a new file."""
        for new, old in zip(names, names[1:]):
            (self.files / new).parent.mkdir(exist_ok=True)
            (self.files / old).rename(self.files / new)
        self.write_line()

    def write_line(self):
        self.written += 1
        self.append("d/app.log", self.written)

    def link(self, target):
        (self.files / "d").mkdir(parents=True, exist_ok=True)
        (self.files / "link").symlink_to(target)
        (self.files / "link").rename(self.files / "d/app.log")

    def follow(self, rotate, unread=(), target=None, halts=("pause", "stop")):
        self.addCleanup(self.kill)
        for halt in halts:
            with self.subTest(halt=halt):
                self.kill()
                self.log, self.files, self.written = self.folder / f"log-{halt}", self.folder / halt, 0
                self.ingest([])
                if target:
                    self.link(target)
                self.write_line()
                self.words, self.token = ["ingest", "--follow", self.files / "d/app.log"], None
                self.start()
                wait_for(self.stored, "the first line")
                getattr(self, halt)()
                rotate()
                for neighbour in "d/other.log.1", "d/app-error.log.1", "d/app.log.1.pos", "e/app.log":
                    self.append(neighbour, 90)
                self.start()
                wait_for(lambda: self.written in self.stored() and (self.gaps() or not unread), "the last line")
                self.stop()
                self.assertEqual(self.stored(), {n: 1 for n in range(1, self.written + 1) if n not in unread})
                self.assertEqual(len(self.gaps()), len(unread))

    def rotations(self, *names):
        return lambda: [self.move(name, "d/app.log") for name in names]

    def test_names_of_months_are_read(self):
        self.follow(self.rotations("d/app.log.30-Dec-2026", "d/app.log.31-Dec-2026", "d/app.log.01-Jan-2027"))

    def test_one_name_that_is_used_twice_is_read(self):
        self.follow(self.rotations("d/app.log.old", "d/app.log.old"), halts=["pause"])

    def test_names_that_could_be_any_programs_are_a_gap(self):
        self.follow(self.rotations("d/@400000006a1b2c3d.s", "d/@400000006a1b2f4e.s"), unread=[2])

    def test_one_rotation_to_such_a_name_is_no_gap(self):
        self.follow(self.rotations("d/@400000006a1b2c3d.s"))

    def test_two_rotations_into_another_folder_are_a_gap(self):
        self.follow(lambda: (self.move("old/app.log.1", "d/app.log"),
                             self.move("old/app.log.2", "old/app.log.1", "d/app.log")), unread=[2], halts=["pause"])

    def test_one_rotation_into_another_folder_with_compression_is_no_gap(self):
        def rotate():
            self.move("old/app.log.1", "d/app.log")
            old = self.files / "old/app.log.1"
            old.with_suffix(".1.gz").write_bytes(gzip.compress(old.read_bytes()))
            old.unlink()
            self.append("old/other.log.1", 91)
        self.follow(rotate, halts=["pause"])

    def test_a_folder_that_is_renamed_twice_is_a_gap(self):
        self.follow(lambda: (self.move("d.1", "d"), self.move("d.2", "d.1", "d")), unread=[2], halts=["pause"])

    def test_a_link_that_moves_away_and_back_is_a_gap(self):
        def rotate():
            for target in "app-Tue.log", "app-Mon.log":
                self.link(target)
                self.write_line()
        self.follow(rotate, unread=[2], target="app-Mon.log")
