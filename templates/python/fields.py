"""Says what each parameter of a module's function is to a PyTorch operator."""

import builtins as _py
import typing as _typing

from runtime import _DTYPE_NAMES, _find_dtype, _Operand

_Module: _typing.TypeAlias = _typing.Any


class _Field:
    """`schema` is the parameter's type in an operator. Without one, no operator takes a value.

    torch.compile traces `fits` and `to_operator`, so they must stay plain Python.
    """

    def __init__(self, name: _py.str, schema: _py.str = "") -> None:
        self.name, self.schema = name, schema

    def fits(self, torch: _Module, value: _Operand) -> _py.bool:
        """Tells whether an operator can take the value."""
        if value is None:
            return self.schema.endswith("?") or not self.schema
        integers = (_py.int, torch.SymInt)
        reals = (*integers, _py.float, torch.SymFloat)
        kinds = {
            "Tensor": (torch.Tensor,),
            "str": (_py.str,),
            "bool": (_py.bool,),
            "int": integers,
            "SymInt": integers,
            "float": reals,
            "Scalar": (*reals, _py.complex),
            "int[1]": (*integers, _py.list, _py.tuple),
            "SymInt[]": (_py.list, _py.tuple),
            "": (),
        }
        return _py.isinstance(value, kinds[self.schema.removesuffix("?")])

    def to_operator(self, torch: _Module, value: _Operand, rank: _py.int) -> _Operand:
        """Converts a value that `fits`. `rank` is that of the call's first tensor."""
        return value

    def from_operator(self, value: _Operand, rank: _py.int) -> _Operand:
        return value


class _IgnoredField(_Field):
    """An operator allocates its own workspace, so it drops the caller's."""

    def fits(self, torch: _Module, value: _Operand) -> _py.bool:
        return True


class _DtypeField(_Field):
    def fits(self, torch: _Module, value: _Operand) -> _py.bool:
        if value is None or _py.isinstance(value, torch.dtype):
            return True
        return _find_dtype(value) in _DTYPE_NAMES

    def to_operator(self, torch: _Module, value: _Operand, rank: _py.int) -> _Operand:
        if value is None or _py.isinstance(value, torch.dtype):
            return value
        return _py.getattr(torch, _DTYPE_NAMES[_find_dtype(value) or 0])


class _DtypeNameField(_Field):
    """PyTorch has no dtype for some of the values, so the operator takes a name."""

    def fits(self, torch: _Module, value: _Operand) -> _py.bool:
        return _Field.fits(self, torch, value) or _py.isinstance(value, torch.dtype)

    def to_operator(self, torch: _Module, value: _Operand, rank: _py.int) -> _Operand:
        return value if value is None else _py.str(value).removeprefix("torch.")


class _SelectorField(_Field):
    """The tensor only chooses among other values, so no gradient would reach it."""

    def to_operator(self, torch: _Module, value: _Operand, rank: _py.int) -> _Operand:
        return value if value is None else value.detach()


class _OperandField(_Field):
    """Takes a tensor or a scalar. `schema` is the usual one, and `other` has more overloads."""

    def __init__(self, name: _py.str, is_optional: _py.bool) -> None:
        _Field.__init__(self, name, "Scalar?" if is_optional else "Tensor")
        self.other = _Field(name, "Tensor?" if is_optional else "Scalar")
        self.word = f"tensor_{name}" if is_optional else f"scalar_{name}"


class _WrittenField(_Field):
    """The caller gives a tensor that the kernel changes."""


class _OutputField(_Field):
    """The caller may give a tensor. An optional output exists only if it gives one, or True."""

    def __init__(self, name: _py.str, is_optional: _py.bool) -> None:
        _Field.__init__(self, name, "Tensor?")
        self.is_optional = is_optional

    def fits(self, torch: _Module, value: _Operand) -> _py.bool:
        is_choice = self.is_optional and _py.isinstance(value, _py.bool)
        return is_choice or _Field.fits(self, torch, value)

    def is_wanted(self, value: _Operand) -> _py.bool:
        return not self.is_optional or (value is not None and value is not False)
