"""Calls to a conv kernel."""

import builtins as _py
import ctypes as _ctypes
import operator as _operator
import typing as _typing

from packed import _locate_operand
from product_calls import _Product
from runtime import Error, _Operand, _Stream, _Tensor

_PerAxis = _py.int | _typing.Sequence[_py.int]
_Padding = _py.int | _typing.Sequence[_PerAxis]


def _whole_number(name: _py.str, value: _typing.Any, least: _py.int) -> _py.int:
    if not _py.hasattr(value, "__index__") or not least <= _operator.index(value) < 2**31:
        message = f"`{name}` has {value!r}, but it must be a whole number from {least}, below 2^31"
        raise Error(Error.INVALID_ARGUMENT, message)
    return _operator.index(value)


def _spread(
    name: _py.str, value: _py.object, count: _py.int, over: _py.str
) -> _py.list[_typing.Any]:
    values = [*value] if _py.isinstance(value, _py.list | _py.tuple) else [value]
    if _py.len(values) not in (1, count):
        raise Error(
            Error.INVALID_ARGUMENT, f"`{name}` has {_py.len(values)} values for {count} {over}"
        )
    return values * (count // _py.len(values))


class _Geometry:
    def __init__(
        self,
        stride: _PerAxis,
        padding: _Padding,
        dilation: _PerAxis,
        groups: _py.int,
        flip: _py.bool,
    ) -> None:
        self.stride, self.padding, self.dilation = stride, padding, dilation
        self.last = [_whole_number("groups", groups, 1), _py.int(_py.bool(flip))]

    def along(self, rank: _py.int) -> _py.list[_py.list[_py.int]]:
        """The strides, the paddings before and after, and the dilations."""
        strides, dilations = (
            [_whole_number(name, one, 1) for one in _spread(name, value, rank, "spatial axes")]
            for name, value in [("stride", self.stride), ("dilation", self.dilation)]
        )
        pairs = [
            _spread("padding", both, 2, "sides")
            for both in _spread("padding", self.padding, rank, "spatial axes")
        ]
        before, after = (
            [_whole_number("padding", pair[side], 0) for pair in pairs] for side in (0, 1)
        )
        return [strides, before, after, dilations]


class _Conv(_Product):
    def call(
        self,
        params: _typing.Sequence[_py.str],
        tensors: _py.dict[_py.str, _Tensor],
        shape: _typing.Sequence[_py.int] | None,
        geometry: _Geometry,
        terms: _py.dict[_py.str, _Operand | None],
        dtype: _py.object,
        out: _Tensor | None,
        stream: _Stream | None,
    ) -> _Tensor:
        """A gradient gives the `shape` of its result."""
        operands = [_locate_operand(name, tensor) for name, tensor in tensors.items()]
        first, second = operands[0][1][3], operands[1][1][3]
        rank = _py.len(first) - 2
        if not 1 <= rank <= 3:
            message = "give it a batch, 1 to 3 spatial axes, and the channels"
            raise Error(
                Error.INVALID_SHAPE, f"`{[*tensors][0]}` has {rank + 2} dimensions; {message}"
            )
        lists = geometry.along(rank)
        if shape is None:
            # The library refuses a filter that does not fit, whatever is allocated for it here.
            filters, *taps, _ = ([1] * 5 + [*second])[-rank - 2 :]
            extents = [
                _py.max((extent + before + after - (count - 1) * dilation - 1) // stride + 1, 0)
                for extent, count, stride, before, after, dilation in _py.zip(
                    first[1:-1], taps, *lists, strict=True
                )
            ]
            shape = [first[0], *extents, filters]
        else:
            shape = [_whole_number("shape", extent, 0) for extent in shape]
            if out is not None and [*out.shape] != shape:
                raise Error(
                    Error.INVALID_SHAPE, f"`out` has shape {[*out.shape]}, but `shape` is {shape}"
                )
        fields = [value for values in lists for value in [*values, 0, 0][:3]]
        struct = (_ctypes.c_int32 * 14)(*fields, *geometry.last)
        last = _ctypes.addressof(struct)
        factors = tensors.values()
        return self.multiply(params, factors, operands, terms, shape, dtype, out, stream, last)
