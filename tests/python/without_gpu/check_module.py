"""Tests a generated module with the standard library alone. The argument is the folder of a host
build of awkward.yaml."""

import ctypes
import importlib
import pickle
import shutil
import subprocess
import sys
import tempfile
import unittest
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import names
import stand_ins
from stand_ins import CUPY_STREAM, TORCH_STREAM, CupyArray, TorchTensor

FOLDER = Path(sys.argv.pop(1))
SOURCE, BINARY = FOLDER / "python/awkward.py", FOLDER / "lib/libawkward.so"
sys.path.insert(0, str(SOURCE.parent))
lib = importlib.import_module("awkward")
IMPORTED_FRAMEWORKS = {"torch", "cupy", "numpy"} & set(sys.modules)
GPUS = stand_ins.Gpus(ctypes.CDLL(str(BINARY)))
stand_ins.install(GPUS)


def longs(*values: int) -> CupyArray:
    return CupyArray([len(values)], "int64", values)


class Module(unittest.TestCase):
    def test_it_imports_no_framework(self) -> None:
        self.assertFalse(IMPORTED_FRAMEWORKS)

    def test_its_public_names(self) -> None:
        self.assertEqual(
            names.public(lib), {"Error", "prepare", "binary", "len", "isinstance", "Ok", "divmod"}
        )

    def test_it_uses_no_name_that_a_kernel_could_hide(self) -> None:
        self.assertEqual(names.globals_used(SOURCE), {"Error"})

    def test_it_finds_the_library_beside_it_or_says_how_to_make_one(self) -> None:
        with tempfile.TemporaryDirectory() as root:
            folder = Path(root, "a folder")
            folder.mkdir()
            shutil.copy(SOURCE, folder)
            command = [sys.executable, "-c", "import awkward; awkward.prepare()"]
            missing = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            self.assertRegex(missing.stderr, "ImportError.*libawkward.so.*kernsmith build")
            shutil.copy(BINARY, folder)
            subprocess.run(command, cwd=folder, check=True)


class Calls(unittest.TestCase):
    def test_kernels_named_like_builtins(self) -> None:
        self.assertEqual(lib.len(type_=longs(5, 7), range=2).tolist(), [3, 5])
        self.assertEqual(lib.isinstance(longs(5, 7)).tolist(), [6, 8])
        self.assertEqual(lib.Ok(1, longs(5, 7)).tolist(), [-4, -6])

    def test_the_output_has_the_broadcast_shape_and_the_routes_dtype(self) -> None:
        for kind in (CupyArray, TorchTensor):
            out = lib.binary("lt", kind([2, 1], "int64", [1, 2]), kind([3], "int64", [1, 2, 3]))
            self.assertEqual((type(out), out.shape, out.dtype), (kind, (2, 3), "bool"))
            self.assertEqual(out.tolist(), [False, True, True, False, False, True])

    def test_several_outputs_follow_in_a_tuple_and_dtype_picks_the_first(self) -> None:
        for dtype, name, values in [(None, "float64", [2, 333]), ("uint8", "uint8", [2, 77])]:
            quotient, rest = lib.divmod(longs(8, 1000), 3, dtype=dtype)
            self.assertEqual((quotient.dtype, quotient.tolist()), (name, values))
            self.assertEqual((rest.dtype, rest.tolist()), ("int8", [2, 1]))
        wider = CupyArray([2, 2], "int8")
        quotient, rest = lib.divmod(longs(8, 9), 3, keys_=wider)
        self.assertEqual((quotient.shape, rest.tolist()), ((2, 2), [2, 0, 2, 0]))
        self.assertIs(rest, wider)

    def test_in_place_with_alpha(self) -> None:
        a = longs(1, 2)
        self.assertIs(lib.binary("add", a, a, out=a, alpha=10), a)
        self.assertEqual(a.tolist(), [11, 22])

    def test_integer_scalars_are_exact(self) -> None:
        on_cpu = TorchTensor([], "int64", [2**53 + 1])
        on_cpu.is_cuda = False
        for scalar in (2**53 + 1, on_cpu):
            self.assertEqual(lib.binary("add", longs(2), scalar).tolist(), [2**53 + 3])
        zero = CupyArray([1], "uint64")
        self.assertEqual(lib.binary("add", 2**64 - 1, zero).tolist(), [2**64 - 1])

    def test_it_runs_on_the_tensors_device_and_its_current_stream(self) -> None:
        for kind, stream in [(CupyArray, CUPY_STREAM), (TorchTensor, TORCH_STREAM)]:
            with GPUS.using(1):
                a = kind([1], "float64", [1.5])
            out = lib.binary("add", a, True)
            self.assertEqual((out.device, out.tolist(), GPUS.current()), (1, [2.5], 0))
            self.assertEqual(GPUS.library.emulated_last_stream(), stream + 1)

    def test_a_given_stream_is_used(self) -> None:
        big = 2**40
        for index, stream in enumerate(
            [big, SimpleNamespace(ptr=big + 1), SimpleNamespace(cuda_stream=big + 2)]
        ):
            lib.binary("add", longs(1), TorchTensor([1], "int64"), stream=stream)
            self.assertEqual(GPUS.library.emulated_last_stream(), big + index)

    def test_the_tensors_of_a_call_on_another_stream_live_until_it_has_run(self) -> None:
        for kind in (CupyArray, TorchTensor):
            a, out = kind([1], "int64"), kind([1], "int64")
            lib.binary("add", a, 1, out=out, stream=2**40)
            watched = [weakref.ref(a), weakref.ref(out)]
            del a, out
            lib.binary("add", longs(1), 1)
            self.assertEqual([it() is None for it in watched], [False, False])
            stand_ins.finish_all_work()
            lib.binary("add", longs(1), 1)
            self.assertEqual([it() is None for it in watched], [True, True])


