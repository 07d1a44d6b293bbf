"""Describes in C each kind of argument that a kernel of tensors has."""

import builtins as _py
import ctypes as _ctypes
import operator as _operator
import struct as _struct
import typing as _typing

from frameworks import _Framework, _framework, _not_on_gpu
from runtime import _DTYPES, Error, _number, _Operand, _Shape, _Tensor, _View

_Located: _typing.TypeAlias = _py.tuple[_Framework, _View]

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
    """Returns the widest dtype of the value's kind, and the numbers that make it up."""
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


def _write_scalar(
    slots: _typing.Any, base: _py.int, at: _py.int, name: _py.str, value: _Operand
) -> None:
    kind, parts = _scalar(name, value)
    dtype, pack = _PACK_SCALAR[kind]
    pack(slots, at, base + at + _HEADER_BYTES, _CPU, 0, 0, dtype, 1, 0, 0, 0, *parts)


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


def _locate(name: _py.str, tensor: _Tensor) -> _Located:
    owner = _framework(_py.type(tensor))
    if not owner or not (view := owner.view(name, tensor)):
        raise _not_on_gpu(name, tensor, "a PyTorch or CuPy tensor on a GPU")
    return owner, view


def _whole_number(name: _py.str, value: _typing.Any, least: _py.int) -> _py.int:
    if not _py.hasattr(value, "__index__") or not least <= _operator.index(value) < 2**31:
        message = f"`{name}` has {value!r}, but it must be a whole number from {least}, below 2^31"
        raise Error(Error.INVALID_ARGUMENT, message)
    return _operator.index(value)


class _TensorArgument:
    """Converts a tensor on a GPU. If it is `optional`, None passes a null pointer."""

    c_type = _ctypes.c_void_p
    # The function sets these: the argument's index, and the offset of its slot.
    at = slot = 0

    def __init__(self, name: _py.str, optional: _py.bool = False) -> None:
        self.name, self.optional = name, optional

    def locate(self, value: _Operand) -> _Located | None:
        """Finds where a tensor lies, or returns None for a host scalar."""
        return _locate(self.name, value)

    def storage(self, value: _Operand) -> _Operand:
        """Gives the object that owns the memory, which autograd and the allocators know."""
        return value


class _Input(_TensorArgument):
    pass


class _InputOrScalar(_Input):
    def locate(self, value: _Operand) -> _Located | None:
        owner = _framework(_py.type(value))
        return (owner, view) if owner and (view := owner.view(self.name, value)) else None


class _Output(_TensorArgument):
    """A call allocates an output that is None, or one that is `optional` and True."""


class _Composite:
    """Converts an argument that C takes as an integer or a struct, made from several values."""

    c_type: _typing.Any = _ctypes.c_void_p

    def __init__(self, name: _py.str) -> None:
        self.name = name

    def encode(self, values: _typing.Any, shape: _Shape) -> _py.object:
        """`shape` is that of the call's first input."""
        raise _py.NotImplementedError


class _Flags(_Composite):
    c_type = _ctypes.c_int32

    def encode(self, values: _typing.Any, shape: _Shape) -> _py.object:
        return _py.sum(1 << bit for bit, flag in _py.enumerate(values) if flag)


class _Axes(_Composite):
    def encode(self, values: _typing.Any, shape: _Shape) -> _py.object:
        if values is None:
            return None
        listed = [*values] if _py.hasattr(values, "__iter__") else [values]
        for axis in listed:
            is_whole = _py.hasattr(axis, "__index__") and not _py.isinstance(axis, _py.bool)
            if not is_whole or _py.abs(_operator.index(axis)) >= 2**31:
                raise Error(Error.INVALID_ARGUMENT, f"`{self.name}` has {axis!r}, which is no axis")
        # The library refuses a count of over 8 before it reads any axis.
        return _struct.pack("=9i", _py.len(listed), *[*listed, *[0] * 8][:8])
