"""The parts of CuPy and PyTorch that a generated module uses, over host memory.

They go with a library that is built for the host, in which host memory is device memory.
"""

import ctypes
import math
import struct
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


class TorchTensor(Memory):
    is_cuda, is_nested, layout, conjugated, negated = True, False, "strided", False, False
    requires_grad, version, __torch_dispatch__ = False, 0, None

    def is_inference(self) -> bool:
        return False

    def record_stream(self, stream: Any) -> None:
        pass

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


DTYPE_CODES = dict(bool=0x0806, int8=0x0800, uint8=0x0801, int64=0x4000, uint64=0x4001)
DTYPE_CODES |= dict(float16=0x1002, bfloat16=0x1004, float32=0x2002, float64=0x4002)
DTYPE_CODES |= dict(float8_e4m3fn=0x080A, float8_e5m2=0x080C, complex64=0x4005)
# A capsule borrows its name.
TENSOR_NAME, API_NAME = b"dltensor", b"dlpack_exchange_api"
new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


def dl_tensor(tensor: Memory, device_type: int = 2) -> bytes:
    tensor.extents = (ctypes.c_int64 * (2 * tensor.ndim))(*tensor.shape, *tensor.steps)
    data, shape = ctypes.addressof(tensor.values), ctypes.addressof(tensor.extents)
    fields = data, device_type, tensor.device, tensor.ndim, DTYPE_CODES[tensor.dtype], 1
    return struct.pack("QiiiHHQQQ", *fields, shape, shape + 8 * tensor.ndim, 0)


class ForeignArray(Memory):
    """It has only DLPack, from before version 1.0, and the Array API."""

    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, self.device

    def __dlpack__(self, *, stream: int) -> Any:
        self.stream, self.exported = stream, ctypes.create_string_buffer(dl_tensor(self))
        return new_capsule(self.exported, TENSOR_NAME, None)

    def __array_namespace__(self) -> Any:
        names = {name: name for name in C_TYPES}
        return Namespace(empty=lambda shape, dtype, device: ForeignArray(shape, dtype), **names)


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
def describe(tensor: TorchTensor, view: int) -> int:
    if tensor.layout != "strided" or tensor.is_nested:
        return -1
    ctypes.memmove(view, dl_tensor(tensor, 2 if tensor.is_cuda else 1), 48)
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_size_t))
def find_stream(device_type: int, device: int, stream: Any) -> int:
    stream[0] = current_stream("torch", device)
    DIRECT_LAUNCHES[0] += 1
    return 0


# Only a call that the library makes from start to end asks DLPack's table for the stream.
DIRECT_LAUNCHES = [0]
FUNCTIONS = [ctypes.cast(it, ctypes.c_void_p).value for it in (describe, find_stream)]
EXCHANGE_API = (ctypes.c_uint64 * 7)(1, 0, 0, 0, 0, *FUNCTIONS)
TorchTensor.__dlpack_c_exchange_api__ = new_capsule(EXCHANGE_API, API_NAME, None)


def empty_strided(shape: Sequence[int], strides: Sequence[int], dtype: str) -> TorchTensor:
    tensor = TorchTensor(shape, dtype)
    tensor.steps = tuple(strides)
    return tensor


def fake_driver() -> Any:
    def find_device(device: Any) -> int:
        device._obj.value = CURRENT[-1]
        return 0

    def allocate_async(address: Any, size: Any, stream: Any) -> int:
        address._obj.value = lease(size.value, CURRENT[-1], stream.value or 0)
        return 0

    def free_async(address: Any, stream: Any) -> int:
        return not LEASED.pop(address.value)

    idle = "ThreadExchangeStreamCaptureMode StreamIsCapturing EventCreate EventRecord EventQuery"
    others = {f"cu{name}": lambda *_: 0 for name in [*idle.split(), "EventDestroy_v2"]}
    memory = dict(cuMemAllocAsync=allocate_async, cuMemFreeAsync=free_async)
    return Namespace(cuCtxGetDevice=find_device, **memory, **others)


def install(gpus: Gpus) -> None:
    load, driver = ctypes.CDLL, fake_driver()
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
        is_inference_mode_enabled=lambda: False,
        nn=Namespace(Parameter=None),
        autograd=Namespace(
            Function=object,
            forward_ad=Namespace(_current_level=-1),
            graph=Namespace(increment_version=increment_version),
        ),
        _C=Namespace(
            _functorch=Namespace(is_functorch_wrapped_tensor=lambda tensor: False),
            _dynamo=Namespace(guards=Namespace(_empty_strided_cuda=empty_strided)),
            _increment_version=lambda tensors: [*map(increment_version, tensors)],
            _is_tracing=lambda: False,
            _len_torch_dispatch_stack=lambda: 0,
            _len_torch_function_stack=lambda: 0,
        ),
        **{name: name for name in [*C_TYPES, *"int16 uint16 int32 uint32 complex128".split()]},
    )
