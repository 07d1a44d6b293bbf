"""Tests the functions of users' templates with the standard library alone. The argument is the
folder of a host build of every-kind.yaml."""

import ctypes
import importlib
import math
import struct
import sys
import unittest
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import names
import stand_ins
from stand_ins import ALLOCATIONS, CUPY_STREAM, TORCH_STREAM, CupyArray, TorchTensor, entered

FOLDER = Path(sys.argv.pop(1))
sys.path[:0] = [str(FOLDER / "python"), str(Path(__file__).parents[1])]
kinds, every_kind = map(importlib.import_module, ["kinds", "every_kind"])
GPUS = stand_ins.Gpus(ctypes.CDLL(str(FOLDER / "lib/libkinds.so")))
stand_ins.install(GPUS)
last_stream = GPUS.library.emulated_last_stream


class Cupy(every_kind.Calls):
    kind, stream = CupyArray, CUPY_STREAM

    def upload(self, dtype, data):
        tensor = self.kind([len(data) // ctypes.sizeof(stand_ins.C_TYPES[dtype])], dtype)
        ctypes.memmove(tensor.values, data, len(data))
        return tensor

    def download(self, tensor):
        return bytes(tensor.values)

    def address(self, tensor):
        return ctypes.addressof(tensor.values)

    def test_it_runs_on_the_tensors_device_and_its_current_stream(self):
        with GPUS.using(1):
            x = self.tensor("int8", 1, 2)
        kinds.reverse(x, 2)
        self.assertEqual((x.tolist(), GPUS.current(), last_stream()), ([2, 1], 0, self.stream + 1))
        with self.refused("INVALID_DEVICE", "`x` is on device 1, but `total` is on device 0"):
            kinds.sum(self.longs(1), x, 0, 2)
        with self.refused("INVALID_DEVICE", "`workspace` is on device 0"):
            kinds.reverse(x, 2, workspace=self.longs(1))

    def test_the_workspace_is_allocated_on_the_stream_in_use(self):
        kinds.reverse(self.longs(3), 3, stream=2**40)
        self.assertEqual((last_stream(), ALLOCATIONS[-1]), (2**40, (2**40, 24)))
        self.assertFalse(stand_ins.LEASED)

    def test_buffers_that_are_refused(self):
        x = self.tensor("int8", 1, 2)
        x.steps = x.strides = (2,)
        with self.refused("INVALID_SHAPE", "`x` is not contiguous"):
            kinds.reverse(x, 1)
        with self.assertRaisesRegex(TypeError, "`x` is a list"):
            kinds.reverse([1], 1)


class Torch(Cupy):
    kind, stream = TorchTensor, TORCH_STREAM

    def test_a_tensor_on_the_cpu_is_refused(self):
        x = self.longs(1)
        x.is_cuda = False
        with self.refused("INVALID_DEVICE", "`x` is not on a GPU"):
            kinds.reverse(x, 1)

    def test_only_a_written_buffer_gets_a_new_version(self):
        x, total = self.tensor("float32", 2), self.tensor("float64", 0)
        kinds.sum(total, x, 1, 1)
        self.assertEqual((total.version, x.version), (1, 0))


class WithoutTensors(unittest.TestCase):
    def stream_of_a_call(self):
        out = ctypes.c_int64()
        kinds.send(every_kind.Letter(ctypes.addressof(out), 9, 1))
        self.assertEqual(out.value, 9)
        return last_stream() or 0

    def test_the_imported_framework_gives_the_stream(self):
        for absent, stream in [("torch", CUPY_STREAM), ("cupy", TORCH_STREAM)]:
            with patch.dict(sys.modules, {absent: None}):
                self.assertEqual(self.stream_of_a_call(), stream)

    def test_of_two_frameworks_one_that_left_the_default_stream_decides(self):
        with entered("torch", 0):
            self.assertEqual(self.stream_of_a_call(), CUPY_STREAM)
            with entered("cupy", 0):
                self.assertEqual(self.stream_of_a_call(), 0)
        with self.assertRaisesRegex(kinds.Error, "different current streams"):
            self.stream_of_a_call()

    def test_no_framework_is_needed_but_to_allocate(self):
        with patch.dict(sys.modules, torch=None, cupy=None):
            kinds.fill(None, 0, 0, dtype="i8", stream=77)
            self.assertEqual(last_stream(), 77)
            kinds.fill(None, 0, 0, dtype="i8")
            self.assertIsNone(last_stream())
            with self.assertRaisesRegex(kinds.Error, "8 bytes of `workspace`"):
                self.stream_of_a_call()


class Rounding(unittest.TestCase):
    def bits(self, dtype, value):
        out = CupyArray([1], dtype)
        kinds.fill(out, value, 1)
        return int.from_bytes(bytes(out.values), "little")

    def test_narrow_floats_round_to_nearest_even_and_do_not_overflow(self):
        def e4m3(bits):
            return (bits if bits < 8 else (8 + bits % 8) << bits // 8 - 1) / 512

        def half(bits):
            return struct.unpack("e", struct.pack("H", bits))[0]

        def brain(bits):
            return struct.unpack("f", struct.pack("I", bits << 16))[0]

        for dtype, decode, count, sign in [
            ("float8_e4m3fn", e4m3, 0x7F, 0x80),
            ("float8_e5m2", lambda bits: half(bits << 8), 0x7C, 0x80),
            ("float16", half, 0x7C00, 0x8000),
            ("bfloat16", brain, 0x7F80, 0x8000),
        ]:
            pairs = list(pairwise(range(count)))
            for low, high in pairs[:130] + pairs[130::37] + pairs[-2:]:
                middle = float((Fraction(decode(low)) + Fraction(decode(high))) / 2)
                self.assertEqual(self.bits(dtype, -decode(low)), sign | low)
                self.assertEqual(self.bits(dtype, math.nextafter(middle, 0)), low)
                self.assertEqual(self.bits(dtype, middle), high if low % 2 else low)
                self.assertEqual(self.bits(dtype, math.nextafter(middle, math.inf)), high)
            with self.assertRaisesRegex(kinds.Error, f"{dtype} cannot hold"):
                self.bits(dtype, 2 * decode(count - 1) - decode(count - 2))

    def test_infinities_and_nan(self):
        self.assertEqual(self.bits("float8_e5m2", -math.inf), 0xFC)
        self.assertEqual(self.bits("bfloat16", math.inf), 0x7F80)
        self.assertEqual(self.bits("float8_e4m3fn", math.nan), 0x7F)
        with self.assertRaisesRegex(kinds.Error, "cannot hold"):
            self.bits("float8_e4m3fn", math.inf)

    def test_an_integer_is_rounded_once(self):
        # By way of a double, it would be a tie and round down.
        self.assertEqual(self.bits("float32", 2**60 + 2**36 + 1), 0x5D800001)


class Module(unittest.TestCase):
    def test_its_public_names(self):
        kernels = "by_value record fill fill_halves sum reverse send unpack poke type_".split()
        others = "Error prepare reverse_workspace send_workspace poke_function".split()
        self.assertEqual(names.public(kinds), {*kernels, *others})

    def test_it_uses_no_name_that_a_kernel_could_hide(self):
        self.assertEqual(names.globals_used(FOLDER / "python/kinds.py"), {"Error"})

    def test_help_shows_the_lengths(self):
        self.assertIn("total: mut (i64 or f64)[1]\n    x: dtype[n]\n", kinds.sum.__doc__)


unittest.main()
