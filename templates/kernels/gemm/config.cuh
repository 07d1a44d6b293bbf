// What an instance is made of. Each derives from a Config, and so has a short name.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cutlass/numeric_types.h>

#include <type_traits>

#include "params.h"

namespace ks::mm {

// Without the library's special cases for infinities, which would triple a product's cost.
struct alignas(8) Complex {
  float re;
  float im;
};

enum class Activation { kNone, kRelu, kGelu, kSilu };

template <class A, class B, class Accumulator, class Out, Activation Function = Activation::kNone>
struct Types {
  using ElementA = A;
  using ElementB = B;
  using Sum = Accumulator;
  using Output = Out;
  // Integers stay exact only on their way to an i32.
  using Value =
      std::conditional_t<std::is_integral_v<Sum> && !std::is_same_v<Out, Sum>, float, Sum>;
  using Bias = std::conditional_t<sizeof(Out) == 1, Value, Out>;
  static constexpr Activation kActivation = Function;
};

// A transposed operand is contiguous along M or N instead of K.
template <class Elements, int M, int N, int Stages, int Cluster = 1, bool TransposedA = false,
          bool TransposedB = false>
struct Config : Elements {
  static constexpr int kM = M;
  static constexpr int kN = N;
  static constexpr int kStages = Stages;
  static constexpr int kCluster = Cluster;
  static constexpr bool kTransposedA = TransposedA;
  static constexpr bool kTransposedB = TransposedB;
  static constexpr int kStageBytes = (M + N) * kSliceBytes;
};

}  // namespace ks::mm
