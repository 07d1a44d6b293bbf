"""Every kernel is a PyTorch operator, and the module's functions can be compiled and traced."""

import os
import subprocess
import sys

import casting
import pytest
import scanning
import shapes
import torch
from kernsmith_kernels import Error, elementwise
from operator_cases import FUNCTIONAL, ONLY_FOR_PYTORCH, cases
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

pytestmark = [pytest.mark.huge, pytest.mark.filterwarnings("ignore")]
every_case = cases(*FUNCTIONAL, *ONLY_FOR_PYTORCH)
LIBRARIES = (
    "kernsmith_kernels",
    "reducing",
    "scanning",
    "products",
    "filters",
    "shapes",
    "kinds",
    "casting",
)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.manual_seed(0)
    torch.compiler.reset()


def make(*shape):
    return torch.randint(-4, 5, shape, device="cuda").float()


def assert_same_as_eager(traced, case, rows):
    function, *tensors = case(make, rows)
    copies = [it.clone() for it in tensors]
    expected = function(*tensors)
    torch.testing.assert_close((traced(*copies), copies), (expected, tensors), rtol=0, atol=0)


def run_python(code, *flags):
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(shapes.__file__)}
    return subprocess.check_output([sys.executable, *flags, "-c", code], env=environment, text=True)


class Watcher(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace in LIBRARIES and "allocate" not in operator.name():
            self.calls.append((operator, args, kwargs))
        return operator(*args, **kwargs)


@every_case
def test_opcheck(case):
    function, *tensors = case(make, 6)
    with Watcher() as watcher:
        function(*tensors)
    [call] = watcher.calls
    assert set(torch.library.opcheck(*call).values()) == {"SUCCESS"}


@every_case
def test_three_batch_sizes_compile_once(case):
    counter = CompileCounterWithBackend("inductor")
    function, *_ = case(make, 6)
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend=counter)
    for rows in (6, 11, 33):
        assert_same_as_eager(compiled, case, rows)
    assert counter.frame_count == 1


def test_any_of_eight_inputs_may_be_a_scalar_in_a_compiled_call():
    def function(weight, gradient, frozen):
        return casting.momentum(weight, 0.1, gradient, frozen, 0.5, 0.25, 2, 3)

    tensors = make(6, 5), make(5).bfloat16(), make(6, 1) > 0
    compiled = torch.compile(function, fullgraph=True)
    torch.testing.assert_close(compiled(*tensors), function(*tensors), rtol=0, atol=0)


@cases(*FUNCTIONAL)
def test_a_compiled_call_is_replayed_from_a_cuda_graph(case):
    function, *_ = case(make, 6)
    compiled = torch.compile(function, fullgraph=True, mode="reduce-overhead")
    torch._dynamo.utils.counters.clear()
    for _ in range(4):
        assert_same_as_eager(compiled, case, 6)
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]


@every_case
@pytest.mark.parametrize("strict", [False, True])
def test_export(case, strict):
    function, *tensors = case(make, 6)

    class Model(torch.nn.Module):
        def forward(self, *tensors):
            return function(*tensors)

    sizes = tuple({0: torch.export.Dim.AUTO} for _ in tensors)
    program = torch.export.export(Model(), tuple(tensors), dynamic_shapes=(sizes,), strict=strict)
    assert_same_as_eager(program.module(), case, 11)


@every_case
@pytest.mark.parametrize("mode", ["real", "fake", "symbolic"])
def test_make_fx(case, mode):
    function, *tensors = case(make, 6)
    traced = make_fx(function, tracing_mode=mode)(*tensors)
    assert_same_as_eager(traced, case, 11 if mode == "symbolic" else 6)


