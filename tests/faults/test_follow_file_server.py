"""The rotation tests again, on a stand-in for a file server whose clock is behind.

The files are local. The shim calls their file system NFS, and sets the follower's clock ahead."""

import time

import test_follow_rotation
from scenarios import SHIM
from test_follow_rotation import lines

FILE_CLOCK_TICK = 0.02


class OnFileServer:
    lag = 3600

    def environment(self, **extra):
        return super().environment(LD_PRELOAD=str(SHIM), FAULT_NFS="1", FAULT_CLOCK=str(self.lag), **extra)


class BetweenRuns(OnFileServer, test_follow_rotation.BetweenRuns):
    def ship(self):
        time.sleep(FILE_CLOCK_TICK)  # so that what follows has a later time than what this run sees
        return super().ship()

    def test_a_lag_that_is_shorter_than_the_time_between_runs(self):
        self.lag = 1
        self.begin("data/alpha.log")
        self.append("data/beta.log", lines(3))
        time.sleep(self.lag + 0.1)
        self.link(self.append("data/gamma.log", lines(4)))
        self.expect(1, 2, 4, gap="a link was moved")

    def test_a_neighbour_of_an_idle_link_is_no_gap(self):
        self.append("app-Mon.log", lines(1))
        time.sleep(FILE_CLOCK_TICK)
        self.link("app-Mon.log")
        for number in 90, 91:
            self.ship()
            self.append("app-error.log", lines(number))
        self.expect(1)

    def test_a_neighbour_that_is_newer_than_the_last_line_is_no_gap(self):
        self.append("app.log", lines(1))
        time.sleep(FILE_CLOCK_TICK)
        self.append("app.log.worker1", lines(90))
        self.ship()
        self.path.rename(self.files / "app.log.1")
        self.append("app.log", lines(2))
        self.expect(1, 2)


class UnusualNames(OnFileServer, test_follow_rotation.UnusualNames):
    def start(self):
        time.sleep(FILE_CLOCK_TICK)
        super().start()
