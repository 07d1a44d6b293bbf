"""Tests kernsmith.load. It needs nvcc and no GPU, since it asks only for a workspace's size."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import kernsmith

SPEC = """name: edited
archs: [sm_80]
let: {bytes: 8}
kernels:
  fill:
    include: fill.cuh
    host: fill
    args: {scratch: 'workspace[bytes * cpp("kFactor")]'}
"""
HEADER = "constexpr int kFactor = {};\ninline void fill(void*) {{}}\n"


class Load(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="a folder ")
        self.addCleanup(folder.cleanup)
        self.spec, self.header = Path(folder.name, "-spec.yaml"), Path(folder.name, "fill.cuh")
        self.spec.write_text(SPEC)
        self.header.write_text(HEADER.format(1))

    def test_an_edit_gives_a_new_module_and_the_old_one_keeps_its_code(self):
        first = kernsmith.load(self.spec)
        self.assertIs(kernsmith.load(str(self.spec)), first)
        self.header.write_text(HEADER.format(3))
        second, third = kernsmith.load(self.spec), kernsmith.load(self.spec, set={"bytes": 16})
        self.assertEqual([it.fill_workspace() for it in (first, second, third)], [8, 24, 48])
        self.assertNotIn("torch", sys.modules)

    def test_the_name_may_change(self):
        kernsmith.load(self.spec)
        self.spec.write_text(SPEC.replace("name: edited", "name: renamed"))
        self.assertEqual(Path(kernsmith.load(self.spec).__file__).name, "renamed.py")

    def test_keywords_take_the_natural_spellings_or_are_named(self):
        module = kernsmith.load(self.spec, archs=80, options="--set 'bytes=5'")
        self.assertEqual(module.fill_workspace(), 5)
        with self.assertRaisesRegex(TypeError, "`defines` is a list"):
            kernsmith.load(self.spec, defines=["A=1"])
        with self.assertRaisesRegex(kernsmith.BuildError, "`options` has --help"):
            kernsmith.load(self.spec, options=["--help"])

    def test_an_error_shows_the_specs_line(self):
        self.spec.write_text(SPEC.replace("host:", "hots:"))
        with self.assertRaisesRegex(kernsmith.BuildError, r"(?s)spec.yaml:7.*hots: fill"):
            kernsmith.load(self.spec)

    def test_many_processes_load_at_once(self):
        code = "import kernsmith, sys; print(kernsmith.load(sys.argv[1]).fill_workspace())"
        command = [sys.executable, "-B", "-c", code, self.spec]
        ranks = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(6)]
        self.assertEqual([rank.communicate()[0] for rank in ranks], ["8\n"] * 6)


unittest.main()
