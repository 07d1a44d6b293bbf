// The functions of complex numbers. They are apart from math.cuh because including libcu++ doubles
// the time that a unit takes to start compiling.
//
// The textbook formulas overflow or cancel for some finite arguments whose results are ordinary
// numbers. The forms here avoid that, and leave infinities and NaNs to libcu++.
#pragma once

#include <cuda/std/complex>

#include "math.cuh"

namespace ks::math {

// This wrapper replaces a using-declaration, which would also bring libcu++'s real overloads, and
// those clash with C's.
template <class T>
KS_INLINE cuda::std::complex<T> conj(cuda::std::complex<T> a) {
  return cuda::std::conj(a);
}

template <class T>
KS_INLINE bool is_finite(cuda::std::complex<T> a) {
  return abs(a.real()) <= kLargest<T> && abs(a.imag()) <= kLargest<T>;
}

// For an x beyond this, e^-x is too small to change e^x, so cosh(x) and sinh(x) are both e^x / 2.
constexpr int kOneSidedExponent = 20;

// Gives e^x times a complex number of at most unit size. The result may be finite though e^x is
// not, so each half of the exponent is applied in turn. A zero part stays zero even if the factor
// is infinite.
template <class T>
KS_INLINE cuda::std::complex<T> times_exp(T real, T imag, T x) {
  const T half = ::exp(x / 2);
  return {real == 0 ? real : real * half * half, imag == 0 ? imag : imag * half * half};
}

template <class T>
KS_OUTLINE cuda::std::complex<T> exp(cuda::std::complex<T> a) {
  if (!is_finite(a)) return cuda::std::exp(a);
  return times_exp<T>(::cos(a.imag()), ::sin(a.imag()), a.real());
}

// Gives even·cosh(y) + i·odd·sinh(y), the form that sine and cosine share.
template <class T>
KS_OUTLINE cuda::std::complex<T> times_hyperbolic(T even, T odd, T y) {
  if (abs(y) < kOneSidedExponent) return {even * ::cosh(y), odd * ::sinh(y)};
  return times_exp<T>(even / 2, (y < 0 ? -odd : odd) / 2, abs(y));
}

template <class T>
KS_OUTLINE cuda::std::complex<T> sin(cuda::std::complex<T> a) {
  if (!is_finite(a)) return cuda::std::sin(a);
  return times_hyperbolic<T>(::sin(a.real()), ::cos(a.real()), a.imag());
}

template <class T>
KS_OUTLINE cuda::std::complex<T> cos(cuda::std::complex<T> a) {
  if (!is_finite(a)) return cuda::std::cos(a);
  return times_hyperbolic<T>(::cos(a.real()), -::sin(a.real()), a.imag());
}

// The usual denominator, cosh(2x) + cos(2y), cancels next to a pole. This uses half of it in the
// form sinh²(x) + cos²(y), which cannot cancel.
template <class T>
KS_OUTLINE cuda::std::complex<T> tanh(cuda::std::complex<T> a) {
  if (!is_finite(a)) return cuda::std::tanh(a);
  const T x = a.real(), sine = ::sin(a.imag()), cosine = ::cos(a.imag());
  if (abs(x) >= kOneSidedExponent) {
    return {::copysign(T(1), x), 4 * sine * cosine * ::exp(-2 * abs(x))};
  }
  const T sinh_x = ::sinh(x), denominator = sinh_x * sinh_x + cosine * cosine;
  return {sinh_x * ::cosh(x) / denominator, sine * cosine / denominator};
}

template <class T>
KS_OUTLINE cuda::std::complex<T> log(cuda::std::complex<T> a) {
  const T x = a.real(), y = a.imag(), angle = ::atan2(y, x);
  // Next to 1, rounding the norm would lose most digits of its logarithm.
  if (abs(x - 1) < T(0.25) && abs(y) < T(0.25)) {
    return {::log1p((x - 1) * (x + 1) + y * y) / 2, angle};
  }
  const T scale = moderating_scale(a);
  return {::log(::hypot(x * scale, y * scale)) - ::log(scale), angle};
}

// The larger part of the root comes from a sum that cannot cancel, and the other from a quotient.
template <class T>
KS_OUTLINE cuda::std::complex<T> sqrt(cuda::std::complex<T> a) {
  if (!is_finite(a)) return cuda::std::sqrt(a);
  if (a == T(0)) return {T(0), a.imag()};
  const T scale = moderating_scale(a), x = a.real() * scale, y = a.imag() * scale;
  const T larger = ::sqrt((abs(x) + ::hypot(x, y)) / 2) / ::sqrt(scale);
  const T smaller = abs(a.imag()) / (2 * larger);
  return {x < 0 ? smaller : larger, ::copysign(x < 0 ? larger : smaller, y)};
}

// A base of 0 needs its own cases, since exp(exponent * log(base)) would give NaN.
template <class T>
KS_OUTLINE cuda::std::complex<T> pow(cuda::std::complex<T> base, cuda::std::complex<T> exponent) {
  if (exponent == T(0)) return T(1);
  if (base == T(0) && exponent.real() > 0) return T(0);
  return math::exp(mul(exponent, math::log(base)));
}

}  // namespace ks::math
