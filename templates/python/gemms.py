"""Calls to a gemm kernel, and matrices of dtypes below a byte."""

import builtins as _py
import copy as _copy
import ctypes as _ctypes
import operator as _operator

from frameworks import _Framework, _framework, _shared_stream, _stream_handle
from runtime import _DTYPE_NAMES, Error, _choose, _Library, _Operand, _Stream, _Tensor, _View
from scratch_calls import _Arguments, _dtype_code, _locate, _ScratchEntry

_PACKED_DTYPES = {"i4": 0x0400, "u4": 0x0401, "b1": 0x0101}
_PACKED_NAMES = {code: name for name, code in _PACKED_DTYPES.items()}


class Packed:
    """A matrix of "i4", "u4" or "b1", or a batch of them.

    Each row of `data`, a uint8 tensor, holds `columns` elements from the lowest bit of its first
    byte on. The rest of the row is ignored.
    """

    def __init__(self, data: _Tensor, dtype: _py.str, columns: _py.int) -> None:
        if dtype not in _PACKED_DTYPES:
            raise Error(Error.INVALID_DTYPE, f'`dtype` is {dtype!r}; it must be "i4", "u4" or "b1"')
        self.data, self.dtype, self._is_transposed = data, dtype, False
        self._columns = _operator.index(columns)
        self._locate()

    def __repr__(self) -> _py.str:
        return f"<Packed {self.dtype} {self.shape}>"

    @_py.property
    def shape(self) -> _py.tuple[_py.int, ...]:
        return (*self._locate()[1][3],)

    @_py.property
    def T(self) -> "Packed":
        """The same bytes, with the last two axes exchanged."""
        other = _copy.copy(self)
        other._is_transposed = not self._is_transposed
        return other

    def _locate(self) -> _py.tuple[_Framework, _View]:
        owner, (address, device, dtype, shape, strides) = _locate("data", self.data)
        code = _PACKED_DTYPES[self.dtype]
        per_byte = 8 // (code >> 8)
        if _DTYPE_NAMES[dtype] != "uint8":
            raise Error(Error.INVALID_DTYPE, f"`data` is {_DTYPE_NAMES[dtype]}; it must be uint8")
        if _py.len(shape) < 2 or not 0 <= self._columns <= shape[-1] * per_byte:
            message = f"`data` has shape {(*shape,)}, which has no rows of {self._columns} elements"
            raise Error(Error.INVALID_SHAPE, message)
        if shape[-1] > 1 and strides[-1] != 1 and _py.all(shape):
            raise Error(Error.INVALID_SHAPE, "the bytes of each row of `data` must be contiguous")
        extents = [*shape[:-1], self._columns]
        steps = [*(stride * per_byte for stride in strides[:-1]), 1]
        if self._is_transposed:
            extents[-2:], steps[-2:] = extents[:-3:-1], steps[:-3:-1]
        return owner, (address, device, code, extents, steps)


def _locate_matrix(name: _py.str, matrix: _Tensor) -> _py.tuple[_Framework, _View]:
    owner, view = matrix._locate() if _py.isinstance(matrix, Packed) else _locate(name, matrix)
    if _py.len(view[3]) not in (2, 3):
        message = f"`{name}` has rank {_py.len(view[3])}; give it 2 dimensions, or 3 for a batch"
        raise Error(Error.INVALID_SHAPE, message)
    return owner, view


class _Gemm(_ScratchEntry):
    def __init__(
        self,
        library: _Library,
        symbol: _py.str,
        ops: _py.dict[_py.str, _py.int],
        activations: _py.dict[_py.str, _py.int],
        outputs: _py.dict[_py.tuple[_py.str | _py.int, ...], _py.int],
    ) -> None:
        """`outputs` maps the params and A's dtype to a default output dtype that differs."""
        self.ops, self.activations, self.outputs = ops, activations, outputs
        types = [*[_ctypes.c_int32] * 2, *[_ctypes.c_void_p] * 7]
        _ScratchEntry.__init__(self, library, symbol, types)
        self.packer = library.binary[f"{symbol}_pack"]
        self.packer.argtypes = [_ctypes.c_void_p] * 3

    def call(
        self,
        op: _py.str | None,
        activation: _py.str,
        a: _Tensor,
        b: _Tensor,
        terms: _py.dict[_py.str, _Operand | None],
        dtype: _py.object,
        out: _Tensor | None,
        stream: _Stream | None,
    ) -> _Tensor:
        (owner, left), (b_owner, right) = _locate_matrix("a", a), _locate_matrix("b", b)
        _, device, code, shape, _ = left
        if owner.current_device() != device:
            with owner.on_device(device):
                return self.call(op, activation, a, b, terms, dtype, out, stream)
        op = op or ("and" if code == _PACKED_DTYPES["b1"] else "mul")
        codes = [_choose("op", self.ops, op), _choose("activation", self.activations, activation)]

        code = (
            self.outputs.get((op, activation, code), code) if dtype is None else _dtype_code(dtype)
        )
        if out is None:
            batches = [*shape[:-2], *right[3][:-2]]
            batch = batches[-1:] if batches[:1] == [1] else batches[:1]
            name = _DTYPE_NAMES.get(code, "int32")
            out = owner.empty((*batch, shape[-2], right[3][-1]), name, device)
        out_owner, result = _locate("out", out)
        if dtype is not None and result[2] != code:
            message = f"`out` is {_DTYPE_NAMES[result[2]]}, but `dtype` is {_DTYPE_NAMES[code]}"
            raise Error(Error.INVALID_DTYPE, message)

        arguments = _Arguments(7)
        arguments.place(1, owner, left)
        arguments.place(2, b_owner, right)
        arguments.place(0, out_owner, result)
        for index, (name, term) in _py.enumerate(terms.items(), 3):
            if term is None:
                continue
            holder = _framework(_py.type(term))
            if name in ("c", "bias") or (holder and holder.view(name, term)):
                arguments.tensor(index, name, term)
            else:
                arguments.scalar(index, name, term)
        self.launch([*codes, *arguments.pointers], arguments.owners, device, stream)
        return out

    def pack(self, x: _Tensor, dtype: _py.object, axis: _py.int, stream: _Stream | None) -> _Tensor:
        owner, view = _locate_matrix("x", x)
        _, device, code, shape, _ = view
        if owner.current_device() != device:
            with owner.on_device(device):
                return self.pack(x, dtype, axis, stream)
        if axis not in (-1, -2, _py.len(shape) - 1, _py.len(shape) - 2):
            raise Error(Error.INVALID_ARGUMENT, f"`axis` is {axis}; it must be one of the last two")
        if dtype is not None:
            code = _PACKED_DTYPES.get(_py.str(dtype)) or _dtype_code(dtype)

        is_last = axis % _py.len(shape) == _py.len(shape) - 1
        rows, columns = shape[-2:] if is_last else (shape[-1], shape[-2])
        bits = code >> 8
        room = -(-columns * bits // 128) * 128 // _py.max(bits, 8)
        data = owner.empty((*shape[:-2], rows, room), _DTYPE_NAMES.get(code, "uint8"), device)
        if bits < 8:
            packed = Packed(data, _PACKED_NAMES[code], columns)
            out = packed if is_last else packed.T
        else:
            out = data[..., :columns] if is_last else data[..., :columns].swapaxes(-1, -2)

        arguments = _Arguments(2)
        arguments.place(0, *_locate_matrix("out", out))
        arguments.place(1, owner, view)
        handle = _shared_stream([owner], device) if stream is None else _stream_handle(stream)
        self.library.check(self.packer(*arguments.pointers, handle))
        return out
