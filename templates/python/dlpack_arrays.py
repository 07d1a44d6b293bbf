"""Describes the arrays of any other library that speaks DLPack. The driver does the rest."""

import builtins as _py
import contextlib as _contextlib
import ctypes as _ctypes
import functools as _functools
import typing as _typing

from driver import _call_driver, _driver
from frameworks import _Event, _Framework, _Lease, _Scratch
from runtime import _DTYPE_NAMES, Error, _Shape, _Stream, _Tensor, _View

_DLPACK_CUDA, _DLPACK_MANAGED = 2, 13
# DLPack names the default stream 1, as CUDA's legacy handle does, and does not allow 0.
_DLPACK_DEFAULT_STREAM = 1
_DLPACK_READ_ONLY = 1
_EVENT_WITHOUT_TIMING = 2


class _DLTensor(_ctypes.Structure):
    _fields_ = [
        ("data", _ctypes.c_size_t),
        ("device_type", _ctypes.c_int32),
        ("device", _ctypes.c_int32),
        ("ndim", _ctypes.c_int32),
        ("dtype", _ctypes.c_uint16),
        ("lanes", _ctypes.c_uint16),
        ("shape", _ctypes.POINTER(_ctypes.c_int64)),
        ("strides", _ctypes.POINTER(_ctypes.c_int64)),
        ("byte_offset", _ctypes.c_uint64),
    ]


class _DLManagedTensorVersioned(_ctypes.Structure):
    _fields_ = [("header", _ctypes.c_uint64 * 3), ("flags", _ctypes.c_uint64), ("view", _DLTensor)]


class _DLPackExchangeAPI(_ctypes.Structure):
    _fields_ = [
        ("major", _ctypes.c_uint32),
        ("minor", _ctypes.c_uint32),
        ("unused", _ctypes.c_void_p * 4),
        ("describe", _ctypes.c_void_p),
        (
            "current_stream",
            _ctypes.PYFUNCTYPE(_ctypes.c_int, _ctypes.c_int32, _ctypes.c_int32, _ctypes.c_void_p),
        ),
    ]


_capsule_pointer = _ctypes.PYFUNCTYPE(_ctypes.c_void_p, _ctypes.py_object, _ctypes.c_char_p)(
    ("PyCapsule_GetPointer", _ctypes.pythonapi)
)


def _exchange_api(kind: _py.type) -> _DLPackExchangeAPI | None:
    """Finds the table of C functions that a type of array may have, if it is of version 1."""
    capsule = _py.getattr(kind, "__dlpack_c_exchange_api__", None)
    if _py.type(capsule).__name__ != "PyCapsule":
        return None
    api = _DLPackExchangeAPI.from_address(_capsule_pointer(capsule, b"dlpack_exchange_api"))
    return api if api.major == 1 else None


def _export(tensor: _Tensor, stream: _py.int) -> _py.tuple[_py.object, _DLTensor, _py.int]:
    """Gives a capsule, and the description and the flags that last as long as it does."""
    stream = stream or _DLPACK_DEFAULT_STREAM
    try:
        capsule = tensor.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except _py.TypeError:
        # The protocol has a consumer ask again like this, for producers from before 1.0.
        capsule = tensor.__dlpack__(stream=stream)
    if "versioned" not in _py.repr(capsule):
        return capsule, _DLTensor.from_address(_capsule_pointer(capsule, b"dltensor")), 0
    address = _capsule_pointer(capsule, b"dltensor_versioned")
    managed = _DLManagedTensorVersioned.from_address(address)
    return capsule, managed.view, managed.flags


@_functools.cache
def _primary_context(device: _py.int) -> _ctypes.c_void_p:
    context = _ctypes.c_void_p()
    _call_driver("cuDevicePrimaryCtxRetain", _ctypes.byref(context), device)
    return context


