// A generated library called `gemms`, as a contender.
#pragma once

#include "gemms.h"
#include "problem.h"

struct Matrix {
  std::int64_t shape[2], strides[2];

  Matrix(int rows, int columns, bool is_row)
      : shape{rows, columns}, strides{is_row ? columns : 1, is_row ? 1 : rows} {}
  ks_tensor at(const void* data, int dtype) const {
    return ks_view(data, dtype, 0, 2, shape, strides);
  }
};

inline Gemm ours(const Problem& problem, decltype(&gemms_matmul) kernel = gemms_matmul,
                 int op = GEMMS_OP_MUL) {
  const Matrix a(problem.m, problem.k, problem.a_is_row), b(problem.k, problem.n, problem.b_is_row);
  return [=, out = Matrix(problem.m, problem.n, true)](const Matrices& at) {
    const ks_tensor tensors[] = {out.at(at.out, problem.out_dtype), a.at(at.a, problem.dtype),
                                 b.at(at.b, problem.dtype)};
    if (kernel(op, GEMMS_ACTIVATION_NONE, tensors, tensors + 1, tensors + 2, nullptr, nullptr,
               nullptr, nullptr, at.workspace, at.workspace_bytes, nullptr) != KS_OK) {
      std::puts(gemms_last_error());
      std::exit(1);
    }
  };
}
