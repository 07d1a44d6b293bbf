"""A tracer must record a call, or the call must raise. A trace that leaves it out is wrong."""

from collections.abc import Callable
from typing import Any

import every_kind
import kinds
import pytest
import scanning
import torch
from call_kinds import PACK, SIDE, TAKE_OUT, TEMPLATE, Kind, double, each, ones
from torch._subclasses import FakeTensor, FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.flop_counter import FlopCounterMode

pytestmark = pytest.mark.filterwarnings("ignore")


def export(function: Callable[[Any], Any], x: Any) -> Any:
    class Model(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return function(x)

    return torch.export.export(Model(), (x,), strict=False).module()


TRACERS: dict[str, Any] = {
    "jit": lambda function, x: torch.jit.trace(function, x, check_trace=False),
    "make_fx": lambda function, x: make_fx(function)(x),
    "pre_dispatch": lambda function, x: make_fx(function, pre_dispatch=True)(x),
    "fake": lambda function, x: make_fx(function, tracing_mode="fake")(x),
    "symbolic": lambda function, x: make_fx(function, tracing_mode="symbolic")(x),
    "export": export,
}
tracers = pytest.mark.parametrize("tracer", TRACERS)


@tracers
@each(*TAKE_OUT, PACK, TEMPLATE)
def test_a_call_is_traced(kind: Kind, tracer: str) -> None:
    def function(x: Any) -> Any:
        return kind.call(x).reshape(x.shape) + x

    x = ones().tril() * 3
    assert torch.equal(TRACERS[tracer](function, ones())(x), function(x))
    assert (kind.call(ones()) == kind.result).all()


@tracers
def test_overloads_that_differ_only_in_their_results_stay_apart(tracer: str) -> None:
    def function(x: Any) -> Any:
        both = scanning.scan("sum", x, total=True)
        given = scanning.scan("sum", x, out=torch.empty_like(x), total=True)
        return scanning.scan("sum", x), *both, *given

    x = ones().tril()
    torch.testing.assert_close(TRACERS[tracer](function, ones())(x), function(x))


@tracers
def test_a_call_that_takes_a_struct_is_traced_or_refused(tracer: str) -> None:
    target = ones().long()[0, :1]
    letter = every_kind.Letter(target.data_ptr(), 9, 1)
    try:
        traced = TRACERS[tracer](lambda x: kinds.send(letter) or x + 1, ones())
    except RuntimeError as error:
        assert "cannot record" in str(error)
    else:
        target.zero_()
        traced(ones())
        assert target.item() == 9


@torch.library.custom_op("kernsmith_tests::double", mutates_args=())
def double_operator(x: torch.Tensor) -> torch.Tensor:
    return double(x)


double_operator.register_fake(torch.empty_like)


@tracers
def test_a_custom_operator_around_a_call_is_traced(tracer: str) -> None:
    traced = TRACERS[tracer](lambda x: double_operator(x) + x, ones())
    assert (traced(ones() * 5) == 15).all()


@each(*TAKE_OUT, PACK, TEMPLATE)
def test_torch_compile_runs_the_call(kind: Kind) -> None:
    def function(x: Any) -> Any:
        return kind.call(x + 1).reshape(x.shape) + x

    torch.compiler.reset()
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    for x in (ones(), ones().tril() * 3):
        assert torch.equal(compiled(x), function(x))
    with pytest.raises(RuntimeError, match="has no gradient"):
        compiled(ones(requires_grad=True)).sum().backward()


def test_a_fake_tensor_reaches_no_kernel() -> None:
    with FakeTensorMode():
        y = double(ones()[1:])
    assert isinstance(y, FakeTensor) and y.shape == (SIDE - 1, SIDE)


def test_modes_that_make_no_trace_do_not_stop_a_call() -> None:
    with FlopCounterMode(display=False), torch.device("cuda"):
        assert (double(ones()) == 2).all()
