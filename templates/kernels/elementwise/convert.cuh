// The conversions behind `as`. Each is defined for every value, and rounds only once.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <math.h>

#include <cstdint>
#include <type_traits>

#include "../common/elements/chunk.cuh"

namespace ks::ew {

// These floats are narrower than f32, and are computed in f32.
template <class T>
constexpr bool kIsNarrowFloat =
    std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16> ||
    std::is_same_v<T, __nv_fp8_e4m3> || std::is_same_v<T, __nv_fp8_e5m2>;

// Rounds toward zero, and sets the last bit if that was inexact. A second rounding, to a narrower
// float, then gives what one rounding of `value` would.
KS_INLINE float round_to_odd(double value) {
  const float nearest = static_cast<float>(value);
  const double widened = nearest;
  const std::uint32_t toward_zero =
      reinterpret<std::uint32_t>(nearest) - (fabs(widened) > fabs(value));
  return reinterpret<float>(toward_zero | (widened != value));
}

// Works like the above. An integer that a double cannot hold first loses its low bits in that way.
template <class Integer>
KS_INLINE float round_to_odd(Integer value) {
  if constexpr (sizeof(Integer) == 8) {
    constexpr Integer kLowBits = 0x7ff;
    const Integer high = value >> 53;
    const bool is_long = high != 0 && !(std::is_signed_v<Integer> && high == Integer(-1));
    if (is_long && (value & kLowBits) != 0) value = (value & ~kLowBits) | (kLowBits + 1);
  }
  return round_to_odd(static_cast<double>(value));
}

// Rounds toward zero, saturates, and makes 0 of a NaN.
template <class To, class From>
KS_INLINE To saturated_integer(From value) {
  constexpr int kDigits = 8 * sizeof(To) - std::is_signed_v<To>;
  constexpr auto kGreatest = static_cast<To>(~std::uint64_t{0} >> (64 - kDigits));
  constexpr To kLeast = std::is_signed_v<To> ? To(~kGreatest) : To(0);
#ifdef __CUDA_ARCH__
  // The instruction for an f32 and 32 bits does all this itself.
  if constexpr (sizeof(From) == 4 && std::is_same_v<To, std::uint32_t>) {
    return __float2uint_rz(value);
  } else if constexpr (sizeof(From) == 4 && sizeof(To) <= 4) {
    return static_cast<To>(::min(::max(__float2int_rz(value), int{kLeast}), int{kGreatest}));
  } else
#endif
  {
    constexpr From kBeyond = From(2) * From(std::uint64_t{1} << (kDigits - 1));
    if (value != value) return 0;
    return value >= kBeyond ? kGreatest : value <= From(kLeast) ? kLeast : static_cast<To>(value);
  }
}

// `From` is a type of arithmetic, and so never a narrow float.
template <class To, class From>
KS_INLINE To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return saturated_integer<To>(value);
  } else if constexpr (kIsNarrowFloat<To>) {
    // An integer that an f32 cannot hold is beyond the range of every narrow float but bf16.
    constexpr bool kMayRoundTwice =
        std::is_same_v<From, double> ||
        (std::is_integral_v<From> && sizeof(From) >= 4 && std::is_same_v<To, __nv_bfloat16>);
    // CUDA's 8-bit floats saturate in their constructors.
    if constexpr (kMayRoundTwice) {
      return To(round_to_odd(value));
    } else {
      return To(static_cast<float>(value));
    }
  } else if constexpr (std::is_arithmetic_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_arithmetic_v<From>) {
    return To(static_cast<typename To::value_type>(value), 0);
  } else {
    using Part = typename To::value_type;
    return To(static_cast<Part>(value.real()), static_cast<Part>(value.imag()));
  }
}

}  // namespace ks::ew
