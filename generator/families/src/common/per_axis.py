"""Reads the keywords that have one value for all the spatial axes, or one for each."""

import builtins as _py
import typing as _typing

from fields import _Field, _Module
from runtime import Error, _Operand, _whole_number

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


def _for_each_axis(name: _py.str, value: _py.object, rank: _py.int) -> _py.list[_py.int]:
    """Gives the three positive numbers that a C struct has for the keyword."""
    values = [_whole_number(name, one, 1) for one in _spread(name, value, rank, "spatial axes")]
    return [*values, 0, 0][:3]


def _paddings(padding: _py.object, rank: _py.int) -> _py.list[_py.int]:
    """Gives a C struct's `padding` and then its `padding_after`."""
    each = _spread("padding", padding, rank, "spatial axes")
    pairs = [*[_spread("padding", both, 2, "sides") for both in each], [0, 0], [0, 0]][:3]
    return [_whole_number("padding", pair[side], 0) for side in (0, 1) for pair in pairs]
