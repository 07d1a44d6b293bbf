"""The library makes ordinary calls on PyTorch's tensors by itself, and no argument can harm it."""

import gc
import inspect
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import calls
import kinds
import pytest
import scanning
import shapes
import torch
from kernsmith_kernels import elementwise
from operator_cases import FUNCTIONAL, cases


def make(*shape):
    return torch.randint(-4, 5, shape, device="cuda").float()


@cases(*FUNCTIONAL)
def test_the_module_gives_the_same_result_when_it_prepares_the_call(case):
    function, *tensors = case(make, 6)
    with torch.autograd.forward_ad.dual_level():
        prepared = function(*tensors)
    torch.testing.assert_close(function(*tensors), prepared, rtol=0, atol=0)


def test_an_ordinary_call_runs_only_its_own_python_function():
    x, frames = make(4, 4), []
    elementwise("mul", x, x)
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame.f_code.co_name))
    elementwise("mul", x, 2.5, out=x), scanning.scan("sum", x), shapes.sum_pairs(x, x[0])
    sys.setprofile(None)
    assert set(frames) == {"elementwise", "scan", "sum_pairs", "is_dynamo_compiling"}


def test_a_template_reads_like_a_function():
    x = torch.randn(37, 300, device="cuda")
    expected = torch.nn.functional.rms_norm(x, [300], eps=1e-5)
    torch.testing.assert_close(calls.rms_norm(x, eps=1e-5), expected)
    with pytest.raises(calls.Error, match=r"`out` has shape \[300, 37\]"):
        calls.rms_norm(x, 1e-5, out=x.T.contiguous())


def test_tensors_whose_memory_is_not_their_values_are_refused():
    x = make(2, 2)
    nested = torch.nested.nested_tensor([x, x])
    zeros = torch._efficientzerotensor(2, 2, device="cuda")
    for tensor in (torch._neg_view(x), x.to_sparse_csr(), nested, zeros, x.to("meta")):
        with pytest.raises(shapes.Error, match="`x`"):
            shapes.transpose(tensor)
    for transform in (torch.func.vmap, torch.func.functionalize):
        with pytest.raises(shapes.Error, match="plain tensor"):
            transform(lambda x: shapes.transpose(x[1:]))(make(2, 2, 2))


def test_the_binding_finds_a_tensors_dispatch_keys():
    table = shapes._TORCH_TABLE
    assert table.keys_word and table.usual_keys == torch._C._dispatch_keys(make(1)).raw_repr()


@pytest.mark.huge
def test_a_million_calls_leak_nothing():
    x, out, wrong = make(2, 2), make(2, 2), make(3)

    def measure(rounds):
        for index in range(rounds):
            elementwise("mul", x, x), elementwise("add", x, 1000.5, out=out, alpha=index)
            scanning.scan("sum", x, total=True, dtype=torch.float32), shapes.sum_pairs(x, x[0])
            if index % 50 == 0:
                with pytest.raises(shapes.Error):
                    shapes.sum_pairs(x, wrong)
        gc.collect()
        references = [*map(sys.getrefcount, (x, out, wrong, torch.float32, torch.Tensor))]
        return references, torch.cuda.memory_allocated(), sys.getallocatedblocks()

    before, after = measure(1000), measure(250_000)
    assert before[:2] == after[:2] and after[2] - before[2] < 500


@pytest.mark.huge
def test_many_threads_each_get_their_own_results():
    def count(index):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.zeros(2 + index, 3, device="cuda")
            for _ in range(500):
                x = shapes.transpose(elementwise("add", x, index))
            return scanning.scan("sum", x.reshape(-1))[-1].item()

    with ThreadPoolExecutor(16) as pool:
        assert [*pool.map(count, range(16))] == [500 * it * (2 + it) * 3 for it in range(16)]


class Hostile:
    def __bool__(self):
        raise ValueError("it has no truth")

    __hash__ = None


def test_any_wrong_argument_is_an_exception_that_names_it():
    x = make(4, 3)
    wrong = [None, "f32", b"", [], (0, 0, 0, (), ()), {}, object(), Hostile(), 2**70, -1, 1.5, 1j]
    wrong += [True, torch.float16, x.T, x.double(), make(7), make(*[1] * 9), x[0, 0], x[:0]]
    valid = [
        (elementwise, dict(op="add", a=x, b=x)),
        (scanning.scan, dict(op="sum", x=x)),
        (shapes.sum_pairs, dict(x=x, weights=x[0])),
        (shapes.accumulate, dict(total=make(3), x=x, scale=1.0)),
        (kinds.fill, dict(out=make(3), value=1.0, n=3)),
    ]
    for function, arguments in valid:
        names = [it for it in inspect.signature(function).parameters if it != "stream"]
        # Where two arguments disagree, the message may name either, or the kernel that is missing.
        causes = [*(f"`{name}`" for name in names), "was not built", "at least one"]
        causes += ["this operation on"]
        rng = random.Random(0)
        mistakes = [{name: value} for name in names for value in wrong]
        mistakes += [{it: rng.choice(wrong) for it in rng.sample(names, 2)} for _ in range(200)]
        for mistake in mistakes:
            try:
                function(**{**arguments, **mistake})
            except (TypeError, ValueError, RuntimeError) as error:
                assert any(it in str(error) for it in causes), (function, [*mistake], error)
    assert torch.equal(elementwise("add", x, 1), x + 1)
