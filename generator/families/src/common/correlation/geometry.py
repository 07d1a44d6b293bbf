"""Turns a convolution's keywords into its ks_conv."""

import builtins as _py
import struct as _struct

from fields import _Field
from parameters import _Encoded
from per_axis import _for_each_axis, _PaddingField, _paddings
from runtime import _Operand, _truth, _whole_number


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
        fields = [
            *_for_each_axis("stride", stride, rank),
            *_paddings(padding, rank),
            *_for_each_axis("dilation", dilation, rank),
        ]
        return _struct.pack(
            "=14i", *fields, _whole_number("groups", groups, 1), _truth("flip", flip)
        )
