"""The norm family, against PyTorch in f64."""

import random

import jax
import pytest
import torch
from layouts import restrided
from network import Error, norm
from torch.nn import functional

OPS = ["softmax", "log_softmax", "layer_norm", "rms_norm"]
DTYPES = [torch.half, torch.bfloat16, torch.float]
# These reach a thread, a warp, a block, a cluster and two launches for each row.
SHAPES = [
    (0, 7),
    (7, 0),
    (3, 1),
    (999, 3),
    (2, 500, 64),
    (50_001, 64),
    (50_001, 24),
    (300, 577),
    (700, 4096),
    (150, 50_257),
    (3, 131_072),
    (3, 700_000),
    (2, 2_000_003),
    (2, 9_000_001),
]


def pytorch(op, x, weight=None, bias=None):
    if "softmax" in op:
        return getattr(x, op)(-1)
    if op == "rms_norm":
        return functional.rms_norm(x, x.shape[-1:], weight, 1e-5)
    return functional.layer_norm(x, x.shape[-1:], weight, bias)


def normal(*shape, dtype=torch.float):
    return torch.randn(shape, device="cuda").to(dtype)


def assert_rounds(got, exact):
    limits = torch.finfo(got.dtype)
    rtol, atol = max(limits.eps, 4e-6), 2e-6 + limits.tiny * limits.eps
    torch.testing.assert_close(got.double(), exact, rtol=rtol, atol=atol, equal_nan=True)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_length_is_right_and_repeats_its_bits(op, dtype):
    rng = random.Random(op)
    for shape in SHAPES:
        x = 3 * normal(*shape, dtype=dtype)
        names = {"layer_norm": ["weight", "bias"], "rms_norm": ["weight"]}.get(op, [])
        terms = {name: torch.rand(shape[-1], device="cuda").to(dtype) for name in names}
        exact = pytorch(op, x.double(), **{name: it.double() for name, it in terms.items()})
        got = norm(op, x, **terms)
        assert_rounds(got, exact)
        if x.numel() < 10**6:
            assert_rounds(norm(op, restrided(rng, x), **terms), exact)
        assert torch.equal(norm(op, x, out=x, **terms), got)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("length", [64, 4096, 131_072])
@pytest.mark.parametrize("offset", [0, 1e4])
def test_the_error_is_no_worse_than_pytorchs(op, length, offset):
    x = normal(256, length) + offset
    exact = pytorch(op, x.double())
    ours, theirs = ((it - exact).square().mean().sqrt() for it in (norm(op, x), pytorch(op, x)))
    assert ours <= 2 * theirs


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("length", [40, 9000, 100_000])
def test_infinities_and_nans_stay_in_their_rows(op, length):
    x = normal(6, length)
    x[0, 5], x[1, 7], x[2, -1], x[3] = torch.inf, -torch.inf, torch.nan, -torch.inf
    # On a GPU, PyTorch's rms_norm makes NaN of a whole row for one infinity, unlike its formula.
    assert_rounds(norm(op, x), pytorch(op, x.double().cpu()).cuda())


@pytest.mark.parametrize("op", OPS[:2])
@pytest.mark.parametrize(("rows", "columns"), [(77, 77), (5, 300), (9, 4), (3, 70_001)])
def test_a_scale_a_mask_and_causality(op, rows, columns):
    x, mask = normal(2, 3, rows, columns), normal(2, 1, rows, columns)
    mask[mask > 1] = mask[1, 0, 1] = -torch.inf
    scores = 0.125 * x.double() + mask
    assert_rounds(norm(op, x, scale=0.125, mask=mask), pytorch(op, scores))
    hidden = torch.ones(rows, columns, device="cuda").triu(columns - rows + 1).bool()
    got = norm(op, x, scale=0.125, mask=mask, causal=True)
    assert_rounds(got, pytorch(op, scores.masked_fill(hidden, -torch.inf)))
    assert got[1, :, 1].isnan().all()


def test_a_mask_of_the_lowest_number_everywhere_gives_equal_weights():
    mask = torch.full((8,), torch.finfo(torch.float).min, device="cuda")
    assert norm("softmax", normal(3, 8), mask=mask).eq(0.125).all()


@pytest.mark.parametrize("op", OPS[2:])
@pytest.mark.parametrize("length", [576, 70_001, 1_000_000])
def test_the_residual_stream_is_updated_in_place(op, length):
    x, stream = (normal(5, length, dtype=torch.bfloat16) for _ in range(2))
    added = x + stream
    assert torch.equal(norm(op, x, residual=stream, sum=True)[1], added)
    got, _ = norm(op, x, residual=stream, sum=stream)
    assert torch.equal(stream, added)
    assert_rounds(got, pytorch(op, added.double()))


def test_the_output_may_have_another_dtype():
    x, weight = normal(9, 1000), normal(1000, dtype=torch.bfloat16)
    got = norm("rms_norm", x, weight=weight, dtype=torch.bfloat16)
    assert_rounds(got, pytorch("rms_norm", x.double(), weight.double()))
    x = x.bfloat16()
    assert_rounds(norm("softmax", x, dtype=torch.float), x.double().softmax(-1))


@pytest.mark.pooled
def test_torch_compile_and_jax_give_the_same():
    def block(x, weight):
        out, added = norm("rms_norm", x, weight=weight, residual=x, sum=True, eps=1e-6)
        return norm("softmax", out, mask=added, scale=2.0, causal=True)

    traced = torch.compile(block, backend="aot_eager", fullgraph=True, dynamic=True)
    for shape in [(5, 40), (9, 77)]:
        tensors = normal(*shape), normal(shape[1])
        assert torch.equal(traced(*tensors), block(*tensors))
        got = jax.jit(block)(*map(jax.numpy.from_dlpack, tensors))
        assert torch.equal(torch.from_dlpack(got), block(*tensors))


def test_an_option_of_another_operation_is_refused():
    with pytest.raises(Error, match="only layer_norm and rms_norm take `eps`"):
        norm("softmax", normal(3), eps=1e-6)
