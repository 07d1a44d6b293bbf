// The built-in operations. Subtraction is Add with alpha negated; `gt` and `ge` are Less and
// LessEqual with the inputs swapped.
#pragma once

#include <cstdint>

#include "../common/elements/functor.cuh"
#include "../common/elements/math.cuh"

namespace ks::op {

template <class T>
struct Add : ew::Functor<T, 2> {
  static constexpr bool kTakesAlpha = true;
  ew::Arithmetic<T> alpha;

  template <class V>
  KS_INLINE V operator()(V a, V b) const {
    if constexpr (std::is_same_v<V, bool>)
      return a | (alpha & b);
    else
      return math::fma(alpha, b, a);
  }
};

// Integers are divided as f32, as in PyTorch.
template <class T>
struct Div : ew::Functor<T, 2, std::conditional_t<math::kInteger<T>, float, T>> {
  template <class V>
  KS_INLINE auto operator()(V a, V b) const {
    if constexpr (math::kInteger<V>)
      return static_cast<float>(a) / static_cast<float>(b);
    else
      return math::div(a, b);
  }
};

#define KS_BINARY_FUNCTOR(Name, Output, expression) \
  template <class T>                                \
  struct Name : ew::Functor<T, 2, Output> {         \
    template <class V>                              \
    KS_INLINE auto operator()(V a, V b) const {     \
      return expression;                            \
    }                                               \
  }

KS_BINARY_FUNCTOR(Mul, T, math::mul(a, b));
KS_BINARY_FUNCTOR(FloorDiv, T, math::floor_div(a, b));
KS_BINARY_FUNCTOR(TruncDiv, T, math::trunc_div(a, b));
KS_BINARY_FUNCTOR(Remainder, T, math::remainder(a, b));
KS_BINARY_FUNCTOR(Pow, T, math::pow(a, b));
KS_BINARY_FUNCTOR(Min, T, math::min(a, b));
KS_BINARY_FUNCTOR(Max, T, math::max(a, b));
KS_BINARY_FUNCTOR(Shl, T, math::shl(a, b));
KS_BINARY_FUNCTOR(Shr, T, math::shr(a, b));
KS_BINARY_FUNCTOR(Equal, bool, a == b);
KS_BINARY_FUNCTOR(NotEqual, bool, a != b);
KS_BINARY_FUNCTOR(Less, bool, a < b);
KS_BINARY_FUNCTOR(LessEqual, bool, a <= b);
#undef KS_BINARY_FUNCTOR

#define KS_BITWISE_FUNCTOR(Name, expression)                                     \
  template <class T>                                                             \
  struct Name : ew::Functor<T, 2> {                                              \
    static constexpr bool kBitwise = true;                                       \
    KS_INLINE std::uint32_t operator()(std::uint32_t a, std::uint32_t b) const { \
      return expression;                                                         \
    }                                                                            \
  }

KS_BITWISE_FUNCTOR(And, (a & b));
KS_BITWISE_FUNCTOR(Or, (a | b));
KS_BITWISE_FUNCTOR(Xor, (a ^ b));
#undef KS_BITWISE_FUNCTOR

}  // namespace ks::op
