// The built-in activations. A user's fused expression is a functor of the same form.
#pragma once

#include <type_traits>

#include "../../portable.h"

namespace ks::mm::activation {

// Gives x / (1 + exp(-y)).
template <class T>
KS_DEVICE T times_sigmoid(T x, T y) {
  if constexpr (std::is_same_v<T, float>) {
    return __fdividef(x, 1 + __expf(-y));
  } else {
    return x / (1 + ::exp(-y));
  }
}

struct None {
  template <class T>
  KS_DEVICE T operator()(T x) const {
    return x;
  }
};

struct Relu {
  template <class T>
  KS_DEVICE T operator()(T x) const {
    return x < 0 ? 0 : x;
  }
};

struct Gelu {
  template <class T>
  KS_DEVICE T operator()(T x) const {
    return T(0.5) * x * (1 + ::erf(x * T(0.70710678118654752440)));
  }
};

// Half of 1 + tanh(y) is the sigmoid of 2y, which is shorter and does not cancel for a negative y.
struct GeluTanh {
  template <class T>
  KS_DEVICE T operator()(T x) const {
    constexpr T kTwiceRootOfTwoOverPi = 1.59576912160573071176;
    return times_sigmoid(x, kTwiceRootOfTwoOverPi * x * (1 + T(0.044715) * x * x));
  }
};

struct Silu {
  template <class T>
  KS_DEVICE T operator()(T x) const {
    return times_sigmoid(x, x);
  }
};

}  // namespace ks::mm::activation
