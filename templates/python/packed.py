"""Describes tensors of dtypes below a byte."""

import builtins as _py
import copy as _copy
import math as _math
import operator as _operator

from calls import _Wrapper
from owners import _locate, _not_on_gpu
from runtime import _DTYPE_NAMES, Error, _Tensor, _View

_PACKED_DTYPES = {"i4": 0x0400, "u4": 0x0401, "b1": 0x0101}
_PACKED_NAMES = {code: name for name, code in _PACKED_DTYPES.items()}


class Packed(_Wrapper):
    """Wraps a tensor of "i4", "u4" or "b1", with at least two axes.

    Each row of `data`, a uint8 tensor, holds `columns` elements from the lowest bit of its first
    byte on. The rest of the row is ignored.
    """

    def __init__(self, data: _Tensor, dtype: _py.str, columns: _py.int) -> None:
        if dtype not in _PACKED_DTYPES:
            raise Error(Error.INVALID_DTYPE, f'`dtype` is {dtype!r}; it must be "i4", "u4" or "b1"')
        self.data, self.dtype, self._is_transposed = data, dtype, False
        self._columns = _operator.index(columns)
        self._measure()

    def __repr__(self) -> _py.str:
        return f"<Packed {self.dtype} {self.shape}>"

    @_py.property
    def shape(self) -> _py.tuple[_py.int, ...]:
        return self._measure()

    @_py.property
    def T(self) -> "Packed":
        """Views the same bytes with the last two axes exchanged."""
        other = _copy.copy(self)
        other._is_transposed = not self._is_transposed
        return other

    def _measure(self) -> _py.tuple[_py.int, ...]:
        if not (located := _locate("data", self.data)):
            raise _not_on_gpu("data", self.data, "a tensor on a GPU")
        return self._view(located[1])[3]

    def _view(self, data: _View) -> _View:
        address, device, dtype, shape, strides = data
        code = _PACKED_DTYPES[self.dtype]
        per_byte = 8 // (code >> 8)
        if _DTYPE_NAMES[dtype] != "uint8":
            raise Error(Error.INVALID_DTYPE, f"`data` is {_DTYPE_NAMES[dtype]}; it must be uint8")
        if _py.len(shape) < 2 or not 0 <= self._columns <= shape[-1] * per_byte:
            message = f"`data` has shape {(*shape,)}, which has no rows of {self._columns} elements"
            raise Error(Error.INVALID_SHAPE, message)
        strides = strides or (*[_math.prod(shape[at + 1 :]) for at in _py.range(_py.len(shape))],)
        if shape[-1] > 1 and strides[-1] != 1 and _py.all(shape):
            raise Error(Error.INVALID_SHAPE, "the bytes of each row of `data` must be contiguous")
        extents = [*shape[:-1], self._columns]
        steps = [*(stride * per_byte for stride in strides[:-1]), 1]
        if self._is_transposed:
            extents[-2:], steps[-2:] = extents[:-3:-1], steps[:-3:-1]
        return address, device, code, (*extents,), (*steps,)
