"""Calls the module on stand-ins for CuPy's arrays. The argument is the library."""

import ctypes
import sys

import old
import stand_ins
from stand_ins import CupyArray

stand_ins.install(stand_ins.Gpus(ctypes.CDLL(sys.argv[1])))


def floats(*shape):
    return CupyArray(shape, "float32", [1, 2, 3, 4])


old.prepare()
x = floats(4)
assert [*old.binary("add", x, x, alpha=0.5).values] == [1.5, 3, 4.5, 6]
assert [*old.affine(x, 1.0).values] == [3, 5, 7, 9]
try:
    old.binary("sub", x, x)
    raise AssertionError("sub is not built")
except old.Error as error:
    assert error.status == old.Error.NOT_BUILT

sums, total = old.scan("sum", x, exclusive=True, total=True)
assert [*sums.values, *total.values] == [0, 1, 3, 6, 10]
kept, count = old.compact("select", x, CupyArray([4], "bool", [0, 1, 0, 1]), capacity=2)
assert [*kept.values, *count.values] == [2, 4, 2]
assert [*old.matmul(floats(2, 2), floats(2, 2), alpha=2).values] == [14, 20, 30, 44]
taps = CupyArray([1, 3, 1], "float32", [1, 2, 3])
assert [*old.conv(floats(1, 4, 1), taps, padding=1).values] == [8, 14, 20, 11]

noted = CupyArray([2], "int64")
old.from_csv("m64_n32", noted)
assert [*noted.values] == [64, 32]
old.from_json(5, noted)
assert [*noted.values] == [5, 0]
old.tuned(noted, n=90000)
assert [*noted.values] == [512, 90000]
