"""Handles what surrounds every launch: the stream, the call's allocations, and autograd."""

import builtins as _py
import typing as _typing

from autograd import _imported_autograd
from frameworks import _Framework, _framework, _shared_stream, _stream_handle
from lifetimes import _KEEPER
from loading import _Library
from runtime import _Operand, _Shape, _Stream, _Tensor


class _Call:
    """Manages one call of a kernel, on the current device.

    `owners` are the frameworks of its tensors; the first one allocates. `inputs` and `outputs` are
    as the caller gave them, so they may hold scalars and None.
    """

    # The outputs follow PyTorch's rule for in-place operations, and not that for `out=`.
    in_place = False
    # No gradient would reach these inputs.
    selectors: _typing.Sequence[_Operand] = ()
    workspace: _py.object = None

    def __init__(
        self,
        kernel: _py.str,
        owners: _typing.Sequence[_Framework],
        device: _py.int,
        stream: _Stream | None,
        inputs: _typing.Sequence[_Operand],
        outputs: _py.dict[_py.str, _Operand],
    ) -> None:
        self.autograd = autograd = _imported_autograd()
        if autograd:
            autograd.refuse_tracing(kernel)
        self.kernel, self.owners, self.device = kernel, owners, device
        self.inputs, self.outputs = inputs, outputs
        self.allocated: _py.list[_Tensor] = []
        # This is the caller's stream, or None for the current one, where the allocators need no
        # help.
        self.side_stream = None
        if stream is None:
            self.handle = _shared_stream(owners, device) if owners else 0
        else:
            self.handle = _stream_handle(stream)
            for owner in owners:
                if owner.current_stream(device) != self.handle:
                    self.side_stream = stream
        if _KEEPER.queued:
            _KEEPER.release()

    def allocate(self, shape: _Shape, dtype: _py.str, fill: _py.int | None = None) -> _Tensor:
        """Allocates an output. `fill` is 0, or -1 for integers."""
        owner, device = self.owners[0], self.device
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

    def scratch(self, size: _py.int) -> _py.int:
        address, self.workspace = self.owners[0].scratch(size, self.device, self.handle)
        return address

    def launch(self, library: _Library, function: _typing.Any, *arguments: _py.object) -> None:
        autograd, outputs, allocated = self.autograd, self.outputs, self.allocated
        if autograd:
            sources = autograd.admit(self.kernel, self.inputs, outputs, allocated, self.in_place)
        library.check(function(*arguments))
        if self.owners and (
            self.side_stream is not None or allocated or self.workspace is not None
        ):
            self.keep_memory()
        if autograd:
            autograd.note_writes(outputs.values())
            if sources:
                autograd.note_history(self.kernel, [*outputs.values(), *allocated], sources)

    def keep_memory(self) -> None:
        """Keeps all memory from being reused before the kernel, or a graph of it, is done."""
        first, stream = self.owners[0], self.side_stream
        held: _py.list[_py.object] = []
        if stream is not None:
            for value in (*self.inputs, *self.selectors, *self.outputs.values(), *self.allocated):
                if (owner := _framework(_py.type(value))) and not owner.defer_reuse(value, stream):
                    held.append(value)
        own = [] if first.knows_graphs(stream) else [*self.allocated, self.workspace]
        if (held or own) and first.is_capturing(self.handle, self.device):
            _KEEPER.hold_for_graph(self.handle, held + own)
        elif held:
            _KEEPER.hold_until(first.record(self.handle, self.device), self.handle, held)
