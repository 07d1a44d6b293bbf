// Complex arithmetic. It is apart from math.cuh because libcu++ doubles a unit's start-up time.
#pragma once

#include <cuda/std/complex>

#include "math.cuh"

namespace ks::math {

using cuda::std::conj, cuda::std::cos, cuda::std::exp, cuda::std::log, cuda::std::sin;
using cuda::std::sqrt, cuda::std::tanh;

// exp(exponent * log(base)) alone gives NaN for a base of 0.
template <class T>
KS_OUTLINE cuda::std::complex<T> pow(cuda::std::complex<T> base, cuda::std::complex<T> exponent) {
  if (exponent == T(0)) return T(1);
  if (base == T(0) && exponent.real() > 0) return T(0);
  return cuda::std::exp(mul(exponent, cuda::std::log(base)));
}

}  // namespace ks::math
