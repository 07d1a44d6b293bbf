"""The parts of CuPy and PyTorch that a generated module uses, over host memory.

They go with a library that is built for the host, in which host memory is device memory.
"""

import ctypes
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace as Namespace
from typing import Any

C_TYPES: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "int64": ctypes.c_int64,
    "uint64": ctypes.c_uint64,
    "float32": ctypes.c_float,
    "float64": ctypes.c_double,
    "datetime64": ctypes.c_int64,
}
CUPY_STREAM = 0x100
TORCH_STREAM = 0x200


class Gpus:
    """Two devices. The current stream of each is its framework's constant plus its ordinal."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self.library = library
        self.library.emulated_last_stream.restype = ctypes.c_void_p

    def current(self) -> int:
        return CURRENT[-1]

    @contextmanager
    def using(self, device: int, sm: int = 90) -> Iterator[None]:
        CURRENT.append(device)
        self.library.emulated_set_device(device, sm)
        try:
            yield
        finally:
            CURRENT.pop()
            self.library.emulated_set_device(CURRENT[-1], 90)


CURRENT = [0]


class Memory:
    def __init__(self, shape: Sequence[int], dtype: str, values: Sequence[Any] = ()) -> None:
        self.values = (C_TYPES[dtype] * math.prod(shape))(*values)
        self.shape, self.ndim, self.dtype = tuple(shape), len(shape), dtype
        self.steps = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        self.device = CURRENT[-1]

    def tolist(self) -> list[Any]:
        return list(self.values)


class CupyArray(Memory):
    def __init__(self, shape: Sequence[int], dtype: str, values: Sequence[Any] = ()) -> None:
        super().__init__(shape, dtype, values)
        self.itemsize = ctypes.sizeof(C_TYPES[dtype])
        self.strides = tuple(step * self.itemsize for step in self.steps)
        self.data = Namespace(ptr=ctypes.addressof(self.values), device_id=self.device)


class TorchTensor(Memory):
    is_cuda, is_nested, layout, conjugated, negated = True, False, "strided", False, False

    def is_conj(self) -> bool:
        return self.conjugated

    def is_neg(self) -> bool:
        return self.negated

    def data_ptr(self) -> int:
        return ctypes.addressof(self.values)

    def get_device(self) -> int:
        return self.device

    def stride(self) -> tuple[int, ...]:
        return self.steps

    def item(self) -> Any:
        return self.values[0]


def install(gpus: Gpus) -> None:
    modules: dict[str, Any] = sys.modules
    modules["cupy"] = Namespace(
        ndarray=CupyArray,
        empty=CupyArray,
        cuda=Namespace(
            runtime=Namespace(getDevice=gpus.current),
            Device=gpus.using,
            get_current_stream=lambda device: Namespace(ptr=CUPY_STREAM + device),
        ),
    )
    modules["torch"] = Namespace(
        Tensor=TorchTensor,
        empty=lambda shape, dtype, device: TorchTensor(shape, dtype),
        strided="strided",
        cuda=Namespace(
            current_device=gpus.current,
            device=gpus.using,
            current_stream=lambda device: Namespace(cuda_stream=TORCH_STREAM + device),
        ),
        _C=None,
        **{name: name for name in C_TYPES},
    )
