// A generated library called `gemms`, as a contender.
#pragma once

#include "gemms.h"
#include "problem.h"

struct Matrix {
  std::int64_t shape[3], strides[3];

  Matrix(int rows, int columns, bool is_row, int batch = 1)
      : shape{batch, rows, columns},
        strides{std::int64_t{rows} * columns, is_row ? columns : 1, is_row ? 1 : rows} {}
  ks_tensor at(const void* data, int dtype) const {
    const int first = shape[0] == 1;
    return ks_view(data, dtype, 0, 3 - first, shape + first, strides + first);
  }
};

inline Gemm ours(const Problem& problem, decltype(&gemms_matmul) kernel = gemms_matmul,
                 int op = GEMMS_OP_MUL) {
  const Matrix a(problem.m, problem.k, problem.a_is_row, problem.batch),
      b(problem.k, problem.n, problem.b_is_row, problem.batch);
  return [=, out = Matrix(problem.m, problem.n, true, problem.batch)](const Matrices& at) {
    const ks_tensor tensors[] = {out.at(at.out, problem.out_dtype), a.at(at.a, problem.dtype),
                                 b.at(at.b, problem.dtype)};
    if (kernel(op, GEMMS_ACTIVATION_NONE, tensors, tensors + 1, tensors + 2, nullptr, nullptr,
               nullptr, nullptr, at.workspace, at.workspace_bytes, at.stream) != KS_OK) {
      std::puts(gemms_last_error());
      std::exit(1);
    }
  };
}
