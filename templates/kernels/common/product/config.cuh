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

// The high or the low byte of an i16, as each launch says.
struct EitherByte {};

// The tensor cores keep only about 14 bits of a sum of e4m3, so that one of ones stops at 16,384.
// The main loops therefore promote: they add short partial sums into f32 registers. An operand of
// this type opts out of that.
struct FastE4m3 : cutlass::float_e4m3_t {};

template <class Element>
constexpr bool kIsPromoted = std::is_same_v<Element, cutlass::float_e4m3_t>;

// The type that CUTLASS's atoms know an element by.
template <class Element>
using AtomElement =
    std::conditional_t<std::is_same_v<Element, FastE4m3>, cutlass::float_e4m3_t, Element>;

template <class A, class B, class Total, class Out, Activation Function = Activation::kNone>
struct Types {
  using ElementA = A;
  using ElementB = B;
  using Sum = Total;
  using Output = Out;
  // 8-bit integers stay exact only on their way to an i32.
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
  // An i16 lies in two planes, of high and of low bytes. A fused kernel loads both.
  static constexpr bool kIsFused = std::is_same_v<typename Elements::ElementA, std::int16_t>;
  static constexpr int kPlanes = kIsFused ? 2 : 1;
  static constexpr int kPlaneBytes = (M + N) * kSliceBytes;
  static constexpr int kStageBytes = kPlanes * kPlaneBytes;
  // What the tensor cores add to, and how many of those make a sum.
  using Accumulator = std::conditional_t<std::is_integral_v<typename Elements::Sum>, std::int32_t,
                                         typename Elements::Sum>;
  static constexpr int kSets = kIsFused ? 3 : 1;
};

}  // namespace ks::mm
