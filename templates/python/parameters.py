"""The kinds of parameter that a C function has. They mirror python/signature.h."""

import builtins as _py
import ctypes as _ctypes
import operator as _operator
import struct as _struct
import typing as _typing

from fields import (
    _DtypeField,
    _DtypeNameField,
    _Field,
    _OperandField,
    _OutputField,
    _WrittenField,
)
from runtime import _DTYPES, _SPELLINGS, Error, _dtype_code, _Operand, _truth
from scalars import _INTEGER_RANGES, _encode

# A dtype is a name, or a PyTorch, NumPy or JAX dtype.
_Dtype: _typing.TypeAlias = _typing.Any
# A struct is a ctypes.Structure, or any other bytes-like object.
_Bytes: _typing.TypeAlias = _typing.Any


class _Parameter:
    """The library converts the usual values itself, and calls `convert` for any other."""

    kind: _py.int
    dtype = number = rank = 0
    source = at = -1
    is_optional = is_written = is_output = takes_scalar = takes_packed = False
    known: _py.dict[_py.object, _py.int | None] | None = None
    # An output that the call allocates starts with this value.
    fill: _py.int | None = None

    def __init__(self, name: _py.str, *fields: _Field) -> None:
        """`fields` are the parameters of the Python function that give this one, in order."""
        self.name, self.fields = name, fields

    def convert(self, value: _Operand, dtype: _py.int, rank: _py.int) -> _py.object:
        """A number must get `dtype`. Otherwise that and `rank` are of the call's first input."""
        return _encode(self.name, value, dtype)


class _Constant(_Parameter):
    kind = 0

    def __init__(self, name: _py.str, code: _py.int) -> None:
        _Parameter.__init__(self, name)
        self.number = code


class _Choice(_Parameter):
    """One of some names. `defaults` has the name that None stands for, by the dtype of the first
    input; the key 0 stands for the other dtypes."""

    kind = 1

    def __init__(
        self,
        name: _py.str,
        codes: _py.dict[_py.str, _py.int],
        defaults: _py.dict[_py.int, _py.str] | None = None,
    ) -> None:
        _Parameter.__init__(self, name, _Field(name, "str?" if defaults else "str"))
        self.codes, self.defaults = codes, defaults
        self.known = {word: code for word, code in codes.items()}
        if defaults and _py.len(defaults) == 1 and defaults[0] in codes:
            self.known[None] = codes[defaults[0]]

    def convert(self, value: _Operand, dtype: _py.int, rank: _py.int) -> _py.object:
        if value is None and self.defaults:
            value = self.defaults.get(dtype, self.defaults[0])
        if not _py.isinstance(value, _py.str) or value not in self.codes:
            message = f"`{self.name}` is {value!r}; it must be one of {', '.join(self.codes)}"
            raise Error(Error.NOT_BUILT, message)
        return _struct.pack("i", self.codes[value])


class _DtypeChoice(_Parameter):
    """If the dtype is `inferred`, None leaves it to the buffers."""

    kind = 1

    def __init__(self, name: _py.str, inferred: _py.bool, may_be_packed: _py.bool) -> None:
        field, schema = (_DtypeNameField, "str") if may_be_packed else (_DtypeField, "ScalarType")
        _Parameter.__init__(self, name, field(name, schema + "?" * inferred))
        self.known = {word: code for word, code in _SPELLINGS.items()}
        if inferred:
            self.known[None] = None

    def convert(self, value: _Operand, dtype: _py.int, rank: _py.int) -> _py.object:
        return _struct.pack("i", _dtype_code(self.name, value))


class _Value(_Parameter):
    """A number that is passed by value. A trace may leave an integer open if it `is_size`."""

    kind = 2

    def __init__(self, name: _py.str, dtype: _py.int, is_size: _py.bool = False) -> None:
        integer = "bool" if dtype == _DTYPES["bool"] else "SymInt" if is_size else "int"
        schema = integer if dtype in _INTEGER_RANGES else "float"
        _Parameter.__init__(self, name, _Field(name, schema))
        self.dtype = dtype


class _Extent(_Parameter):
    """An integer that is read from an axis of the buffer at the index `source`."""

    kind = 3

    def __init__(self, name: _py.str, dtype: _py.int, source: _py.int, axis: _py.int) -> None:
        _Parameter.__init__(self, name)
        self.dtype, self.source, self.number = dtype, source, axis


class _Flags(_Parameter):
    kind = 4

    def __init__(self, name: _py.str, *flags: _py.str) -> None:
        _Parameter.__init__(self, name, *[_Field(flag, "bool") for flag in flags])

    def convert(self, value: _Operand, dtype: _py.int, rank: _py.int) -> _py.object:
        flags = _py.zip(self.fields, value if _py.len(self.fields) > 1 else [value], strict=True)
        bits = [_truth(field.name, flag) << bit for bit, (field, flag) in _py.enumerate(flags)]
        return _struct.pack("i", _py.sum(bits))


