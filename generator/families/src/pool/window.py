"""Turns a pooling's keywords into its ks_pool."""

import builtins as _py
import struct as _struct

from fields import _Field
from parameters import _Encoded
from per_axis import _for_each_axis, _PaddingField, _paddings
from runtime import _Operand, _truth


class _Window(_Encoded):
    def __init__(self, name: _py.str) -> None:
        lists = (
            _Field("window", "int[1]?"),
            _Field("stride", "int[1]?"),
            _PaddingField("padding", "int[1]"),
            _Field("dilation", "int[1]"),
        )
        flags = _Field("ceil_mode", "bool"), _Field("count_include_pad", "bool")
        _Encoded.__init__(self, name, *lists, *flags)

    def convert(self, value: _Operand, dtype: _py.int, rank: _py.int) -> _py.object:
        window, stride, padding, dilation, ceil_mode, count_include_pad = value
        rank -= 2
        if not 1 <= rank <= 3:
            # The library refuses the input, whatever the geometry.
            return None
        return _struct.pack(
            "=17i",
            *([0] * 3 if window is None else _for_each_axis("window", window, rank)),
            *([0] * 3 if stride is None else _for_each_axis("stride", stride, rank)),
            *_paddings(padding, rank),
            *_for_each_axis("dilation", dilation, rank),
            _truth("ceil_mode", ceil_mode),
            _truth("count_include_pad", count_include_pad),
        )
