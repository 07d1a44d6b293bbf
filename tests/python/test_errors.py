"""Bad calls raise, name their cause, and leave the GPU usable."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cupy
import elsewhere
import numpy as np
import pytest
import torch
from kernsmith_kernels import Error, elementwise
from transfer import to_cupy, to_numpy, to_torch


@contextmanager
def refused(status: int, cause: str) -> Iterator[None]:
    with pytest.raises(Error, match=cause) as caught:
        yield
    assert caught.value.status == status
    assert to_numpy(elementwise("add", ones(1), 1)).tolist() == [2]


def ones(shape: Any, dtype: str = "float32") -> Any:
    return to_torch(np.ones(shape, dtype))


def test_wrong_dtypes() -> None:
    with refused(Error.INVALID_DTYPE, "`a` is f32 but `b` is f64"):
        elementwise("add", ones(3), ones(3, "float64"))
    with refused(Error.INVALID_DTYPE, "gives bool"):
        elementwise("lt", ones(3), 1, out=ones(3))
    with refused(Error.NOT_BUILT, "Built:"):
        elementwise("add", ones(3, "float8_e4m3fn"), 1)
    with refused(Error.INVALID_DTYPE, "float8_e4m3fnuz"):
        elementwise("add", ones(3, "float8_e4m3fnuz"), 1)


def test_wrong_shapes() -> None:
    with refused(Error.INVALID_SHAPE, "broadcast"):
        elementwise("add", ones(3), ones(4))
    with refused(Error.INVALID_SHAPE, "broadcast"):
        elementwise("add", ones((2, 3)), 1, out=ones(3))
    with refused(Error.INVALID_SHAPE, "9 dimensions"):
        elementwise("add", ones([2] * 9), 1)


@pytest.mark.parametrize("host", [torch.ones(3), np.ones(3, "float32")], ids=["torch", "numpy"])
def test_host_tensors(host: Any) -> None:
    with refused(Error.INVALID_DEVICE, "`b` is not on a GPU"):
        elementwise("add", ones(3), host)
    with refused(Error.INVALID_DEVICE, "`out` is not on a GPU"):
        elementwise("add", ones(3), 1, out=host)


def test_a_library_for_another_architecture() -> None:
    major, minor = torch.cuda.get_device_capability()
    if major == 7:
        pytest.skip("this GPU runs sm_75")
    with pytest.raises(elsewhere.Error, match=f"sm_{major}{minor}.*sm_75") as caught:
        elsewhere.binary("add", ones(3), 1)
    assert caught.value.status == Error.NOT_BUILT
    with pytest.raises(elsewhere.Error, match=f"sm_{major}{minor}"):
        elsewhere.prepare()


@pytest.mark.parametrize(
    ("dtype", "scalar"),
    [("uint8", 256), ("uint8", -1), ("int32", 0.5), ("bool", 2), ("float32", 1j), ("int64", 2**64)],
)
def test_scalars_that_the_dtype_cannot_hold(dtype: str, scalar: Any) -> None:
    with refused(Error.INVALID_ARGUMENT, "`b`"):
        elementwise("add", ones(3, dtype), scalar)


def test_misplaced_alpha() -> None:
    with refused(Error.INVALID_ARGUMENT, "alpha"):
        elementwise("mul", ones(3), 1, alpha=2)
    with refused(Error.INVALID_ARGUMENT, "alpha"):
        elementwise("add", ones(3), 1, alpha=ones(()))


def test_overlaps() -> None:
    a = ones(8)
    with refused(Error.INVALID_ARGUMENT, "overlaps"):
        elementwise("add", a[:-1], 1, out=a[1:])
    with refused(Error.INVALID_ARGUMENT, "`out`"):
        elementwise("add", a, 1, out=ones(1).expand(8))
    assert (to_numpy(a) == 1).all()


def test_pytorch_tensors_whose_memory_is_not_their_values() -> None:
    a = ones(3, "complex64")
    with refused(Error.INVALID_ARGUMENT, "resolve_conj"):
        elementwise("add", a.conj(), 1)
    with refused(Error.INVALID_ARGUMENT, "resolve_neg"):
        elementwise("add", a.conj().imag, 1)
    with refused(Error.INVALID_ARGUMENT, "sparse"):
        elementwise("add", torch.ones(3).to_sparse().cuda(), 1)


def test_cupy_strides_between_elements() -> None:
    a = cupy.lib.stride_tricks.as_strided(to_cupy(np.ones(8, "float32")), (3,), (6,))
    with refused(Error.INVALID_SHAPE, "6 bytes"):
        elementwise("add", a, 1)


def test_frameworks_on_different_streams() -> None:
    a, b = ones(3), to_cupy(np.ones(3, "float32"))
    with refused(Error.INVALID_ARGUMENT, "current streams"), cupy.cuda.Stream():
        elementwise("add", a, b)
