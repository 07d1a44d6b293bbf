// The compile-time description of a GEMM or convolution kernel. The generator derives a struct from
// `Config` for each instance, so that the kernel's mangled name is short.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cutlass/numeric_types.h>

#include <type_traits>

#include "activation.cuh"
#include "params.h"

namespace ks::mm {

// This stands in for cuda::std::complex, whose special cases for infinities would triple the cost
// of a product.
struct alignas(8) Complex {
  float re;
  float im;
};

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

template <class A, class B, class Total, class Out, class Function = activation::None>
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
  using Activation = Function;
};

// These dtypes are multiplied without tensor cores.
template <class Element>
constexpr bool kIsPlain = std::is_same_v<Element, float> || std::is_same_v<Element, Complex>;

// `Residents` blocks must fit in a multiprocessor's registers. A launch may use as few as
// `Narrowest` columns of the tile. An operand that is loaded across K is called transposed.
template <class Elements, int M, int N, int Stages, int Residents, int Cluster = 1,
          int Narrowest = N, Major LoadedA = kAlongK, Major LoadedB = kAlongK>
struct Config : Elements {
  static constexpr int kM = M;
  static constexpr int kN = N;
  static constexpr int kStages = Stages;
  static constexpr int kCluster = Cluster;
  static constexpr int kNarrowest = Narrowest;
  static constexpr int kResidents = Residents;
  static constexpr Major kLoadedA = LoadedA;
  static constexpr Major kLoadedB = LoadedB;
  // An i16 operand is split into two planes, one of its high bytes and one of its low bytes. A
  // fused kernel loads both planes into each stage.
  static constexpr bool kIsFused = std::is_same_v<typename Elements::ElementA, std::int16_t>;
  static constexpr int kPlanes = kIsFused ? 2 : 1;
  static constexpr int kPlaneBytes = (M + N) * kSliceBytes;
  static constexpr int kStageBytes = kPlanes * kPlaneBytes;
  // The tensor cores add into `kSets` accumulators for each sum. A fused kernel has three, one for
  // each power of 256 in terms.cuh. A complex sum has its real and its imaginary part.
  static constexpr bool kIsComplex = std::is_same_v<typename Elements::Sum, Complex>;
  using Accumulator =
      std::conditional_t<std::is_integral_v<typename Elements::Sum>, std::int32_t,
                         std::conditional_t<kIsComplex, float, typename Elements::Sum>>;
  static constexpr int kSets = kIsFused ? 3 : kIsComplex ? 2 : 1;
};

// Says whether the two warpgroups of a Hopper block take whole tiles in turn. The planner's
// `Target::takes_turns` must agree. Warpgroups that promote e4m3 sums share any tile that they can,
// since each must wait for its products, and the other then keeps the tensor cores busy.
template <class Config>
constexpr bool kHasTurns =
    (Config::kM * Config::kN == 128 * 128 || Config::kM * Config::kN == 128 * 192) &&
    !Config::kIsFused && sizeof(typename Config::Sum) == 4 &&
    !(kIsPromoted<typename Config::ElementA> && Config::kM > 64);

template <class Config>
constexpr bool kSplitsBytes =
    Config::kIsFused || std::is_same_v<typename Config::ElementA, EitherByte>;

// The tensor maps count in bytes, except for tf32, which TMA must see as floats to round it.
template <class Config>
constexpr int kSliceUnits =
    kSliceBytes / (std::is_same_v<typename Config::ElementA, cutlass::tfloat32_t> ? 4 : 1);

// Gives how many blocks, one above the other, share their loads of B.
template <class Config>
KS_DEVICE int count_pairs(const Params& params) {
  return Config::kCluster > 1 && params.pairs > 1 ? 2 : 1;
}

// Gives the ranks in its cluster of this block and its partner, as a mask.
KS_DEVICE std::uint16_t pair_mask() { return 3 << 2 * blockIdx.y; }

// A is side 0, and B side 1.
template <Major Loaded>
KS_DEVICE bool is_transposed(const Params& params, int side) {
  return Loaded == kEither ? params.transposed >> side & 1 : Loaded == kAcrossK;
}

// Calls `use` with whether a side is transposed, as a type, since wgmma needs a constant.
template <Major Loaded, class Use>
KS_DEVICE void with_layout(const Params& params, int side, Use use) {
  if constexpr (Loaded != kEither) {
    use(std::bool_constant<Loaded == kAcrossK>{});
  } else if (is_transposed<Loaded>(params, side)) {
    use(std::true_type{});
  } else {
    use(std::false_type{});
  }
}

template <int N>
using Width = std::integral_constant<int, N>;

// Calls `use` with the launch's width as a type, which it finds by bisection.
template <int Least, int Most, int Step, class Use>
KS_DEVICE void with_width(int width, Use use) {
  constexpr int kMiddle = (Least + Most) / 2 / Step * Step;
  if constexpr (Least == Most) {
    use(Width<Most>{});
  } else if (width <= kMiddle) {
    with_width<Least, kMiddle, Step>(width, use);
  } else {
    with_width<kMiddle + Step, Most, Step>(width, use);
  }
}

}  // namespace ks::mm
