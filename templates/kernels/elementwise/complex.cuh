// Complex arithmetic. It is apart from math.cuh because libcu++ doubles a unit's start-up time.
#pragma once

#include <cuda/std/complex>

#include "math.cuh"

namespace ks::math {

// A using-declaration would also bring libcu++'s real overloads, which clash with C's.
#define KS_COMPLEX_FUNCTION(name)                                 \
  template <class T>                                              \
  KS_INLINE cuda::std::complex<T> name(cuda::std::complex<T> a) { \
    return cuda::std::name(a);                                    \
  }

KS_COMPLEX_FUNCTION(conj)
KS_COMPLEX_FUNCTION(cos)
KS_COMPLEX_FUNCTION(exp)
KS_COMPLEX_FUNCTION(log)
KS_COMPLEX_FUNCTION(sin)
KS_COMPLEX_FUNCTION(sqrt)
KS_COMPLEX_FUNCTION(tanh)
#undef KS_COMPLEX_FUNCTION

// exp(exponent * log(base)) alone gives NaN for a base of 0.
template <class T>
KS_OUTLINE cuda::std::complex<T> pow(cuda::std::complex<T> base, cuda::std::complex<T> exponent) {
  if (exponent == T(0)) return T(1);
  if (base == T(0) && exponent.real() > 0) return T(0);
  return cuda::std::exp(mul(exponent, cuda::std::log(base)));
}

}  // namespace ks::math
