"""The right answers, from NumPy, and the inputs to ask about."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", "")]
HALVES = ["float16", "bfloat16"]
FLOATS = [*HALVES, "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEX]

COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
ARITHMETIC = ["add", "sub", "mul", "div", "floor_div", "trunc_div", "remainder", "pow"]
OPS = [*ARITHMETIC, "min", "max", *COMPARISONS, "and", "or", "xor", "shl", "shr"]

UFUNCS: dict[str, Any] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.true_divide,
    "floor_div": np.floor_divide,
    "trunc_div": lambda a, b: np.trunc(a / b),
    "remainder": np.remainder,
    "pow": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shl": np.left_shift,
    "shr": np.right_shift,
}


def legal_ops(dtype: str) -> list[str]:
    if dtype == "bool":
        return ["add", "mul", "div", "min", "max", *COMPARISONS, "and", "or", "xor"]
    if dtype in COMPLEX:
        return ["add", "sub", "mul", "div", "pow", "eq", "ne"]
    return OPS if dtype in INTEGERS else [*ARITHMETIC, "min", "max", *COMPARISONS]


def random_values(rng: np.random.Generator, dtype: str, shape: Any) -> Array:
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        return np.asarray(rng.integers(info.min, info.max, shape, np.dtype(dtype), endpoint=True))
    real, imaginary = rng.uniform(-4, 4, shape), rng.uniform(-4, 4, shape)
    return np.asarray(real + 1j * imaginary if dtype in COMPLEX else real).astype(dtype)


def edge_values(dtype: str, finite: bool) -> Array:
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).bits
        if bits == 8:
            return np.array(range(low, high + 1), dtype)
        small = [0, 1, 2, 3, 7, 40, 255, 256, bits - 1, bits, bits + 1, 2**24 + 1, 2**53 + 1]
        values = [*small, *(-n for n in small), low, low + 1, high // 2, high // 2 + 1, high]
        return np.array([n for n in values if low <= n <= high], dtype)
    if dtype in COMPLEX:
        parts = [0.0, 1.0, -1.0, 2.5] + ([] if finite else [-0.0, np.inf, -np.inf, np.nan])
        return np.array([complex(x, y) for x in parts for y in parts], dtype)
    finfo: Any = ml_dtypes.finfo
    info = finfo(dtype)
    limits = [info.max, info.tiny, info.smallest_subnormal, info.eps]
    sizes = np.array([0, 0.1, 0.5, 1, 2, 3, 7, 1000, np.inf, *map(float, limits)])
    return np.concatenate([sizes, -sizes, [np.nan]]).astype(dtype)


def pairs(dtype: str, op: str) -> tuple[Array, Array]:
    """Every pair of edge values, and then random pairs of like and of unlike size."""
    rng = np.random.default_rng(DTYPES.index(dtype))
    # Libraries disagree about complex products with infinite parts.
    edges = edge_values(dtype, finite=op in ("mul", "div", "pow"))
    a, b = random_values(rng, dtype, (2, 4001))
    if dtype in INTEGERS:
        b[2000:] >>= rng.integers(0, 8 * b.itemsize, 2001).astype(dtype)
    elif dtype in FLOATS:
        a[2000:], b[2000:] = random_values(rng, f"uint{8 * b.itemsize}", (2, 2001)).view(dtype)
        # A signalling NaN changes what some C libraries give for pow(1, NaN).
        with np.errstate(all="ignore"):
            a[a != a] = b[b != b] = np.nan
    left, right = np.meshgrid(edges, edges)
    return np.concatenate([left.ravel(), a]), np.concatenate([right.ravel(), b])


def integer_answer(op: str, a: Array, b: Array) -> Any:
    if op == "div":
        return a.astype("float32") / b.astype("float32")
    if op == "trunc_div":
        return a // b + ((a % b != 0) & ((a < 0) != (b < 0)))
    if op == "pow":
        # NumPy refuses negative exponents. PyTorch truncates the fraction.
        power = np.power(a, np.where(b < 0, b & 1, b))
        return np.where((b < 0) & (abs(a) != 1), 0, power)
    return UFUNCS[op](a, b)


def answer(op: str, dtype: str, a: Any, b: Any, alpha: Any = None) -> Array:
    """`a` and `b` are arrays of `dtype`, or Python numbers."""
    working = "float32" if dtype in HALVES and op not in COMPARISONS else dtype
    with np.errstate(all="ignore"):
        a, b = np.asarray(a, working), np.asarray(b, working)
        if dtype == "bool" or dtype in INTEGERS:
            b = b if alpha is None else b * np.asarray(alpha, dtype)
            return np.asarray(integer_answer(op, a, b))
        if alpha is not None or op == "pow" or (dtype in COMPLEX and op in ("mul", "div")):
            wide = np.clongdouble if dtype in COMPLEX else np.longdouble
            a, b = a.astype(wide), b.astype(wide)
            b = b if alpha is None else b * alpha
        result = np.asarray(UFUNCS[op](a, b))
        return result if op in COMPARISONS else result.astype(working).astype(dtype)


def tolerance(op: str, dtype: str) -> int:
    """In units of the last place; for complex numbers, of the last place of their magnitude."""
    if dtype in COMPLEX:
        return {"mul": 2, "div": 4, "pow": 64}.get(op, 0)
    if op == "pow" and dtype in FLOATS:
        # CUDA documents 4 for powf and 2 for pow.
        return {"float32": 4, "float64": 2}.get(dtype, 1)
    return 0


def agrees(got: Array, want: Array, ulps: int, signed_zeros: bool) -> Any:
    dtype = want.dtype.name
    if dtype in COMPLEX and ulps:
        near = abs(got - want) <= ulps * np.finfo(dtype).eps * abs(want)
        return np.where(np.isfinite(want), near, ~np.isfinite(got))
    if dtype in COMPLEX:
        real = agrees(got.real, want.real, 0, signed_zeros)
        return real & agrees(got.imag, want.imag, 0, signed_zeros)
    bits = f"uint{8 * want.itemsize}"
    x, y = got.view(bits), want.view(bits)
    if dtype not in FLOATS:
        return x == y
    near = (np.maximum(x, y) - np.minimum(x, y) <= ulps) & (got == got)
    return np.where(want != want, got != got, near if signed_zeros else near | (got == want))


def mismatch(
    got: Array, want: Array, *inputs: Any, ulps: int = 0, signed_zeros: bool = True
) -> str:
    """Describes the first few differences; empty if there are none."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"got {got.dtype} {got.shape}, want {want.dtype} {want.shape}"
    with np.errstate(all="ignore"):
        wrong = np.flatnonzero(~agrees(got.ravel(), want.ravel(), ulps, signed_zeros))
    examples = [
        f"[{at}] ({', '.join(str(np.broadcast_to(x, want.shape).flat[at]) for x in inputs)}) "
        f"gave {got.flat[at]!s}, want {want.flat[at]!s}"
        for at in wrong[:3]
    ]
    return f"{wrong.size} of {want.size} differ: {'; '.join(examples)}" if examples else ""
