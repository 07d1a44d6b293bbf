"""The pool family, against PyTorch in f64."""

import random

import jax
import pytest
import torch
from layouts import restrided
from network import pool
from torch.nn import functional


def pytorch(op, x, window, **options):
    function = getattr(functional, f"{op}_pool{x.ndim - 2}d")
    return function(x.double().movedim(-1, 1), window, **options).movedim(1, -1)


def assert_rounds(got, exact):
    rtol = 4 * torch.finfo(got.dtype).eps if got.itemsize > 2 else torch.finfo(got.dtype).eps
    torch.testing.assert_close(got.double(), exact, rtol=rtol, atol=0, equal_nan=True)


@pytest.mark.parametrize("op", ["max", "avg"])
@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16, torch.float, torch.double], ids=str)
def test_random_windows_match_pytorch(op, dtype):
    rng = random.Random(f"{op} {dtype}")
    for _ in range(40):
        window = [rng.randint(1, 5) for _ in range(rng.randint(1, 3))]
        options = {
            "stride": [rng.randint(1, 3) for _ in window],
            "padding": [rng.randint(0, it // 2) for it in window],
            "ceil_mode": rng.random() < 0.5,
            **(
                {"dilation": rng.randint(1, 2)}
                if op == "max"
                else {"count_include_pad": rng.random() < 0.5}
            ),
        }
        shape = [
            rng.randint(0, 3),
            *(rng.randint(9, 20) for _ in window),
            rng.choice([1, 5, 8, 64]),
        ]
        x = (torch.randn(shape, device="cuda") - 1000).to(dtype)
        if x.numel() and rng.random() < 0.3:
            x.view(-1)[:: rng.randint(50, 500)] = rng.choice([torch.nan, torch.inf, -torch.inf])
        for given in (x, restrided(rng, x)):
            assert_rounds(
                pool(op, given, window=window, **options), pytorch(op, x, window, **options)
            )


@pytest.mark.parametrize("op", ["max", "avg"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float], ids=str)
@pytest.mark.parametrize("window", [[3, 3], [4, 4], [5, 5], [7, 7], [13, 13], [2, 5, 4]], ids=str)
def test_many_overlapping_windows(op, dtype, window):
    shape = [4, 22, 21] if len(window) == 3 else [22, 21]
    x = torch.randint(-99, 99, (16, *shape, 256), device="cuda").to(dtype)
    options = {"stride": 1, "padding": [it // 2 for it in window]}
    assert_rounds(pool(op, x, window=window, **options), pytorch(op, x, window, **options))


@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.int8, torch.int16, torch.uint16, torch.int64], ids=str
)
def test_the_maximum_of_integers(dtype):
    x = torch.randint(-(2**40), 2**40, (3, 17, 20, 32), device="cuda").to(dtype)
    options = {"stride": 2, "padding": 1}
    assert torch.equal(
        pool("max", x, window=3, **options).double(), pytorch("max", x, 3, **options)
    )


def test_the_sides_may_have_different_padding():
    x = torch.randn(2, 8, 8, 16, device="cuda")
    padded = functional.pad(x, (0, 0, 0, 1, 0, 1), value=-torch.inf)
    assert_rounds(
        pool("max", x, window=3, stride=2, padding=[(0, 1)]), pytorch("max", padded, 3, stride=2)
    )


@pytest.mark.pooled
def test_a_whole_image_is_pooled_under_torch_compile_and_jax():
    def head(x):
        return pool("avg", pool("max", x, window=3, stride=2, padding=1, ceil_mode=True))

    traced = torch.compile(head, backend="aot_eager", fullgraph=True, dynamic=True)
    for shape in [(2, 14, 15, 32), (3, 57, 40, 24)]:
        x = torch.rand(shape, device="cuda")
        exact = pytorch("max", x, 3, stride=2, padding=1, ceil_mode=True).mean((1, 2), keepdim=True)
        assert_rounds(traced(x), exact)
        assert_rounds(torch.from_dlpack(jax.jit(head)(jax.numpy.from_dlpack(x))), exact)
