"""Allocates the result of `pack`, in the layout that the kernels load fastest."""

import builtins as _py

from calls import _Call
from fields import _Field
from functions import _Function
from jax_calls import _JaxCall
from packed import _PACKED_NAMES, Packed
from runtime import _DTYPE_NAMES, Error, _Given, _Operand

# TMA and cp.async move a row as it lies only if it starts at a multiple of 16 bytes.
_ROW_ALIGNMENT_BITS = 128


class _Packing(_Function):
    own_fields = (_Field("axis", "int"),)

    def run(self, kind: _py.type[_Call], given: _Given) -> _Operand:
        if kind is _JaxCall:
            message = "JAX's arrays have no strides, so none can be packed; pass `x` as it is"
            raise Error(Error.INVALID_ARGUMENT, message)
        axis = self.option(given, "axis") if "axis" in self.options else -1
        with kind(self, given) as call:
            [(code, shape)] = call.describe_outputs()
            rank = _py.len(shape)
            if axis not in (-1, -2, rank - 1, rank - 2):
                message = f"`axis` is {axis}; it must be one of the last two"
                raise Error(Error.INVALID_ARGUMENT, message)

            is_last, bits = axis in (-1, rank - 1), code >> 8
            rows, columns = shape[-2:] if is_last else (shape[-1], shape[-2])
            steps = (columns * bits + _ROW_ALIGNMENT_BITS - 1) // _ROW_ALIGNMENT_BITS
            pitch = steps * (_ROW_ALIGNMENT_BITS // _py.max(bits, 8))
            data = call.allocate((*shape[:-2], rows, pitch), _DTYPE_NAMES.get(code, "uint8"))
            if bits < 8:
                packed = Packed(data, _PACKED_NAMES[code], columns)
                out = packed if is_last else packed.T
            else:
                out = data[..., :columns] if is_last else data[..., :columns].swapaxes(-1, -2)
            call.place(self.outputs[0], out)
            call.launch()
            return out
