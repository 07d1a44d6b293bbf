// cuBLASLt's suggestions for a problem.
#pragma once

#include <cublasLt.h>

#include <vector>

#include "gemms.h"
#include "problem.h"

inline cudaDataType cuda_type(int dtype) {
  switch (dtype) {
    case KS_F16:
      return CUDA_R_16F;
    case KS_BF16:
      return CUDA_R_16BF;
    case KS_E4M3:
      return CUDA_R_8F_E4M3;
    case KS_F64:
      return CUDA_R_64F;
    case KS_CF32:
      return CUDA_C_32F;
    case KS_I8:
      return CUDA_R_8I;
    case KS_I32:
      return CUDA_R_32I;
    default:
      return CUDA_R_32F;
  }
}

// It is column-major, so it computes the transposed product: B first.
inline std::vector<Gemm> cublaslt(const Problem& problem, std::size_t workspace_bytes) {
  static const cublasLtHandle_t handle = [] {
    cublasLtHandle_t created;
    REQUIRE_OK(cublasLtCreate(&created));
    return created;
  }();
  const int dtype = problem.dtype;
  const int scale = dtype == KS_I8 ? KS_I32 : dtype == KS_F64 || dtype == KS_CF32 ? dtype : KS_F32;
  const cublasComputeType_t compute = dtype == KS_I8    ? CUBLAS_COMPUTE_32I
                                      : dtype == KS_F64 ? CUBLAS_COMPUTE_64F
                                      : problem.is_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                        : CUBLAS_COMPUTE_32F;
  cublasLtMatmulDesc_t operation;
  REQUIRE_OK(cublasLtMatmulDescCreate(&operation, compute, cuda_type(scale)));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    REQUIRE_OK(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, problem.b_is_row ? CUBLAS_OP_N : CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_TRANSB, problem.a_is_row ? CUBLAS_OP_N : CUBLAS_OP_T);
  if (problem.has_relu) set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU);
  if (problem.accumulates_fast) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
  const auto layout = [&](int type, int rows, int columns, bool is_row) {
    cublasLtMatrixLayout_t created;
    const int inner = is_row ? columns : rows, outer = is_row ? rows : columns;
    REQUIRE_OK(cublasLtMatrixLayoutCreate(&created, cuda_type(type), inner, outer, inner));
    const auto describe = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
      REQUIRE_OK(cublasLtMatrixLayoutSetAttribute(created, attribute, &value, sizeof value));
    };
    if (problem.batch > 1) {
      describe(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, problem.batch);
      describe(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, std::int64_t{rows} * columns);
    }
    return created;
  };
  const auto a = layout(dtype, problem.m, problem.k, problem.a_is_row);
  const auto b = layout(dtype, problem.k, problem.n, problem.b_is_row);
  const auto out = layout(problem.out_dtype, problem.m, problem.n, true);

  cublasLtMatmulPreference_t preference;
  REQUIRE_OK(cublasLtMatmulPreferenceCreate(&preference));
  REQUIRE_OK(cublasLtMatmulPreferenceSetAttribute(preference,
                                                  CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                  &workspace_bytes, sizeof workspace_bytes));
  cublasLtMatmulHeuristicResult_t suggestions[8];
  int count = 0;
  // It refuses some layouts, which leaves no suggestion.
  cublasLtMatmulAlgoGetHeuristic(handle, operation, b, a, out, out, preference, 8, suggestions,
                                 &count);
  std::vector<Gemm> gemms;
  for (int index = 0; index < count; ++index) {
    gemms.push_back([=, algorithm = suggestions[index].algo](const Matrices& at) {
      const int integer = 1;
      const float single[2] = {1};
      const double wide = 1, zero = 0;
      const void* one = scale == KS_I32 ? (void*)&integer : scale == KS_F64 ? (void*)&wide : single;
      REQUIRE_OK(cublasLtMatmul(handle, operation, one, at.b, b, at.a, a, &zero, at.out, out,
                                at.out, out, &algorithm, at.workspace, at.workspace_bytes,
                                at.stream));
    });
  }
  return gemms;
}
