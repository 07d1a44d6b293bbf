"""Turns a convolution's keywords into its ks_conv."""

import builtins as _py
import struct as _struct
import typing as _typing

from runtime import Error, _Shape
from tensors import _Composite, _whole_number

_PerAxis = _py.int | _typing.Sequence[_py.int]
_Padding = _py.int | _typing.Sequence[_PerAxis]


def _spread(
    name: _py.str, value: _py.object, count: _py.int, over: _py.str
) -> _py.list[_typing.Any]:
    values = [*value] if _py.isinstance(value, _py.list | _py.tuple) else [value]
    if _py.len(values) not in (1, count):
        raise Error(
            Error.INVALID_ARGUMENT, f"`{name}` has {_py.len(values)} values for {count} {over}"
        )
    return values * (count // _py.len(values))


class _Geometry(_Composite):
    def encode(self, values: _typing.Any, shape: _Shape) -> _py.object:
        stride, padding, dilation, groups, flip = values
        rank = _py.len(shape) - 2
        if not 1 <= rank <= 3:
            # The library refuses the input, whatever the geometry.
            return None
        strides, dilations = (
            [_whole_number(name, one, 1) for one in _spread(name, value, rank, "spatial axes")]
            for name, value in [("stride", stride), ("dilation", dilation)]
        )
        pairs = [
            _spread("padding", both, 2, "sides")
            for both in _spread("padding", padding, rank, "spatial axes")
        ]
        before, after = (
            [_whole_number("padding", pair[side], 0) for pair in pairs] for side in (0, 1)
        )
        lists = [strides, before, after, dilations]
        fields = [value for listed in lists for value in [*listed, 0, 0][:3]]
        return _struct.pack("=14i", *fields, _whole_number("groups", groups, 1), _py.bool(flip))
