// Divides by a run-time constant through a multiplication (Granlund and Montgomery, 1994), since a
// GPU has no instruction for integer division.
#pragma once

#include <cstdint>

#include "portable.h"

namespace ks {

// The results are exact for divisors and dividends below 2^31.
struct Divisor {
  std::uint32_t value;
  std::uint32_t multiplier;
  std::uint32_t shift;

  static Divisor of(std::uint32_t value) {
    const std::uint32_t shift = value > 1 ? 32 - __builtin_clz(value - 1) : 0;
    const std::uint64_t excess = (std::uint64_t{1} << shift) - value;
    return {value, static_cast<std::uint32_t>((excess << 32) / value + 1), shift};
  }

  // Leaves the quotient in `index` and returns the remainder.
  KS_INLINE std::uint32_t split(std::uint32_t& index) const {
#ifdef __CUDA_ARCH__
    const std::uint32_t high = __umulhi(index, multiplier);
#else
    const auto high = static_cast<std::uint32_t>(std::uint64_t{index} * multiplier >> 32);
#endif
    const std::uint32_t quotient = (high + index) >> shift;
    const std::uint32_t remainder = index - quotient * value;
    index = quotient;
    return remainder;
  }
};

// This is a `Divisor` for numbers below 2^63.
struct WideDivisor {
  std::uint64_t value;
  std::uint64_t multiplier;
  std::uint32_t shift;

  static WideDivisor of(std::uint64_t value) {
    const std::uint32_t shift = value > 1 ? 64 - __builtin_clzll(value - 1) : 0;
    const __uint128_t excess = (std::uint64_t{1} << shift) - value;
    return {value, static_cast<std::uint64_t>((excess << 64) / value + 1), shift};
  }

  KS_INLINE std::uint64_t split(std::uint64_t& index) const {
#ifdef __CUDA_ARCH__
    const std::uint64_t high = __umul64hi(index, multiplier);
#else
    const auto high = static_cast<std::uint64_t>(__uint128_t{index} * multiplier >> 64);
#endif
    const std::uint64_t quotient = (high + index) >> shift;
    const std::uint64_t remainder = index - quotient * value;
    index = quotient;
    return remainder;
  }
};

}  // namespace ks
