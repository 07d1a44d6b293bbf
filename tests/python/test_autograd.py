"""No kernel has a gradient, and autograd must never give a wrong one because of that."""

from typing import Any

import kinds
import products
import pytest
import scanning
import torch
from call_kinds import PACK, TAKE_OUT, TEMPLATE, Kind, double, each, normalise, ones
from kernsmith_kernels import elementwise
from torch.autograd import forward_ad

every_kind = each(*TAKE_OUT, PACK, TEMPLATE)


def no_gradient() -> Any:
    return pytest.raises(RuntimeError, match="has no gradient")


@every_kind
def test_forward_works_and_backward_raises(kind: Kind) -> None:
    x = ones(requires_grad=True)
    y = kind.call(x)
    assert (y == kind.result).all()
    with no_gradient():
        (x.sum() + y.sum()).backward()


@every_kind
def test_a_call_that_no_gradient_passes_leaves_backward_alone(kind: Kind) -> None:
    x = ones(requires_grad=True)
    with torch.no_grad():
        unseen = kind.call(x)
    kind.call(x)
    (x * unseen.reshape(x.shape) + x * kind.call(x.detach()).reshape(x.shape)).sum().backward()
    assert (x.grad == 2 * kind.result).all()


def test_every_operand_and_every_result_counts() -> None:
    x, row = ones(), ones()[0].requires_grad_()
    on_cpu = torch.tensor(2.0, requires_grad=True)
    filled = ones()
    kinds.fill(filled, on_cpu, 1)
    for result in [
        elementwise("add", x, row),
        elementwise("mul", x, on_cpu),
        elementwise("add", x, x, alpha=on_cpu),
        products.matmul(x, x.T, bias=row),
        scanning.scan("sum", row, total=True)[1],
        scanning.compact("select", row, row > 0),
        filled,
    ]:
        with no_gradient():
            result.sum().backward()


def test_results_without_a_derivative_do_not_require_grad() -> None:
    x, mask = ones(requires_grad=True), ones().bool()
    assert not elementwise("lt", x, 0, out=mask).any() and not mask.requires_grad
    assert not elementwise("lt", x, 0).requires_grad
    assert not scanning.compact("valid", ones()[None], x[None, :, 0], 0.5)[0].requires_grad


def test_a_kernel_serves_in_a_function_that_has_a_backward() -> None:
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda _, x: double(x))
        backward = jvp = staticmethod(lambda _, change: double(change))

    x = ones(requires_grad=True)
    Double.apply(x).sum().backward()
    assert (x.grad == 2).all()
    with forward_ad.dual_level():
        y = Double.apply(forward_ad.make_dual(ones(), ones()))
        assert (forward_ad.unpack_dual(y).tangent == 2).all()


@every_kind
@pytest.mark.parametrize("grad_mode", [True, False])
def test_forward_mode_raises(kind: Kind, grad_mode: bool) -> None:
    with forward_ad.dual_level(), torch.set_grad_enabled(grad_mode):
        assert (kind.call(ones()) == kind.result).all()
        with pytest.raises(RuntimeError, match="forward-mode"):
            kind.call(forward_ad.make_dual(ones(), ones()))


@each(*TAKE_OUT, TEMPLATE)
def test_a_dual_tensor_is_not_overwritten(kind: Kind) -> None:
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="forward-mode"):
        kind.call(ones(), out=forward_ad.make_dual(ones(), ones()))


@pytest.mark.parametrize("transform", ["grad", "jvp", "vmap", "functionalize"])
def test_function_transforms_raise(transform: str) -> None:
    def function(x: Any) -> Any:
        return (x + double(x[1:]).sum()).sum()

    with pytest.raises(RuntimeError, match="plain tensor"):
        if transform == "jvp":
            torch.func.jvp(function, (ones(),), (ones(),))
        else:
            getattr(torch.func, transform)(function)(ones())


@each(*TAKE_OUT, TEMPLATE)
def test_overwriting_a_saved_tensor_is_seen(kind: Kind) -> None:
    weight, read, written = ones(requires_grad=True), ones(), ones()
    losses = (weight * read).sum(), (weight * written).sum()
    kind.call(read, out=written[:])
    losses[0].backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        losses[1].backward()


def test_every_written_tensor_gets_a_new_version() -> None:
    x, total = ones(), ones()[0]
    indices, count, workspace = (ones().long()[0, :size] for size in (4, 1, 8))
    scanning.scan("sum", x, total=total)
    scanning.compact("select", x, x > 0, indices=indices, count=count)
    kinds.reverse(ones().long(), 8, workspace=workspace)
    assert all(tensor._version for tensor in (total, indices, count, workspace))
    assert x._version == 0


@each(*TAKE_OUT)
@pytest.mark.parametrize("culprit", ["x", "out", "computed out"])
def test_out_follows_pytorchs_rule(kind: Kind, culprit: str) -> None:
    x, out = ones(requires_grad=culprit == "x"), ones(requires_grad=culprit != "x")
    out = out * 1 if culprit == "computed out" else out
    with torch.no_grad():
        out.fill_(-1)
    for call in (lambda x, out: torch.mul(x, 2, out=out), kind.call):
        with pytest.raises(RuntimeError, match="automatic differentiation"):
            call(x, out=out)
    assert (out == -1).all()
    with torch.no_grad():
        kind.call(x, out=out)
    assert (out == kind.result).all()


@each(*TAKE_OUT, TEMPLATE)
def test_an_inference_tensor_is_written_only_in_inference_mode(kind: Kind) -> None:
    weight = ones(requires_grad=True)
    with torch.inference_mode():
        out = ones() * 7
        kind.call(weight, out=out)
    assert (out == kind.result).all()
    with pytest.raises(RuntimeError, match="inference"):
        kind.call(ones(), out=out)


def test_a_templates_buffer_follows_the_rule_for_operations_in_place() -> None:
    leaf = ones(requires_grad=True)
    for refused in (leaf, leaf[:]):
        with pytest.raises(RuntimeError, match="no_grad"):
            normalise(ones(), out=refused)

    both = torch.stack([ones(), ones()])
    for half in (0, 1, 0):
        normalise(leaf, out=both[half])
    with no_gradient():
        both.sum().backward()
    with no_gradient():
        normalise(ones(), out=leaf * 2).sum().backward()
