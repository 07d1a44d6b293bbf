// Arithmetic that is defined for every input: integers wrap, and nothing traps.
#pragma once

#include <math.h>

#include <cfloat>
#include <cstdint>
#include <type_traits>

#include "../../portable.h"

namespace ks::math {

template <class T>
constexpr bool kInteger = std::is_integral_v<T>;

// This type is unsigned, and wide enough to escape promotion to int, so that its overflow wraps.
template <class T>
using Wrapping = std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>;

template <class T>
KS_INLINE bool is_negative(T a) {
  if constexpr (std::is_unsigned_v<T>)
    return false;
  else
    return a < 0;
}

template <class T>
KS_INLINE T add(T a, T b) {
  if constexpr (kInteger<T>)
    return T(Wrapping<T>(a) + Wrapping<T>(b));
  else
    return a + b;
}

template <class T>
KS_INLINE T sub(T a, T b) {
  if constexpr (kInteger<T>)
    return T(Wrapping<T>(a) - Wrapping<T>(b));
  else
    return a - b;
}

template <class T>
KS_INLINE T neg(T a) {
  if constexpr (kInteger<T>)
    return sub(T(0), a);
  else
    return -a;
}

template <class T>
KS_INLINE T mul(T a, T b) {
  if constexpr (kInteger<T>)
    return T(Wrapping<T>(a) * Wrapping<T>(b));
  else if constexpr (std::is_floating_point_v<T>)
    return a * b;
  else
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// Computes a * b + c, which for real numbers is rounded only once.
template <class T>
KS_INLINE T fma(T a, T b, T c) {
  if constexpr (kInteger<T>) {
    return add(mul(a, b), c);
  } else if constexpr (std::is_floating_point_v<T>) {
    return ::fma(a, b, c);
  } else {
    // A real factor is applied to each part alone, since its zero imaginary part times an infinite
    // part of b would give NaN.
    if (a.imag() != 0) return mul(a, b) + c;
    return {::fma(a.real(), b.real(), c.real()), ::fma(a.real(), b.imag(), c.imag())};
  }
}

template <class T>
constexpr T kLargest = sizeof(T) == 4 ? T(FLT_MAX) : T(DBL_MAX);

// Gives an even power of two that moves a complex number away from overflow, or from the
// subnormals, far enough for a few sums and products of its parts. It is 1 for all but extreme
// numbers.
template <class Complex, class T = typename Complex::value_type>
KS_INLINE T moderating_scale(Complex a) {
  const T size = ::fmax(::fabs(a.real()), ::fabs(a.imag()));
  return size > kLargest<T> / 16 ? T(0x1p-4) : size < T(0x1p32) / kLargest<T> ? T(0x1p64) : T(1);
}

template <class T>
KS_INLINE T div(T a, T b) {
  if constexpr (std::is_arithmetic_v<T>) {
    return a / b;
  } else {
    // libcu++ scales only the divisor, so an extreme dividend would overflow or lose its digits.
    const auto scale = moderating_scale(a);
    return a * scale / b * (1 / scale);
  }
}

// For integers of up to 16 bits, (a ± 0.5) / b is at least 2^-17 of itself away from any integer,
// far more than an approximate reciprocal errs, so rounding it gives the exact quotient.
KS_INLINE float nudged_quotient(float a, float b, float direction) {
#ifdef __CUDA_ARCH__
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b));
#else
  const float reciprocal = 1 / b;
#endif
  return (a + ::copysign(0.5f, direction)) * reciprocal;
}

template <class T>
KS_INLINE T trunc_div(T a, T b) {
  if constexpr (!kInteger<T>) {
    return ::trunc(a / b);
  } else if constexpr (sizeof(T) <= 2) {
    return b == 0 ? T(0) : T(static_cast<int>(nudged_quotient(a, b, a)));
  } else {
    if (b == 0) return 0;
    return std::is_signed_v<T> && b == T(-1) ? neg(a) : a / b;
  }
}

template <class T>
KS_OUTLINE T float_trunc_rem(T a, T b) {
  return ::fmod(a, b);
}

