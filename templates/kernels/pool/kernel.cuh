// The pool kernel. One instance serves every rank, window and layout; see params.h.
#pragma once

#include "../early_start.cuh"
#include "ops.cuh"
#include "params.h"

namespace ks::pooling {

// Says where a thread's first window and its output lie.
struct Window {
  const char* x;  // This is the first tap, which may lie in the padding.
  char* out;
  int starts[3];
  int outputs;  // The thread has this many, which may be none.
  std::uint32_t sharer;

  KS_DEVICE explicit Window(const Params& params) {
    std::uint32_t index = blockIdx.x * kThreads + threadIdx.x, at[kAxes];
    const bool exists = index < params.threads;
    at[kChannel] = params.near_vectors.split(index);
    sharer = params.sharers.split(index);
    at[kHeight] = params.band_rows.split(index);
    at[kWidth] = params.strips.split(index) * params.strip_length;
    at[kChannel] += params.far_vectors.split(index) * params.near_vectors.value;
    at[kHeight] += params.bands.split(index) * params.band_rows.value;
    at[kDepth] = params.depths.split(index);
    at[kImage] = index;
    outputs = exists && at[kChannel] < params.vectors && at[kHeight] < params.rows
                  ? params.width - at[kWidth]
                  : 0;
    x = params.x + at[kImage] * params.x_strides[kImage] +
        at[kChannel] * params.x_strides[kChannel];
    out = params.out;
    KS_UNROLL
    for (int axis = 0; axis < kAxes; ++axis) out += at[axis] * params.out_strides[axis];
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      starts[axis] = at[kDepth + axis] * params.motions[axis].stride - params.motions[axis].padding;
      x += starts[axis] * params.x_strides[kDepth + axis];
    }
  }

  // Counts the taps of the strip's window `output`. An average has no dilation.
  KS_DEVICE int count_taps(const Params& params, int output) const {
    int count = 1;
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const Motion& motion = params.motions[axis];
      const int start = starts[axis] + (axis == 2) * output;
      count *= min(start + motion.window, motion.counted_end) - max(start, motion.counted_begin);
    }
    return count;
  }
};

template <class Op, class Tile, int Outputs>
KS_DEVICE void absorb_tile(const Params& params, const Window& window, std::uint32_t tile,
                           typename Op::State (&states)[Outputs]) {
  constexpr int kRows = Tile::kRows, kColumns = Tile::kColumns;
  std::uint32_t taps[3];
  taps[2] = params.tiles_across.split(tile) * kColumns;
  taps[1] = params.tiles_down.split(tile) * kRows;
  taps[0] = tile;
  bool is_inside[3][kRows];
  static_assert(kRows >= kColumns);
  const char* corner = window.x;
  KS_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const Motion& motion = params.motions[axis];
    corner += taps[axis] * params.tap_steps[axis];
    KS_UNROLL
    for (int at = 0; at < kRows; ++at) {
      is_inside[axis][at] =
          taps[axis] + at < std::uint32_t(motion.window + (axis == 2) * (Outputs - 1)) &&
          window.starts[axis] + (taps[axis] + at) * motion.dilation < std::uint32_t(motion.extent);
    }
  }
  if (!is_inside[0][0]) return;

  typename Op::Chunk loaded[kColumns][kRows];
  KS_UNROLL
  for (int column = 0; column < kColumns; ++column, corner += params.tap_steps[2]) {
    const char* address = corner;
    KS_UNROLL
    for (int row = 0; row < kRows; ++row, address += params.tap_steps[1]) {
      loaded[column][row] = Op::padding();
      if (is_inside[1][row] && is_inside[2][column]) loaded[column][row].load_aligned(address);
    }
  }
  KS_UNROLL
  for (int column = 0; column < kColumns; ++column) {
    auto partial = Op::of(loaded[column][0]);
    KS_UNROLL
    for (int row = 1; row < kRows; ++row) Op::combine(partial, Op::of(loaded[column][row]));
    KS_UNROLL
    for (int output = 0; output < Outputs; ++output) {
      if (Outputs == 1 || taps[2] + column - output < std::uint32_t(params.motions[2].window))
        Op::combine(states[output], partial);
    }
  }
}

template <class Op, class Tile, int Outputs>
KS_DEVICE void absorb_tiles(const Params& params, const Window& window,
                            typename Op::State (&states)[Outputs]) {
  KS_NO_UNROLL
  for (std::uint32_t tile = window.sharer; window.outputs > 0 && tile < params.tiles;
       tile += params.sharers.value)
    absorb_tile<Op, Tile>(params, window, tile, states);
}

template <class Op, int Outputs>
KS_DEVICE void pool_windows(const Params& params, const Window& window, char* room) {
  using State = typename Op::State;
  State states[Outputs];
  KS_UNROLL
  for (State& state : states) state = Op::of(Op::padding());
  if (Outputs > 1 && params.has_tall_tiles) {
    absorb_tiles<Op, TallTile>(params, window, states);
  } else {
    absorb_tiles<Op, SquareTile>(params, window, states);
  }

  // The sharers are a power of two, and lie within one block. A strip has none.
  State* const cells = reinterpret_cast<State*>(room) + threadIdx.x;
  KS_NO_UNROLL
  for (std::uint32_t half = params.sharers.value / 2; Outputs == 1 && half > 0; half /= 2) {
    if (window.sharer / 2 < half && window.sharer >= half) *cells = states[0];
    __syncthreads();
    if (window.sharer < half) Op::combine(states[0], cells[half * params.near_vectors.value]);
  }
  char* out = window.out;
  KS_UNROLL
  for (int output = 0; output < Outputs; ++output, out += params.out_strides[kWidth]) {
    if (output < window.outputs && window.sharer == 0)
      Op::finish(states[output], window.count_taps(params, output)).store_aligned(out);
  }
}

}  // namespace ks::pooling

namespace ks {

template <template <class, int> class Op, class T>
__global__ void __launch_bounds__(pooling::kThreads, 3) pool(const pooling::Params params) {
  using namespace pooling;
  using Wide = Op<T, ew::kChunkBytes / sizeof(T)>;
  alignas(16) __shared__ char room[kThreads * sizeof(typename Wide::State)];
  const Window window(params);
  await_previous_kernel(params.lets_next_start);
  if (!params.has_vectors) {
    pool_windows<Op<T, 1>, 1>(params, window, room);
  } else if (params.strip_length == 1) {
    pool_windows<Wide, 1>(params, window, room);
  } else {
    pool_windows<Wide, kStripLength>(params, window, room);
  }
}

}  // namespace ks
