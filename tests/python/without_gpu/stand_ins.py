"""The parts of CuPy and PyTorch that a generated module uses, over host memory.

They go with a library that is built for the host, in which host memory is device memory.
"""

import ctypes
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace as Namespace
from typing import Any
from unittest.mock import Mock

C_TYPES: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "int8": ctypes.c_int8,
    "uint8": ctypes.c_uint8,
    "int64": ctypes.c_int64,
    "uint64": ctypes.c_uint64,
    "float32": ctypes.c_float,
    "float64": ctypes.c_double,
    "datetime64": ctypes.c_int64,
    # Only the size of these is right.
    "float8_e4m3fn": ctypes.c_uint8,
    "float8_e5m2": ctypes.c_uint8,
    "float16": ctypes.c_uint16,
    "bfloat16": ctypes.c_uint16,
    "complex64": ctypes.c_uint64,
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
# Streams that are current in place of the constants, by framework.
ENTERED: dict[str, list[int]] = {"cupy": [], "torch": []}
# The stream and the size of each allocation that is no tensor.
ALLOCATIONS: list[tuple[int, int]] = []
LEASED: dict[int, Any] = {}


def current_stream(framework: str, device: int) -> int:
    usual = {"cupy": CUPY_STREAM, "torch": TORCH_STREAM}[framework] + device
    return [usual, *ENTERED[framework]][-1]


@contextmanager
def entered(framework: str, stream: int) -> Iterator[None]:
    ENTERED[framework].append(stream)
    try:
        yield
    finally:
        ENTERED[framework].pop()


class Event:
    """The GPU passes it only when a test says so."""

    done, ptr = False, 0

    def __init__(self, disable_timing: bool = True) -> None:
        EVENTS.append(self)

    def query(self) -> bool:
        return self.done


EVENTS: list[Event] = []


def finish_all_work() -> None:
    while EVENTS:
        EVENTS.pop().done = True


def allocate(size: int, stream: int) -> Any:
    ALLOCATIONS.append((stream, size))
    return CupyArray([size], "uint8").data


def lease(size: int, device: int, stream: int) -> int:
    memory = allocate(size, stream)
    LEASED[memory.ptr] = memory
    return memory.ptr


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
        address = ctypes.addressof(self.values)
        self.data = Namespace(ptr=address, device_id=self.device, mem=self.values)
        self.data.memset_async = lambda byte, size: ctypes.memset(address, byte, size)
        self.nbytes = ctypes.sizeof(self.values)
        self.size, self.flags = len(self.values), Namespace(c_contiguous=True)


class TorchTensor(Memory):
    is_cuda, is_nested, layout, conjugated, negated = True, False, "strided", False, False
    contiguous, requires_grad, version, __torch_dispatch__ = True, False, 0, None

    def is_inference(self) -> bool:
        return False

    def record_stream(self, stream: Any) -> None:
        pass

    def is_contiguous(self) -> bool:
        return self.contiguous

    def numel(self) -> int:
        return len(self.values)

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


def increment_version(tensor: TorchTensor) -> None:
    tensor.version += 1


def install(gpus: Gpus) -> None:
    load, driver = ctypes.CDLL, Namespace(cuThreadExchangeStreamCaptureMode=lambda mode: 0)
    ctypes.CDLL = lambda name: driver if name == "libcuda.so.1" else load(name)
    modules: dict[str, Any] = sys.modules
    modules["cupy"] = Namespace(
        ndarray=CupyArray,
        empty=CupyArray,
        cuda=Namespace(
            runtime=Mock(getDevice=gpus.current, streamIsCapturing=lambda stream: False),
            Event=Event,
            get_allocator=lambda: allocate,
            malloc_async=None,
            MemoryAsyncPool=(),
            Device=gpus.using,
            get_current_stream=lambda device: Namespace(ptr=current_stream("cupy", device)),
            is_available=lambda: True,
            alloc=lambda size: allocate(size, current_stream("cupy", gpus.current())),
            Stream=Namespace(from_external=lambda it: entered("cupy", it.__cuda_stream__()[1])),
        ),
    )
    modules["torch"] = Namespace(
        Tensor=TorchTensor,
        empty=lambda shape, dtype, device: TorchTensor(shape, dtype),
        strided="strided",
        cuda=Namespace(
            current_device=gpus.current,
            device=gpus.using,
            current_stream=lambda device: Namespace(cuda_stream=current_stream("torch", device)),
            is_available=lambda: True,
            is_current_stream_capturing=lambda: False,
            Stream=None,
            ExternalStream=lambda stream, device: Namespace(record_event=Event),
            stream=lambda stream: nullcontext(),
            set_stream=lambda stream: None,
            OutOfMemoryError=MemoryError,
            caching_allocator_alloc=lease,
            caching_allocator_delete=LEASED.pop,
        ),
        is_grad_enabled=lambda: True,
        autograd=Namespace(
            Function=object,
            forward_ad=Namespace(_current_level=-1),
            graph=Namespace(increment_version=increment_version),
        ),
        _C=Namespace(
            _functorch=Namespace(is_functorch_wrapped_tensor=lambda tensor: False),
            _is_tracing=lambda: False,
            _len_torch_dispatch_stack=lambda: 0,
            _len_torch_function_stack=lambda: 0,
        ),
        **{name: name for name in C_TYPES},
    )
