"""Calls a compact kernel, twice if its result must be sized first."""

import builtins as _py
import operator as _operator

from calls import _Call
from fields import _Field, _OutputField, _SelectorField
from functions import _as_result, _Function
from runtime import _DTYPE_NAMES, Error, _Given, _number, _Operand


def _is_tensor(output: _Operand) -> _py.bool:
    return output is not None and not _py.isinstance(output, _py.bool)


class _Compaction(_Function):
    returns_list = True
    own_fields = (
        _SelectorField("by", "Tensor?"),
        _Field("capacity", "SymInt?"),
        _OutputField("out", is_optional=False),
    )

    def results_of(self, given: _Given) -> _py.list[_py.str]:
        op, _x, _by, _threshold, capacity, out, indices, _count, _stream = given
        if op == "count":
            return ["count"]
        has_indices = op == "valid" if indices is None else indices is not False
        has_count = op == "valid" or capacity is not None or out is not None or _is_tensor(indices)
        return ["out", *["indices"] * has_indices, *["count"] * has_count]

    def returned(self, given: _Given) -> _py.list[_py.str] | None:
        op, _x, _by, _threshold, capacity, out, indices, count, _stream = given
        # An operator cannot both write a given count and size its result by it.
        is_sized = capacity is not None or out is not None or _is_tensor(indices)
        is_refused = op == "count" and (is_sized or indices)
        return (
            None
            if is_refused or (count is not None and not is_sized and op != "count")
            else self.results_of(given)
        )

    def run(self, kind: _py.type[_Call], given: _Given) -> _Operand:
        op, x, by, threshold, capacity, out, indices, count, stream = given
        # The library takes the threshold only from the host, so one on a GPU is waited for.
        if (number := _number("threshold", threshold)) is not None:
            given = (op, x, by, number, capacity, out, indices, count, stream)
        with kind(self, given) as call:
            call.selectors = ("by", "threshold")
            names, described = self.results_of(given), call.describe_outputs()
            if op == "count" and (
                capacity is not None or not (indices is None or indices is False)
            ):
                raise Error(Error.INVALID_ARGUMENT, "count takes no `capacity` or `indices`")
            if op == "argwhere" and "indices" in names:
                raise Error(Error.INVALID_ARGUMENT, "argwhere takes no `indices`")
            capacity = self.find_capacity(call, capacity, described)

            def _allocate(index: _py.int, fill: _py.int | None) -> None:
                output, (code, shape) = self.outputs[index], described[index]
                if output not in call.views:
                    shape = [
                        capacity if _py.isinstance(it, _py.int) and it < 0 else it for it in shape
                    ]
                    call.place(output, call.allocate(shape, _DTYPE_NAMES[code], fill))

            _allocate(2, None)
            # The kernel pads only for `valid`, and a result that is sized has no room to spare.
            zero, no_index = (None, None) if op == "valid" or capacity is None else (0, -1)
            if op != "count":
                capacity = call.find_largest(self.outputs[2]) if capacity is None else capacity
                _allocate(0, no_index if op == "argwhere" else zero)
            if "indices" in names:
                _allocate(1, no_index)
            call.launch()
            return _as_result([call.given[it.at] for it in self.outputs if it.name in names])

    def find_capacity(self, call: _Call, asked: _Operand, described: _Operand) -> _Operand:
        # A trace's symbol must stay open, and `index` would fix it.
        if asked is not None and not _py.hasattr(asked, "node"):
            if (asked := _operator.index(asked)) < 0:
                raise Error(Error.INVALID_ARGUMENT, f"`capacity` is {asked}, which is negative")
        given = [it for it in self.outputs[:2] if it in call.views]
        if not given or not described[0][0]:
            return asked
        # The capacity comes after the axes of the batch, which are those of the count.
        room = described[0][1][_py.len(described[2][1])]
        if asked is not None and asked != room:
            shape = (*call.given[given[0].at].shape,)
            message = f"`{given[0].name}` has shape {shape}, but the capacity is {asked}"
            raise Error(Error.INVALID_SHAPE, message)
        return room
