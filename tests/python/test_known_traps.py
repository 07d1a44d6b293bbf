"""Inputs that have broken other libraries, with their literal answers."""

from collections.abc import Iterator
from typing import Any

import cupy
import numpy as np
import pytest
import reference as ref
import torch
from kernsmith_kernels import elementwise
from transfer import to_cupy, to_numpy

MIN = -(2**63)
NAN = float("nan")
SIGNED = ["int8", "int16", "int32", "int64", *ref.FLOATS]
DIVISIONS = ["floor_div", "trunc_div", "remainder"]


@pytest.mark.parametrize(
    ("dtype", "op", "a", "b", "answer"),
    [
        *[(dtype, "floor_div", -7, 2, -4) for dtype in SIGNED],
        *[(dtype, "remainder", -7, 2, 1) for dtype in SIGNED],
        *[(dtype, "trunc_div", -7, 2, -3) for dtype in SIGNED],
        ("float64", "floor_div", 78 * 6e-8, 6e-8, 77),
        *[(dtype, op, 7, 0, 0) for dtype in ref.INTEGERS for op in DIVISIONS],
        ("int64", "floor_div", MIN, -1, MIN),
        ("int64", "trunc_div", MIN, -1, MIN),
        ("int64", "remainder", MIN, -1, 0),
        ("uint8", "shl", 255, 32, 0),
        ("int32", "shr", -5, 40, -1),
        ("int64", "add", 2, 2**53 + 1, 9007199254740995),
        ("uint64", "sub", 2**64 - 1, 2**64 - 2, 1),
        *[(dtype, op, NAN, 1, NAN) for dtype in ref.FLOATS for op in ("min", "max")],
        *[(dtype, op, 1, NAN, NAN) for dtype in ref.FLOATS for op in ("min", "max")],
    ],
)
def test_literal_answer(dtype: str, op: str, a: Any, b: Any, answer: Any) -> None:
    x, y = (to_cupy(np.array([value] * 3, dtype)) for value in (a, b))
    for left, right in [(x, y), (x, b), (a, y)]:
        got = to_numpy(elementwise(op, left, right))
        assert not ref.mismatch(got, np.array([answer] * 3, dtype), a, b)


def test_a_scalar_for_f16_stays_in_f32() -> None:
    a = to_cupy(np.array([0.01], "float16"))
    assert to_numpy(elementwise("mul", a, 65536)).tolist() == [655.5]


def test_a_scalar_is_rounded_to_f16_for_a_comparison() -> None:
    a = to_cupy(np.array([0.1], "float16"))
    assert to_numpy(elementwise("eq", a, 0.1)).tolist() == [True]


def test_an_f16_view_that_starts_one_element_in() -> None:
    a = to_cupy(np.arange(1000).astype("float16"))
    assert to_numpy(elementwise("add", a[1:], a[:-1])).tolist() == list(range(1, 1999, 2))


@pytest.mark.parametrize("shape", [(0,), (0, 5), (5, 0), (2, 0, 3)])
def test_no_elements(shape: tuple[int, ...]) -> None:
    for a in (cupy.empty(shape, "float32"), torch.empty(shape, device="cuda")):
        assert tuple(elementwise("add", a, a).shape) == shape
        assert tuple(elementwise("lt", 1, a).shape) == shape


def test_any_nonzero_byte_is_a_true_bool() -> None:
    a, b = (to_cupy(np.array(it, "uint8")).view(bool) for it in ([2, 255, 0], [1, 2, 4]))
    assert to_numpy(elementwise("eq", a, b)).view("uint8").tolist() == [1, 1, 0]
    assert to_numpy(elementwise("and", a, b)).view("uint8").tolist() == [1, 1, 0]


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_huge_complex_number_over_itself(dtype: str) -> None:
    z = to_cupy(np.array([0.45 * float(np.finfo(dtype).max) * (1 + 1j)], dtype))
    assert abs(to_numpy(elementwise("div", z, z))[0] - 1) <= np.finfo(dtype).eps


def test_rank_0() -> None:
    a = to_cupy(np.array(7, "int32"))
    assert to_numpy(elementwise("mul", a, a)).tolist() == 49


def test_zero_and_negative_strides() -> None:
    a = to_cupy(np.array([1, 2, 3], "int32"))
    got = elementwise("sub", cupy.broadcast_to(a, (2, 3)), a[::-1])
    assert to_numpy(got).tolist() == [[-2, 0, 2], [-2, 0, 2]]


def test_the_output_is_both_inputs() -> None:
    a = to_cupy(np.array([1, 2, 3], "int32"))
    elementwise("mul", a, a, out=a)
    assert to_numpy(a).tolist() == [1, 4, 9]


@pytest.fixture
def huge() -> Iterator[Any]:
    """Makes random matrices of over 2^32 bytes."""

    def matrix(rows: int, columns: int) -> Any:
        assert rows * columns > 2**32
        tensor = torch.empty((rows, columns), dtype=torch.uint8, device="cuda")
        for part in tensor.split(8192):
            part.random_()
        return tensor

    yield matrix
    torch.cuda.empty_cache()


@pytest.mark.huge
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "stepped", "broadcast", "reversed"])
def test_over_2_to_the_32_elements(huge: Any, layout: str) -> None:
    rows, columns = 65539, 65537
    a, out = huge(rows, columns), huge(rows, columns)
    if layout == "transposed":
        b = huge(columns, rows).T
    elif layout == "stepped":
        b = huge(rows, 2 * columns)[:, 1::2]
    else:
        b = huge(rows, columns)[0] if layout == "broadcast" else huge(rows, columns)
    if layout == "reversed":
        # Only CuPy has negative strides. Reversing all three leaves the answer as it is.
        x, y, z = (cupy.from_dlpack(tensor)[::-1, ::-1] for tensor in (a, b, out))
        elementwise("sub", x, y, out=z)
    else:
        elementwise("sub", a, b, out=out)
    parts = zip(out.split(8192), a.split(8192), b.expand_as(a).split(8192), strict=True)
    wrong = [index for index, (z, x, y) in enumerate(parts) if not torch.equal(z, x - y)]
    assert not wrong, f"wrong blocks of 8192 rows: {wrong}"
