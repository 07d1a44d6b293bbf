// The epilogue's arithmetic. Each step rounds as written, so that a requantised result is
// reproducible on a host.
#pragma once

#include "config.cuh"

namespace ks::mm {

template <class T>
KS_DEVICE T multiply(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return std::make_unsigned_t<T>(a) * std::make_unsigned_t<T>(b);
  } else if constexpr (std::is_same_v<T, Complex>) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  } else if constexpr (std::is_same_v<T, float>) {
    return __fmul_rn(a, b);
  } else {
    return a * b;
  }
}

template <class T>
KS_DEVICE T add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return std::make_unsigned_t<T>(a) + std::make_unsigned_t<T>(b);
  } else if constexpr (std::is_same_v<T, Complex>) {
    return {a.re + b.re, a.im + b.im};
  } else {
    return a + b;
  }
}

template <class T>
KS_DEVICE T multiply_add(T a, T b, T c) {
  if constexpr (std::is_integral_v<T>) {
    return add(multiply(a, b), c);
  } else if constexpr (std::is_same_v<T, Complex>) {
    return {fmaf(-a.im, b.im, fmaf(a.re, b.re, c.re)), fmaf(a.im, b.re, fmaf(a.re, b.im, c.im))};
  } else {
    return ::fma(a, b, c);
  }
}

template <class T>
KS_DEVICE bool is_zero(T value) {
  if constexpr (std::is_same_v<T, Complex>) {
    return value.re == 0 && value.im == 0;
  } else {
    return value == 0;
  }
}

template <class T>
struct alignas(2 * sizeof(T)) Pair {
  T first;
  T second;
};

// Converts two values to the output's dtype. Floats round to the nearest even. 8-bit types and i16
// saturate, and a NaN becomes the integer 0.
template <class Out, class Value>
KS_DEVICE Pair<Out> narrow(Value first, Value second) {
  const auto as_pair = [](auto both) { return *reinterpret_cast<const Pair<Out>*>(&both); };
  if constexpr (std::is_same_v<Out, Value>) {
    return {first, second};
  } else if constexpr (std::is_same_v<Out, __half>) {
    return as_pair(__floats2half2_rn(first, second));
  } else if constexpr (std::is_same_v<Out, __nv_bfloat16>) {
    return as_pair(__floats2bfloat162_rn(first, second));
  } else if constexpr (std::is_same_v<Out, __nv_fp8_e4m3>) {
    return as_pair(__nv_fp8x2_e4m3(make_float2(first, second)));
  } else if constexpr (std::is_same_v<Out, std::int16_t>) {
    const auto saturate = [](Value value) {
      return static_cast<Out>(value < -32768 ? -32768 : value > 32767 ? 32767 : value);
    };
    return {saturate(first), saturate(second)};
  } else {
#ifdef __CUDA_ARCH__
    // One instruction saturates and packs both.
    const int low = __float2int_rn(first), high = __float2int_rn(second);
    std::uint32_t both;
    if constexpr (std::is_signed_v<Out>) {
      asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, 0;" : "=r"(both) : "r"(high), "r"(low));
    } else {
      asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(both) : "r"(high), "r"(low));
    }
    return as_pair(std::uint16_t(both));
#else
    constexpr int kLowest = std::is_signed_v<Out> ? -128 : 0;
    const auto saturate = [](float value) {
      return static_cast<Out>(min(max(__float2int_rn(value), kLowest), kLowest + 255));
    };
    return {saturate(first), saturate(second)};
#endif
  }
}

}  // namespace ks::mm
