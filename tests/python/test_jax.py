"""Kernels run inside JAX's computations."""

import jax
import jax.numpy as jnp
import kinds
import numpy as np
import pytest
import scanning
import shapes
import torch
from kernsmith_kernels import Error, elementwise
from operator_cases import FUNCTIONAL, cases

pytestmark = pytest.mark.huge


@pytest.fixture(autouse=True)
def with_64_bits():
    with jax.enable_x64():
        yield


def make(*shape):
    return np.random.default_rng(sum(shape)).integers(-4, 5, shape).astype("float32")


@cases(*FUNCTIONAL)
@pytest.mark.parametrize("is_jitted", [False, True])
def test_the_results_are_those_on_pytorchs_tensors(case, is_jitted):
    function, *arrays = case(make, 6)
    expected = function(*[torch.tensor(it, device="cuda") for it in arrays])
    found = (jax.jit(function) if is_jitted else function)(*map(jnp.asarray, arrays))
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(ours, theirs.cpu().numpy(), strict=True)


def test_a_call_takes_its_turn_among_slow_neighbours_and_has_a_workspace():
    @jax.jit
    def function(x):
        ones = jax.lax.fori_loop(0, 50, lambda _, y: jnp.cos(y - y), x)
        return scanning.scan("sum", ones) * 2

    for _ in range(3):
        assert np.array_equal(function(jnp.zeros(1 << 22, "float32")), 2 * np.arange(1, 1 + 2**22))


def test_a_written_buffer_is_returned_and_the_argument_stays():
    x, total = jnp.ones((2, 3), "float32"), jnp.arange(3, dtype="float32")
    before, after = jax.jit(lambda x, total: shapes.accumulate(total, x, 0.5))(x, total)
    assert (before.tolist(), after.tolist(), total.tolist()) == ([0, 1, 2], [1, 2, 3], [0, 1, 2])
    assert kinds.reverse(jnp.arange(3), 3).tolist() == [2, 1, 0]


def test_vmap_repeats_the_call_and_grad_raises():
    x = jnp.asarray(make(2, 3, 4))
    assert np.array_equal(jax.vmap(shapes.transpose)(x), x.swapaxes(1, 2))
    with pytest.raises(ValueError, match="cannot be differentiated"):
        jax.grad(lambda x: elementwise("mul", x, x).sum())(x)


def test_mistakes_are_named():
    x = jnp.ones((2, 3), "float32")
    with pytest.raises(shapes.Error, match=r"`weights` has shape \[2\], but \[cols,\] is \[3\]"):
        jax.jit(shapes.sum_pairs)(x, x[:, 0])
    with pytest.raises(TypeError, match="`scale` is traced"):
        jax.jit(shapes.accumulate)(x[0], x, 0.5)
    with pytest.raises(shapes.Error, match="`x` has the symbolic shape"):
        rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), "float32")
        jax.eval_shape(shapes.transpose, rows)
    with pytest.raises(Error, match="`stream`"):
        elementwise("mul", x, x, stream=0)
    with pytest.raises(scanning.Error, match="pass `capacity`"):
        scanning.compact("argwhere", x)
    with jax.enable_x64(False), pytest.raises(shapes.Error, match="jax_enable_x64"):
        shapes.sum_pairs(x, x[0])
    with pytest.raises(jax.errors.JaxRuntimeError, match="`x` has 3 elements"):
        kinds.reverse(jnp.arange(3), 4).block_until_ready()
