// Normalises aligned rows of at most a warp's vectors, with no addend and no causal mask.
//
// A row has a lane for each vector, so that a warp moves whole cache lines. That is too little work
// for a thread, which therefore takes several rows, and loads its weights once for all of them.
#pragma once

#include "../early_start.cuh"
#include "merging.cuh"
#include "vectors.cuh"

namespace ks::norms {

// Combines one number from each lane of a row. Every lane gets the same bits.
struct AcrossRow {
  int lanes;

  template <class Combine>
  KS_DEVICE float fold(float value, Combine combine) const {
    KS_UNROLL
    for (int distance = 1; distance < kWarpThreads; distance *= 2) {
      if (distance < lanes) value = combine(value, of_lane(value, own() ^ distance));
    }
    return value;
  }

  KS_DEVICE int own() const { return threadIdx.x % kWarpThreads; }
  KS_DEVICE float first(float value) const { return of_lane(value, own() & -lanes); }
  KS_DEVICE float sum(float value) const {
    return fold(value, [](float a, float b) KS_ALWAYS_INLINE { return a + b; });
  }
  KS_DEVICE float largest(float value) const {
    return fold(value, [](float a, float b) KS_ALWAYS_INLINE { return fmaxf(a, b); });
  }
};

template <class Op, class Input, class Output, int Length>
KS_DEVICE void normalize_short_rows(const Params& params) {
  using Inputs = typename Vectors<Input, Length>::Chunk;
  using Outputs = typename Vectors<Output, Length>::Chunk;
  const AcrossRow across{1 << params.lane_bits};
  const int lane = threadIdx.x & (across.lanes - 1), apart = blockDim.x >> params.lane_bits;
  const int first = blockIdx.x * params.per_lane * apart + (threadIdx.x >> params.lane_bits);
  // A lane beyond its row's end has no rows, but still takes part in the shuffles.
  const bool is_live = lane * Length < params.length;
  const int end = is_live ? params.row_count : 0;
  const auto address = [&](int operand, int bytes, int turn) KS_ALWAYS_INLINE {
    return params.lines[operand].data + lane * bytes +
           std::int64_t{first + turn * apart} * params.rows.outermost[operand];
  };
  const auto slot = [&](int turn) KS_ALWAYS_INLINE {
    return dynamic_shared_memory() + (turn * blockDim.x + threadIdx.x) * Inputs::kBytes;
  };
  await_previous_kernel(params.lets_next_start);

  KS_NO_UNROLL
  for (int turn = 0; turn < params.per_lane && first + turn * apart < end; ++turn)
    start_copy<Inputs::kBytes>(slot(turn), address(kX, Inputs::kBytes, turn));
  float weights[Length], biases[Length];
  const auto load_terms = [&](Line line, float absent, float (&terms)[Length]) KS_ALWAYS_INLINE {
    KS_UNROLL
    for (float& term : terms) term = absent;
    if (Op::kIsSoftmax || line.data == nullptr || !is_live) return;
    Outputs chunk;
    chunk.load_aligned(line.data + lane * Outputs::kBytes);
    ew::widen<Output>(chunk, terms);
  };
  load_terms(params.weight, 1, weights);
  load_terms(params.bias, -0.0f, biases);
  await_copies();

  KS_NO_UNROLL
  for (int turn = 0; turn < params.per_lane; ++turn) {
    const bool has_vector = first + turn * apart < end;
    Inputs chunk{};
    if (has_vector) chunk.load_aligned(slot(turn));
    float values[Length];
    ew::widen<Input>(chunk, values);
    if (Op::kIsSoftmax && params.scale != 1) {
      // Without the zero, the compiler might fuse the product into only one of its later uses.
      KS_UNROLL
      for (float& value : values) value = fmaf(value, params.scale, 0);
    }
    const auto result = Op::finish(Op::measure_row(values, is_live, across, params), params);
    KS_UNROLL
    for (int at = 0; at < Length; ++at) {
      values[at] = result(values[at]);
      if (!Op::kIsSoftmax) values[at] = fmaf(values[at], weights[at], biases[at]);
    }
    if (has_vector) ew::narrow<Output>(values).store_aligned(address(kOut, Outputs::kBytes, turn));
  }
}

}  // namespace ks::norms
