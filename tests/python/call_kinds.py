"""One call of each kind of kernel, for the tests of what all of them must do."""

from collections.abc import Callable
from typing import Any, NamedTuple

import filters
import norms
import products
import pytest
import scanning
import torch
from kernsmith_kernels import elementwise

SIDE = 64


class Kind(NamedTuple):
    """`call(x, out=None, stream=None)` turns a square of f16 ones into one of `result`s."""

    call: Callable[..., Any]
    result: float


def ones(**options: Any) -> Any:
    return torch.ones(SIDE, SIDE, dtype=torch.float16, device="cuda", **options)


def reshaped(tensor: Any, *shape: int) -> Any:
    return None if tensor is None else tensor.reshape(*shape)


def double(x: Any, out: Any = None, stream: Any = None) -> Any:
    return elementwise("mul", x, 2, out=out, stream=stream)


def running_max(x: Any, out: Any = None, stream: Any = None) -> Any:
    return scanning.scan("max", x, out=out, stream=stream)


def valid_rows(x: Any, out: Any = None, stream: Any = None) -> Any:
    options = {"capacity": SIDE, "out": reshaped(out, 1, SIDE, SIDE), "stream": stream}
    return scanning.compact("valid", x[None], x[None, :, 0], 0.5, **options)[0]


def square(x: Any, out: Any = None, stream: Any = None) -> Any:
    return products.matmul(x, x.T, out=out, stream=stream)


def pointwise(x: Any, out: Any = None, stream: Any = None) -> Any:
    image, weights = x.reshape(1, 8, 8, SIDE), x.reshape(SIDE, 1, 1, SIDE)
    return filters.conv(image, weights, out=reshaped(out, 1, 8, 8, SIDE), stream=stream)


def pack(x: Any, stream: Any = None) -> Any:
    return products.matmul_pack(x, stream=stream)


def normalise(x: Any, out: Any = None, stream: Any = None) -> Any:
    out = torch.empty_like(x) if out is None else out
    norms.rms_norm(out, x, SIDE, SIDE, 0.0, stream=stream)
    return out


def each(*kinds: Kind) -> Any:
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.call.__name__)


TAKE_OUT = [
    Kind(double, 2),
    Kind(running_max, 1),
    Kind(valid_rows, 1),
    Kind(square, SIDE),
    Kind(pointwise, SIDE),
]
PACK, TEMPLATE = Kind(pack, 1), Kind(normalise, 1)
