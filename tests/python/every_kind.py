"""Calls to every-kind.yaml that run both on a GPU and against a host build."""

import ctypes
import math
import struct
import unittest
from contextlib import contextmanager

import kinds

CODES = {
    "bool": "?",
    "int8": "b",
    "uint8": "B",
    "int64": "q",
    "uint64": "Q",
    "float16": "e",
    "float32": "f",
    "float64": "d",
}
LOWEST = dict(flag=False, a=0, b=-128, c=0, d=-(2**15), e=0, f=-(2**31), g=0, h=-(2**63))
HIGHEST = dict(
    flag=True, a=255, b=127, c=65535, d=32767, e=2**32 - 1, f=2**31 - 1, g=2**64 - 1, h=2**63 - 1
)


class Letter(ctypes.Structure):
    _fields_ = [("to", ctypes.c_void_p), ("value", ctypes.c_int64), ("count", ctypes.c_int64)]


class Calls(unittest.TestCase):
    """A subclass supplies one framework's `upload`, `download` and `address`."""

    def tensor(self, dtype, *values):
        return self.upload(dtype, struct.pack(f"{len(values)}{CODES[dtype]}", *values))

    def longs(self, count):
        return self.tensor("int64", *[-7] * count)

    def values(self, tensor):
        code = CODES[str(tensor.dtype).removeprefix("torch.")]
        return [value for (value,) in struct.iter_unpack(code, self.download(tensor))]

    @contextmanager
    def refused(self, status, cause):
        with self.assertRaisesRegex(kinds.Error, cause) as caught:
            yield
        self.assertEqual(caught.exception.status, getattr(kinds.Error, status))

    def test_scalars_by_value_keep_their_extremes(self):
        integers, reals = self.longs(9), self.tensor("float64", 0, 0)
        kinds.by_value(integers, reals, *LOWEST.values(), 0.5, 0.1)
        self.assertEqual(self.values(integers), list(LOWEST.values()))
        self.assertEqual(self.values(reals), [0.5, 0.1])
        kinds.by_value(wide=1e300, single=-math.inf, reals=reals, integers=integers, **HIGHEST)
        self.assertEqual(self.values(integers), list({**HIGHEST, "g": -1}.values()))
        self.assertEqual(self.values(reals), [-math.inf, 1e300])

    def test_scalars_by_value_do_not_wrap(self):
        buffers = self.longs(9), self.tensor("float64", 0, 0)
        beyond = [(name, LOWEST[name] - 1) for name in LOWEST]
        beyond += [(name, HIGHEST[name] + 1) for name in HIGHEST]
        beyond += [("f", 0.5), ("h", math.nan), ("h", 10**5000), ("single", 1e39), ("wide", 1j)]
        for name, value in beyond:
            with self.refused("INVALID_ARGUMENT", f"`{name}`"):
                kinds.by_value(*buffers, **{**LOWEST, "single": 0, "wide": 0, name: value})
        with self.assertRaisesRegex(TypeError, "`single`"):
            kinds.by_value(*buffers, *LOWEST.values(), "1", 0)

    def test_params_choose_the_instance(self):
        out = self.longs(4)
        kinds.record("very_fast", "b1", 5_000_000_000, True, out)
        self.assertEqual(self.values(out), [2, 1, 5_000_000_000, 1])
        kinds.record(out=out, flip=False, tile=-1, packed="Int4", mode="plain")
        self.assertEqual(self.values(out), [1, 4, -1, 0])
        for params in [("very_fast", "i4", -1), ("plain", "f32", -1), ("plain", "i4", 2**32 - 1)]:
            with self.refused("NOT_BUILT", "record"):
                kinds.record(*params, False, out)
        with self.refused("NOT_BUILT", "'slow'.*very_fast"):
            kinds.record("slow", "i4", -1, False, out)
        for dtype in ("f17", None, float):
            with self.refused("INVALID_DTYPE", "`packed`"):
                kinds.record("plain", dtype, -1, False, out)

    def test_the_dtype_is_inferred_and_the_scalar_converted(self):
        for dtype, value in [
            ("bool", True),
            ("int8", -128),
            ("uint64", 2**64 - 1),
            ("float16", 65504),
            ("float32", 0.25),
            ("float64", 0.1),
        ]:
            out = self.tensor(dtype, 0, 0, 0)
            kinds.fill(out, value, 2)
            self.assertEqual(self.values(out), [value, value, 0])
        out = self.upload("complex64", bytes(8))
        kinds.fill(out, 1 - 2j, 1, dtype=out.dtype)
        self.assertEqual(self.download(out), struct.pack("ff", 1, -2))
        out = self.tensor("float16", 0)
        kinds.fill_halves(out, 1.5, 1)
        self.assertEqual(self.values(out), [1.5])

    def test_wrong_dtypes(self):
        floats = self.tensor("float32", 0)
        with self.refused("NOT_BUILT", "i64"):
            kinds.fill(self.longs(1), 0, 1)
        with self.refused("INVALID_DTYPE", "`out`"):
            kinds.fill(floats, 0, 1, dtype="f64")
        with self.refused("INVALID_DTYPE", "`out`"):
            kinds.fill_halves(floats, 0, 1)
        with self.refused("INVALID_DTYPE", "`total`"):
            kinds.sum(self.longs(1), floats, 0, 1)
        with self.refused("INVALID_ARGUMENT", "`value` is 128"):
            kinds.fill(self.tensor("int8", 0), 128, 1)

    def test_a_short_buffer_is_refused_before_any_launch(self):
        out = self.tensor("int8", 1, 2)
        with self.refused("INVALID_SHAPE", "`out`"):
            kinds.fill(out, 0, 3)
        self.assertEqual(self.values(out), [1, 2])

    def test_none_is_an_empty_buffer(self):
        total = self.longs(1)
        kinds.sum(total, None, 5, 0, dtype="i8")
        self.assertEqual(self.values(total), [5])
        with self.refused("INVALID_SHAPE", "`x`"):
            kinds.sum(total, None, 5, 1, dtype="i8")
        with self.refused("INVALID_SHAPE", "`total`"):
            kinds.sum(None, self.tensor("int8", 1), 5, 1)
        with self.refused("INVALID_DTYPE", "`dtype=`"):
            kinds.sum(total, None, 5, 0)

    def test_a_scalar_takes_the_dtype_that_the_instance_has(self):
        total = self.longs(1)
        kinds.sum(total, self.tensor("int8", 1, 2), 2**60 + 1, 2)
        self.assertEqual(self.values(total), [2**60 + 4])
        total = self.tensor("float64", 0)
        kinds.sum(total, self.tensor("float32", 1, 2), 0.1, 2)
        self.assertEqual(self.values(total), [0.1 + 1 + 2])

    def test_a_workspace_is_allocated_or_given(self):
        x = self.tensor("int64", 1, 2, 3)
        kinds.reverse(x, 3)
        self.assertEqual(self.values(x), [3, 2, 1])
        self.assertEqual(kinds.reverse_workspace("i64", 2), 16)
        workspace = self.longs(2)
        kinds.reverse(x, 2, workspace=workspace)
        self.assertEqual((self.values(x), self.values(workspace)), ([2, 3, 1], [2, 3]))
        with self.refused("INVALID_ARGUMENT", "workspace"):
            kinds.reverse(x, 3, workspace=self.tensor("uint8", *[0] * 23))
        kinds.reverse(x, 0)
        self.assertEqual(self.values(x), [2, 3, 1])

    def test_a_struct_is_anything_of_its_size(self):
        out = self.longs(3)
        for value, wrap in enumerate([lambda same: same, bytes, bytearray, memoryview]):
            letter = wrap(Letter(self.address(out), value, 2))
            self.assertEqual(kinds.send_workspace(letter), 16)
            kinds.send(letter, workspace=self.longs(2))
            self.assertEqual(self.values(out), [value, value, -7])
        for size in (0, 23, 25):
            with self.refused("INVALID_ARGUMENT", "`letter`"):
                kinds.send(bytes(size), workspace=out)
        with self.assertRaisesRegex(TypeError, "`letter`"):
            kinds.send(24, workspace=out)

    def test_a_struct_is_aligned_as_its_type_needs(self):
        out = self.longs(1)
        for value in range(8):
            kinds.unpack(out, memoryview(bytes(value) + struct.pack("16q", *[value] * 16))[value:])
            self.assertEqual(self.values(out), [value])

    def test_awkward_names(self):
        out = self.longs(1)
        kinds.type_("plain", Ok_=out, N=1000, n=100, Stream=10, len=1)
        self.assertEqual(self.values(out), [766])

    def test_each_instance_has_its_own_address(self):
        addresses = {kinds.poke(dtype, value) for dtype in ("i8", "i64") for value in (3, 4)}
        self.assertEqual(len(addresses - {0}), 4)
        for find in (kinds.poke, kinds.poke_function):
            with self.refused("NOT_BUILT", "value=5"):
                find("i8", 5)
