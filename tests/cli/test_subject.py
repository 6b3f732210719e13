"""`query --subject`, and the subjects that log.access records name."""

import json

from harness import event
from serving import ServeTest

ANN = "ann@example.com"


class Subject(ServeTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(0, "task.start", task="t", principal="Ann@Example.com", tenant="acme"),
                     event(1, task="t", operation="inherits"),
                     event(2, principal="bob", recipient=ANN),
                     event(3, principal="jo.ann@example.com"),
                     event(4, principal="a.lee"),
                     event(5, principal="bob", resource="https://crm.example/users/ann%40example.com"),
                     event(6, principal="bob", payload=ANN),
                     event(7, principal="bob")])
        self.write("log/aliases", f"{ANN}\n  a.lee\n")

    def indexes(self, *words, **options):
        return [row["index"] for row in self.rows("query", *words, **options)]

    def reader(self, *limits, name="soc"):
        return self.aalog("token", "add", name, "--read", *limits).stdout.strip()

    def test_it_lists_what_an_erasure_takes(self):
        listed, everything = self.indexes("--subject", ANN), self.indexes()
        self.assertEqual(listed, [0, 1, 2, 4, 5, 6])
        self.assertEqual(self.indexes("--subject", ANN, "--principal", "bob", "--limit", "2"), [2, 5])
        self.assertEqual(self.indexes("--subject", ANN, "--fields", "index"), listed)
        self.assertEqual([row["count"] for row in self.rows("query", "--subject", ANN, "--count-by", "kind")], [5, 1])
        self.aalog("erase", "--subject", ANN, "--why", "asked", "--yes")
        self.assertEqual(sorted(set(everything) - set(self.indexes())), listed)
        self.aalog("query", "--subject", " ", status=2)

    def test_it_finds_each_way_of_asking_about_a_person(self):
        collector, token = self.serve(), self.reader()
        about_ann = [["behalf", "ANN@example.com"], ["behalf", "--json", "a.lee"], ["behalf", "--", "A.Lee"],
                     ["query", "--principal", "bob", f"--principal={ANN}"], ["tasks", "--principal", ANN],
                     ["query", "--where", f"recipient={ANN}"], ["query", "--subject", ANN],
                     ["resource", "--then", "--principal", "a.lee", "x"], ["behalf", "--actor", "--kind", "a.lee"],
                     ["resource", "https://crm.example/users/ann%40example.com"]]
        others = [["behalf", "jo.ann@example.com"], ["query", "--limit", "1"], ["query", "--principal", "a*"]]
        for words in about_ann + others:
            self.assertEqual(collector.post("/v1/questions", json.dumps(words), token=token).status, 200)
        reads = [row for row in self.rows("query", "--kind", "log.access") if row["attrs"]["state"] != "begun"]
        self.assertNotRegex(json.dumps(reads).lower(), "example|lee|bob")
        self.assertEqual([row["index"] for row in reads if "pattern" in row["attrs"]], [reads[-1]["index"]])
        self.aalog("erase", "--subject", ANN, "--why", "asked", "--yes")
        self.assertEqual(self.indexes("--subject", ANN, "--where", "attrs.state!=begun"),
                         [row["index"] for row in reads[:len(about_ann)]])

    def test_a_remote_reader_stays_in_its_tenant_and_cannot_confirm_a_guess(self):
        collector = self.serve()
        remote = "--subject", ANN, "--server", collector.url
        self.assertEqual(self.indexes(*remote, AALOG_TOKEN=self.reader()), [0, 1, 2, 4, 5])
        self.assertEqual(self.indexes(*remote, AALOG_TOKEN=self.reader("--tenant", "acme", name="acme")), [0, 1])

    def test_a_name_cannot_be_hidden_among_many(self):
        words = ["query", *(f"--task=t{number}" for number in range(3000)), "--principal", ANN]
        self.assertEqual(self.serve().post("/v1/questions", json.dumps(words), token=self.reader()).status, 200)
        self.assertEqual(self.rows("query", "--subject", ANN, "--kind", "log.access")[-1]["sender"], "soc")
