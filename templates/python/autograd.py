"""Tells PyTorch's autograd and tracers what they cannot see of a call."""

import builtins as _py
import functools as _functools
import sys as _sys
import typing as _typing

from runtime import Error, _Given, _Operand, _Tensor


def _is_differentiable(tensor: _Tensor) -> _py.bool:
    return _py.bool(tensor.is_floating_point() or tensor.is_complex())


def _untraceable_error(tracer: _py.str, kernel: _py.str, reason: _py.str) -> Error:
    message = f"{tracer} cannot record this call of `{kernel}`, since {reason}"
    return Error(Error.INVALID_ARGUMENT, f"{message}. A torch.library.custom_op can wrap any call")


def _no_gradient_error(kernel: _py.str) -> Error:
    return Error(
        Error.NOT_BUILT,
        f"`{kernel}` has no gradient; detach its inputs, give its operator one with "
        "torch.library.register_autograd, or call it from a torch.autograd.Function",
    )


class _Autograd:
    def __init__(self, torch: _typing.Any) -> None:
        self.torch, self.kind = torch, torch.Tensor
        self.forward_ad = torch.autograd.forward_ad
        self.increment_version = torch.autograd.graph.increment_version
        self.no_gradient = self.define_no_gradient()
        # A trace records this operator for a gradient, so that only a backward that runs raises.
        self.refusal: _typing.Any = None

    def define_no_gradient(self) -> _typing.Any:
        """Returns the autograd function that stands for a kernel in its outputs' history."""

        def _forward(
            context: _typing.Any, written: _Tensor, kernel: _py.str, *read: _Tensor
        ) -> _Tensor:
            self.remember(context, kernel, (written, kernel, *read))
            context.mark_dirty(written)
            return written

        methods = {"forward": _py.staticmethod(_forward), "backward": _py.staticmethod(self.refuse)}
        return _py.type("KernsmithKernel", (self.torch.autograd.Function,), methods)

    def remember(self, context: _typing.Any, kernel: _py.str, inputs: _Given) -> None:
        context.kernel = kernel
        context.inputs = [
            (it.shape, it.dtype, it.device) if _py.isinstance(it, self.kind) else None
            for it in inputs
        ]

    def refuse(self, context: _typing.Any, *gradients: _typing.Any) -> _py.tuple[_Tensor, ...]:
        """This is the backward of a kernel that has no gradient."""
        listed = gradients[0] if _py.isinstance(gradients[0], _py.list) else gradients
        gradient = _py.next((it for it in listed if it is not None), None)
        if self.refusal is None or _py.type(gradient) is self.kind and not self.tracer():
            raise _no_gradient_error(context.kernel)
        return (
            *[
                self.refusal(gradient, context.kernel, *like) if is_needed else None
                for like, is_needed in _py.zip(
                    context.inputs, context.needs_input_grad, strict=False
                )
            ],
        )

    def tracer(self) -> _py.str | None:
        """Names the tracer that is recording, other than torch.compile's."""
        state = self.torch._C
        if state._is_tracing():
            return "torch.jit.trace"
        if (
            # Asking for the proxy mode takes longer than seeing that there is no mode at all.
            (state._len_torch_dispatch_stack() or state._len_torch_function_stack())
            and (proxies := _sys.modules.get("torch.fx.experimental.proxy_tensor"))
            and proxies.get_proxy_mode()
        ):
            return "make_fx or torch.export"
        return None

    def refuse_tracing(self, kernel: _py.str) -> None:
        """Refuses a trace, which would record the allocation of a result but not the kernel."""
        if tracer := self.tracer():
            raise _untraceable_error(tracer, kernel, "it has no operator")

    def admit(
        self,
        kernel: _py.str,
        inputs: _typing.Sequence[_Operand],
        outputs: _py.dict[_py.str, _Operand],
        allocated: _typing.Sequence[_Tensor],
        keywords: _typing.Container[_py.str],
    ) -> _py.list[_Tensor]:
        """Applies PyTorch's rule for `out=` to the given `outputs` that are among the `keywords`,
        and its rule for in-place operations to the others.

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
            if name in keywords:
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
