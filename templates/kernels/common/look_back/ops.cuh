// The operators of a scan. Each is associative, but need not commute.
#pragma once

#include <limits>

#include "../elements/functor.cuh"
#include "../elements/math.cuh"

namespace ks::scanning {

template <class T>
constexpr T kHighest =
    math::kInteger<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
template <class T>
constexpr T kLowest = math::kInteger<T> ? std::numeric_limits<T>::min() : T(-kHighest<T>);

// Two equal infinities are a special case, since their difference would be NaN.
template <class T>
KS_INLINE T log_add_exp(T a, T b) {
  const T high = math::max(a, b), low = math::min(a, b);
  return high == low && math::abs(high) == kHighest<T> ? high : high + ::log1p(::exp(low - high));
}

#define KS_SCAN_OPERATOR(Name, start, expression)                             \
  template <class T>                                                          \
  struct Name {                                                               \
    using Element = T;                                                        \
    using Value = ew::Arithmetic<T>;                                          \
    static KS_INLINE Value identity() { return static_cast<Value>(start); }   \
    KS_INLINE Value operator()(Value a, Value b) const { return expression; } \
  }

KS_SCAN_OPERATOR(Sum, 0, math::add(a, b));
KS_SCAN_OPERATOR(Prod, 1, math::mul(a, b));
KS_SCAN_OPERATOR(Min, kHighest<Value>, math::min(a, b));
KS_SCAN_OPERATOR(Max, kLowest<Value>, math::max(a, b));
KS_SCAN_OPERATOR(And, -1, (a & b));
KS_SCAN_OPERATOR(Or, 0, (a | b));
KS_SCAN_OPERATOR(Xor, 0, (a ^ b));
KS_SCAN_OPERATOR(Logsumexp, kLowest<Value>, log_add_exp(a, b));
#undef KS_SCAN_OPERATOR

template <class Op>
constexpr bool kIsSum = std::is_same_v<Op, Sum<typename Op::Element>>;

// Makes a user's operator from the fused functors of its `expr` and its `identity`.
template <class Combine, class Identity>
struct Own : Combine {
  using Element = typename Combine::Output;
  static KS_INLINE typename Combine::Value identity() { return Identity{}(); }
};

}  // namespace ks::scanning
