// Normalises aligned rows of at most a warp's vectors, with no addend and no causal mask.
//
// A row has a lane for each vector, so that a warp moves whole cache lines, and a warp has as many
// rows as fit. One vector is too little work for a thread, which therefore takes several rows, and
// loads its weights once for all of them.
#pragma once

#include "../early_start.cuh"
#include "merging.cuh"
#include "vectors.cuh"

namespace ks::norms {

// Combines one number from each lane of a row. Every lane gets the same bits.
struct AcrossRow {
  int lanes, own_lane;

  // After each step, all the lanes of an aligned group hold its total. So a lane asks the first of
  // the neighbouring group, which may be shorter than its own or absent.
  template <class Combine>
  KS_DEVICE float fold(float value, Combine combine) const {
    KS_UNROLL
    for (int distance = 1; distance < kWarpThreads && distance < lanes; distance *= 2) {
      const int neighbour = (own_lane ^ distance) & -distance;
      const float other = from_lane(neighbour, value);
      if (neighbour < lanes) value = combine(value, other);
    }
    return value;
  }

  // Gives the `value` of another lane, which is counted from the row's first.
  KS_DEVICE float from_lane(int lane, float value) const {
    return of_lane(value, (threadIdx.x - own_lane + lane) % kWarpThreads);
  }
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
  std::uint32_t row_in_warp = threadIdx.x % kWarpThreads;
  const int lane = params.row_lanes.split(row_in_warp);
  const AcrossRow across{int(params.row_lanes.value), lane};
  const int apart = blockDim.x / kWarpThreads * params.warp_rows;
  const int first = blockIdx.x * params.per_lane * apart +
                    threadIdx.x / kWarpThreads * params.warp_rows + row_in_warp;
  // The threads that a warp's whole rows leave over have none, but still take part in the shuffles.
  const int end = row_in_warp < params.warp_rows ? params.row_count : 0;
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
    if (Op::kIsSoftmax || line.data == nullptr) return;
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
    const auto result = Op::finish(Op::measure_row(values, across, params), params);
    KS_UNROLL
    for (int at = 0; at < Length; ++at) {
      values[at] = result(values[at]);
      if (!Op::kIsSoftmax) values[at] = fmaf(values[at], weights[at], biases[at]);
    }
    if (has_vector) ew::narrow<Output>(values).store_aligned(address(kOut, Outputs::kBytes, turn));
  }
}

}  // namespace ks::norms
