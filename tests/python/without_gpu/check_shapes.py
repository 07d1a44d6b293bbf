"""Tests buffers with shapes, other libraries' arrays, and the binding's references. The argument is
the folder of a host build of shapes.yaml."""

import ctypes
import gc
import importlib
import inspect
import sys
import unittest
from pathlib import Path

import stand_ins
from stand_ins import DIRECT_LAUNCHES, CupyArray, ForeignArray, TorchTensor

FOLDER = Path(sys.argv.pop(1))
sys.path.insert(0, str(FOLDER / "python"))
GPUS = stand_ins.Gpus(ctypes.CDLL(str(FOLDER / "lib/libshapes.so")))
stand_ins.install(GPUS)
shapes = importlib.import_module("shapes")


class Cupy(unittest.TestCase):
    kind = CupyArray

    def refused(self, status, cause, function, *arguments, **keywords):
        launches = GPUS.library.emulated_launches()
        with self.assertRaisesRegex(shapes.Error, cause) as caught:
            function(*arguments, **keywords)
        self.assertEqual(caught.exception.status, getattr(shapes.Error, status))
        self.assertEqual(GPUS.library.emulated_launches(), launches)

    def test_an_output_is_allocated_or_given(self):
        x = self.kind([2, 3], "int64", range(6))
        y = shapes.transpose(x)
        self.assertEqual((type(y), y.shape, y.tolist()), (self.kind, (3, 2), [0, 3, 1, 4, 2, 5]))
        given = self.kind([3, 2], "int64")
        self.assertIs(shapes.transpose(x, y=given), given)
        self.assertEqual(given.tolist(), y.tolist())
        self.assertEqual(shapes.transpose(self.kind([0, 3], "float32")).shape, (3, 0))

    def test_several_outputs_come_in_order_with_the_instances_dtype(self):
        x, weights = self.kind([2, 3], "int8", range(6)), self.kind([3], "int8", [1, 10, 100])
        sums, totals = shapes.sum_pairs(x, weights)
        self.assertEqual((sums.shape, sums.dtype), ((2, 2), "int64"))
        self.assertEqual((sums.tolist(), totals.tolist()), ([10, 200, 43, 500], [210, 543]))
        self.assertIs(shapes.sum_pairs(x, weights, totals=totals)[1], totals)
        self.assertEqual(shapes.sum_pairs_workspace("i8", rows=2, cols=3), 8)
        self.assertFalse(stand_ins.LEASED)

    def test_a_shape_gives_a_param(self):
        total, x = self.kind([2], "float32", [1, 2]), self.kind([2, 2], "float32", range(4))
        self.assertEqual(
            (shapes.accumulate(total, x, 2).tolist(), total.tolist()), ([1, 2], [5, 10])
        )
        wide = self.kind([4], "float32"), self.kind([1, 4], "float32")
        self.refused("NOT_BUILT", "width=4", shapes.accumulate, *wide, 1)

    def test_other_shapes_are_refused(self):
        x = self.kind([2, 3], "float32")
        swapped = r"`y` has shape \[2, 3\], but \[cols, rows\] is \[3, 2\]"
        self.refused("INVALID_SHAPE", swapped, shapes.transpose, x, y=self.kind([2, 3], "float32"))
        for shape in ([4], [3, 1], []):
            weights = self.kind(shape, "float32")
            self.refused("INVALID_SHAPE", "`weights` has shape", shapes.sum_pairs, x, weights)
        self.refused("INVALID_SHAPE", "`x` has rank 1", shapes.transpose, self.kind([6], "int64"))
        self.refused("INVALID_SHAPE", "128.*`cols`", shapes.transpose, self.kind([1, 128], "int64"))
        with self.assertRaisesRegex(TypeError, "`x` is a NoneType"):
            shapes.transpose(None)

    def test_calls_keep_no_reference(self):
        x, y, wrong = (self.kind(shape, "float32") for shape in ([2, 3], [3, 2], [2]))

        def counts(rounds):
            for _ in range(rounds):
                shapes.transpose(x), shapes.transpose(x, y=y), shapes.accumulate(wrong, y, 1)
                with self.assertRaises(shapes.Error):
                    shapes.sum_pairs(x, wrong)
            gc.collect()
            return [*map(sys.getrefcount, (x, y, wrong, self.kind))], sys.getallocatedblocks()

        (before, blocks), (after, later_blocks) = counts(50), counts(500)
        self.assertEqual(before, after)
        self.assertLess(later_blocks - blocks, 100)


class Torch(Cupy):
    kind = TorchTensor

    def test_the_library_makes_an_ordinary_call_by_itself(self):
        x, y, before = (
            TorchTensor([1, 2], "int64"),
            TorchTensor([2, 1], "int64"),
            DIRECT_LAUNCHES[0],
        )
        shapes.transpose(x), shapes.transpose(x, y=y), shapes.transpose(x, stream=77)
        self.assertEqual((DIRECT_LAUNCHES[0] - before, x.version, y.version), (2, 0, 1))


class Foreign(Cupy):
    kind = ForeignArray

    def test_the_array_is_told_of_the_stream(self):
        x = ForeignArray([1, 2], "int64")
        for given, told in [(None, 1), (77, 77)]:
            self.assertEqual((shapes.transpose(x, stream=given).stream, x.stream), (told, told))
            self.assertEqual(GPUS.library.emulated_last_stream(), given)


class Signatures(unittest.TestCase):
    def test_given_extents_are_no_parameters(self):
        self.assertEqual(
            [*inspect.signature(shapes.transpose).parameters], ["x", "dtype", "y", "stream"]
        )
        self.assertEqual([*inspect.signature(shapes.count_up).parameters], ["n", "y", "stream"])

    def test_a_call_without_tensors_allocates_with_the_imported_framework(self):
        with stand_ins.entered("cupy", 0):
            self.assertEqual(shapes.count_up(9).tolist(), [0, 1, 2, 3])
            with self.assertRaisesRegex(shapes.Error, "`y` would have the extent -1"):
                shapes.count_up(-1)


unittest.main()
