// The norm family's operations. Each measures some elements into a `State`, merges two states, and
// makes of a whole row's state the function that gives its results.
//
// `filler` gives a value that `absorb` ignores. In `merge`, `a` is empty only if `b` is too.
// `measure_row` gives a whole row's state at once, if each lane has one vector of it.
#pragma once

#include <math.h>

#include <cfloat>

#include "instructions.cuh"
#include "params.h"

namespace ks::norms {

template <bool IsLog, class Output>
struct Exponentials {
  static constexpr bool kIsSoftmax = true;
  // The sum is of the exponentials of each element less `largest`. Starting from a finite number
  // keeps that difference from being NaN while every element so far is masked.
  struct State {
    float largest = -FLT_MAX, sum = 0;
  };

  // A 16-bit result hides the few ulps that the quick forms lose, and has no time for the others.
  static constexpr bool kIsQuick = sizeof(Output) == 2;
  static KS_DEVICE float exponential(float x) { return kIsQuick ? quick_exponential(x) : expf(x); }

  static KS_DEVICE float filler(const State&, float) { return -INFINITY; }

  template <int Length>
  static KS_DEVICE void absorb(State& state, const float (&values)[Length], float, int) {
    float largest = state.largest, sum = 0;
    KS_UNROLL
    for (const float value : values) largest = fmaxf(largest, value);
    KS_UNROLL
    for (const float value : values) sum += exponential(value - largest);
    state = {largest, fmaf(state.sum, exponential(state.largest - largest), sum)};
  }

  static KS_DEVICE State merge(State a, State b) {
    const float largest = fmaxf(a.largest, b.largest);
    return {largest, fmaf(a.sum, exponential(a.largest - largest),
                          b.sum * exponential(b.largest - largest))};
  }

  template <int Length, class Across>
  static KS_DEVICE State measure_row(const float (&values)[Length], Across across, const Params&) {
    float largest = -FLT_MAX, sum = 0;
    KS_UNROLL
    for (const float value : values) largest = fmaxf(largest, value);
    largest = across.largest(largest);
    KS_UNROLL
    for (const float value : values) sum += exponential(value - largest);
    return {largest, across.sum(sum)};
  }

  // A wholly masked row has the sum 0, and so gives NaN.
  struct Result {
    float largest, factor;
    KS_DEVICE float operator()(float value) const {
      return IsLog ? value - largest - factor : exponential(value - largest) * factor;
    }
  };

  static KS_DEVICE Result finish(State row, const Params&) {
    return {row.largest, IsLog ? logf(row.sum) : kIsQuick ? reciprocal(row.sum) : 1 / row.sum};
  }
};

// Squares are taken of the distances from the mean so far (Chan, Golub and LeVeque, 1979), so a
// large mean costs the variance no digits.
struct LayerNorm {
  static constexpr bool kIsSoftmax = false;
  struct State {
    float count = 0, mean = 0, squares = 0;
  };

  static KS_DEVICE float filler(const State& state, float any) {
    return state.count > 0 ? state.mean : any;
  }

  template <int Length>
  static KS_DEVICE void absorb(State& state, const float (&values)[Length], float center,
                               int count) {
    float sum = 0, squares = 0;
    KS_UNROLL
    for (const float value : values) {
      sum += value - center;
      squares = fmaf(value - center, value - center, squares);
    }
    const float total = state.count + count, shift = sum * reciprocal(total);
    state = {total, center + shift, state.squares + fmaf(-sum, shift, squares)};
  }

  static KS_DEVICE State merge(State a, State b) {
    const float total = a.count + b.count, distance = b.mean - a.mean;
    const float shift = distance * (b.count * reciprocal(fmaxf(total, 1)));
    return {total, a.mean + shift, fmaf(distance, shift * a.count, a.squares + b.squares)};
  }

  template <int Length, class Across>
  static KS_DEVICE State measure_row(const float (&values)[Length], Across across,
                                     const Params& params) {
    const float center = across.from_lane(0, values[0]);
    float sum = 0, squares = 0;
    KS_UNROLL
    for (const float value : values) sum += value - center;
    const float mean = fmaf(across.sum(sum), params.inverse_length, center);
    KS_UNROLL
    for (const float value : values) squares = fmaf(value - mean, value - mean, squares);
    return {float(params.length), mean, across.sum(squares)};
  }

  struct Result {
    float mean, factor;
    KS_DEVICE float operator()(float value) const { return (value - mean) * factor; }
  };

  static KS_DEVICE Result finish(State row, const Params& params) {
    return {row.mean, reciprocal_root(fmaf(row.squares, params.inverse_length, params.eps))};
  }
};

struct RmsNorm {
  static constexpr bool kIsSoftmax = false;
  struct State {
    float squares = 0;
  };

  static KS_DEVICE float filler(const State&, float) { return 0; }

  template <int Length>
  static KS_DEVICE void absorb(State& state, const float (&values)[Length], float, int) {
    float squares = 0;
    KS_UNROLL
    for (const float value : values) squares = fmaf(value, value, squares);
    state.squares += squares;
  }

  static KS_DEVICE State merge(State a, State b) { return {a.squares + b.squares}; }

  template <int Length, class Across>
  static KS_DEVICE State measure_row(const float (&values)[Length], Across across, const Params&) {
    State own;
    absorb(own, values, 0, Length);
    return {across.sum(own.squares)};
  }

  struct Result {
    float factor;
    KS_DEVICE float operator()(float value) const { return value * factor; }
  };

  static KS_DEVICE Result finish(State row, const Params& params) {
    return {reciprocal_root(fmaf(row.squares, params.inverse_length, params.eps))};
  }
};

}  // namespace ks::norms
