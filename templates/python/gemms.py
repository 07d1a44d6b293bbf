"""Calls to a gemm kernel."""

import builtins as _py

from packed import _PACKED_DTYPES, _locate_operand
from product_calls import _Product
from runtime import _DTYPES, Error, _Operand, _Stream, _Tensor


class _Gemm(_Product):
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
        operands = _locate_operand("a", a), _locate_operand("b", b)
        (_, _, code, left, _), (_, _, b_code, right, _) = operands[0][1], operands[1][1]
        if (code, b_code, _py.len(right)) == (_DTYPES["int16"], _DTYPES["uint8"], 4):
            right = right[2:] if right[1] == 1 else right[1:]
        for name, shape in [("a", left), ("b", right)]:
            if _py.len(shape) not in (2, 3):
                message = (
                    f"`{name}` has rank {_py.len(shape)}; give it 2 dimensions, or 3 for a batch"
                )
                raise Error(Error.INVALID_SHAPE, message)
        op = op or ("and" if code == _PACKED_DTYPES["b1"] else "mul")
        batches = [*left[:-2], *right[:-2]]
        batch = batches[-1:] if batches[:1] == [1] else batches[:1]
        shape = [*batch, left[-2], right[-1]]
        return self.multiply([op, activation], (a, b), operands, terms, shape, dtype, out, stream)

    def pack_matrix(
        self, x: _Tensor, dtype: _py.object, axis: _py.int, stream: _Stream | None
    ) -> _Tensor:
        has_batch = _py.len(_locate_operand("x", x)[1][3]) > 2
        return self.pack(x, dtype, axis, [2] if has_batch else [2, 1], stream)