class BadCalls(unittest.TestCase):
    @contextmanager
    def refused(self, status: str, cause: str) -> Iterator[None]:
        launches = GPUS.library.emulated_launches()
        with self.assertRaisesRegex(lib.Error, cause) as caught:
            yield
        self.assertEqual(caught.exception.status, getattr(lib.Error, status))
        self.assertEqual(GPUS.library.emulated_launches(), launches)

    def test_what_was_not_built(self) -> None:
        with self.refused("NOT_BUILT", "'plus'.*add"):
            lib.binary("plus", longs(1), 1)
        with self.refused("NOT_BUILT", "dtype=f32.*Built:"):
            lib.binary("lt", CupyArray([1], "float32"), 1)
        with GPUS.using(2, sm=75), self.refused("NOT_BUILT", "sm_75"):
            lib.binary("add", longs(1), 1)

    def test_dtypes(self) -> None:
        with self.refused("INVALID_DTYPE", "i64.*f64"):
            lib.binary("add", longs(1), CupyArray([1], "float64"))
        with self.refused("INVALID_DTYPE", "datetime64"):
            lib.binary("add", CupyArray([1], "datetime64"), 1)

    def test_shapes(self) -> None:
        with self.refused("INVALID_SHAPE", r"`a` and `b`.*\[2\] and \[3\]"):
            lib.binary("add", longs(1, 2), longs(1, 2, 3))
        for rank in (9, 65):
            with self.refused("INVALID_SHAPE", f"{rank} dimensions"):
                lib.binary("add", CupyArray([1] * rank, "int64"), 1)
        between = longs(1, 2)
        between.strides = (4,)
        with self.refused("INVALID_SHAPE", "4 bytes"):
            lib.binary("add", between, 1)

    def test_devices(self) -> None:
        on_cpu = TorchTensor([1], "int64")
        on_cpu.is_cuda = False
        with self.refused("INVALID_DEVICE", "`b` is not on a GPU"):
            lib.binary("add", longs(1), on_cpu)
        with self.refused("INVALID_DEVICE", "`out` is not on a GPU"):
            lib.binary("add", longs(1), 1, out=on_cpu)
        with GPUS.using(1):
            other = longs(1)
        with self.refused("INVALID_DEVICE", "`b` is on device 1"):
            lib.binary("add", longs(1), other)

    def test_scalars(self) -> None:
        for scalar in (0.5, 1j, 2**63, 2**64, -(2**63) - 1):
            with self.refused("INVALID_ARGUMENT", "`b`"):
                lib.binary("add", longs(1), scalar)
        with self.refused("INVALID_ARGUMENT", "at least one"):
            lib.binary("add", 1, 2)

    def test_pytorch_tensors_whose_memory_is_not_their_values(self) -> None:
        for attribute, cause in [
            ("conjugated", "resolve_conj"),
            ("negated", "resolve_neg"),
            ("layout", "sparse"),
            ("is_nested", "nested"),
        ]:
            tensor = TorchTensor([1], "complex64")
            setattr(tensor, attribute, True)
            with self.refused("INVALID_ARGUMENT", cause):
                lib.binary("add", tensor, 1)

    def test_frameworks_on_different_streams(self) -> None:
        with self.refused("INVALID_ARGUMENT", "current streams"):
            lib.binary("add", longs(1), TorchTensor([1], "int64"))

    def test_things_that_are_no_tensor_scalar_or_stream(self) -> None:
        for name, value in [("b", [1]), ("b", None), ("out", 1), ("alpha", "2"), ("stream", -1)]:
            with self.assertRaisesRegex(TypeError, f"`{name}`"):
                lib.binary("add", longs(1), **{"b": 1, name: value})

    def test_an_error_survives_pickling(self) -> None:
        error = pickle.loads(pickle.dumps(lib.Error(4, "why")))
        self.assertEqual((error.status, str(error)), (4, "why"))


unittest.main()
