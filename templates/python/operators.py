"""Makes a function of the module into `torch.ops.NAME.KERNEL`, and chooses a call's overload."""

import builtins as _py
import itertools as _itertools
import typing as _typing

from autograd import _Autograd
from fields import _Field, _OperandField, _OutputField, _WrittenField
from overloads import _first_rank, _Overload, _Runner
from runtime import _Given, _Operand

_MOST_FREE_OPERANDS = 4


class _Traceable(_Runner, _typing.Protocol):
    def returned(self, given: _Given) -> _py.list[_py.str] | None: ...


def _subsets(
    items: _typing.Sequence[_typing.Any],
) -> _typing.Iterator[_typing.Sequence[_typing.Any]]:
    for count in _py.range(_py.len(items) + 1):
        yield from _itertools.combinations(items, count)


def _scalar_choices(
    operands: _typing.Sequence[_OperandField],
) -> _typing.Iterable[_typing.Sequence[_OperandField]]:
    """Lists the sets of operands that have overloads for their other kind of value.

    Eight inputs have 256 sets, which would take seconds to define. So where there are many, only
    the last ones may be scalars.
    """
    if _py.len(operands) <= _MOST_FREE_OPERANDS:
        return _subsets(operands)
    return [operands[first:] for first in _py.range(_py.len(operands), -1, -1)]


def _as_host_tensor(torch: _typing.Any, number: _Operand) -> _Operand:
    """Wraps a scalar, without rounding it, for an overload that takes a tensor in its place."""
    if _py.isinstance(number, _py.complex):
        return torch.scalar_tensor(number, dtype=torch.complex128, device="cpu")
    is_whole = _py.isinstance(number, (_py.int, torch.SymInt))
    return torch.scalar_tensor(
        number, dtype=torch.int64 if is_whole else torch.float64, device="cpu"
    )


class _Operator:
    """An overload is named by words for what is unusual about it, such as `scalar_b_out`."""

    def __init__(self, autograd: _Autograd, name: _py.str, function: _Traceable) -> None:
        self.torch, self.function, self.fields = autograd.torch, function, function.fields
        self.overloads: _py.dict[_py.str, _Overload] = {}
        outputs = [it for it in self.fields if _py.isinstance(it, _OutputField)]
        self.outputs = [it.name for it in outputs]
        self.optional = [it.name for it in outputs if it.is_optional]

        def _define(words: _py.list[_py.str], fields: _py.list[_Field], form: _py.str) -> None:
            word = "_".join(words + [form] * (form != "new"))
            wanted = [it for it in words if it in self.optional]
            overload = f"{name}.{word}" if word else name
            self.overloads[word] = _Overload(autograd, overload, function, fields, form, wanted)

        operands = [it for it in self.fields if _py.isinstance(it, _OperandField)]
        has_many = _py.len(operands) > _MOST_FREE_OPERANDS
        self.many_operands = [self.fields.index(it) for it in operands if has_many]
        for others in _scalar_choices(operands):
            words = [it.word for it in others]
            fields = [it.other if it in others else it for it in self.fields]  # type: ignore[attr-defined]
            if others and not _py.any(it.schema == "Tensor" for it in fields):
                continue
            for wanted in _subsets(self.optional):
                _define([*words, *wanted], fields, "new")
                if _py.len(outputs) > 1:
                    _define([*words, *wanted], fields, "allocate")
            if outputs:
                _define(words, fields, "out")

    def call(self, given: _Given) -> _Operand:
        """Calls the overload that takes these values, or gives NotImplemented if none does.

        torch.compile traces this function.
        """
        torch, words, values, outputs = self.torch, [], [], {}
        rank = _first_rank(torch, given)
        given = self.with_scalars_last(given)
        for field, value in _py.zip(self.fields, given):  # noqa: B905
            if _py.isinstance(field, _OperandField) and not field.fits(torch, value):
                words.append(field.word)
                field = field.other
            if not field.fits(torch, value):
                return _py.NotImplemented
            if not _py.isinstance(field, _OutputField):
                values += [field.to_operator(torch, value, rank)] if field.schema else []
            elif _py.isinstance(value, torch.Tensor):
                outputs[field.name] = value
        returned = self.function.returned(given)
        if returned is None:
            return _py.NotImplemented
        new = "_".join(words + [it for it in returned if it in self.optional])
        if new not in self.overloads or not self.overloads[new].registration.serves(
            self.overloads[new]
        ):
            return _py.NotImplemented

        if not outputs:
            result = self.overloads[new].registration.operator(*values)
            if not _py.isinstance(result, _py.list):
                return result
            return result[0] if _py.len(result) == 1 else (*result,)
        missing = [it for it in returned if it not in outputs]
        if missing:
            allocate = self.overloads[new + "_allocate" if new else "allocate"]
            read = [it.detach() if _py.isinstance(it, torch.Tensor) else it for it in values]
            made = allocate.registration.operator(*read, *[outputs.get(it) for it in self.outputs])
            outputs.update({name: made[at] for at, name in _py.enumerate(missing)})
        write = self.overloads["_".join([*words, "out"])]
        write.registration.operator(*values, *[outputs.get(it) for it in self.outputs])
        results = [outputs[it] for it in returned]
        return results[0] if _py.len(results) == 1 else (*results,)

    def with_scalars_last(self, given: _Given) -> _Given:
        """Among many operands, wraps each scalar that has no overload since a tensor follows it."""
        values, has_later_tensor = [*given], False
        for at in self.many_operands[::-1]:
            if _py.isinstance(values[at], self.torch.Tensor):
                has_later_tensor = True
            elif has_later_tensor and self.fields[at].other.fits(self.torch, values[at]):  # type: ignore[attr-defined]
                values[at] = _as_host_tensor(self.torch, values[at])
        return (*values,)

    def is_served(self) -> _py.bool:
        return _py.all(it.registration.serves(it) for it in self.overloads.values())

    def obstacle(self, given: _Given) -> _py.str:
        """Says why `call` has declined these values."""
        for field, value in _py.zip(self.fields, given, strict=True):
            other = field.other if _py.isinstance(field, _OperandField) else field
            if not field.fits(self.torch, value) and not other.fits(self.torch, value):
                return f"its operator takes no {_py.type(value).__name__} as `{field.name}`"
        if self.is_served():
            return "no overload of its operator takes these arguments"
        return "a later module of the same name, or a custom_op, has taken its operator"

    def is_functional(self, given: _Given) -> _py.bool:
        """Tells whether the call writes to none of its arguments."""
        return _py.bool(self.outputs or self.function.padding) and not _py.any(
            _py.isinstance(field, (_WrittenField, _OutputField))
            and _py.isinstance(value, self.torch.Tensor)
            for field, value in _py.zip(self.fields, given, strict=True)
        )
