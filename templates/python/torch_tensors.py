"""Describes and allocates PyTorch's tensors."""

import builtins as _py
import functools as _functools
import typing as _typing

from frameworks import _Event, _Framework, _Lease, _Scratch
from runtime import Error, _Shape, _Stream, _Tensor, _View


class _Torch(_Framework):
    name = "PyTorch"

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
