"""Puts PyTorch and CuPy behind one interface."""

import builtins as _py
import functools as _functools
import sys as _sys
import types as _types
import typing as _typing

from runtime import _DTYPES, Error, _Shape, _Stream, _Tensor, _View

# The fields are an address, a device, a dtype code and a number of elements.
_Flat: _typing.TypeAlias = _py.tuple[_py.int, _py.int, _py.int, _py.int]
# The fields are an address, and the object that keeps it allocated.
_Scratch: _typing.TypeAlias = _py.tuple[_py.int, _py.object]
# An event tells whether a stream has passed a point. Given True, it first waits for that.
_Event: _typing.TypeAlias = _typing.Callable[[_py.bool], _py.bool]


class _Framework:
    """Provides what a call needs from the library that owns a tensor."""

    def __init__(self, module: _typing.Any) -> None:
        self.module = module
        self.codes: _py.dict[_py.object, _py.int] = {}

    def learn_dtype(self, name: _py.str, dtype: _py.object) -> _py.int:
        code = _DTYPES.get(_py.str(dtype).removeprefix("torch."))
        if code is None:
            raise Error(Error.INVALID_DTYPE, f"`{name}` has the unsupported dtype {dtype}")
        self.codes[dtype] = code
        return code

    def view(self, name: _py.str, tensor: _Tensor) -> _View | None:
        """Describes a tensor, or returns None if it is not on a GPU."""
        raise _py.NotImplementedError

    def flat(self, name: _py.str, tensor: _Tensor) -> _Flat | None:
        """Describes a contiguous tensor as a buffer, or returns None if it is not on a GPU."""
        raise _py.NotImplementedError

    def allocate(
        self, shape: _Shape, dtype: _py.str, device: _py.int, fill: _py.int | None
    ) -> _Tensor:
        """Allocates a tensor for use on the current stream."""
        raise _py.NotImplementedError

    def allocate_for(
        self, stream: _py.int, shape: _Shape, dtype: _py.str, device: _py.int, fill: _py.int | None
    ) -> _Tensor:
        """Allocates a tensor that another stream may write now, and the current one use later."""
        raise _py.NotImplementedError

    def scratch(self, size: _py.int, device: _py.int, stream: _py.int) -> _Scratch:
        """Allocates memory that, once it is dropped, is reused only in the order of `stream`."""
        raise _py.NotImplementedError

    def defer_reuse(self, tensor: _Tensor, stream: _Stream) -> _py.bool:
        """Has the allocator wait for `stream` once the tensor is freed, or returns False."""
        return False

    def knows_graphs(self, stream: _Stream | None) -> _py.bool:
        """Tells whether the allocator reserves the memory of a graph captured on `stream`."""
        raise _py.NotImplementedError

    def is_capturing(self, stream: _py.int, device: _py.int) -> _py.bool:
        raise _py.NotImplementedError

    def record(self, stream: _py.int, device: _py.int) -> _Event:
        raise _py.NotImplementedError

    out_of_memory: _py.type[_py.Exception]
    has_gpu: _typing.Callable[[], _py.bool]
    current_device: _typing.Callable[[], _py.int]
    current_stream: _typing.Callable[[_py.int], _py.int]
    on_device: _typing.Callable[[_py.int], _typing.ContextManager[_py.object]]


class _Lease:
    def __init__(self, release: _typing.Callable[[_py.int], None], address: _py.int) -> None:
        self.release, self.address = release, address

    def __del__(self) -> None:
        self.release(self.address)


def _has_gaps(name: _py.str) -> Error:
    return Error(Error.INVALID_SHAPE, f"`{name}` is not contiguous; pass a contiguous copy")


