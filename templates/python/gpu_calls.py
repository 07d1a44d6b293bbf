"""Handles what surrounds a launch: the device, the stream, the call's memory, and autograd."""

import builtins as _py
import math as _math
import typing as _typing

from autograd import _imported_autograd
from calls import _Call
from frameworks import _Framework, _shared_stream, _stream_handle
from lifetimes import _KEEPER
from native import _LAUNCH, _SIZE_WORKSPACE, _Entry
from owners import _framework, _imported_frameworks, _locate
from parameters import _Memory
from runtime import Error, _Given, _Operand, _Shape, _Tensor, _View


class _GpuCall(_Call):
    """The framework of the first tensor allocates, on that tensor's device."""

    device, workspace = 0, None
    guard: _typing.ContextManager[_py.object] | None = None

    def __init__(self, entry: _Entry, given: _Given) -> None:
        self.autograd = _imported_autograd()
        if self.autograd:
            self.autograd.refuse_tracing(entry.kernel)
        self.owners: _py.list[_Framework] = []
        self.allocated: _py.list[_Tensor] = []
        _Call.__init__(self, entry, given)
        self.written = {it.name: self.storage(it) for it in self.views if it.is_written}
        if not self.owners:
            self.owners = self.owners_without_tensors()
            self.device = self.owners[0].current_device() if self.owners else 0
        # This is the caller's stream, or None for the current one, where the allocators need no
        # help.
        self.side_stream = None
        if (stream := entry.option(given, "stream")) is None:
            self.handle = _shared_stream(self.owners, self.device) if self.owners else 0
        else:
            self.handle = _stream_handle(stream)
            if _py.any(owner.current_stream(self.device) != self.handle for owner in self.owners):
                self.side_stream = stream
        if _KEEPER.queued:
            _KEEPER.release()

    def __enter__(self) -> _Call:
        if self.owners and self.owners[0].current_device() != self.device:
            self.guard = self.owners[0].on_device(self.device)
            self.guard.__enter__()
        return self

    def __exit__(self, *_: _py.object) -> None:
        if self.guard:
            self.guard.__exit__(None, None, None)

    def owners_without_tensors(self) -> _py.list[_Framework]:
        return _imported_frameworks()

    def locate(self, tensor: _Memory, value: _Operand) -> _View | None:
        if not (located := _locate(tensor.name, value)):
            return None
        owner, view = located
        if not self.owners:
            self.device = view[1]
        if owner not in self.owners:
            self.owners.append(owner)
        return view

    def allocator(self, what: _py.str) -> _Framework:
        if not self.owners:
            raise Error(Error.INVALID_ARGUMENT, f"the call needs {what}; import PyTorch or CuPy")
        return self.owners[0]

    def allocate(self, shape: _Shape, dtype: _py.str, fill: _py.int | None = None) -> _Tensor:
        owner, device = self.allocator("an output"), self.device
        try:
            if self.side_stream is None:
                tensor = owner.allocate(shape, dtype, device, fill)
            else:
                tensor = owner.allocate_for(self.handle, shape, dtype, device, fill)
        except owner.out_of_memory:
            if not _KEEPER.queued:
                raise
            _KEEPER.release(wait=True)
            return self.allocate(shape, dtype, fill)
        self.allocated.append(tensor)
        return tensor

    def find_workspace(self, values: _Given) -> _py.tuple[_py.int, _py.int]:
        entry = self.entry
        if entry.workspace and (view := self.views.get(entry.workspace)):
            return view[0], _math.prod(view[3]) * (view[2] >> 11)
        if not entry.has_workspace or not (size := entry.prepared(_SIZE_WORKSPACE, values)):
            return 0, 0
        owner = self.allocator(f"{size} bytes of `workspace`")
        address, self.workspace = owner.scratch(size, self.device, self.handle)
        return address, size

    def launch(self) -> None:
        entry, autograd, written, values = self.entry, self.autograd, self.written, (*self.values,)
        address, size = self.find_workspace(values)
        if autograd:
            read = [it for it in entry.parameters if it.fields and it.name not in self.selectors]
            inputs = [self.storage(it) for it in read if not it.is_written]
            outputs = [it.name for it in entry.outputs]
            sources = autograd.admit(entry.kernel, inputs, written, self.allocated, outputs)
        is_opaque = _py.any(owner.is_opaque for owner in self.owners)
        for tensor in self.views if is_opaque else ():
            if owner := _framework(_py.type(value := self.storage(tensor))):
                owner.hand_over(tensor.name, value, self.handle, tensor.is_written)
        entry.prepared(_LAUNCH, values, 0, self.handle, address, size)
        if (
            is_opaque
            or self.side_stream is not None
            or self.allocated
            or self.workspace is not None
        ):
            self.keep_memory()
        if autograd:
            autograd.note_writes(written.values())
            if sources:
                autograd.note_history(entry.kernel, [*written.values(), *self.allocated], sources)

    def find_largest(self, counts: _Memory) -> _py.int:
        owner = self.owners[0]
        if owner.is_capturing(self.handle, self.device):
            message = "a CUDA graph cannot wait for the count; pass `capacity` or `out`"
            raise Error(Error.INVALID_ARGUMENT, message)
        self.launch()
        owner.record(self.handle, self.device)(True)
        found = self.given[counts.at]
        return _py.int(owner.largest(found)) if _py.all(found.shape) else 0

    def keep_memory(self) -> None:
        """Keeps all memory from being reused before the kernel, or a graph of it, is done."""
        first, stream = self.owners[0], self.side_stream
        held: _py.list[_py.object] = []
        for value in _py.map(self.storage, self.views):
            if not (owner := _framework(_py.type(value))):
                continue
            if owner.is_opaque or (stream is not None and not owner.defer_reuse(value, stream)):
                held.append(value)
        own = [] if first.knows_graphs(stream) else [*self.allocated, self.workspace]
        if (held or own) and first.is_capturing(self.handle, self.device):
            _KEEPER.hold_for_graph(self.handle, held + own)
        elif held:
            _KEEPER.hold_until(first.record(self.handle, self.device), self.handle, held)
