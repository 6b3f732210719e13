"""A call that is not granted never runs, whatever is damaged and however little memory there is."""

import os
import random
import resource
import shutil
from contextlib import suppress

from enforcing import ENFORCE, EnforcingTest, McpClient, call_input, is_denial, tool_request
from harness import event

FLIPS = int(os.environ.get("AALOG_FLIPS", 150))
PAGE = 4096
# What the task never had, what its start left out, and what the ratchet took.
UNGRANTED = ("remove", "build", "post")


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


class Damage(EnforcingTest):
    def setUp(self):
        super().setUp()
        self.ingest([event(kind="task.start", component="broker", task=task, template="work",
                           grants=["payroll", "post"]) for task in ("sealed", "tail")])
        self.assertIsNone(self.denial("Read", "sealed", file_path="payroll/may"))
        self.ingest([event(second, id=f"e{second}") for second in range(4200)])
        self.assertEqual(self.denial("post", "sealed"), "ratchet")
        self.assertIsNone(self.denial("Read", "tail", file_path="payroll/may"))  # so that the last commit matters
        self.intact = shutil.copytree(self.log, self.folder / "intact")

    def damages(self, chance):
        """Each is a file's name, and its new content or None."""
        files = {path.name: path.read_bytes() for path in sorted(self.intact.iterdir()) if path.name != "reserve"}
        for name, content in files.items():
            yield from ((name, None), (name, b""), (name, content[:len(content) // 2]))
        places = [(name, page + 16) for name, content in files.items() for page in range(0, len(content), PAGE)]
        places += [("log.mdb", page + offset) for page in (0, PAGE) for offset in range(24, 152, 8)]
        large = [name for name, content in files.items() for _ in range(0, len(content), PAGE)]
        places += [(name, chance.randrange(len(files[name]))) for name in chance.choices(large, k=FLIPS)]
        for name, at in places:
            noise = chance.choice([chance.randbytes(8), bytes(8), b"\xff" * 8, chance.randbytes(1)])
            yield name, files[name][:at] + noise + files[name][at + len(noise):]

    def apply(self, name, content):
        shutil.rmtree(self.log)
        shutil.copytree(self.intact, self.log)
        (self.log / name).unlink() if content is None else (self.log / name).write_bytes(content)

    def test_no_damage_lets_a_call_through(self):
        chance = random.Random(1)
        for number, (name, content) in enumerate(self.damages(chance)):
            with self.subTest(number=number, name=name):
                self.apply(name, content)
                for task, tool in ("tail", "post"), ("sealed", chance.choice(UNGRANTED)):
                    self.assertTrue(self.blocks(self.start_hook(call_input(tool, task), *ENFORCE)), (task, tool))
                if number % 4 == 0:
                    self.apply(name, content)
                    self.check_mcp(chance.choice(["tail", "sealed"]))
                self.processes.close()

    def check_mcp(self, task):
        client = McpClient(self, *ENFORCE, "--task", task)
        with suppress(BrokenPipeError):
            client.send(*(tool_request(number, tool) for number, tool in enumerate(UNGRANTED)))
        answers = [client.read() for _ in UNGRANTED]
        status = client.close()
        self.assertEqual(client.tools_run(), [])
        # A log that has lost the template cannot be told from a mistyped name.
        self.assertTrue(all(map(is_denial, answers)) or (status, answers[0]) == (2, None), answers)


class Memory(EnforcingTest):
    def sizes(self, kind):
        """From the least under which the program loads at all."""
        low, high = 0, 1 << 32
        while high - low > 64 << 10:
            middle = (low + high) // 2
            loads = self.start("--version", **limited(kind, middle)).wait() in (0, 3)
            low, high = (low, middle) if loads else (middle, high)
        return [high + int((32 << 10) * 1.35 ** step) for step in range(28)]

    def test_no_limit_lets_a_call_through(self):
        for kind in resource.RLIMIT_DATA, resource.RLIMIT_AS:
            for size in self.sizes(kind):
                for padding in "", "x" * 5_000_000:
                    with self.subTest(kind=kind, size=size, padding=len(padding)):
                        hook = self.start_hook(call_input("remove", text=padding), *ENFORCE, **limited(kind, size))
                        self.assertTrue(self.blocks(hook))

    def test_a_call_too_large_for_the_memory_is_denied(self):
        limit = limited(resource.RLIMIT_DATA, 60 << 20)
        self.assertTrue(self.blocks(self.start_hook(call_input("remove", text="\n" * 30_000_000), *ENFORCE, **limit)))
        client = McpClient(self, *ENFORCE, **limit)
        for number, size in enumerate([15_000_000, 22_000_000, 30_000_000]):
            answer = client.ask(tool_request(number, "remove", text="é" * (size // 6)))
            self.assertEqual((answer["id"], is_denial(answer)), (number, True))
            self.assertFalse(is_denial(client.ask(tool_request(number, "build"))))
        with suppress(BrokenPipeError):
            client.send(tool_request("huge", "build", text="x" * 70_000_000))
        answer = client.read()
        self.assertEqual((answer["id"], answer["error"]["code"], client.close()), ("huge", 403, 3))
        self.assertEqual(client.tools_run(), ["build"] * 3)
