"""A call of each form, for the tests of operators, of torch.compile and of JAX.

A case takes a function that makes a tensor of some shape, and a number of rows. It gives the
function to test and its tensors, whose first has that many rows.
"""

import casting
import filters
import kinds
import products
import pytest
import reducing
import scanning
import shapes
from kernsmith_kernels import elementwise


def broadcast(make, rows):
    return lambda x, y: elementwise("add", x, y, alpha=2), make(rows, 1, 5), make(4, 1)


def scalar_first(make, rows):
    return lambda x: elementwise("lt", 0.5, x), make(rows, 5)


def scalar_second(make, rows):
    return lambda x: elementwise("mul", x.T, 3), make(rows, 5)


def cast(make, rows):
    return lambda x: casting.cast(x, dtype="int16"), make(rows, 5)


def mixed_with_two_outputs(make, rows):
    return lambda x: casting.quantize(x, 200.0), make(rows, 5)


def reduction(make, rows):
    return lambda x: reducing.reduce("sum", x, (0, -1), keepdims=True), make(rows, 4, 5)


def variance(make, rows):
    return lambda x: reducing.reduce("var", x, 1, correction=0), make(rows, 5)


def scan_with_total(make, rows):
    return lambda x: scanning.scan("sum", x, 0, exclusive=True, total=True), make(rows, 5)


def compaction(make, rows):
    return lambda x: scanning.compact("select", x, x > 0, capacity=9, indices=True), make(rows, 5)


def product(make, rows):
    def function(a, b, bias):
        return products.matmul(a, b.T, bias=bias, alpha=0.5)

    return function, make(rows, 8), make(12, 8), make(12)


def product_with_a_tensor_as_alpha(make, rows):
    return lambda a, b, s: products.matmul(a, b.T, alpha=s[0]), make(rows, 8), make(12, 8), make(1)


def convolution(make, rows):
    def function(x, w):
        return filters.conv(x, w, stride=(2, 1), padding=[(1, 0), 2])

    return function, make(rows, 9, 7, 4), make(8, 3, 3, 4)


def convolution_gradient(make, rows):
    def function(dy, w):
        return filters.conv_dgrad(dy, w, (dy.shape[0], 10, 4), stride=2, padding=1)

    return function, make(rows, 5, 8), make(8, 3, 4)


def template(make, rows):
    return lambda x: shapes.transpose(x), make(rows, 5)


def template_with_two_outputs(make, rows):
    return lambda x, weights: shapes.sum_pairs(x, weights), make(rows, 5), make(5)


FUNCTIONAL = [
    broadcast,
    scalar_first,
    scalar_second,
    cast,
    mixed_with_two_outputs,
    reduction,
    variance,
    scan_with_total,
    compaction,
    product,
    product_with_a_tensor_as_alpha,
    convolution,
    convolution_gradient,
    template,
    template_with_two_outputs,
]


def in_place(make, rows):
    return lambda x: elementwise("add", x, 1.5, out=x) * 2, make(rows, 5)


def into_a_view(make, rows):
    return lambda x, out: elementwise("mul", x, x, out=out[:, 1::2]), make(rows, 5), make(rows, 10)


def one_of_two_outputs(make, rows):
    return lambda x, out: scanning.scan("sum", x, out=out, total=True), make(rows, 5), make(rows, 5)


def compaction_into(make, rows):
    return lambda x, out: scanning.compact("select", x, x > 0, out=out), make(rows, 5), make(40)


def packing(make, rows):
    return lambda x: products.matmul_pack(x), make(rows, 5)


def template_that_changes_a_buffer(make, rows):
    return lambda x, total: shapes.accumulate(total, x, 0.5), make(rows, 3), make(3)


def template_with_lengths(make, rows):
    return lambda x: kinds.fill(x, 2.5, x.numel() - 1), make(rows, 5)


def template_with_one_output_given(make, rows):
    def function(x, weights, totals):
        return shapes.sum_pairs(x, weights, totals=totals)

    return function, make(rows, 5), make(5), make(rows).double()


ONLY_FOR_PYTORCH = [
    in_place,
    into_a_view,
    one_of_two_outputs,
    compaction_into,
    packing,
    template_that_changes_a_buffer,
    template_with_lengths,
    template_with_one_output_given,
]


def cases(*listed):
    return pytest.mark.parametrize("case", listed, ids=lambda case: case.__name__)
