"""The gemm family, against PyTorch in f64."""

import random
from typing import Any

import cupy
import pytest
import torch
from bounds import exact_product
from layouts import aligned, restrided
from products import Error, Packed, activated, matmul, matmul_pack


def integers(low: int, high: int, *shape: int, dtype: Any = torch.int8) -> Any:
    return torch.randint(low, high, shape, device="cuda").to(dtype)


def exact(a: Any, b: Any) -> Any:
    return (a.double() @ b.double()).long().int()


def odd_shapes(seed: object) -> list[tuple[int, int, int]]:
    rng = random.Random(str(seed))
    sizes = [(rng.randint(1, 600), rng.randint(1, 600), rng.randint(1, 900)) for _ in range(6)]
    return [(1, 105, 107), (7, 9, 0), *sizes]


@pytest.mark.parametrize(
    ("dtype", "op"),
    [
        (torch.float16, "mul"),
        (torch.float32, "mul"),
        (torch.float32, "tf32"),
        (torch.float64, "mul"),
        (torch.complex64, "mul"),
    ],
    ids=str,
)
@pytest.mark.parametrize("random_values", [torch.randn, torch.rand])
def test_floats_are_within_their_bound(dtype: Any, op: str, random_values: Any) -> None:
    rng = random.Random(op)
    for m, n, k in odd_shapes((dtype, op)):
        a, b = (random_values(shape, dtype=dtype, device="cuda") for shape in [(m, k), (k, n)])
        expected, allowed = exact_product(a, b, op)
        got = matmul(restrided(rng, a), restrided(rng, b), op=op).to(expected.dtype)
        bound = allowed + torch.finfo(dtype).eps * expected.abs()
        assert ((got - expected).abs() <= bound + 2**-25 * (dtype == torch.float16)).all()


def test_e4m3_with_a_scale_for_each_row() -> None:
    a, b = integers(-4, 5, 70, 130).float(), integers(-4, 5, 130, 50).float()
    scales = 2.0 ** integers(-3, 3, 70, 1).float()
    got = matmul(a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn), alpha=scales)
    assert torch.equal(got, (scales * exact(a, b)).bfloat16())


@pytest.mark.parametrize(("low", "dtype"), [(-128, torch.int8), (0, torch.uint8)], ids=str)
def test_integers_are_exact_in_any_layout(low: int, dtype: Any) -> None:
    rng = random.Random(low)
    for m, n, k in odd_shapes(low):
        a, b = (
            integers(low, low + 256, m, k, dtype=dtype),
            integers(0, 256, k, n, dtype=torch.uint8),
        )
        assert torch.equal(matmul(restrided(rng, a), restrided(rng, b)), exact(a, b))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
def test_operands_that_end_within_16_bytes(dtype: Any) -> None:
    """Under memcheck, this shows that nothing after them is read."""
    for m, n, k in [(1, 1, 1), (130, 5, 67)]:
        a, b = (aligned(integers(-2, 3, 2, rows, k, dtype=dtype)) for rows in (m, n))
        assert torch.equal(matmul(a, b.mT).int(), exact(a, b.mT))


def test_sums_above_2_to_the_24() -> None:
    a = torch.full((3, 30_001), 255, dtype=torch.uint8, device="cuda")
    assert (matmul(a, a.T) == 255 * 255 * 30_001).all()


def test_requantising() -> None:
    a, b = integers(-128, 128, 100, 300), integers(-128, 128, 300, 70)
    scales, zero = torch.rand(70, device="cuda") / 300, torch.full((70,), 3.0, device="cuda")
    expected = (exact(a, b).float() * scales + zero).round().clamp(-128, 127).to(torch.int8)
    assert torch.equal(matmul(a, b, alpha=scales, bias=zero, dtype=torch.int8), expected)


@pytest.mark.parametrize("k", [16, 33, 1024])
def test_nibbles(k: int) -> None:
    a, b = integers(-8, 8, 37, k), integers(-8, 8, k, 44)
    for axes in [(-1, -2), (-2, -1)]:
        left, right = matmul_pack(a, "i4", axis=axes[0]), matmul_pack(b, "i4", axis=axes[1])
        assert torch.equal(matmul(left, right), exact(a, b))
        assert torch.equal(matmul_pack(right, torch.int8), b)


