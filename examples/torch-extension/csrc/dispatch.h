// Turns run-time values into template arguments. Trimming the instances does not change this file.
#pragma once

#include "softmax.h"

enum class Dtype { kHalf, kBfloat16, kFloat };

constexpr int kMostColumns = 2048;

template <typename T, int kWidth>
void switch_causal(bool is_causal, const SoftmaxParams& params, cudaStream_t stream) {
  if (is_causal) return run_softmax<T, kWidth, true>(params, stream);
  run_softmax<T, kWidth, false>(params, stream);
}

template <typename T>
void switch_width(bool is_causal, const SoftmaxParams& params, cudaStream_t stream) {
  if (params.columns <= 128) return switch_causal<T, 128>(is_causal, params, stream);
  if (params.columns <= 512) return switch_causal<T, 512>(is_causal, params, stream);
  switch_causal<T, kMostColumns>(is_causal, params, stream);
}

inline void dispatch(Dtype dtype, bool is_causal, const SoftmaxParams& params,
                     cudaStream_t stream) {
  switch (dtype) {
    case Dtype::kHalf:
      return switch_width<__half>(is_causal, params, stream);
    case Dtype::kBfloat16:
      return switch_width<__nv_bfloat16>(is_causal, params, stream);
    case Dtype::kFloat:
      return switch_width<float>(is_causal, params, stream);
  }
}
