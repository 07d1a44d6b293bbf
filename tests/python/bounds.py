"""The error that a float sum of products may have, as docs/verify.md states it."""

import torch


def allowed_error(dtype, op, k, exact, size, squares):
    """`size` and `squares` are the sums of the products' magnitudes, and of their squares."""
    epsilon = 2.0**-52 if dtype == torch.float64 else 2.0**-23
    scatter = 3 * squares.sqrt()
    drift = k * torch.minimum(exact.abs() + scatter, size)
    truncates = op == "tf32" or dtype in (torch.float16, torch.bfloat16)
    roundings = torch.minimum(k**0.5 * size + truncates * drift / 8, k * size)
    allowed = epsilon * (roundings + 4 * size)
    if op == "tf32":
        return allowed + 2**-10 * torch.minimum(scatter, size)
    if dtype == torch.float8_e4m3fn:
        return allowed + 2**-9 * size + (op == "fast_accum") * 2**-15 * drift
    return allowed


def exact_product(a, b, op="mul"):
    """The product in f64, and the error that it may have before the output's rounding."""
    dtype, wide = a.dtype, torch.complex128 if a.is_complex() else torch.float64
    a, b = a.to(wide), b.to(wide)
    exact, size, squares = a @ b, a.abs() @ b.abs(), a.abs().square() @ b.abs().square()
    # A complex product has two real ones in each part.
    size = 2 * size if a.is_complex() else size
    return exact, allowed_error(dtype, op, a.shape[-1], exact, size, squares)
