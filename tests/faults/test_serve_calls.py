"""Each write and sync of a collector's commits fails once, in turn."""

from scenarios import SHIM, FaultTest, ids_in, numbered
from serving import wait_for


class ServeCallsTest(FaultTest):
    shim = {}

    def environment(self, **extra):
        return super().environment(**self.shim, **extra)

    def serve_with(self, **fault):
        self.restore()
        self.shim = {"LD_PRELOAD": str(SHIM), "FAULT_FOLDER": str(self.log / "log.mdb"), **fault}
        collector = self.serve()
        self.shim = {}
        return collector

    def test_it_recovers_from_any_one_error(self):
        self.ingest(numbered("old", 3))
        self.token = self.add_token("test")
        self.save()
        events = numbered("new", 2)
        trace = self.folder / "trace"
        collector = self.serve_with(FAULT_TRACE=str(trace))
        self.assertEqual(collector.send(events).status, 200)
        calls = trace.read_text().splitlines()
        collector.stop()
        self.assertEqual([call.split()[0] for call in calls[-2:]], ["fdatasync", "pwrite"], "no meta page")

        for number, call in enumerate(calls, 1):
            with self.subTest(number=number, call=call):
                collector = self.serve_with(FAULT="EIO", FAULT_AT=str(number))
                self.assertEqual(collector.send(events).status, 503)
                if number == len(calls):  # even with no request to try it
                    wait_for(lambda: collector.get("/healthz").status == 200)
                self.assertEqual(collector.send(events).status, 200)
                self.assertEqual(collector.stop(), 0)
                self.verify()
                self.assertEqual(ids_in(self.exported()), [*ids_in(self.before), "new-0", "new-1"])
