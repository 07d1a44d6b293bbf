"""Defines one overload of a PyTorch operator, for a function of the module."""

import builtins as _py
import sys as _sys
import typing as _typing

from autograd import _Autograd
from fields import _Field, _Module, _OutputField, _WrittenField
from runtime import _Given, _Operand, _Tensor


class _Behaviour(_typing.Protocol):
    def run(self, values: _Given) -> _Operand: ...
    def fake(self, values: _Given) -> _Operand: ...


class _Registration:
    """Holds an overload that PyTorch knows.

    Traced programs keep pointers to it. So a module that is reloaded takes it over, by setting
    `behaviour`, and defines it again only if the schema has changed.
    """

    def __init__(
        self, torch: _Module, name: _py.str, schema: _py.str, behaviour: _typing.Any
    ) -> None:
        self.schema, self.behaviour = schema, behaviour
        namespace, own = name.split("::")

        def _run(*values: _Operand) -> _Operand:
            return self.behaviour.run(values)

        def _fake(*values: _Operand) -> _Operand:
            return self.behaviour.fake(values)

        if "!" in schema:
            self.library = torch.library.Library(namespace, "FRAGMENT")
            self.library.define(own + schema, tags=[torch.Tag.pt2_compliant_tag])
            self.library.impl(own, _run, "CompositeExplicitAutograd")
            torch.library.register_fake(name, _fake, lib=self.library)
            self.library.impl(own, self.track_writes, "Autograd", with_keyset=True)
        else:
            # Only custom_op lets a user replace a gradient. Its wrappers take longer than a launch,
            # so calls on a GPU get a kernel without them.
            self.definition = torch.library.custom_op(name, _run, mutates_args=(), schema=schema)
            self.definition.register_fake(_fake)
            self.library = self.definition._lib
            self.library.impl(own, _run, "CUDA")
        packet, _, overload = own.partition(".")
        packet = _py.getattr(_py.getattr(torch.ops, namespace), packet)
        self.operator = _py.getattr(packet, overload or "default")

    def serves(self, behaviour: _py.object) -> _py.bool:
        """A later module of the same name, or a user's custom_op, may have taken the overload."""
        return self.behaviour is behaviour and self.library.m is not None

    def track_writes(self, keys: _py.object, *values: _Operand) -> _Operand:
        return self.behaviour.track_writes(keys, values)


def _is_taken(torch: _Module, namespace: _py.str, name: _py.str) -> _py.bool:
    """Tells whether someone else has defined the operator, which custom_op would replace."""
    is_ours = f"{namespace}::{name}" in _py.vars(_sys).get("_kernsmith_operators", {})
    return not is_ours and _py.hasattr(_py.getattr(torch.ops, namespace), name)


def _register(
    torch: _Module, name: _py.str, schema: _py.str, behaviour: _Behaviour
) -> _py.tuple[_Registration, _py.bool]:
    """Also tells whether the overload is new. Every generated module shares the one registry."""
    registry = _py.vars(_sys).setdefault("_kernsmith_operators", {})
    earlier = registry.get(name)
    if earlier and earlier.library.m is None:
        raise _py.RuntimeError("another operator has replaced it")
    if earlier and earlier.schema == schema:
        earlier.behaviour = behaviour
        return earlier, False
    if earlier:
        earlier.behaviour = None
        registry.pop(name).library._destroy()
        earlier.definition = None
    return registry.setdefault(name, _Registration(torch, name, schema, behaviour)), True


class _Runner(_typing.Protocol):
    kernel: _py.str
    fields: _py.list[_Field]
    defaults: _py.dict[_py.str, _Operand]
    padding: _py.list[None]
    returns_list: _py.bool

    def run_operator(self, given: _Given) -> _Operand: ...
    def run_fake(self, given: _Given) -> _Operand: ...


def _listed(result: _Operand) -> _py.list[_Tensor]:
    return [] if result is None else [*result] if _py.isinstance(result, _py.tuple) else [result]


