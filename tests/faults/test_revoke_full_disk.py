"""Revoking a token on a real full disk."""

import unittest

from harness import event
from serving import ServeTest, wait_for
from small_disk import SmallDisk


class RevokeTest(SmallDisk, ServeTest):
    def test_a_revocation_needs_no_space(self):
        self.run_in_a_namespace(__file__)

    def inside_the_namespace(self):
        disk = self.mount_disk()
        stolen = [self.add_token(name) for name in ("first", "second")]
        collector = self.serve()
        self.assertEqual(collector.send([event()], token=stolen[0]).status, 200)
        self.fill_disk()

        for name, secret in zip(("first", "second"), stolen):
            self.aalog("token", "revoke", name)
            self.assertEqual(collector.get("/v1/checkpoint", token=secret).status, 401)
        self.assertEqual(collector.get("/v1/checkpoint").status, 200)
        self.assertEqual([token["name"] for token in self.rows("token", "list")], ["test"])
        self.assertTrue(all(token["revoked"] > token["created"] for token in self.rows("token", "list", "--all")[:2]))
        (disk / "ballast").unlink()
        wait_for(lambda: len(self.rows("query", "--kind", "log.admin", "--operation", "token.revoke")) == 2)
        self.assertEqual(collector.send([event()], token=self.add_token("first")).status, 200)
        self.assertEqual(collector.send([event()], token=stolen[0]).status, 401)


if __name__ == "__main__":
    unittest.main(argv=[__file__, "RevokeTest.inside_the_namespace"])
