"""What the calls to gemm and conv kernels share."""

import builtins as _py
import ctypes as _ctypes
import typing as _typing

from calls import _Call
from frameworks import _Framework, _framework
from loading import _Library
from packed import _PACKED_DTYPES, _PACKED_NAMES, Packed, _locate_operand, _storage_of
from runtime import (
    _DTYPE_NAMES,
    _DTYPES,
    Error,
    _choose,
    _Operand,
    _Stream,
    _Tensor,
    _View,
)
from scratch_calls import _Arguments, _dtype_code, _ScratchEntry


class _Product(_ScratchEntry):
    def __init__(
        self,
        library: _Library,
        symbol: _py.str,
        choices: _py.dict[_py.str, _py.dict[_py.str, _py.int]],
        outputs: _py.dict[_py.tuple[_py.str | _py.int, ...], _py.int],
        pointers: _py.int,
    ) -> None:
        """`outputs` maps the params and the first operand's dtype to a default output dtype."""
        self.choices, self.outputs = choices, outputs
        types = [*[_ctypes.c_int32] * _py.len(choices), *[_ctypes.c_void_p] * pointers]
        _ScratchEntry.__init__(self, library, symbol, types)
        self.packer = library.binary[f"{symbol}_pack"]
        self.packer.argtypes = [_ctypes.c_void_p] * 3

    def multiply(
        self,
        params: _typing.Sequence[_py.str],
        factors: _typing.Iterable[_Tensor],
        operands: _typing.Sequence[_py.tuple[_Framework, _View]],
        terms: _py.dict[_py.str, _Operand | None],
        shape: _typing.Sequence[_py.int],
        dtype: _py.object,
        out: _Tensor | None,
        stream: _Stream | None,
        *last: _py.int,
    ) -> _Tensor:
        """`operands` locate the `factors`. `shape` is that of an `out` that must be allocated.
        `last` follow the tensors."""
        owner, (_, device, code, _, _) = operands[0]
        if owner.current_device() != device:
            with owner.on_device(device):
                return self.multiply(
                    params, factors, operands, terms, shape, dtype, out, stream, *last
                )
        named = _py.zip(self.choices.items(), params, strict=True)
        codes = [_choose(name, choices, value) for (name, choices), value in named]

        code = self.outputs.get((*params, code), code) if dtype is None else _dtype_code(dtype)
        arguments = _Arguments(7)
        arguments.place(1, *operands[0])
        arguments.place(2, *operands[1])
        arguments.result(out, code, dtype is not None)
        for index, (name, term) in _py.enumerate(terms.items(), 3):
            if term is None:
                continue
            holder = _framework(_py.type(term))
            if name in ("c", "bias") or (holder and holder.view(name, term)):
                arguments.tensor(index, name, term)
            else:
                arguments.scalar(index, name, term)

        inputs = [*_py.map(_storage_of, factors), *terms.values()]
        call = _Call(self.symbol, arguments.owners, device, stream, inputs, {"out": out})
        if out is None:
            out = call.allocate((*shape,), _DTYPE_NAMES.get(code, "int32"))
            arguments.tensor(0, "out", out)
        self.launch(call, [*codes, *arguments.pointers, *last])
        return out

    def pack(
        self,
        x: _Tensor,
        dtype: _py.object,
        axis: _py.int,
        planes: _typing.Sequence[_py.int],
        stream: _Stream | None,
    ) -> _Tensor:
        """`planes` are the axes that a split int16 gains in front."""
        owner, view = _locate_operand("x", x)
        _, device, code, shape, _ = view
        if owner.current_device() != device:
            with owner.on_device(device):
                return self.pack(x, dtype, axis, planes, stream)
        if _py.len(shape) < 2:
            raise Error(
                Error.INVALID_SHAPE, f"`x` has rank {_py.len(shape)}; give it at least 2 dimensions"
            )
        if axis not in (-1, -2, _py.len(shape) - 1, _py.len(shape) - 2):
            raise Error(Error.INVALID_ARGUMENT, f"`axis` is {axis}; it must be one of the last two")
        splits = code == _DTYPES["int16"] and dtype is None
        if splits:
            code, shape = _DTYPES["uint8"], [*planes, *shape]
        elif dtype is not None:
            code = _PACKED_DTYPES.get(_py.str(dtype)) or _dtype_code(dtype)

        is_last = axis in (-1, _py.len(view[3]) - 1)
        rows, columns = shape[-2:] if is_last else (shape[-1], shape[-2])
        bits = code >> 8
        room = -(-columns * bits // 128) * 128 // _py.max(bits, 8)
        call = _Call(f"{self.symbol}_pack", [owner], device, stream, (_storage_of(x),), {})
        data = call.allocate((*shape[:-2], rows, room), _DTYPE_NAMES.get(code, "uint8"))
        if bits < 8:
            packed = Packed(data, _PACKED_NAMES[code], columns)
            out = packed if is_last else packed.T
        else:
            out = data[..., :columns] if is_last else data[..., :columns].swapaxes(-1, -2)

        arguments = _Arguments(2)
        arguments.place(0, *_locate_operand("out", out))
        arguments.place(1, owner, view)
        call.launch(self.library, self.packer, *arguments.pointers, call.handle)
        return out