class _Torch(_Framework):
    def __init__(self, torch: _typing.Any, kind: _typing.Any) -> None:
        _Framework.__init__(self, torch)
        # A fake or a distributed tensor is virtual: its address need not be that of any memory.
        self.is_virtual = kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        self.is_transformed = torch._C._functorch.is_functorch_wrapped_tensor
        self.out_of_memory = torch.cuda.OutOfMemoryError
        self.has_gpu = _functools.cache(torch.cuda.is_available)
        self.current_device = torch.cuda.current_device
        self.on_device = torch.cuda.device
        # The public way builds a Stream object, which takes longer than a launch.
        self.current_stream = _py.getattr(
            torch._C,
            "_cuda_getCurrentRawStream",
            lambda device: torch.cuda.current_stream(device).cuda_stream,
        )

    def dense_dtype(self, name: _py.str, tensor: _Tensor) -> _py.int:
        if tensor.layout is not self.module.strided or tensor.is_nested:
            message = f"`{name}` is sparse or nested; pass a dense tensor"
            raise Error(Error.INVALID_ARGUMENT, message)
        if self.is_virtual or self.is_transformed(tensor):
            kind = _py.type(tensor).__name__ if self.is_virtual else "tensor of torch.func"
            message = f"`{name}` is a {kind}, whose values are not in memory; pass a plain tensor"
            raise Error(Error.INVALID_ARGUMENT, message)
        if tensor.is_conj() or tensor.is_neg():
            method = "resolve_conj" if tensor.is_conj() else "resolve_neg"
            message = f"`{name}` is a lazy view of other values; call .{method}() on it"
            raise Error(Error.INVALID_ARGUMENT, message)
        return self.codes.get(tensor.dtype) or self.learn_dtype(name, tensor.dtype)

    def view(self, name: _py.str, tensor: _Tensor) -> _View | None:
        if not tensor.is_cuda:
            return None
        dtype = self.dense_dtype(name, tensor)
        return tensor.data_ptr(), tensor.get_device(), dtype, tensor.shape, tensor.stride()

    def flat(self, name: _py.str, tensor: _Tensor) -> _Flat | None:
        if not tensor.is_cuda:
            return None
        dtype = self.dense_dtype(name, tensor)
        if not tensor.is_contiguous():
            raise _has_gaps(name)
        return tensor.data_ptr(), tensor.get_device(), dtype, tensor.numel()

    def stream_object(self, stream: _py.int, device: _py.int) -> _Stream:
        cuda = self.module.cuda
        return cuda.ExternalStream(stream, device) if stream else cuda.default_stream(device)

    def allocate(
        self, shape: _Shape, dtype: _py.str, device: _py.int, fill: _py.int | None
    ) -> _Tensor:
        tensor = self.module.empty(shape, dtype=_py.getattr(self.module, dtype), device=device)
        return tensor if fill is None else tensor.fill_(fill)

    def allocate_for(
        self, stream: _py.int, shape: _Shape, dtype: _py.str, device: _py.int, fill: _py.int | None
    ) -> _Tensor:
        cuda = self.module.cuda
        current = cuda.current_stream(device)
        cuda.set_stream(self.stream_object(stream, device))
        try:
            tensor = self.allocate(shape, dtype, device, fill)
        finally:
            cuda.set_stream(current)
        tensor.record_stream(current)
        return tensor

    def scratch(self, size: _py.int, device: _py.int, stream: _py.int) -> _Scratch:
        if stream == self.current_stream(device):
            tensor = self.allocate((size,), "uint8", device, None)
            return tensor.data_ptr(), tensor
        address = self.module.cuda.caching_allocator_alloc(size, device, stream)
        return address, _Lease(self.module.cuda.caching_allocator_delete, address)

    def defer_reuse(self, tensor: _Tensor, stream: _Stream) -> _py.bool:
        if not tensor.is_cuda:
            return True
        # The allocator uses the stream when the tensor is freed, and only PyTorch's own streams are
        # never destroyed. A storage that cannot be resized is borrowed from another allocator.
        if _py.type(stream) is not self.module.cuda.Stream:
            return False
        tensor.record_stream(stream)
        return _py.bool(tensor.untyped_storage().resizable())

    def knows_graphs(self, stream: _Stream | None) -> _py.bool:
        return stream is None or _py.type(stream) is self.module.cuda.Stream

    def is_capturing(self, stream: _py.int, device: _py.int) -> _py.bool:
        with self.module.cuda.stream(self.stream_object(stream, device)):
            return _py.bool(self.module.cuda.is_current_stream_capturing())

    def record(self, stream: _py.int, device: _py.int) -> _Event:
        event = self.stream_object(stream, device).record_event()
        return lambda wait: event.synchronize() is None if wait else event.query()


