"""The interface behind which PyTorch, CuPy and other libraries of arrays stand."""

import builtins as _py
import typing as _typing

from runtime import Error, _element_code, _Shape, _Stream, _Tensor, _View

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
        return self.codes.setdefault(dtype, _element_code(name, dtype))

    def view(self, name: _py.str, tensor: _Tensor) -> _View | None:
        """Describes a tensor, or returns None if it is not on a GPU."""
        raise _py.NotImplementedError

    def hand_over(self, name: _py.str, tensor: _Tensor, stream: _py.int, writes: _py.bool) -> None:
        """Tells the framework that `stream` will use a tensor, if `is_opaque`."""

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

    def largest(self, integers: _Tensor) -> _py.int:
        return _py.int(_py.max(integers.reshape(-1).tolist()))

    def is_capturing(self, stream: _py.int, device: _py.int) -> _py.bool:
        raise _py.NotImplementedError

    def record(self, stream: _py.int, device: _py.int) -> _Event:
        raise _py.NotImplementedError

    name: _py.str
    # The framework may use streams that it does not tell, and may reuse memory in their order.
    is_opaque = False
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
            message = f"{first.name} and {owner.name} have different current streams; pass `stream`"
            raise Error(Error.INVALID_ARGUMENT, message)
    return handle