class _Dlpack(_Framework):
    """A library tells its current stream through DLPack's table. If it has none, the call uses the
    default stream, and `__dlpack__` makes that wait for the library's own work."""

    is_opaque = True

    def __init__(self, kind: _py.type) -> None:
        _Framework.__init__(self, kind)
        self.name, self.api = kind.__module__.partition(".")[0], _exchange_api(kind)
        self.out_of_memory = _py.MemoryError
        self.current_stream, self.current_device = self.find_stream, self.find_device
        self.on_device = self.enter_device
        # The Array API gives a library's functions only through one of its arrays.
        self.namespace: _typing.Any = None
        self.devices: _py.dict[_py.int, _py.object] = {}

    def find_stream(self, device: _py.int) -> _py.int:
        stream = _ctypes.c_size_t()
        if self.api:
            self.api.current_stream(_DLPACK_CUDA, device, _ctypes.byref(stream))
        return stream.value

    def find_device(self) -> _py.int:
        device = _ctypes.c_int()
        return -1 if _driver().cuCtxGetDevice(_ctypes.byref(device)) else device.value

    @_contextlib.contextmanager
    def enter_device(self, device: _py.int) -> _typing.Iterator[None]:
        _call_driver("cuCtxPushCurrent_v2", _primary_context(device))
        try:
            yield
        finally:
            _call_driver("cuCtxPopCurrent_v2", _ctypes.byref(_ctypes.c_void_p()))

    def view(self, name: _py.str, tensor: _Tensor) -> _View | None:
        device_type, device = tensor.__dlpack_device__()
        if device_type not in (_DLPACK_CUDA, _DLPACK_MANAGED):
            return None
        if device not in self.devices and _py.hasattr(tensor, "__array_namespace__"):
            self.namespace, self.devices[device] = tensor.__array_namespace__(), tensor.device
        _capsule, view, _ = _export(tensor, self.current_stream(device))
        if view.dtype not in _DTYPE_NAMES or view.lanes != 1:
            message = f"`{name}` has the unsupported DLPack dtype {view.dtype:#x} x {view.lanes}"
            raise Error(Error.INVALID_DTYPE, message)
        shape = (*view.shape[: view.ndim],)
        strides = (*view.strides[: view.ndim],) if view.strides else ()
        return view.data + view.byte_offset, device, view.dtype, shape, strides

    def hand_over(self, name: _py.str, tensor: _Tensor, stream: _py.int, writes: _py.bool) -> None:
        if _export(tensor, stream)[2] & _DLPACK_READ_ONLY and writes:
            raise Error(Error.INVALID_ARGUMENT, f"`{name}` is written, but it is read-only")

    def allocate(
        self, shape: _Shape, dtype: _py.str, device: _py.int, fill: _py.int | None
    ) -> _Tensor:
        if device not in self.devices:
            message = f"{self.name} has no Array API to allocate with; pass every output"
            raise Error(Error.INVALID_ARGUMENT, message)
        options = {"dtype": _py.getattr(self.namespace, dtype), "device": self.devices[device]}
        if fill is None:
            return self.namespace.empty((*shape,), **options)
        return self.namespace.full((*shape,), fill, **options)

    def allocate_for(
        self, stream: _py.int, shape: _Shape, dtype: _py.str, device: _py.int, fill: _py.int | None
    ) -> _Tensor:
        return self.allocate(shape, dtype, device, fill)

    def scratch(self, size: _py.int, device: _py.int, stream: _py.int) -> _Scratch:
        memory, handle = _ctypes.c_uint64(), _ctypes.c_void_p(stream)
        _call_driver("cuMemAllocAsync", _ctypes.byref(memory), _ctypes.c_size_t(size), handle)
        lease = _Lease(lambda _: _call_driver("cuMemFreeAsync", memory, handle), memory.value)
        return memory.value, lease

    def knows_graphs(self, stream: _Stream | None) -> _py.bool:
        # A graph records the allocation of the workspace, and must record its release too.
        return True

    def largest(self, integers: _Tensor) -> _py.int:
        return _py.int(integers.__array_namespace__().max(integers))

    def is_capturing(self, stream: _py.int, device: _py.int) -> _py.bool:
        status = _ctypes.c_int()
        _call_driver("cuStreamIsCapturing", _ctypes.c_void_p(stream), _ctypes.byref(status))
        return status.value != 0

    def record(self, stream: _py.int, device: _py.int) -> _Event:
        event = _ctypes.c_void_p()
        _call_driver("cuEventCreate", _ctypes.byref(event), _EVENT_WITHOUT_TIMING)
        lease = _Lease(lambda _: _driver().cuEventDestroy_v2(event), event.value or 0)
        _call_driver("cuEventRecord", event, _ctypes.c_void_p(stream))

        def _has_passed(wait: _py.bool) -> _py.bool:
            ask = _driver().cuEventSynchronize if wait else _driver().cuEventQuery
            return not ask(_ctypes.c_void_p(lease.address))

        return _has_passed
