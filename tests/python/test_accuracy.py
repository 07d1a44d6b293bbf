"""Sums that do not cancel, beside PyTorch's defaults. With `-s`, each test prints both errors."""

import pytest
import torch
from bounds import exact_product
from products import matmul
from scanning import scan

E4M3 = torch.float8_e4m3fn


def peers_product(a, b, op):
    if a.dtype == E4M3:
        one, fast = torch.ones((), device="cuda"), op == "fast_accum"
        return torch._scaled_mm(a, b, one, one, out_dtype=torch.float32, use_fast_accum=fast)
    return torch.mm(a, b, out_dtype=torch.float32) if a.itemsize == 2 else a @ b


def test_a_row_of_e4m3_ones_adds_up():
    a = torch.ones(128, 65536, device="cuda").to(E4M3)
    assert (matmul(a, a.T) == 65536).all()


@pytest.mark.huge
@pytest.mark.parametrize("k", [128, 4096, 28672])
@pytest.mark.parametrize("least", [0, -1], ids=["one sign", "mixed signs"])
@pytest.mark.parametrize(
    ("dtype", "op"),
    [
        (E4M3, "mul"),
        (E4M3, "fast_accum"),
        (torch.float16, "mul"),
        (torch.bfloat16, "mul"),
        (torch.float32, "tf32"),
        (torch.float32, "mul"),
    ],
    ids=str,
)
def test_a_product_is_as_accurate_as_pytorchs(dtype, op, least, k, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", op == "tf32")
    torch.manual_seed(k)
    a, b = (torch.empty(2048, k, device="cuda").uniform_(least, 1).to(dtype) for _ in "ab")
    exact, allowed = exact_product(a, b.T, op)
    results = matmul(a, b.T, op=op, dtype=torch.float32), peers_product(a, b.T, op)
    ours, peers = (((got - exact).abs() / allowed).max().item() for got in results)
    relative = [((got - exact).abs().max() / exact.abs().max()).item() for got in results]
    print(f"\n{dtype} {op} from {least}, k={k}: of the bound {ours:.3f} / {peers:.3f}", end="")
    print(f", of the largest result {relative[0]:.1e} / {relative[1]:.1e}", end="")
    # cuBLAS divides a long exact sum among blocks, and each part then gathers fewer roundings.
    is_divided = (dtype, op) == (torch.float32, "mul") and k > 4096
    assert ours <= 1 and ours <= (4 if is_divided else 2) * peers


@pytest.mark.parametrize("op", ["sum", "logsumexp"])
@pytest.mark.parametrize("shape", [(4_000_000,), (250_000, 4)], ids=str)
def test_a_scan_of_tenths_keeps_its_precision(op, shape):
    x = torch.full(shape, 0.1, device="cuda")
    counts = torch.ones_like(x, dtype=torch.float64).cumsum(0)
    exact = counts * x if op == "sum" else counts.log() + x
    results = scan(op, x, axis=0), x.cumsum(0) if op == "sum" else x.logcumsumexp(0)
    ours, peers = (((got - exact).abs() / exact.clamp(min=1)).max() * 2**23 for got in results)
    print(f"\n{op} of {shape}: {ours:.1f} / {peers:.1f} epsilons", end="")
    assert ours <= 64
