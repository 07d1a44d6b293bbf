// The pool family's operations, on `Length` channels at a time.
#pragma once

#include <cuda/std/limits>

#include "../common/elements/math.cuh"
#include "../common/elements/widening.cuh"

namespace ks::pooling {

template <class T, int Length>
struct Max {
  using Chunk = ew::Chunk<sizeof(T), Length>;
  using Value = ew::Arithmetic<T>;
  using State = Chunk;

  // A tap in the padding has this value.
  static KS_DEVICE Chunk padding() {
    using Limits = cuda::std::numeric_limits<Value>;
    Value values[Length];
    KS_UNROLL
    for (Value& value : values)
      value = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    return ew::narrow<T>(values);
  }

  static KS_DEVICE State of(const Chunk& tap) { return tap; }

  static KS_DEVICE void combine(State& state, const State& other) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) < 4 && Length > 1) {
      KS_UNROLL
      for (int at = 0; at < Chunk::kWords; ++at)
        state.words[at] = of_words(state.words[at], other.words[at]);
    } else
#endif
    {
      Value values[Length], others[Length];
      ew::widen<T>(state, values);
      ew::widen<T>(other, others);
      KS_UNROLL
      for (int at = 0; at < Length; ++at) values[at] = math::max(values[at], others[at]);
      state = ew::narrow<T>(values);
    }
  }

  static KS_DEVICE Chunk finish(const State& state, int) { return state; }

#if __CUDA_ARCH__ >= 800
  static KS_DEVICE std::uint32_t of_words(std::uint32_t a, std::uint32_t b) {
    if constexpr (!std::is_integral_v<T>) {
      using Pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
      return ew::reinterpret<std::uint32_t>(
          __hmax2_nan(ew::reinterpret<Pair>(a), ew::reinterpret<Pair>(b)));
    } else if constexpr (sizeof(T) == 2) {
      return std::is_signed_v<T> ? __vmaxs2(a, b) : __vmaxu2(a, b);
    } else {
      return std::is_signed_v<T> ? __vmaxs4(a, b) : __vmaxu4(a, b);
    }
  }
#endif
};

template <class T, int Length>
struct Average {
  using Chunk = ew::Chunk<sizeof(T), Length>;
  using Value = ew::Arithmetic<T>;
  struct State {
    Value sums[Length];
  };

  static KS_DEVICE Chunk padding() { return {}; }

  static KS_DEVICE State of(const Chunk& tap) {
    State state;
    ew::widen<T>(tap, state.sums);
    return state;
  }

  static KS_DEVICE void combine(State& state, const State& other) {
    KS_UNROLL
    for (int at = 0; at < Length; ++at) state.sums[at] += other.sums[at];
  }

  // A product with the reciprocal is off by an ulp, which only a 16-bit result hides.
  static KS_DEVICE Chunk finish(State state, int count) {
    const Value divisor = count;
#ifdef __CUDA_ARCH__
    const Value reciprocal = __fdividef(1, divisor);
#else
    const Value reciprocal = 1 / divisor;
#endif
    KS_UNROLL
    for (Value& sum : state.sums) sum = sizeof(T) == 2 ? sum * reciprocal : sum / divisor;
    return ew::narrow<T>(state.sums);
  }
};

}  // namespace ks::pooling
