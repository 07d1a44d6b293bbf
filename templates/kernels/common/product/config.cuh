// The compile-time description of a GEMM or convolution kernel. The generator derives a struct from
// `Config` for each instance, so that the kernel's mangled name is short.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cutlass/numeric_types.h>

#include <type_traits>

#include "params.h"

namespace ks::mm {

// This stands in for cuda::std::complex, whose special cases for infinities would triple the cost
// of a product.
struct alignas(8) Complex {
  float re;
  float im;
};

enum class Activation { kNone, kRelu, kGelu, kSilu };

// An operand of this type is the high or the low byte of an i16, and each launch says which.
struct EitherByte {};

// The tensor cores keep only about 14 bits of a sum of e4m3, so a sum of ones stops growing at
// 16,384. The main loops therefore "promote": they add short partial sums into f32 registers. An
// operand of this type opts out of that.
struct FastE4m3 : cutlass::float_e4m3_t {};

template <class Element>
constexpr bool kIsPromoted = std::is_same_v<Element, cutlass::float_e4m3_t>;

// This gives the type by which CUTLASS's atoms know an element.
template <class Element>
using AtomElement =
    std::conditional_t<std::is_same_v<Element, FastE4m3>, cutlass::float_e4m3_t, Element>;

template <class A, class B, class Total, class Out, Activation Function = Activation::kNone>
struct Types {
  using ElementA = A;
  using ElementB = B;
  using Sum = Total;
  using Output = Out;
  // The epilogue computes in this type. A sum of 8-bit integers stays an integer only if the output
  // is an i32, and is otherwise scaled as a float.
  using Value = std::conditional_t<std::is_same_v<Sum, std::int32_t> && !std::is_same_v<Out, Sum>,
                                   float, Sum>;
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
  // An i16 operand is split into two planes, one of its high bytes and one of its low bytes. A
  // fused kernel loads both planes into each stage.
  static constexpr bool kIsFused = std::is_same_v<typename Elements::ElementA, std::int16_t>;
  static constexpr int kPlanes = kIsFused ? 2 : 1;
  static constexpr int kPlaneBytes = (M + N) * kSliceBytes;
  static constexpr int kStageBytes = kPlanes * kPlaneBytes;
  // The tensor cores add into `kSets` accumulators for each sum. A fused kernel has three, one for
  // each power of 256 in terms.cuh.
  using Accumulator = std::conditional_t<std::is_integral_v<typename Elements::Sum>, std::int32_t,
                                         typename Elements::Sum>;
  static constexpr int kSets = kIsFused ? 3 : 1;
};

}  // namespace ks::mm
