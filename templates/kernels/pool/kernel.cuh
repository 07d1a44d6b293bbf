// The pool kernel. One instance serves every rank, window and layout; see params.h.
#pragma once

#include "../early_start.cuh"
#include "ops.cuh"
#include "params.h"

namespace ks::pooling {

// Says where a thread's window and its output lie.
struct Window {
  const char* x;  // This is the image's first position.
  char* out;
  int starts[3];
  std::uint32_t sharer;
  bool exists;

  KS_DEVICE explicit Window(const Params& params) {
    std::uint32_t index = blockIdx.x * kThreads + threadIdx.x, at[kAxes];
    exists = index < params.threads;
    at[kChannel] = params.near_vectors.split(index);
    sharer = params.sharers.split(index);
    at[kHeight] = params.band_rows.split(index);
    at[kWidth] = params.columns.split(index);
    at[kChannel] += params.far_vectors.split(index) * params.near_vectors.value;
    at[kHeight] += params.bands.split(index) * params.band_rows.value;
    at[kDepth] = params.depths.split(index);
    at[kImage] = index;
    exists &= at[kChannel] < params.vectors && at[kHeight] < params.rows;
    x = params.x + at[kImage] * params.x_strides[kImage] +
        at[kChannel] * params.x_strides[kChannel];
    out = params.out;
    KS_UNROLL
    for (int axis = 0; axis < kAxes; ++axis) out += at[axis] * params.out_strides[axis];
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      starts[axis] = at[kDepth + axis] * params.motions[axis].stride - params.motions[axis].padding;
  }

  // An average has no dilation.
  KS_DEVICE int count_taps(const Params& params) const {
    int count = 1;
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const Motion& motion = params.motions[axis];
      count *= min(starts[axis] + motion.window, motion.counted_end) -
               max(starts[axis], motion.counted_begin);
    }
    return count;
  }
};

template <class Op>
KS_DEVICE void absorb_tile(const Params& params, const Window& window, std::uint32_t tile,
                           typename Op::State& state) {
  int taps[3];
  taps[2] = params.tiles_across.split(tile) * kTileSide;
  taps[1] = params.tiles_down.split(tile) * kTileSide;
  taps[0] = tile;
  bool is_inside[3][kTileSide];
  const char* corner = window.x;
  KS_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const Motion& motion = params.motions[axis];
    const int first = window.starts[axis] + taps[axis] * motion.dilation;
    corner += first * params.x_strides[kDepth + axis];
    KS_UNROLL
    for (int at = 0; at < kTileSide; ++at)
      is_inside[axis][at] =
          taps[axis] + at < motion.window &&
          unsigned(first) + at * unsigned(motion.dilation) < unsigned(motion.extent);
  }
  if (!is_inside[0][0]) return;

  const std::int64_t down = params.motions[1].dilation * params.x_strides[kHeight],
                     across = params.motions[2].dilation * params.x_strides[kWidth];
  typename Op::Chunk loaded[kTileSide][kTileSide];
  KS_UNROLL
  for (int row = 0; row < kTileSide; ++row) {
    KS_UNROLL
    for (int column = 0; column < kTileSide; ++column) {
      loaded[row][column] = Op::padding();
      if (is_inside[1][row] && is_inside[2][column])
        loaded[row][column].load_aligned(corner + row * down + column * across);
    }
  }
  KS_UNROLL
  for (const auto& row : loaded) {
    KS_UNROLL
    for (const auto& tap : row) Op::combine(state, Op::of(tap));
  }
}

template <class Op>
KS_DEVICE void pool_window(const Params& params, const Window& window, char* room) {
  using State = typename Op::State;
  State state = Op::of(Op::padding());
  KS_NO_UNROLL
  for (std::uint32_t tile = window.sharer; window.exists && tile < params.tiles;
       tile += params.sharers.value)
    absorb_tile<Op>(params, window, tile, state);

  // The sharers are a power of two, and lie within one block.
  State* const cells = reinterpret_cast<State*>(room) + threadIdx.x;
  KS_NO_UNROLL
  for (std::uint32_t half = params.sharers.value / 2; half > 0; half /= 2) {
    if (window.sharer / 2 < half && window.sharer >= half) *cells = state;
    __syncthreads();
    if (window.sharer < half) Op::combine(state, cells[half * params.near_vectors.value]);
  }
  if (window.exists && window.sharer == 0)
    Op::finish(state, window.count_taps(params)).store_aligned(window.out);
}

}  // namespace ks::pooling

namespace ks {

template <template <class, int> class Op, class T>
__global__ void __launch_bounds__(pooling::kThreads, 4) pool(const pooling::Params params) {
  using namespace pooling;
  using Wide = Op<T, ew::kChunkBytes / sizeof(T)>;
  alignas(16) __shared__ char room[kThreads * sizeof(typename Wide::State)];
  const Window window(params);
  await_previous_kernel(params.lets_next_start);
  if (params.has_vectors) {
    pool_window<Wide>(params, window, room);
  } else {
    pool_window<Op<T, 1>>(params, window, room);
  }
}

}  // namespace ks
