"""Calls to a built-in family's kernel, over strided tensors."""

import builtins as _py
import ctypes as _ctypes
import struct as _struct
import typing as _typing

from calls import _Call
from frameworks import _Framework, _framework, _not_on_gpu
from loading import _Library
from runtime import (
    _DTYPE_NAMES,
    _DTYPES,
    Error,
    _choose,
    _number,
    _Operand,
    _Shape,
    _Stream,
    _Tensor,
    _View,
)

_CPU = 1
_CUDA = 2

# A slot holds a ks_tensor, and then its shape and strides or its scalar value.
_MAX_RANK = 64
_HEADER = "=QiiiHHQQQ"
_HEADER_BYTES = _struct.calcsize(_HEADER)
_SLOT_BYTES = _HEADER_BYTES + 16 * _MAX_RANK
_PACK_TENSOR = [
    _struct.Struct(f"{_HEADER}{2 * rank}q").pack_into for rank in _py.range(_MAX_RANK + 1)
]
_PACK_SCALAR = {
    name: (_DTYPES[name], _struct.Struct(_HEADER + value).pack_into)
    for name, value in [
        ("bool", "?"),
        ("int64", "q"),
        ("uint64", "Q"),
        ("float64", "d"),
        ("complex128", "dd"),
    ]
}


def _scalar(name: _py.str, value: _Operand) -> _py.tuple[_py.str, _py.tuple[_py.float, ...]]:
    """The widest dtype of the value's kind, and the numbers that make it up."""
    if _py.isinstance(value, _py.float):
        return "float64", (value,)
    if _py.isinstance(value, _py.bool):
        return "bool", (value,)
    if _py.isinstance(value, _py.int):
        if not -(1 << 63) <= value < 1 << 64:
            message = f"`{name}` does not fit in 64 bits; pass a float if rounding is acceptable"
            raise Error(Error.INVALID_ARGUMENT, message)
        return "int64" if value < 1 << 63 else "uint64", (value,)
    if _py.isinstance(value, _py.complex):
        return "complex128", (value.real, value.imag)
    if (item := _number(name, value)) is not None:
        return _scalar(name, item)
    raise _not_on_gpu(name, value, "a PyTorch or CuPy tensor on a GPU, or a scalar")


def _broadcast(left: _Shape, right: _Shape) -> _Shape:
    if left == right:
        return left
    longer, shorter = (left, right) if _py.len(left) >= _py.len(right) else (right, left)
    shape = [*longer]
    for axis, extent in _py.enumerate(shorter, _py.len(longer) - _py.len(shorter)):
        if shape[axis] == 1:
            shape[axis] = extent
        elif extent not in (1, shape[axis]):
            message = f"the shapes {(*left,)} and {(*right,)} do not broadcast"
            raise Error(Error.INVALID_SHAPE, message)
    return (*shape,)


def _write_tensor(slots: _typing.Any, base: _py.int, at: _py.int, view: _View) -> None:
    address, device, dtype, shape, strides = view
    rank = _py.len(shape)
    if rank > _MAX_RANK:
        raise Error(Error.INVALID_SHAPE, f"a tensor has {rank} dimensions, which is too many")
    tail = base + at + _HEADER_BYTES
    _PACK_TENSOR[rank](
        slots, at, address, _CUDA, device, rank, dtype, 1, tail, tail + 8 * rank, 0,
        *shape, *strides,
    )  # fmt: skip


def _locate(name: _py.str, tensor: _Tensor) -> _py.tuple[_Framework, _View]:
    owner = _framework(_py.type(tensor))
    if not owner or not (view := owner.view(name, tensor)):
        raise _not_on_gpu(name, tensor, "a PyTorch or CuPy tensor on a GPU")
    return owner, view


class _Entry:
    """An entry point: `symbol(params..., out, operands..., workspace, workspace_bytes, stream)`."""

    def __init__(
        self,
        library: _Library,
        symbol: _py.str,
        params: _typing.Sequence[_py.tuple[_py.str, _py.dict[_py.str, _py.int]]],
        inputs: _typing.Sequence[_py.str],
        optional: _typing.Sequence[_py.str],
        outputs: _py.dict[_py.tuple[_py.str | _py.int, ...], _py.int],
    ) -> None:
        """`outputs` maps the params and the input dtype to an output dtype that differs."""
        self.library, self.symbol = library, symbol
        self.params = params
        self.names = [*inputs, *optional]
        self.optional = optional
        self.outputs = outputs
        tensors = 1 + _py.len(self.names)
        self.slots = _ctypes.c_int64 * (tensors * _SLOT_BYTES // 8)
        self.function = library.binary[symbol]
        self.function.argtypes = [
            *[_ctypes.c_int32] * _py.len(params),
            *[_ctypes.c_void_p] * (tensors + 1),
            _ctypes.c_size_t,
            _ctypes.c_void_p,
        ]

    def call(
        self,
        params: _py.tuple[_py.str, ...],
        out: _Tensor | None,
        operands: _py.tuple[_Operand, ...],
        stream: _Stream | None,
    ) -> _Tensor:
        codes = []
        for index, (name, known) in _py.enumerate(self.params):
            codes.append(_choose(name, known, params[index]))

        # Each call has its own slots, so threads share nothing.
        slots = self.slots()
        base = _ctypes.addressof(slots)
        pointers = [base]
        views: _py.list[_View] = []
        owners: _py.list[_Framework] = []
        at = 0
        for index, name in _py.enumerate(self.names):
            at += _SLOT_BYTES
            value = operands[index]
            if value is None and name in self.optional:
                pointers.append(0)
                continue
            pointers.append(base + at)
            owner = _framework(_py.type(value))
            if owner and (view := owner.view(name, value)):
                _write_tensor(slots, base, at, view)
                views.append(view)
                owners.append(owner)
            else:
                kind, parts = _scalar(name, value)
                dtype, pack = _PACK_SCALAR[kind]
                pack(slots, at, base + at + _HEADER_BYTES, _CPU, 0, 0, dtype, 1, 0, 0, 0, *parts)
        if not owners:
            raise Error(Error.INVALID_ARGUMENT, "at least one input must be a tensor on a GPU")

        first = owners[0]
        _, device, dtype, shape, _ = views[0]
        if first.current_device() != device:
            with first.on_device(device):
                return self.call(params, out, operands, stream)

        if out is None:
            for view in views[1:]:
                shape = _broadcast(shape, view[3])
            call = _Call(self.symbol, owners, device, stream, operands, {})
            out = call.allocate(shape, _DTYPE_NAMES[self.outputs.get((*params, dtype), dtype)])
            _, view = _locate("out", out)
        else:
            owner, view = _locate("out", out)
            call = _Call(self.symbol, [*owners, owner], device, stream, operands, {"out": out})
        _write_tensor(slots, base, 0, view)
        call.launch(self.library, self.function, *codes, *pointers, None, 0, call.handle)
        return out
