"""Calls a compact kernel, twice if its result must be sized first."""

import builtins as _py
import operator as _operator
import typing as _typing

from runtime import _DTYPE_NAMES, Error, _number, _Operand, _Stream, _Tensor
from tensor_calls import _TensorFunction


def _compact(
    function: _TensorFunction,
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
    # The library takes the threshold only from the host, so one on a GPU is waited for.
    if (number := _number("threshold", threshold)) is not None:
        threshold = number
    bound = function.bind((op, out, indices, count, x, by, threshold))
    owner, device = bound.owners[0], bound.first[1]
    if owner.current_device() != device:
        with owner.on_device(device):
            return _compact(function, op, x, by, threshold, capacity, out, indices, count, stream)
    has_indices = op == "valid" if indices is None else indices is not False
    if op == "count" and (capacity is not None or has_indices):
        raise Error(Error.INVALID_ARGUMENT, "count takes no `capacity` or `indices`")
    if has_indices and op == "argwhere":
        raise Error(Error.INVALID_ARGUMENT, "argwhere takes no `indices`")
    if capacity is not None and (capacity := _operator.index(capacity)) < 0:
        raise Error(Error.INVALID_ARGUMENT, f"`capacity` is {capacity}, which is negative")
    described = function.describe_outputs(bound)
    # The capacity comes after the axes of the batch, which are those of the count.
    axis = _py.len(described[2][1])
    if given := [name for name in ("out", "indices") if name in bound.outputs]:
        room = _py.max(described[0][1][axis], 0)
        if capacity not in (None, room):
            shape = (*bound.outputs[given[0]].shape,)
            message = f"`{given[0]}` has shape {shape}, but the capacity is {capacity}"
            raise Error(Error.INVALID_SHAPE, message)
        capacity = room

    call = function.start(bound, stream)
    call.inputs, call.selectors = (x,), (by,)

    def _output(index: _py.int, fill: _py.int | None) -> _Tensor:
        argument, (code, shape) = function.outputs[index], described[index]
        if (tensor := bound.outputs.get(argument.name)) is None:
            shape = [capacity or 0 if extent < 0 else extent for extent in shape]
            bound.add(argument, tensor := call.allocate(shape, _DTYPE_NAMES[code], fill))
        return tensor

    count = _output(2, None)
    if op == "count":
        function.launch(call, bound)
        return count

    has_count = op == "valid" or capacity is not None
    # The kernel pads only for `valid`, and a result that is sized has no room to spare.
    zero, no_index = (None, None) if op == "valid" or capacity is None else (0, -1)
    if capacity is None:
        if owner.is_capturing(call.handle, device):
            message = "a CUDA graph cannot wait for the count; pass `capacity` or `out`"
            raise Error(Error.INVALID_ARGUMENT, message)
        function.launch(call, bound)
        owner.record(call.handle, device)(True)
        capacity = _py.max(count.reshape(-1).tolist(), default=0)
    results = [_output(0, no_index if op == "argwhere" else zero)]
    results += [_output(1, no_index)] if has_indices else []
    results += [count] * has_count
    function.launch(call, bound)
    return (*results,) if _py.len(results) > 1 else results[0]
