"""The gather family, against PyTorch."""

import random

import jax
import pytest
import torch
from layouts import restrided
from network import Error, rows, rows_scatter


def table(*shape, dtype=torch.float):
    return torch.randint(1, 100, shape, device="cuda").to(dtype)


def indices(*values):
    return torch.tensor(values, device="cuda")


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.int64], ids=str)
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((5000, 576), 0),
        ((30, 1001), 0),
        ((99,), 0),
        ((4, 300, 33), 1),
        ((6, 5, 70), -1),
        ((40, 0), 0),
    ],
)
def test_both_directions_match_pytorch(dtype, shape, axis):
    rng, x = random.Random(str(shape)), table(*shape, dtype=dtype)
    index = torch.randperm(shape[axis], device="cuda")[:30]
    expected = x.index_select(axis, index)
    assert torch.equal(rows(x, index, axis), expected)
    assert torch.equal(
        rows(restrided(rng, x), index.int().view(5, 6), axis), expected.unflatten(axis, (5, 6))
    )
    written = rows_scatter(expected, index, axis, out=torch.zeros_like(x))
    assert torch.equal(written, torch.zeros_like(x).index_copy(axis, index, expected))


def test_a_flag_is_set_by_a_bad_index_and_never_cleared():
    x = table(4, 8)
    for _ in range(3):
        # The allocator then has dirty memory to give.
        torch.ones((), dtype=torch.int, device="cuda")
        assert rows(x, indices(3, 0), error=True)[1] == 0
    got, flag = rows(x, indices(1, 4, -1), error=True)
    assert flag == 1 and torch.equal(got[0], x[1]) and not got[1:].any()
    rows(x, indices(0), error=flag)
    assert flag == 1


def test_a_scatter_needs_its_table():
    with pytest.raises(Error, match="needs that tensor"):
        rows_scatter(table(2, 8), indices(0, 1))


@pytest.mark.huge
def test_a_table_of_over_2_to_the_32_bytes():
    x = torch.zeros(5 << 20, 1024, dtype=torch.uint8, device="cuda")
    index, values = indices(len(x) - 1, 7), table(2, 1024, dtype=torch.uint8)
    rows_scatter(values, index, out=x)
    assert torch.equal(x[index], values) and torch.equal(rows(x, index), values)


@pytest.mark.huge
@pytest.mark.parametrize("shape", [(5 << 20, 1001), (2, (1 << 31) + 5)], ids=str)
def test_rows_of_over_2_to_the_32_elements_in_all(shape):
    x = torch.empty(shape, dtype=torch.uint8, device="cuda").random_()
    index = torch.randperm(len(x), device="cuda")
    got = rows(x, index)
    assert torch.equal(got, x[index])
    assert torch.equal(rows_scatter(got, index, out=torch.zeros_like(x)), x)


@pytest.mark.pooled
def test_a_trace_keeps_the_rows_that_a_scatter_leaves():
    def step(cache, embeddings, tokens, positions):
        found, flag = rows(embeddings, tokens, error=True)
        return rows_scatter(found, positions, out=cache), flag

    tensors = table(9, 16), table(50, 16), indices(7, 49).int(), indices(3, 4).int()
    expected = tensors[0].index_copy(0, tensors[3].long(), tensors[1][tensors[2]])
    got, flag = jax.jit(step)(*map(jax.numpy.from_dlpack, tensors))
    assert torch.equal(torch.from_dlpack(got), expected) and flag == 0
    got, flag = torch.compile(step, backend="aot_eager", fullgraph=True, dynamic=True)(*tensors)
    assert torch.equal(got, expected) and torch.equal(tensors[0], expected) and flag == 0