def test_the_schemas_say_what_is_written():
    transpose, binary = torch.ops.shapes.transpose, torch.ops.kernsmith_kernels.elementwise
    assert str(transpose.default._schema) == (
        "shapes::transpose(Tensor x, ScalarType? dtype=None) -> Tensor"
    )
    written = [it.name for it in torch.ops.kinds.sum.default._schema.arguments if it.is_write]
    assert written == ["total"] and not hasattr(torch.ops.kinds, "send")
    x, out = make(3), make(3)
    assert torch.equal(binary("mul", x, x), x * x) and torch.equal(binary("mul", 2, x), 2 * x)
    assert binary("mul", x, 3, out=out) is None and torch.equal(out, 3 * x) and out._version == 1
    with pytest.raises(TypeError, match="needs `out`"):
        binary.out("mul", x, x)


def test_an_extent_without_a_formula_is_fixed_by_the_trace():
    compiled = torch.compile(lambda n: shapes.count_up(n) + 1, fullgraph=True, dynamic=True)
    assert [compiled(n).tolist() for n in (2, 3, 9)] == [[1, 2], [1, 2, 3], [1, 2, 3, 4]]


def test_a_result_whose_size_depends_on_the_data_compiles():
    def function(x):
        return scanning.compact("select", x, x > 0) * 2

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        compiled = torch.compile(function, fullgraph=True)
        for x in (make(20), make(20)):
            assert torch.equal(compiled(x), x[x > 0] * 2)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_registered_gradient_serves_the_plain_function(compiled):
    torch.library.register_autograd(
        "shapes::transpose", lambda _, gradient: shapes.transpose(gradient.contiguous())
    )

    def loss(x, weights):
        return (shapes.transpose(x) * weights).sum()

    x, weights = make(3, 5).requires_grad_(), make(5, 3)
    (torch.compile(loss, fullgraph=True) if compiled else loss)(x, weights).backward()
    assert torch.equal(x.grad, weights.T)


def doubled_into_a_buffer(x):
    total = torch.zeros_like(x[0])
    shapes.accumulate(total, x, 2.0)
    return total


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: elementwise("mul", x, 2),
        lambda x: torch.ops.kernsmith_kernels.elementwise("mul", x, 2),
        doubled_into_a_buffer,
    ],
)
def test_without_a_gradient_only_backward_raises(function, compiled):
    x = make(1, 3).requires_grad_()
    y = (torch.compile(function, fullgraph=True) if compiled else function)(x)
    assert torch.equal(y.reshape(1, 3), 2 * x)
    with pytest.raises(Error if function is not doubled_into_a_buffer else shapes.Error):
        (y.sum() + x.sum()).backward()


def test_a_call_that_no_operator_takes_breaks_the_graph():
    def function(x):
        return elementwise("mul", x + 1, 2, stream=0) + 1

    x = make(3)
    assert torch.equal(torch.compile(function)(x), 2 * x + 3)
    with pytest.raises(Error, match="cannot record .* no int as `stream`"):
        make_fx(function)(x)


@pytest.mark.parametrize("order", ["{define}; import shapes", "import shapes; {define}"])
def test_a_users_operator_of_the_same_name_wins(order):
    define = (
        "own = torch.library.custom_op('shapes::transpose', lambda x: shapes.transpose(x) + 1, "
        "mutates_args=(), schema='(Tensor x) -> Tensor')"
    )
    calls = "[own(x).item(), shapes.transpose(x.requires_grad_()).item()]"
    code = f"import torch; {order.format(define=define)}; x = torch.ones(1, 1, device='cuda')"
    assert run_python(f"{code}; print({calls})") == "[2.0, 1.0]\n"


@pytest.mark.parametrize(
    "imports",
    [
        "import shapes, sys; assert 'torch' not in sys.modules; import torch",
        "import torch, shapes, importlib; importlib.reload(shapes)",
    ],
)
def test_either_import_may_come_first(imports):
    call = "print(torch.ops.shapes.transpose(torch.ones(1, 2, device='cuda')).tolist())"
    assert run_python(f"{imports}; {call}", "-Werror::UserWarning") == "[[1.0], [1.0]]\n"
