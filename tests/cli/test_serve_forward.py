import socket

from harness import event
from serving import ServeTest, wait_for


class ForwardingInServe(ServeTest):
    def test_a_stalled_sink_holds_up_neither_ingest_nor_another(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            collector = self.serve(config=f"[sink stalled]\nurl = otlp+http://127.0.0.1:{silent.getsockname()[1]}\n"
                                          f"[sink files]\nurl = file://{self.folder}/out\n")
            self.assertEqual(collector.send([event(1), event(2)]).json["accepted"], 2)
            wait_for(lambda: b'aalog_sink_lag_records{sink="files"} 0' in collector.get("/metrics").body)
            self.assertIn(b'aalog_sink_lag_records{sink="stalled"} %d' % self.one("status")["records"], collector.get("/metrics").body)
            self.assertEqual(collector.stop(), 0)

    def test_a_sink_that_could_not_start_is_tried_again(self):
        config = f"[sink files]\nurl = file://{self.folder}/out\n"
        first = self.serve(config=config)  # which locks the sink's cursor
        second = self.serve(config=config)
        self.assertIn("not forwarding to files", second.diagnostics())
        self.assertEqual(first.stop(), 0)
        self.assertEqual(second.send([event()]).json["accepted"], 1)
        wait_for(lambda: b'aalog_sink_lag_records{sink="files"} 0' in second.get("/metrics").body)

    def test_a_wrong_sink_stops_the_start(self):
        config = self.write("bad.ini", "[sink a]\nurl = gopher://127.0.0.1:1\n")
        self.assertIn("[sink a]", self.aalog("serve", "--listen", "127.0.0.1:0", "--config", config, status=2).stderr)
