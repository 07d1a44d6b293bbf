"""Every operation on every dtype."""

from typing import Any

import fused
import numpy as np
import pytest
import reference as ref
import torch
from kernsmith_kernels import Error, elementwise
from transfer import poisoned, to_cupy, to_numpy, to_torch


def scalars(dtype: str) -> list[Any]:
    if dtype == "bool":
        return [False, True]
    if dtype in ref.INTEGERS:
        return [3, np.iinfo(dtype).min, np.iinfo(dtype).max]
    return [0.5 - 2j, 3] if dtype in ref.COMPLEX else [0.1, -3, float("nan")]


@pytest.mark.parametrize(
    ("dtype", "op"), [(dtype, op) for dtype in ref.DTYPES for op in ref.legal_ops(dtype)]
)
def test_tensors_and_scalars_on_either_side(dtype: str, op: str) -> None:
    a, b = ref.pairs(dtype, op)
    gpu_a, gpu_b = to_cupy(a), to_cupy(b)
    calls = [("tensors", a, b, gpu_a, gpu_b)]
    for scalar in scalars(dtype):
        calls.append(("scalar right", a, scalar, gpu_a, scalar))
        calls.append(("scalar left", scalar, b, scalar, gpu_b))
    problems = []
    for label, x, y, gpu_x, gpu_y in calls:
        want = ref.answer(op, dtype, x, y)
        got = to_numpy(elementwise(op, gpu_x, gpu_y, out=poisoned(want)))
        ulps, signed_zeros = ref.tolerance(op, dtype), op not in ("min", "max")
        if problem := ref.mismatch(got, want, x, y, ulps=ulps, signed_zeros=signed_zeros):
            problems.append(f"{label}: {problem}")
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize(
    ("dtype", "op"),
    [(dtype, op) for dtype in ref.DTYPES for op in ("add", "sub") if op in ref.legal_ops(dtype)],
)
def test_alpha_scales_the_second_operand(dtype: str, op: str) -> None:
    a, b = ref.pairs(dtype, "mul")
    alphas, ulps = scalars(dtype), 0
    if dtype in ref.FLOATS:
        # The reference rounds twice.
        alphas, ulps = [3, -0.375], 1
    elif dtype in ref.COMPLEX:
        # Whole parts keep every product exact.
        a, b = np.round(a * 8), np.round(b * 8)
    gpu_a, gpu_b, scalar = to_cupy(a), to_cupy(b), scalars(dtype)[dtype in ref.FLOATS]
    calls = [(a, b, gpu_a, gpu_b), (a, scalar, gpu_a, scalar), (scalar, b, scalar, gpu_b)]
    problems = []
    for alpha in alphas:
        for x, y, gpu_x, gpu_y in calls:
            want = ref.answer(op, dtype, x, y, alpha)
            got = to_numpy(elementwise(op, gpu_x, gpu_y, alpha=alpha, out=poisoned(want)))
            if problem := ref.mismatch(got, want, x, y, ulps=ulps, signed_zeros=False):
                problems.append(f"alpha={alpha}: {problem}")
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("upload", [to_cupy, to_torch])
@pytest.mark.parametrize("dtype", ref.DTYPES)
def test_the_inputs_framework_allocates_the_output(dtype: str, upload: Any) -> None:
    rng = np.random.default_rng(0)
    a, b = ref.random_values(rng, dtype, (3, 1, 5)), ref.random_values(rng, dtype, (4, 1))
    gpu_a, gpu_b = upload(a), upload(b)
    for op in ("add", "div", "eq"):
        out = elementwise(op, gpu_a, gpu_b)
        assert type(out) is type(gpu_a)
        want = ref.answer(op, dtype, a, b)
        assert not ref.mismatch(to_numpy(out), want, a, b, ulps=ref.tolerance(op, dtype)), op


@pytest.mark.parametrize("dtype", ref.DTYPES)
def test_operations_without_a_meaning_are_not_built(dtype: str) -> None:
    a = to_cupy(np.ones(4, dtype))
    for op in ref.OPS:
        if op not in ref.legal_ops(dtype):
            with pytest.raises(Error, match=f"op={op}") as caught:
                elementwise(op, a, a)
            assert caught.value.status == Error.NOT_BUILT


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_what_numpy_lacks_matches_pytorch(dtype: str) -> None:
    a, b = np.meshgrid(*[np.arange(-9, 10).astype(dtype)] * 2)
    divisor = np.where(b == 0, 1, b)
    power = torch.pow(torch.from_numpy(a), torch.from_numpy(b))
    quotient = torch.div(torch.from_numpy(a), torch.from_numpy(divisor), rounding_mode="trunc")
    for op, right, want in [("pow", b, power), ("trunc_div", divisor, quotient)]:
        got = to_numpy(elementwise(op, to_torch(a), to_torch(right)))
        assert not ref.mismatch(got, want.numpy(), a, right), op


@pytest.mark.parametrize(("dtype", "ulps"), [("float16", 1), ("bfloat16", 1), ("float32", 8)])
def test_swiglu(dtype: str, ulps: int) -> None:
    rng = np.random.default_rng(1)
    a, b = ref.random_values(rng, dtype, (37, 129)), ref.random_values(rng, dtype, 129)
    x, y = a.astype("float64"), b.astype("float64")
    want = (x / (1 + np.exp(-x)) * y).astype(dtype)
    got = to_numpy(fused.swiglu(to_torch(a), to_torch(b)))
    assert not ref.mismatch(got, want, a, b, ulps=ulps)


def test_a_fused_kernel_of_one_input_in_place() -> None:
    x = ref.random_values(np.random.default_rng(2), "float32", 1001)
    tensor = to_cupy(x)
    assert fused.softplus(tensor, out=tensor) is tensor
    want = np.log1p(np.exp(x.astype("float64"))).astype("float32")
    assert not ref.mismatch(to_numpy(tensor), want, x, ulps=8)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_a_fused_condition_gives_bools(dtype: str) -> None:
    x, high = ref.random_values(np.random.default_rng(3), dtype, (2, 1001))
    got = to_numpy(fused.between(to_cupy(x), -2, to_cupy(high)))
    assert not ref.mismatch(got, (x >= -2) & (x < high), x, high)


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_a_fused_kernel_of_four_inputs(dtype: str) -> None:
    rng = np.random.default_rng(4)
    a, b, c, d = (ref.random_values(rng, dtype, shape) for shape in [(5, 67), 67, (5, 1), ()])
    got = to_numpy(fused.cross(*map(to_cupy, (a, b, c, d))))
    assert not ref.mismatch(got, a * d - b * c, a, b, c, d)
    got = to_numpy(fused.cross(3, to_cupy(b), -7, to_cupy(a)))
    assert not ref.mismatch(got, 3 * a - b * -7, a, b)
