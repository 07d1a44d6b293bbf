"""Allocates the result of `pack`, in the layout that the kernels load fastest."""

import builtins as _py

from packed import _PACKED_DTYPES, _PACKED_NAMES, Packed
from runtime import _DTYPE_NAMES, Error, _Stream, _Tensor
from tensor_calls import _dtype_code, _TensorFunction

# TMA and cp.async move a row as it lies only if it starts at a multiple of 16 bytes.
_ROW_ALIGNMENT_BITS = 128


def _pack(
    function: _TensorFunction, x: _Tensor, dtype: _py.object, axis: _py.int, stream: _Stream | None
) -> _Tensor:
    bound = function.bind((None, x))
    owner, device, rank = bound.owners[0], bound.first[1], _py.len(bound.first[3])
    if owner.current_device() != device:
        with owner.on_device(device):
            return _pack(function, x, dtype, axis, stream)
    if dtype is not None:
        bound.wanted = _PACKED_DTYPES.get(_py.str(dtype)) or _dtype_code(dtype)
    [(code, shape)] = function.describe_outputs(bound)
    if axis not in (-1, -2, rank - 1, rank - 2):
        raise Error(Error.INVALID_ARGUMENT, f"`axis` is {axis}; it must be one of the last two")

    is_last, bits = axis in (-1, rank - 1), code >> 8
    rows, columns = shape[-2:] if is_last else (shape[-1], shape[-2])
    pitch = -(-columns * bits // _ROW_ALIGNMENT_BITS) * _ROW_ALIGNMENT_BITS // _py.max(bits, 8)
    call = function.start(bound, stream)
    data = call.allocate((*shape[:-2], rows, pitch), _DTYPE_NAMES.get(code, "uint8"))
    if bits < 8:
        packed = Packed(data, _PACKED_NAMES[code], columns)
        out = packed if is_last else packed.T
    else:
        out = data[..., :columns] if is_last else data[..., :columns].swapaxes(-1, -2)
    bound.add(function.outputs[0], out)
    function.launch(call, bound)
    return out