// Gives the remainder that has the sign of a.
template <class T>
KS_INLINE T trunc_rem(T a, T b) {
  if constexpr (kInteger<T>)
    return b == 0 ? T(0) : sub(a, mul(trunc_div(a, b), b));
  else
    return float_trunc_rem(a, b);
}

// floor(a / b) is one too high when the division rounds up to an integer. fmod is exact, so this
// subtracts the remainder first, and the quotient then lands next to the right integer.
template <class T>
KS_OUTLINE T float_floor_div(T a, T b) {
  const T rest = b == 0 ? T(0) : ::fmod(a, b);
  T quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return ::copysign(T(0), a) * ::copysign(T(1), b);
  const T below = ::floor(quotient);
  return quotient - below > T(0.5) ? below + 1 : below;
}

template <class T>
KS_INLINE T floor_div(T a, T b) {
  if constexpr (!kInteger<T>) {
    return float_floor_div(a, b);
  } else if constexpr (std::is_unsigned_v<T>) {
    return trunc_div(a, b);
  } else if constexpr (sizeof(T) <= 2) {
    return b == 0 ? T(0) : T(static_cast<int>(::floor(nudged_quotient(a, b, b))));
  } else {
    const T quotient = trunc_div(a, b);
    return quotient - (b != 0 && (a ^ b) < 0 && mul(quotient, b) != a);
  }
}

// Gives the remainder that has the sign of b.
template <class T>
KS_INLINE T remainder(T a, T b) {
  const T rest = trunc_rem(a, b);
  if constexpr (!kInteger<T>) {
    if (rest == 0) return ::copysign(T(0), b);
  }
  return rest != 0 && is_negative(rest) != is_negative(b) ? add(rest, b) : rest;
}

template <class T>
KS_OUTLINE T pow(T base, T exponent) {
  if constexpr (kInteger<T>) {
    // Only 1 and -1 have a negative power that does not truncate to 0.
    if (is_negative(exponent)) return base == 1 || base == T(-1) ? (exponent & 1 ? base : 1) : 0;
    T result = 1;
    for (; exponent != 0; exponent >>= 1, base = mul(base, base)) {
      if (exponent & 1) result = mul(result, base);
    }
    return result;
  } else {
    return ::pow(base, exponent);
  }
}

// Unlike fmin and fmax, these return a NaN from either side.
template <class T>
KS_INLINE T min(T a, T b) {
  return a < b || a != a ? a : b;
}

template <class T>
KS_INLINE T max(T a, T b) {
  return a > b || a != a ? a : b;
}

template <class T>
KS_INLINE T abs(T a) {
  if constexpr (kInteger<T>)
    return is_negative(a) ? neg(a) : a;
  else
    return ::fabs(a);
}

// A negative count is treated as a huge one.
template <class T>
KS_INLINE bool shifts_everything_out(T count) {
  return std::make_unsigned_t<T>(count) >= 8 * sizeof(T);
}

template <class T>
KS_INLINE T shl(T a, T count) {
  return shifts_everything_out(count) ? T(0) : T(Wrapping<T>(a) << count);
}

template <class T>
KS_INLINE T shr(T a, T count) {
  if constexpr (std::is_signed_v<T>)
    return a >> (shifts_everything_out(count) ? 8 * sizeof(T) - 1 : count);
  else
    return shifts_everything_out(count) ? T(0) : T(a >> count);
}

// Fused expressions take these functions from C's library.
using ::acos, ::asin, ::atan, ::atan2, ::cos, ::cosh, ::sin, ::sinh, ::tan, ::tanh;
using ::ceil, ::copysign, ::floor, ::hypot, ::rint, ::sqrt, ::trunc;
using ::erf, ::erfc, ::exp, ::exp2, ::expm1, ::log, ::log10, ::log1p, ::log2;

template <class T>
KS_INLINE T rsqrt(T a) {
#ifdef __CUDA_ARCH__
  return ::rsqrt(a);
#else
  return 1 / ::sqrt(a);
#endif
}

template <class T>
KS_INLINE T sigmoid(T a) {
  return 1 / (1 + ::exp(-a));
}

}  // namespace ks::math
