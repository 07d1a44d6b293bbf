// One GEMM on random data, as each contender sees it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

#include "../require_ok.h"

struct Problem {
  int dtype;
  int out_dtype;
  int m, n, k;
  bool a_is_row = true;
  bool b_is_row = false;
  bool is_tf32 = false;
  bool accumulates_fast = false;
  int batch = 1;
  bool has_relu = false;
};

struct Matrices {
  void* a;
  void* b;
  void* out;
  void* workspace;
  std::size_t workspace_bytes;
  cudaStream_t stream = nullptr;
};

// Queues the product.
using Gemm = std::function<void(const Matrices&)>;

// CUTLASS's own kernels, for what cuBLASLt lacks.
Gemm cutlass_i4(const Problem& problem);
Gemm cutlass_b1_and(const Problem& problem);
Gemm cutlass_i8_with_fused_transposition(const Problem& problem);
