"""PyTorch and CuPy, behind one interface."""

import builtins as _py
import functools as _functools
import sys as _sys
import types as _types
import typing as _typing

from runtime import _DTYPES, Error, _Shape, _Stream, _Tensor, _View

# Address, device, dtype code and number of elements.
_Flat: _typing.TypeAlias = _py.tuple[_py.int, _py.int, _py.int, _py.int]
# An address, and the object that keeps it allocated.
_Scratch: _typing.TypeAlias = _py.tuple[_py.int, _py.object]


class _Framework:
    """What a call needs from the library that owns a tensor."""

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
        """None for a tensor that is not on a GPU."""
        raise _py.NotImplementedError

    def flat(self, name: _py.str, tensor: _Tensor, written: _py.bool) -> _Flat | None:
        """A contiguous tensor as a buffer. None for one that is not on a GPU."""
        raise _py.NotImplementedError

    def empty(self, shape: _Shape, dtype: _py.str, device: _py.int) -> _Tensor:
        raise _py.NotImplementedError

    def scratch(self, size: _py.int, device: _py.int, stream: _py.int) -> _Scratch:
        """Memory that, once its owner is dropped, is reused only in the order of `stream`."""
        raise _py.NotImplementedError

    def wait(self, stream: _py.int, device: _py.int) -> None:
        raise _py.NotImplementedError

    is_capturing: _typing.Callable[[], _py.bool]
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
    def __init__(self, torch: _typing.Any) -> None:
        _Framework.__init__(self, torch)
        self.has_gpu = _functools.cache(torch.cuda.is_available)
        self.current_device = torch.cuda.current_device
        self.on_device = torch.cuda.device
        self.is_capturing = lambda: torch.cuda.is_current_stream_capturing()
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

    def flat(self, name: _py.str, tensor: _Tensor, written: _py.bool) -> _Flat | None:
        if not tensor.is_cuda:
            return None
        dtype = self.dense_dtype(name, tensor)
        if not tensor.is_contiguous():
            raise _has_gaps(name)
        # PyTorch has no read-only flag; this is the rule that it applies to its own `out=`.
        if written and tensor.requires_grad and self.module.is_grad_enabled():
            message = f"`{name}` is written, but requires grad; call under torch.no_grad()"
            raise Error(Error.INVALID_ARGUMENT, message)
        return tensor.data_ptr(), tensor.get_device(), dtype, tensor.numel()

    def empty(self, shape: _Shape, dtype: _py.str, device: _py.int) -> _Tensor:
        return self.module.empty(shape, dtype=_py.getattr(self.module, dtype), device=device)

    def scratch(self, size: _py.int, device: _py.int, stream: _py.int) -> _Scratch:
        if stream == self.current_stream(device):
            tensor = self.empty((size,), "uint8", device)
            return tensor.data_ptr(), tensor
        address = self.module.cuda.caching_allocator_alloc(size, device, stream)
        return address, _Lease(self.module.cuda.caching_allocator_delete, address)

    def wait(self, stream: _py.int, device: _py.int) -> None:
        cuda = self.module.cuda
        (
            cuda.ExternalStream(stream, device) if stream else cuda.default_stream(device)
        ).synchronize()


class _Cupy(_Framework):
    def __init__(self, cupy: _typing.Any) -> None:
        _Framework.__init__(self, cupy)
        self.has_gpu = _functools.cache(cupy.cuda.is_available)
        self.current_device = cupy.cuda.runtime.getDevice
        self.on_device = cupy.cuda.Device
        self.is_capturing = lambda: cupy.cuda.get_current_stream().is_capturing()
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

    def flat(self, name: _py.str, tensor: _Tensor, written: _py.bool) -> _Flat | None:
        dtype = self.codes.get(tensor.dtype) or self.learn_dtype(name, tensor.dtype)
        if not tensor.flags.c_contiguous:
            raise _has_gaps(name)
        memory = tensor.data
        return memory.ptr, memory.device_id, dtype, tensor.size

    def empty(self, shape: _Shape, dtype: _py.str, device: _py.int) -> _Tensor:
        return self.module.empty(shape, dtype)

    def scratch(self, size: _py.int, device: _py.int, stream: _py.int) -> _Scratch:
        cuda = self.module.cuda
        if stream != self.current_stream(device):
            # The pool keeps each stream's memory apart. CuPy 14 deprecates ExternalStream.
            if _py.hasattr(cuda.Stream, "from_external"):
                foreign = _types.SimpleNamespace(__cuda_stream__=lambda: (0, stream))
                current = cuda.Stream.from_external(foreign)
            else:
                current = cuda.ExternalStream(stream)
            with current:
                memory = cuda.alloc(size)
        else:
            memory = cuda.alloc(size)
        return memory.ptr, memory

    def wait(self, stream: _py.int, device: _py.int) -> None:
        self.module.cuda.runtime.streamSynchronize(stream)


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
            found = adapter(module)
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
    """For a call without tensors: those that are not on the default stream, or else all."""
    kinds = [_py.getattr(_sys.modules.get(name), base, None) for name, base, _ in _ADAPTERS]
    found = [owner for kind in kinds if kind and (owner := _framework(kind)) and owner.has_gpu()]
    return [owner for owner in found if owner.current_stream(owner.current_device())] or found