class _Cupy(_Framework):
    def __init__(self, cupy: _typing.Any, _kind: _typing.Any) -> None:
        _Framework.__init__(self, cupy)
        self.out_of_memory = _py.MemoryError
        self.has_gpu = _functools.cache(cupy.cuda.is_available)
        self.current_device = cupy.cuda.runtime.getDevice
        self.on_device = cupy.cuda.Device
        self.current_stream = lambda device: cupy.cuda.get_current_stream(device).ptr

    def view(self, name: _py.str, tensor: _Tensor) -> _View | None:
        dtype = self.codes.get(tensor.dtype) or self.learn_dtype(name, tensor.dtype)
        shape, size, memory = tensor.shape, tensor.itemsize, tensor.data
        strides = []
        for extent, stride in _py.zip(shape, tensor.strides, strict=True):
            if stride % size and extent > 1:
                raise Error(
                    Error.INVALID_SHAPE,
                    f"`{name}` has a stride of {stride} bytes, which is no multiple of its "
                    f"item size, {size}; pass a copy",
                )
            strides.append(stride // size)
        return memory.ptr, memory.device_id, dtype, shape, strides

    def flat(self, name: _py.str, tensor: _Tensor) -> _Flat | None:
        dtype = self.codes.get(tensor.dtype) or self.learn_dtype(name, tensor.dtype)
        if not tensor.flags.c_contiguous:
            raise _has_gaps(name)
        memory = tensor.data
        return memory.ptr, memory.device_id, dtype, tensor.size

    def stream_object(self, stream: _py.int) -> _Stream:
        cuda = self.module.cuda
        # CuPy 14 deprecates ExternalStream.
        if _py.hasattr(cuda.Stream, "from_external"):
            foreign = _types.SimpleNamespace(__cuda_stream__=lambda: (0, stream))
            return cuda.Stream.from_external(foreign)
        return cuda.ExternalStream(stream)

    def allocate(
        self, shape: _Shape, dtype: _py.str, device: _py.int, fill: _py.int | None
    ) -> _Tensor:
        array = self.module.empty(shape, dtype)
        if fill is not None:
            array.data.memset_async(fill & 0xFF, array.nbytes)
        return array

    def allocate_for(
        self, stream: _py.int, shape: _Shape, dtype: _py.str, device: _py.int, fill: _py.int | None
    ) -> _Tensor:
        current = self.current_stream(device)
        # An event cannot order work inside a capture after work outside it.
        if self.is_capturing(stream, device) or self.is_capturing(current, device):
            with self.stream_object(stream):
                return self.allocate(shape, dtype, device, fill)
        # The pool gives an array back to the stream that it came from, so it must come from the one
        # that will use it last. Work that is queued there may still be using the memory.
        array = self.allocate(shape, dtype, device, fill)
        ready = self.event(current)
        self.module.cuda.runtime.streamWaitEvent(stream, ready.ptr)
        return array

    def scratch(self, size: _py.int, device: _py.int, stream: _py.int) -> _Scratch:
        if stream == self.current_stream(device):
            memory = self.module.cuda.alloc(size)
        else:
            # The pool keeps each stream's memory apart.
            with self.stream_object(stream):
                memory = self.module.cuda.alloc(size)
        return memory.ptr, memory

    def knows_graphs(self, stream: _Stream | None) -> _py.bool:
        # A graph records CUDA's own stream-ordered allocations, and must record their release too.
        cuda = self.module.cuda
        allocator = cuda.get_allocator()
        pool = _py.getattr(allocator, "__self__", None)
        return allocator is cuda.malloc_async or _py.isinstance(pool, cuda.MemoryAsyncPool)

    def is_capturing(self, stream: _py.int, device: _py.int) -> _py.bool:
        return _py.bool(stream and self.module.cuda.runtime.streamIsCapturing(stream))

    def event(self, stream: _py.int) -> _typing.Any:
        event = self.module.cuda.Event(disable_timing=True)
        self.module.cuda.runtime.eventRecord(event.ptr, stream)
        return event

    def record(self, stream: _py.int, device: _py.int) -> _Event:
        event = self.event(stream)
        return lambda wait: event.synchronize() is None if wait else event.done


_ADAPTERS = [("torch", "Tensor", _Torch), ("cupy", "ndarray", _Cupy)]
_FRAMEWORKS: _py.dict[_py.type, _Framework | None] = {}


def _framework(kind: _py.type) -> _Framework | None:
    try:
        return _FRAMEWORKS[kind]
    except _py.KeyError:
        pass
    found: _Framework | None = None
    # Whoever holds a tensor has imported its framework already.
    for name, base, adapter in _ADAPTERS:
        module = _sys.modules.get(name)
        if _py.issubclass(kind, _py.getattr(module, base, ())):
            found = adapter(module, kind)
    return _FRAMEWORKS.setdefault(kind, found)


def _not_on_gpu(name: _py.str, value: _py.object, wanted: _py.str) -> _py.Exception:
    kind = _py.type(value)
    if _py.hasattr(value, "ndim") and (_framework(kind) or kind.__module__ == "numpy"):
        message = f"`{name}` is not on a GPU; it must be {wanted}"
        return Error(Error.INVALID_DEVICE, message)
    return _py.TypeError(f"`{name}` is a {kind.__name__}; it must be {wanted}")


def _stream_handle(stream: _Stream) -> _py.int:
    handle = _py.getattr(stream, "cuda_stream", _py.getattr(stream, "ptr", stream))
    if _py.type(handle) is not _py.int or not 0 <= handle < 1 << 64:
        raise _py.TypeError(
            f"`stream` is {stream!r}; it must be a PyTorch or CuPy stream, or a cudaStream_t as "
            "an integer"
        )
    return handle


def _shared_stream(owners: _typing.Sequence[_Framework], device: _py.int) -> _py.int:
    first = owners[0]
    handle = first.current_stream(device)
    for owner in owners:
        if owner.module is not first.module and owner.current_stream(device) != handle:
            message = "PyTorch and CuPy have different current streams; pass `stream`"
            raise Error(Error.INVALID_ARGUMENT, message)
    return handle


def _imported_frameworks() -> _py.list[_Framework]:
    """Picks frameworks for a call without tensors: those off the default stream, or else all."""
    kinds = [_py.getattr(_sys.modules.get(name), base, None) for name, base, _ in _ADAPTERS]
    found = [owner for kind in kinds if kind and (owner := _framework(kind)) and owner.has_gpu()]
    return [owner for owner in found if owner.current_stream(owner.current_device())] or found
