"""Gives the library a table for each C function. python/signature.h explains the fields."""

import builtins as _py
import ctypes as _ctypes
import typing as _typing

from fields import _IgnoredField
from loading import _Library
from parameters import _Buffer, _Memory, _Parameter
from runtime import _Given, _Operand

# These are the actions of the binding's `prepared`.
_LAUNCH, _SIZE_WORKSPACE, _DESCRIBE_OUTPUTS, _FIND_ADDRESS, _FIND_FUNCTION, _STORE = _py.range(6)


def _members(kind: _typing.Any, names: _py.str) -> _py.list[_py.tuple[_py.str, _typing.Any]]:
    return [(name, kind) for name in names.split()]


class _ParameterTable(_ctypes.Structure):
    _fields_ = [
        *_members(_ctypes.c_int32, "kind at count dtype source number rank"),
        *_members(_ctypes.c_bool, "is_optional is_written is_output takes_scalar is_filled"),
        ("name", _ctypes.c_char_p),
        *_members(_ctypes.py_object, "known convert"),
    ]


class _TorchTable(_ctypes.Structure):
    _fields_ = [
        ("api", _ctypes.c_void_p),
        *_members(
            _ctypes.py_object,
            "tensor_type parameter_type codes dtypes empty_strided increment_version "
            "is_neg is_conj is_transformed is_inference requires_grad_name is_grad_enabled "
            "is_inference_mode_enabled signs_of_tracing is_traced forward_ad level_name "
            "held_memory",
        ),
        *_members(_ctypes.c_int32, "impl_word keys_word"),
        ("usual_keys", _ctypes.c_uint64),
    ]


class _FunctionTable(_ctypes.Structure):
    _fields_ = [
        ("packed", _ctypes.c_void_p),
        ("raise_error", _ctypes.py_object),
        ("torch", _ctypes.POINTER(_TorchTable)),
        ("parameters", _ctypes.POINTER(_ParameterTable)),
        *_members(_ctypes.c_int32, "params c_count count stream_at dtype_at shape_at"),
        ("has_workspace", _ctypes.c_bool),
    ]


_TORCH_TABLE = _TorchTable()


def _parameter_table(it: _Parameter) -> _ParameterTable:
    numbers = (it.kind, it.at, _py.len(it.fields), it.dtype, it.source, it.number, it.rank)
    flags = (it.is_optional, it.is_written, it.is_output, it.takes_scalar, it.fill is not None)
    return _ParameterTable(*numbers, *flags, it.name.encode(), it.known, it.convert)


class _Entry:
    """Binds the C function `packed` to the signature of the Python function `plain`.

    A call's values are the arguments of `plain`, in order, and then None for each tensor of the C
    function that `plain` lacks.
    """

    def __init__(
        self,
        library: _Library,
        plain: _typing.Any,
        packed: _py.str,
        params: _typing.Sequence[_Parameter],
        args: _typing.Sequence[_Parameter],
        has_workspace: _py.bool,
    ) -> None:
        code = plain.__code__
        self.library, self.name, self.has_workspace = library, plain.__name__, has_workspace
        self.kernel = f"{library.name}_{self.name}"
        self.names = [*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]]
        self.parameters = [*params, *args]
        own = [field.name for it in self.parameters for field in it.fields]
        # These keywords belong to the call, unless the kernel has an argument of the same name.
        self.options = {name: at for at, name in _py.enumerate(self.names) if name not in own}
        self.padding = [None for name in own if name not in self.names]
        places = self.names + [name for name in own if name not in self.names]
        self.workspace = _Buffer("workspace", "mut") if "workspace" in self.options else None
        if self.workspace:
            self.parameters.append(self.workspace)
        for parameter in self.parameters:
            if parameter.fields:
                parameter.at = places.index(parameter.fields[0].name)
        if self.workspace:
            self.workspace.fields = (_IgnoredField("workspace"),)
        self.tensors = [it for it in self.parameters if _py.isinstance(it, _Memory)]
        self.outputs = [it for it in self.tensors if it.is_output]

        tables = [*_py.map(_parameter_table, self.parameters)]
        table = _FunctionTable(
            _ctypes.cast(library.binary[packed], _ctypes.c_void_p),
            library.check,
            _ctypes.pointer(_TORCH_TABLE),
            (_ParameterTable * _py.len(tables))(*tables),
            _py.len(params),
            _py.len(params) + _py.len(args),
            _py.len(tables),
            *[self.options.get(name, -1) for name in ("stream", "dtype", "shape")],
            has_workspace,
        )
        self.direct, self.prepared, self.xla_handler = library.bind(
            (_ctypes.addressof(table), table, tables)
        )

    def option(self, given: _Given, name: _py.str) -> _Operand:
        return given[self.options[name]] if name in self.options else None

    def ask(self, action: _py.int, given: _Given) -> _py.int:
        """Gives a size or an address, for a function that takes no tensors."""
        return _py.int(self.prepared(action, (*given, *self.padding)))
