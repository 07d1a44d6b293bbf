"""Calls to a compact kernel."""

import builtins as _py
import ctypes as _ctypes
import operator as _operator
import typing as _typing

from calls import _Call
from families import _locate
from loading import _Library
from runtime import _DTYPE_NAMES, Error, _choose, _Operand, _Stream, _Tensor
from scratch_calls import _Arguments, _ScratchEntry


def _capacity_of(
    capacity: _py.int | None, axis: _py.int, outputs: _py.dict[_py.str, _Tensor | None]
) -> _py.int | None:
    """As the caller gave it, or as a given output has it."""
    if capacity is not None and (capacity := _operator.index(capacity)) < 0:
        raise Error(Error.INVALID_ARGUMENT, f"`capacity` is {capacity}, which is negative")
    for name, tensor in outputs.items():
        if tensor is None:
            continue
        shape = _locate(name, tensor)[1][3]
        room = shape[axis] if axis < _py.len(shape) else 0
        if capacity not in (None, room):
            message = f"`{name}` has shape {(*shape,)}, but the capacity is {capacity}"
            raise Error(Error.INVALID_SHAPE, message)
        capacity = room
    return capacity


class _Compact(_ScratchEntry):
    def __init__(self, library: _Library, symbol: _py.str, ops: _py.dict[_py.str, _py.int]) -> None:
        self.ops = ops
        _ScratchEntry.__init__(self, library, symbol, [_ctypes.c_int32, *[_ctypes.c_void_p] * 6])

    def call(
        self,
        op: _py.str,
        x: _Tensor,
        by: _Tensor | None,
        threshold: _Operand | None,
        capacity: _py.int | None,
        out: _Tensor | None,
        indices: _Tensor | _py.bool | None,
        count: _Tensor | None,
        stream: _Stream | None,
    ) -> _typing.Any:
        code = _choose("op", self.ops, op)
        owner, view = _locate("x", x)
        _, device, dtype, shape, _ = view
        if owner.current_device() != device:
            with owner.on_device(device):
                return self.call(op, x, by, threshold, capacity, out, indices, count, stream)
        batch, columns = (shape[:1], shape[2:]) if op == "valid" else ((), ())
        has_indices = op == "valid" if indices is None else indices is not False
        indices = None if _py.isinstance(indices, _py.bool) else indices
        if op == "count" and (capacity is not None or has_indices):
            raise Error(Error.INVALID_ARGUMENT, "count takes no `capacity` or `indices`")
        capacity = _capacity_of(capacity, _py.len(batch), {"out": out, "indices": indices})

        arguments = _Arguments(6)
        arguments.place(3, owner, view)
        arguments.tensor(4, "by", by)
        arguments.scalar(5, "threshold", threshold)
        given = {"out": out, "indices": indices, "count": count}
        for index, (name, tensor) in _py.enumerate(given.items()):
            arguments.tensor(index, name, tensor)
        call = _Call(self.symbol, arguments.owners, device, stream, (x,), given)
        call.selectors = (by,)
        if count is None:
            arguments.tensor(2, "count", count := call.allocate(batch, "int64"))
        if op == "count":
            self.launch(call, [code, *arguments.pointers])
            return count

        has_count = op == "valid" or capacity is not None
        # The kernel pads only for valid, and a result that is sized has no room to spare.
        zero, no_index = (None, None) if op == "valid" or capacity is None else (0, -1)
        if capacity is None:
            if owner.is_capturing(call.handle, device):
                message = "a CUDA graph cannot wait for the count; pass `capacity` or `out`"
                raise Error(Error.INVALID_ARGUMENT, message)
            self.launch(call, [code, *arguments.pointers])
            owner.record(call.handle, device)(True)
            capacity = _py.max(count.reshape(-1).tolist(), default=0)
        if out is None:
            if op == "argwhere":
                out = call.allocate((capacity, _py.len(shape)), "int64", no_index)
            else:
                out = call.allocate((*batch, capacity, *columns), _DTYPE_NAMES[dtype], zero)
            arguments.tensor(0, "out", out)
        if indices is None and has_indices:
            indices = call.allocate((*batch, capacity), "int64", no_index)
            arguments.tensor(1, "indices", indices)
        self.launch(call, [code, *arguments.pointers])
        results = (out, *[indices] * has_indices, *[count] * has_count)
        return results if _py.len(results) > 1 else out