@pytest.mark.parametrize("k", [100, 1024, 5003])
def test_bits_and_their_padding(k: int) -> None:
    data = integers(0, 256, 130, (k + 127) // 128 * 16, dtype=torch.uint8)
    bits = (data[:, :, None] >> torch.arange(8, device="cuda") & 1).flatten(1)[:, :k]
    for packed in [Packed(data, "b1", k), matmul_pack(bits.bool(), "b1")]:
        assert torch.equal(matmul(packed, packed.T), exact(bits, bits.T))
        differing = (bits[:, None] != bits[None]).sum(2).int()
        assert torch.equal(matmul(packed, packed.T, op="xor"), differing)


def test_c_is_not_read_when_beta_is_zero() -> None:
    a, b = integers(-3, 4, 40, 64).half(), integers(-3, 4, 64, 48).half()
    c = torch.full((40, 48), float("nan"), dtype=torch.float16, device="cuda")
    for beta in [0, torch.zeros(48, device="cuda")]:
        assert torch.equal(matmul(a, b, c=c, beta=beta), exact(a, b).half())
    assert torch.equal(
        matmul(a, b, alpha=2, c=c.fill_(5), beta=-1, out=c), 2 * exact(a, b).half() - 5
    )


def test_a_batched_linear_layer() -> None:
    x, w, bias = (
        torch.randn(*it, device="cuda").bfloat16() for it in [(3, 50, 72), (72, 200), (200,)]
    )
    expected = torch.nn.functional.gelu(x.double() @ w.double() + bias.double())
    got = matmul(x, w, bias=bias, activation="gelu").double()
    torch.testing.assert_close(got, expected, rtol=2**-8, atol=1e-3)


def test_the_tanh_form_of_gelu_and_a_kernels_own_expression() -> None:
    x, w, bias = (torch.randn(*it, device="cuda").half() for it in [(50, 24), (200, 24), (200,)])
    linear, functions = x.double() @ w.double().T + bias.double(), torch.nn.functional
    for activation, expected in [
        (None, functions.hardswish(linear)),
        ("gelu_tanh", functions.gelu(linear, approximate="tanh")),
    ]:
        got = activated(x, w.T, bias=bias, activation=activation).double()
        torch.testing.assert_close(got, expected, rtol=2**-10, atol=1e-4)


def test_a_prepared_operand_needs_no_workspace(monkeypatch: pytest.MonkeyPatch) -> None:
    a, b = integers(-128, 128, 64, 304), integers(-128, 128, 304, 77)
    prepared = matmul_pack(b, axis=-2)
    monkeypatch.setattr("products._Torch.scratch", None)
    assert torch.equal(prepared, b) and torch.equal(matmul(a, prepared), exact(a, b))


@pytest.mark.pooled
def test_each_product_in_a_graph_sees_the_one_before() -> None:
    start, turn = integers(-3, 4, 2048, 2048).half(), torch.eye(2048, device="cuda").roll(1, 1)
    turn, graph = turn.half(), torch.cuda.CUDAGraph()
    prepared = matmul_pack(turn, axis=-2)
    with torch.cuda.graph(graph):
        x = start
        for step in range(6):
            x = matmul(x, prepared if step % 3 else turn)
    for _ in range(3):
        start.random_(-3, 4)
        graph.replay()
        assert torch.equal(x, start.roll(6, 1))


def test_cupy() -> None:
    a = cupy.arange(12, dtype=cupy.float64).reshape(3, 4)
    assert matmul(a, matmul_pack(a.T, axis=-2)).tolist() == (a.get() @ a.get().T).tolist()


@pytest.mark.huge
def test_over_2_to_the_32_outputs() -> None:
    a, b = integers(-2, 3, 70_000, 64).half(), integers(-2, 3, 64, 66_000).half()
    got = matmul(a, b)
    assert torch.equal(got[-300:], a[-300:] @ b) and torch.equal(got[:, -9:], a @ b[:, -9:])


def test_bad_calls() -> None:
    x = torch.ones(4, 6, device="cuda")
    for status, words, call in [
        (Error.INVALID_SHAPE, r"`a` has shape \[4, 6\]", lambda: matmul(x, x)),
        (Error.NOT_BUILT, "a=row b=col", lambda: matmul(x.bfloat16(), x.bfloat16().T)),
        (Error.INVALID_DTYPE, "cannot pack f32 as i4", lambda: matmul_pack(x, "i4")),
        (Error.INVALID_SHAPE, "no rows of 49", lambda: Packed(x.byte(), "b1", 49)),
    ]:
        with pytest.raises(Error, match=words) as refusal:
            call()
        assert refusal.value.status == status
