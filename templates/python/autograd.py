"""Tells PyTorch's autograd and tracers what they cannot see of a call."""

import builtins as _py
import functools as _functools
import sys as _sys
import typing as _typing

from runtime import Error, _Operand, _Tensor


def _is_differentiable(tensor: _Tensor) -> _py.bool:
    return _py.bool(tensor.is_floating_point() or tensor.is_complex())


def _no_gradient(torch: _typing.Any) -> _typing.Any:
    """Returns the autograd function that stands for a kernel in its outputs' history."""

    def _forward(context: _typing.Any, written: _Tensor, kernel: _py.str, *_: _Tensor) -> _Tensor:
        context.kernel = kernel
        context.mark_dirty(written)
        return written

    def _backward(context: _typing.Any, _: _Tensor) -> None:
        raise Error(
            Error.NOT_BUILT,
            f"`{context.kernel}` has no gradient; detach its inputs, or call it from a "
            "torch.autograd.Function that has a backward",
        )

    methods = {"forward": _py.staticmethod(_forward), "backward": _py.staticmethod(_backward)}
    return _py.type("KernsmithKernel", (torch.autograd.Function,), methods)


class _Autograd:
    def __init__(self, torch: _typing.Any) -> None:
        self.torch, self.kind = torch, torch.Tensor
        self.forward_ad = torch.autograd.forward_ad
        self.increment_version = torch.autograd.graph.increment_version
        self.no_gradient = _no_gradient(torch)

    def refuse_tracing(self, kernel: _py.str) -> None:
        """Refuses a trace, which would record the allocation of a result but not the kernel."""
        state = self.torch._C
        if state._is_tracing():
            tracer = "torch.jit.trace"
        elif (
            # Asking for the proxy mode takes longer than seeing that there is no mode at all.
            (state._len_torch_dispatch_stack() or state._len_torch_function_stack())
            and (proxies := _sys.modules.get("torch.fx.experimental.proxy_tensor"))
            and proxies.get_proxy_mode()
        ):
            tracer = "make_fx or torch.export"
        else:
            return
        message = f"{tracer} cannot record `{kernel}`; call it from a torch.library.custom_op"
        raise Error(Error.INVALID_ARGUMENT, message)

    def admit(
        self,
        kernel: _py.str,
        inputs: _typing.Sequence[_Operand],
        outputs: _py.dict[_py.str, _Operand],
        allocated: _typing.Sequence[_Tensor],
        in_place: _py.bool,
    ) -> _py.list[_Tensor]:
        """Applies PyTorch's rules for `out=`, or for in-place operations, to the given `outputs`.

        Gives the tensors that a gradient would have to reach.
        """
        kind, torch = self.kind, self.torch
        tensors = [it for it in (*inputs, *outputs.values()) if _py.isinstance(it, kind)]
        sources = [it for it in tensors if it.requires_grad] if torch.is_grad_enabled() else []
        for name, output in outputs.items():
            if not _py.isinstance(output, kind):
                continue
            if output.is_inference() and not torch.is_inference_mode_enabled():
                message = f"`{name}` is an inference tensor; write it under torch.inference_mode()"
                raise Error(Error.INVALID_ARGUMENT, message)
            if not sources or not _is_differentiable(output):
                continue
            if not in_place:
                raise Error(
                    Error.INVALID_ARGUMENT,
                    f"`{name}=` does not support automatic differentiation, but an argument "
                    f"requires grad; omit `{name}`, or call under torch.no_grad()",
                )
            base = output if output._base is None else output._base
            if output.requires_grad and (output.is_leaf or base.is_leaf):
                message = f"`{name}` is written, but requires grad; call under torch.no_grad()"
                raise Error(Error.INVALID_ARGUMENT, message)
        if (
            self.forward_ad._current_level >= 0
            and self.floats([*outputs.values(), *allocated])
            and _py.any(self.forward_ad.unpack_dual(it).tangent is not None for it in tensors)
        ):
            message = f"`{kernel}` has no forward-mode derivative; detach its dual arguments"
            raise Error(Error.NOT_BUILT, message)
        return sources

    def floats(self, values: _typing.Iterable[_Operand]) -> _py.list[_Tensor]:
        return [it for it in values if _py.isinstance(it, self.kind) and _is_differentiable(it)]

    def note_writes(self, outputs: _typing.Iterable[_Operand]) -> None:
        """Marks the outputs as changed, so that backward raises instead of using stale values."""
        for output in outputs:
            if _py.isinstance(output, self.kind) and not output.is_inference():
                self.increment_version(output)

    def note_history(
        self, kernel: _py.str, written: _typing.Iterable[_Operand], sources: _py.list[_Tensor]
    ) -> None:
        # Each tensor gets its own call, because a function that writes to a view may have no other
        # result.
        for tensor in self.floats(written):
            self.no_gradient.apply(tensor, kernel, *[it for it in sources if it is not tensor])


@_functools.cache
def _autograd_of(_tensor_type: _py.type) -> _Autograd:
    return _Autograd(_sys.modules["torch"])


def _imported_autograd() -> _Autograd | None:
    kind = _py.getattr(_sys.modules.get("torch"), "Tensor", None)
    return _autograd_of(kind) if kind else None
