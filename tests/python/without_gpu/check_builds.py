"""Tests a module whose library is rebuilt or replaced. The argument is a folder of three host
builds, in which `store(a=7, b=2)` gives 5, -5 and 14."""

import ctypes
import importlib
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

BUILDS = Path(sys.argv.pop(1))
MODULE, LIBRARY = "python/edited.py", "lib/libedited.so"


def result_of(store: Any) -> int:
    out = ctypes.c_int64()
    store(ctypes.addressof(out), a=7, b=2)
    return out.value


class Builds(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=BUILDS))
        self.install("first", MODULE, LIBRARY)
        sys.path.insert(0, str(self.folder / "python"))
        sys.modules.pop("edited", None)

    def install(self, build: str, *files: str) -> None:
        """Replaces them as `kernsmith build` does."""
        for file in files:
            (self.folder / file).parent.mkdir(exist_ok=True)
            Path(shutil.copy(BUILDS / build / file, self.folder / "new")).replace(
                self.folder / file
            )

    def test_a_reload_runs_each_new_build(self) -> None:
        lib = importlib.import_module("edited")
        for build, result in [("first", 5), ("other_spec", -5), ("other_header", 14), ("first", 5)]:
            self.install(build, MODULE, LIBRARY)
            self.assertEqual(result_of(importlib.reload(lib).store), result, build)

    def test_a_second_import_runs_the_new_build_and_the_first_keeps_its_own(self) -> None:
        old = importlib.import_module("edited")
        del sys.modules["edited"]
        self.install("other_header", MODULE, LIBRARY)
        new = importlib.import_module("edited")
        self.assertEqual((result_of(old.store), result_of(new.store)), (5, 14))

    def test_functions_from_before_a_reload_last_only_as_long_as_their_build(self) -> None:
        lib = importlib.import_module("edited")
        store = lib.store
        importlib.reload(lib)
        self.assertEqual(result_of(store), 5)
        self.install("other_spec", MODULE, LIBRARY)
        importlib.reload(lib)
        self.assertFalse(hasattr(lib, "dropped"))
        with self.assertRaisesRegex(RuntimeError, "import it again"):
            result_of(store)

    def test_the_library_of_another_build_is_refused(self) -> None:
        self.install("other_spec", LIBRARY)
        with self.assertRaisesRegex(ImportError, "libedited.so is not from the same build"):
            importlib.import_module("edited")
        (self.folder / LIBRARY).write_bytes(b"")
        with self.assertRaisesRegex(ImportError, "libedited.so"):
            importlib.import_module("edited")

    def test_another_builds_library_does_not_hide_the_one_beside_the_module(self) -> None:
        self.install("other_spec", LIBRARY)
        shutil.copy(BUILDS / "first" / LIBRARY, self.folder / "python")
        self.assertEqual(result_of(importlib.import_module("edited").store), 5)


unittest.main()
