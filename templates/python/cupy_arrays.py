"""Describes and allocates CuPy's arrays."""

import builtins as _py
import functools as _functools
import types as _types
import typing as _typing

from frameworks import _Event, _Framework, _Scratch
from runtime import Error, _Shape, _Stream, _Tensor, _View


class _Cupy(_Framework):
    name = "CuPy"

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
        return memory.ptr, memory.device_id, dtype, shape, (*strides,)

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
