"""Calls to a scan kernel."""

import builtins as _py
import ctypes as _ctypes
import operator as _operator
import typing as _typing

from calls import _Call
from families import _locate
from loading import _Library
from runtime import _DTYPE_NAMES, Error, _choose, _Stream, _Tensor
from scratch_calls import _Arguments, _dtype_code, _ScratchEntry


class _Scan(_ScratchEntry):
    def __init__(
        self,
        library: _Library,
        symbol: _py.str,
        ops: _py.dict[_py.str, _py.int] | None,
        outputs: _py.dict[_py.tuple[_py.str | _py.int, ...], _py.int],
    ) -> None:
        """`outputs` maps the op and the input dtype to a default output dtype that differs."""
        self.ops = ops or {}
        self.outputs = outputs
        integer, pointer = _ctypes.c_int32, _ctypes.c_void_p
        types = [integer, pointer, pointer, pointer, integer, integer]
        _ScratchEntry.__init__(self, library, symbol, types if ops else types[1:])

    def call(
        self,
        params: _py.tuple[_py.str, ...],
        x: _Tensor,
        axis: _py.int,
        flags: _py.int,
        dtype: _py.object,
        out: _Tensor | None,
        total: _Tensor | _py.bool | None,
        stream: _Stream | None,
    ) -> _typing.Any:
        codes = [_choose("op", self.ops, op) for op in params]
        owner, view = _locate("x", x)
        _, device, code, shape, _ = view
        if owner.current_device() != device:
            with owner.on_device(device):
                return self.call(params, x, axis, flags, dtype, out, total, stream)
        axis, rank = _operator.index(axis), _py.len(shape)
        if not -rank <= axis < rank:
            raise Error(Error.INVALID_ARGUMENT, f"`axis` is {axis}, but `x` has shape {(*shape,)}")

        code = self.outputs.get((*params, code), code) if dtype is None else _dtype_code(dtype)
        arguments = _Arguments(3)
        arguments.place(2, owner, view)
        name = _DTYPE_NAMES[arguments.result(out, code, dtype is not None)]
        wants_total, total = total is True, None if _py.isinstance(total, _py.bool) else total
        arguments.tensor(1, "total", total)

        given = {"out": out, "total": total}
        call = _Call(self.symbol, arguments.owners, device, stream, (x,), given)
        if out is None:
            arguments.tensor(0, "out", out := call.allocate(shape, name))
        if wants_total:
            lines = [extent for at, extent in _py.enumerate(shape) if at != axis % rank]
            arguments.tensor(1, "total", total := call.allocate(lines, name))
        self.launch(call, [*codes, *arguments.pointers, axis, flags])
        return out if total is None else (out, total)
