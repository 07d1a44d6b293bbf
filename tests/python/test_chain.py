"""The chain family, against two separate calls and against PyTorch."""

import random

import cupy
import jax
import pytest
import torch
from layers import Error, block, fused, matmul, mlp, mlp_pack
from layouts import restrided

SHAPES = [
    (1, 16, 16, 16),
    (70, 33, 201, 57),
    (3000, 96, 384, 96),
    (20_000, 64, 64, 256),
    (5, 700, 900, 300),
]


def whole(limit, *shape, dtype=torch.half):
    """Small whole numbers have exact sums, so that every order of adding gives the same bits."""
    return torch.randint(-limit, limit + 1, shape, device="cuda").to(dtype)


def operands(limit, m, k, middle, n, dtype=torch.half):
    return [whole(limit, *shape, dtype=dtype) for shape in [(m, k), (k, middle), (middle, n)]]


@pytest.mark.parametrize("chain", [mlp, fused])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_middle_is_rounded_as_two_calls_round_it(chain, shape):
    rng, (m, _, middle, n) = random.Random(str(shape)), shape
    a, b1, b2 = operands(7, *shape)
    bias1, bias2, c = whole(9, middle), whole(9, n), whole(9, m, n)
    # These sums need more bits than an f16 has.
    between = matmul(a, b1, alpha=9, bias=bias1, activation="relu")
    terms = {"beta": 2, "c": c}
    expected = matmul(between, b2, alpha=2**-6, bias=bias2, **terms)
    arguments = (restrided(rng, it) for it in (a, b1, b2))
    got = chain(
        *arguments, activation1="relu", alpha1=9, bias1=bias1, alpha2=2**-6, bias2=bias2, **terms
    )
    assert torch.equal(got, expected)


@pytest.mark.parametrize("chain", [mlp, fused])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_gated_form_rounds_each_branch_and_their_product(chain, shape):
    a, b1, b2 = operands(2, *shape)
    b3, bias3 = whole(2, *b1.shape), whole(9, shape[2])
    between = matmul(a, b1, activation="relu") * matmul(a, b3, bias=bias3)
    got = chain(a, b1, b2, b3=b3, bias3=bias3, activation1="relu", alpha2=2**-8)
    assert torch.equal(got, matmul(between, b2, alpha=2**-8))


@pytest.mark.parametrize("chain", [mlp, fused])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", [torch.int8, torch.int16], ids=str)
def test_integers_have_the_bits_of_two_calls(chain, shape, dtype):
    a, b1, b2 = operands(torch.iinfo(dtype).max, *shape, dtype=dtype)
    scales = torch.rand(shape[2], device="cuda") / 900
    alpha1, alpha2 = (scales, 1 / 700) if dtype == torch.int8 else (2**-18, 2**-17)
    bias = whole(50, shape[2], dtype=torch.float if dtype == torch.int8 else dtype)
    between = matmul(a, b1, alpha=alpha1, bias=bias, activation="relu")
    expected = matmul(between, b2, alpha=alpha2)
    assert len(expected.unique()) > 8
    for weights in [(b1, b2), (mlp_pack(b1, axis=-2), mlp_pack(b2, axis=-2))]:
        got = chain(a, *weights, activation1="relu", alpha1=alpha1, bias1=bias, alpha2=alpha2)
        assert torch.equal(got, expected)


def test_columns_beyond_the_middle_reach_no_output():
    # The activation makes infinities of the zeros that fill the last piece.
    a, b1, b2 = (torch.ones(shape, device="cuda").half() for shape in [(9, 4), (4, 3), (3, 5)])
    assert fused(a, b1, b2).eq(0.75).all()


def test_a_nan_stays_in_its_own_row():
    a, b1, b2 = operands(2, 200, 40, 72, 24)
    a[77, 5] = torch.nan
    got = fused(a, b1, b2, activation1="relu")
    assert got[77].isnan().all() and got.isnan().sum() == 24


@pytest.mark.parametrize("batched", range(1, 8))
def test_any_operand_may_have_a_batch(batched):
    shapes = [(300, 48), (48, 80), (80, 24)]
    a, b1, b2 = (whole(2, *[3] * (batched >> at & 1), *it) for at, it in enumerate(shapes))
    for chain in (mlp, fused):
        assert torch.equal(chain(a, b1, b2, activation1="relu"), (a @ b1).relu() @ b2)


@pytest.mark.parametrize(("channels", "groups", "stride"), [(64, 1, 1), (3, 1, 2), (48, 48, 2)])
def test_a_convolution_and_then_a_pointwise_one(channels, groups, stride):
    x, w1, w2 = (
        whole(2, 8, 40, 37, channels),
        whole(1, 48, 3, 3, channels // groups),
        whole(1, 200, 1, 1, 48),
    )
    options = {"stride": stride, "padding": 1, "groups": groups}
    x_, w1_, w2_ = (it.permute(0, 3, 1, 2).double() for it in (x, w1, w2))
    expected = torch.conv2d(torch.conv2d(x_, w1_, **options).relu(), w2_).permute(0, 2, 3, 1)
    assert torch.equal(block(x, w1, w2, activation1="relu", **options), expected.half())


@pytest.mark.pooled
@pytest.mark.parametrize("shape", [SHAPES[2], SHAPES[4]], ids=["fused", "separate"])
def test_a_graph_replays_one_chain_after_another(shape):
    a, b1, b2 = operands(1, shape[0], shape[3], shape[2], shape[3])

    def twice():
        return mlp(mlp(a, b1, b2, activation1="relu", alpha2=2**-8), b1, b2, activation1="relu")

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = twice()
    for _ in range(3):
        a.copy_(whole(1, *a.shape))
        graph.replay()
        assert torch.equal(out, twice())


def layer(a, b1, b2):
    return mlp(a, b1, b2, activation1="relu", alpha1=0.5)


@pytest.mark.pooled
def test_torch_compile_jax_and_cupy_give_the_same():
    compiled = torch.compile(layer, backend="aot_eager", fullgraph=True, dynamic=True)
    for rows in (130, 77):
        tensors = operands(2, rows, 32, 48, 16)
        expected = layer(*tensors)
        assert torch.equal(compiled(*tensors), expected)
        for convert, function in [(jax.numpy.from_dlpack, jax.jit(layer)), (cupy.asarray, layer)]:
            assert torch.equal(torch.from_dlpack(function(*map(convert, tensors))), expected)


def test_shapes_that_do_not_meet_name_their_argument():
    a, b1, b2 = operands(2, 8, 16, 24, 32)
    with pytest.raises(Error, match=r"`a @ b1` has shape \[8, 24\] and `b2` \[32, 24\]"):
        layer(a, b1, b2.T)
