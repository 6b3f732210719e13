"""The OTLP sink against the real gRPC library, when the receiver is overloaded or has a size limit."""

import subprocess

import peers
from harness import LogTest, event


class GrpcTest(LogTest):
    def forward(self, limit, overload, status=0):
        """Returns the outcome, and the receiver's line for each call."""
        with subprocess.Popen([peers.conda("grpcio") / "bin" / "python", peers.ROOT / "tests/interop/grpc_receiver.py",
                               str(limit), str(overload)], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True) as receiver:
            url = f"otlp+grpc://127.0.0.1:{int(receiver.stdout.readline())}"
            outcome = self.one("forward", "--to", url, "--once", status=status)
            return outcome, receiver.communicate()[0].split()

    def test_three_seconds_of_overload_set_nothing_aside_and_bring_no_flood(self):
        self.ingest([event(n, operation="read") for n in range(3001)])
        outcome, calls = self.forward(4 << 20, overload=3)
        self.assertEqual((outcome["delivered"], outcome["set_aside"]), (3001, 0))
        self.assertIn(calls.count("refused"), range(1, 9))
        self.assertEqual(sum(int(call) for call in calls if call != "refused"), 3001)

    def test_only_a_record_over_the_limit_is_set_aside(self):
        wide = {f"k{n}": "v " * 1000 for n in range(40)}
        self.ingest([event(n, attrs=wide if n == 100 else {}) for n in range(300)])
        outcome, calls = self.forward(32 << 10, overload=0, status=1)
        self.assertEqual((outcome["delivered"], sum(map(int, calls))), (299, 299))
        self.assertEqual(self.one("forward", "--set-aside")["index"], 100)

    def test_a_record_over_the_usual_limit_stops_nothing(self):
        self.ingest([event(), event(kind="task.start", grants=[f"{n}-" + "g " * 500 for n in range(6000)]), event()])
        self.assertEqual(self.forward(4 << 20, overload=0, status=1)[0]["delivered"], 2)
