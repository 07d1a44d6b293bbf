"""Turns a convolution's keywords into its ks_conv."""

import builtins as _py
import struct as _struct
import typing as _typing

from fields import _Field, _Module
from parameters import _Encoded
from runtime import Error, _Operand, _truth, _whole_number

_PerAxis = _py.int | _typing.Sequence[_py.int]
_Padding = _py.int | _typing.Sequence[_PerAxis]


def _spread(
    name: _py.str, value: _py.object, count: _py.int, over: _py.str
) -> _py.list[_typing.Any]:
    values = [*value] if _py.isinstance(value, (_py.list, _py.tuple)) else [value]
    if _py.len(values) not in (1, count):
        raise Error(
            Error.INVALID_ARGUMENT, f"`{name}` has {_py.len(values)} values for {count} {over}"
        )
    return values * (count // _py.len(values))


class _PaddingField(_Field):
    """An operator's list is flat. Two values for each spatial axis are that axis's sides."""

    def to_operator(self, torch: _Module, value: _Operand, rank: _py.int) -> _Operand:
        listed = value if _py.isinstance(value, (_py.list, _py.tuple)) else [value]
        if _py.len(listed) == 1 and not _py.isinstance(listed[0], (_py.list, _py.tuple)):
            return value
        pairs = _spread("padding", value, rank - 2, "spatial axes")
        return [side for both in pairs for side in _spread("padding", both, 2, "sides")]

    def from_operator(self, value: _Operand, rank: _py.int) -> _Operand:
        has_sides = _py.isinstance(value, _py.list) and _py.len(value) == 2 * (rank - 2)
        return [*_py.zip(value[::2], value[1::2], strict=True)] if has_sides else value


class _Geometry(_Encoded):
    def __init__(self, name: _py.str) -> None:
        lists = (
            _Field("stride", "int[1]"),
            _PaddingField("padding", "int[1]"),
            _Field("dilation", "int[1]"),
        )
        _Encoded.__init__(self, name, *lists, _Field("groups", "int"), _Field("flip", "bool"))

    def convert(self, value: _Operand, dtype: _py.int, rank: _py.int) -> _py.object:
        stride, padding, dilation, groups, flip = value
        rank -= 2
        if not 1 <= rank <= 3:
            # The library refuses the input, whatever the geometry.
            return None
        # Most calls give one integer for all axes, and the general case takes several microseconds.
        if {*_py.map(_py.type, value[:4])} == {_py.int} and padding >= 0:
            if _py.min(stride, dilation, groups) >= 1 and _py.max(value[:4]) < 2**31:
                uniform = [*[stride] * 3, *[padding] * 6, *[dilation] * 3]
                return _struct.pack("=14i", *uniform, groups, _truth("flip", flip))
        strides, dilations = (
            [_whole_number(name, one, 1) for one in _spread(name, given, rank, "spatial axes")]
            for name, given in [("stride", stride), ("dilation", dilation)]
        )
        pairs = [
            _spread("padding", both, 2, "sides")
            for both in _spread("padding", padding, rank, "spatial axes")
        ]
        before, after = (
            [_whole_number("padding", pair[side], 0) for pair in pairs] for side in (0, 1)
        )
        lists = [strides, before, after, dilations]
        fields = [field for listed in lists for field in [*listed, 0, 0][:3]]
        return _struct.pack(
            "=14i", *fields, _whole_number("groups", groups, 1), _truth("flip", flip)
        )
