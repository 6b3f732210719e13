from harness import event, json_lines
from serving import ServeTest

SQUID = "1772323200.250 12 10.0.0.5 TCP_MISS/200 455 GET http://a.example/ bob HIER_DIRECT/192.0.2.7 -"


class Recovery(ServeTest):
    def ship(self, collector, *words, status=0):
        return self.one("ship", "--once", "--to", collector.url, *words, status=status, AALOG_TOKEN=self.token)

    def test_a_file_that_was_read_in_the_wrong_format_is_read_again(self):
        collector, path = self.serve(), self.write("access.log", SQUID + "\n")
        self.ship(collector, path, status=1)
        self.assertEqual(self.ship(collector, "--format", "squid", path)["accepted"], 1)

    def test_a_file_that_went_unseen_is_a_gap(self):
        collector, path = self.serve(), self.write("events.log", json_lines([event(1)]))
        self.ship(collector, path)
        path.unlink()
        self.write("events.log", json_lines([event(2)]))
        self.ship(collector, path)
        self.assertEqual(len(self.rows("query", "--kind", "gap")), 1)