class _Overload:
    """`form` is "new" if the overload returns its outputs, "out" if it is given them, and
    "allocate" if it returns those that it is not given, and launches nothing.

    `fields` has each parameter of the function, with the type that it has here. Of the optional
    outputs, the overload makes those in `wanted`.
    """

    def __init__(
        self,
        autograd: _Autograd,
        name: _py.str,
        function: _Runner,
        fields: _py.list[_Field],
        form: _py.str,
        wanted: _typing.Container[_py.str],
    ) -> None:
        self.autograd, self.function, self.fields, self.form = autograd, function, fields, form
        outputs = [it for it in fields if _py.isinstance(it, _OutputField)]
        self.made = [it for it in outputs if not it.is_optional or it.name in wanted]
        # torch.compile would treat a keyword-only `out` as PyTorch's own, which must be contiguous.
        taken = [it for it in fields if it.schema and it not in outputs] + outputs * (form != "new")
        self.places, self.outputs = [*_py.map(fields.index, taken)], [it.name for it in outputs]
        kinds = {"new": (_WrittenField,), "out": (_WrittenField, _OutputField), "allocate": ()}
        self.written: _py.list[_Field] = [it for it in fields if _py.isinstance(it, kinds[form])]
        self.blank = [
            it in self.made if it in outputs and it.is_optional else function.defaults.get(it.name)
            for it in fields
        ]
        self.special = [
            (at, it)
            for at, it in _py.enumerate(fields)
            if _py.type(it).from_operator is not _Field.from_operator
        ]
        # A trace of torch.jit finds its overloads again by their parameters alone. So one that
        # differs from another only in its results has a flag for each difference.
        self.flags = [f"with_{it.name}" for it in self.made if it.is_optional]
        self.flags += ["only_allocate"] * (form == "allocate")
        self.returns_list = form == "allocate" or (form == "new" and function.returns_list)
        self.registration, is_new = _register(autograd.torch, name, self.schema(), self)
        if is_new and not self.written:
            self.registration.definition.register_autograd(
                autograd.refuse,
                setup_context=lambda ctx, inputs, output: autograd.remember(
                    ctx, function.kernel, inputs
                ),
            )

    def declare(self, at: _py.int) -> _py.str:
        field, defaults = self.fields[at], self.function.defaults
        kind = (
            field.schema.replace("Tensor", f"Tensor(a{at}!)")
            if field in self.written
            else field.schema
        )
        return f"{kind} {field.name}" + f"={defaults.get(field.name)}" * (field.name in defaults)

    def schema(self) -> _py.str:
        # An output that the function has no parameter for is always made.
        count = _py.len(self.made) + _py.len(self.function.padding) if self.form == "new" else 0
        result = "Tensor" if count == 1 else f"({', '.join(['Tensor'] * count)})"
        flags = [f"bool {it}=True" for it in self.flags]
        declared = ", ".join([*_py.map(self.declare, self.places), *flags])
        return f"({declared}) -> {'Tensor[]' if self.returns_list else result}"

    def bind(self, values: _Given) -> _Given:
        """PyTorch leaves out the last values if they are the defaults."""
        if self.form == "out" and _py.len(values) <= _py.len(self.places) - _py.len(self.outputs):
            raise _py.TypeError(f"this overload needs `{self.outputs[0]}`")
        if not _py.all(values[_py.len(self.places) :]):
            raise _py.TypeError(f"in this overload, `{'` and `'.join(self.flags)}` must be True")
        given = [*self.blank]
        for at, value in _py.zip(self.places, values, strict=False):
            if value is not None:
                given[at] = value
        for at, field in self.special:
            given[at] = field.from_operator(given[at], _first_rank(self.autograd.torch, given))
        return (*given,)

    def finish(self, given: _Given, result: _Operand) -> _Operand:
        if self.form == "allocate":
            return [it for it in _listed(result) if not _py.any(it is own for own in given)]
        return None if self.form == "out" else _listed(result) if self.returns_list else result

    def run(self, values: _Given) -> _Operand:
        if self.form == "allocate":
            return self.fake(values)
        given = self.bind(values)
        return self.finish(given, self.function.run_operator(given))

    def fake(self, values: _Given) -> _Operand:
        given = self.bind(values)
        return self.finish(given, self.function.run_fake(given))

    def track_writes(self, keys: _typing.Any, values: _Given) -> _Operand:
        """Gives what the overload writes a history whose backward raises, as an eager call does."""
        autograd, torch, kernel = self.autograd, self.autograd.torch, self.function.kernel
        operator, keys = self.registration.operator, keys & torch._C._after_autograd_keyset
        if not torch.is_grad_enabled() or not torch._C._any_requires_grad(*values):
            with torch._C._AutoDispatchBelowAutograd():
                return operator.redispatch(keys, *values)
        given = self.bind(values)
        written = {it.name: given[self.fields.index(it)] for it in self.written}
        sources = autograd.admit(kernel, values, written, [], self.outputs)
        with torch.no_grad(), torch._C._AutoDispatchBelowAutograd():
            result = operator.redispatch(keys, *values)
        autograd.note_history(kernel, [*written.values(), *_listed(result)], sources)
        return result


def _first_rank(torch: _Module, given: _Given) -> _py.int:
    ranks = [it.ndim for it in given if _py.isinstance(it, torch.Tensor)]
    return _py.int(ranks[0]) if ranks else 0
