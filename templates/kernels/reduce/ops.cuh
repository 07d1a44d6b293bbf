// The operators of a reduction.
//
// An operator keeps a `State`. `start` makes one of an element, `push` adds a later element,
// `combine` joins two states in either order, and `finish` gives the result.
#pragma once

#include "../common/look_back/ops.cuh"

namespace ks::reduction {

// One of the associative operators that a scan also has.
template <class Operator>
struct Fold {
  using Value = typename Operator::Value;
  using State = Value;
  static constexpr bool kHasIndex = false;

  static KS_INLINE State identity() { return Operator::identity(); }
  static KS_INLINE State start(Value value) { return value; }
  static KS_INLINE void push(State& state, Value value, int) { state = Operator{}(state, value); }
  static KS_INLINE State combine(State a, State b) { return Operator{}(a, b); }
  static KS_INLINE Value finish(State state, double) { return state; }
};

template <class T>
struct Mean : Fold<scanning::Sum<T>> {
  static KS_INLINE T finish(T sum, double count) {
    if constexpr (std::is_arithmetic_v<T>) {
      return sum / static_cast<T>(count);
    } else {
      return sum / static_cast<typename T::value_type>(count);
    }
  }
};

// Welford's update and Chan's combination. A sum of squares would cancel where the mean is large.
template <class T>
struct Var {
  using Value = T;
  struct State {
    T count, mean, squares;
  };
  static constexpr bool kHasIndex = false;

  static KS_INLINE State identity() { return {0, 0, 0}; }
  // The variance of a single infinity or NaN is NaN, not 0.
  static KS_INLINE State start(T value) { return {1, value, value - value}; }

  // `earlier` is a constant once the loop is unrolled, so nothing is divided here.
  static KS_INLINE void push(State& state, T value, int earlier) {
    const T delta = value - state.mean;
    state.count = earlier + 1;
    state.mean += delta * (T(1) / (earlier + 1));
    state.squares += delta * (value - state.mean);
  }

  static KS_INLINE State combine(State a, State b) {
    const T count = a.count + b.count, delta = b.mean - a.mean;
    const T shift = delta * (b.count / (count > 0 ? count : 1));
    return {count, a.mean + shift, a.squares + b.squares + shift * a.count * delta};
  }

  static KS_INLINE T finish(State state, double freedom) {
    return state.squares / static_cast<T>(freedom);
  }
};

// The state is the highest element, and the sum of every exponential relative to it.
template <class T>
struct Logsumexp {
  using Value = T;
  struct alignas(2 * sizeof(T)) State {
    T high, sum;
  };
  static constexpr bool kHasIndex = false;

  static KS_INLINE State identity() { return {scanning::kLowest<T>, 0}; }
  static KS_INLINE State start(T value) { return {value, 1}; }
  static KS_INLINE void push(State& state, T value, int) { state = combine(state, start(value)); }

  static KS_INLINE State combine(State a, State b) {
    constexpr T kLog2E = 1.4426950408889634;
    // Two equal infinities would give NaN.
    const T rise = a.high == b.high ? 0 : b.high - a.high;
    const T scale = math::exp2(-math::abs(rise) * kLog2E);
    if (rise > 0) return {b.high, a.sum * scale + b.sum};
    return {a.high, b.sum * scale + a.sum};
  }

  static KS_INLINE T finish(State state, double) { return state.high + math::log(state.sum); }
};

// Finds the position of the first NaN, or else of the first of the highest or lowest elements.
template <class T, bool kSeeksHighest>
struct ArgExtreme {
  using Value = T;
  struct alignas(16) State {
    std::int64_t index;
    T value;
  };
  static constexpr bool kHasIndex = true;

  static KS_INLINE State identity() {
    return {INT64_MAX, kSeeksHighest ? scanning::kLowest<T> : scanning::kHighest<T>};
  }
  static KS_INLINE State start(T value) { return {0, value}; }

  static KS_INLINE bool beats(T a, T b) { return !(kSeeksHighest ? a <= b : a >= b) && b == b; }

  static KS_INLINE void push(State& state, T value, int earlier) {
    if (beats(value, state.value)) state = {earlier, value};
  }

  static KS_INLINE State combine(State a, State b) {
    const bool takes_b = b.index < a.index ? !beats(a.value, b.value) : beats(b.value, a.value);
    return {takes_b ? b.index : a.index, takes_b ? b.value : a.value};
  }

  static KS_INLINE std::int64_t finish(State state, double) { return state.index; }
};

template <class T>
using Argmin = ArgExtreme<T, false>;
template <class T>
using Argmax = ArgExtreme<T, true>;

}  // namespace ks::reduction