class _Encoded(_Parameter):
    """A struct of the C header. With several fields, `convert` gets their values as a tuple."""

    kind = 5


class _Axes(_Encoded):
    def __init__(self, name: _py.str) -> None:
        _Encoded.__init__(self, name, _Field(name, "int[1]?"))

    def convert(self, value: _Operand, dtype: _py.int, rank: _py.int) -> _py.object:
        if value is None:
            return None
        listed = [*value] if _py.hasattr(value, "__iter__") else [value]
        for axis in listed:
            is_whole = _py.hasattr(axis, "__index__") and not _py.isinstance(axis, _py.bool)
            if not is_whole or _py.abs(_operator.index(axis)) >= 2**31:
                raise Error(Error.INVALID_ARGUMENT, f"`{self.name}` has {axis!r}, which is no axis")
        # The library refuses a count of over 8 before it reads any axis.
        return _struct.pack("=9i", _py.len(listed), *[*listed, *[0] * 8][:8])


class _Scalar(_Parameter):
    """A number that is passed by pointer. Its dtype is `dtype`, or that of the param at the index
    `source`, or else whichever the chosen instance has."""

    kind = 6

    def __init__(self, name: _py.str, dtype: _py.int = 0, source: _py.int = -1) -> None:
        _Parameter.__init__(self, name, _Field(name, "Scalar"))
        self.dtype, self.source = dtype, source


class _Struct(_Parameter):
    kind = 7

    def __init__(self, name: _py.str, is_mutable: _py.bool) -> None:
        _Parameter.__init__(self, name, _Field(name))
        self.is_mutable = is_mutable

    def convert(self, value: _Operand, dtype: _py.int, rank: _py.int) -> _py.object:
        try:
            data = _py.memoryview(value)
            kind = _ctypes.c_char * data.nbytes
            memory = kind.from_buffer(value) if self.is_mutable else self.aligned_copy(kind, data)
        except _py.TypeError:
            raise _py.TypeError(
                f"`{self.name}` is a {_py.type(value).__name__}; it must be a ctypes.Structure or "
                f"another bytes-like object{' that can be written' * self.is_mutable}"
            ) from None
        return _ctypes.addressof(memory), data.nbytes, memory

    def aligned_copy(self, kind: _typing.Any, data: _py.memoryview) -> _typing.Any:
        # The alignment of any C++ type divides its size.
        alignment = data.nbytes & -data.nbytes or 1
        room = _ctypes.create_string_buffer(data.nbytes + alignment)
        copy = kind.from_buffer(room, -_ctypes.addressof(room) % alignment)
        copy.raw = data.tobytes()
        return copy


class _Memory(_Parameter):
    """A tensor, which the library's formulas call `c_name`."""

    c_name: _py.str


class _Buffer(_Memory):
    """Contiguous memory, whose dtype is found as a scalar's is. `access` is "read", "mut" or "out",
    and `rank` is 0 unless it has a shape."""

    kind = 8

    def __init__(
        self,
        name: _py.str,
        access: _py.str,
        dtype: _py.int = 0,
        source: _py.int = -1,
        rank: _py.int = 0,
        gives_extents: _py.bool = False,
    ) -> None:
        self.c_name, self.dtype, self.source, self.rank = name, dtype, source, rank
        self.is_written, self.is_output = access != "read", access == "out"
        self.is_optional = not self.is_output and not gives_extents
        field = (_WrittenField if self.is_written else _Field)(
            name, "Tensor" + "?" * self.is_optional
        )
        _Memory.__init__(self, name, _OutputField(name, False) if self.is_output else field)


class _Input(_Memory):
    """`accepts` is "tensor", "packed", "scalar" or "either"."""

    kind = 9

    def __init__(
        self, name: _py.str, accepts: _py.str, optional: _py.bool = False, c_name: _py.str = ""
    ) -> None:
        field = _Field(name, ("Scalar" if accepts == "scalar" else "Tensor") + "?" * optional)
        _Memory.__init__(
            self, name, _OperandField(name, optional) if accepts == "either" else field
        )
        self.c_name, self.is_optional = c_name or name, optional
        self.takes_scalar, self.takes_packed = accepts in ("scalar", "either"), accepts == "packed"


class _Output(_Memory):
    kind = 9
    is_written = is_output = True

    def __init__(
        self,
        name: _py.str,
        optional: _py.bool = False,
        takes_packed: _py.bool = False,
        fill: _py.int | None = None,
    ) -> None:
        _Memory.__init__(self, name, _OutputField(name, optional))
        self.c_name, self.is_optional, self.takes_packed = name, optional, takes_packed
        self.fill = fill
