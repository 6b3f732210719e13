import shutil

from harness import event
from serving import ServeTest


class Keys(ServeTest):
    def text(self, *words):
        return self.aalog(*words).stdout

    def test_old_keys_and_checkpoints_outlive_a_rotation_under_a_running_collector(self):
        collector = self.serve()
        collector.send([event(1)])
        keys, checkpoints = [self.text("key").strip()], [self.text("checkpoint")]
        for second in 2, 3:
            keys.append(self.text("key", "rotate").strip())
            self.assertEqual(collector.send([event(second)]).json["accepted"], 1)
            checkpoints.append(self.text("checkpoint"))
        self.assertEqual(len(set(keys)), 3)
        for key in keys:
            for checkpoint in checkpoints:
                self.aalog("verify", "--verifier-key", key, "--checkpoint", self.write("kept", checkpoint))

    def test_a_retired_key_cannot_vouch_for_later_records(self):
        self.ingest([event(1)])
        stolen = shutil.copytree(self.log, self.folder / "stolen")
        self.aalog("key", "rotate")
        self.aalog("ingest", "-", "--log", stolen, stdin='{"time": 1, "kind": "gap", "component": "broker"}')
        self.aalog("verify", "--log", stolen, "--verifier-key", self.text("key").strip(), status=1)

    def test_the_key_may_live_outside_the_folder(self):
        outside = str(self.folder / "elsewhere.key")
        self.aalog("token", "add", "a", "--component", "broker", AALOG_SIGNING_KEY=outside)
        self.aalog("key", "rotate", AALOG_SIGNING_KEY=outside)
        self.assertEqual(list(self.log.glob("signing*")), [])
        self.assertIn("AALOG_SIGNING_KEY", self.aalog("key", "rotate", status=3).stderr)
        self.aalog("verify")

    def test_a_rotation_that_was_cut_short_still_signs(self):
        self.ingest([event(1)])
        old = (self.log / "signing.key").read_bytes()
        self.aalog("key", "rotate")
        (self.log / "signing.key").rename(self.log / "signing.key.next")
        (self.log / "signing.key").write_bytes(old)
        self.ingest([event(2)])
        self.aalog("key", "rotate")
        self.aalog("verify")
