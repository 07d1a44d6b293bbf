// Merges the states of all the lanes of a row, in a fixed order. Every lane gets the same bits.
#pragma once

#include "../common/elements/chunk.cuh"
#include "ops.cuh"

namespace ks::norms {

template <class State>
struct alignas(kStateBytes) Stored {
  State state;
};

template <class State>
KS_DEVICE State of_lane(const State& own, int lane) {
  struct {
    unsigned at[sizeof(State) / 4];
  } words;
  memcpy(&words, &own, sizeof own);
  KS_UNROLL
  for (unsigned& word : words.at) word = __shfl_sync(~0u, word, lane);
  return ew::reinterpret<State>(words);
}

// Merges the first `count` of each `width` neighbouring lanes of a warp. `width` is a power of two.
template <class Op, class State>
KS_DEVICE State merge_in_warp(State state, int count, int width) {
  const int lane = threadIdx.x % kWarpThreads;
  KS_NO_UNROLL
  for (int distance = 1; distance < count && distance < kWarpThreads; distance *= 2)
    state = Op::merge(state, of_lane(state, lane ^ distance));
  return of_lane(state, lane & -width);
}

// `parts` has the states that the first of two launches leaves for the thread's row.
template <class Op, class State>
KS_DEVICE State merge_row(const Params& params, State state, Stored<State>* parts) {
  // A type with default values cannot be shared, so the room is declared as bytes.
  alignas(kStateBytes) __shared__ char room[kMostStates * kStateBytes];
  const int lanes = 1 << params.lane_bits, lane = threadIdx.x % kWarpThreads;
  int count = gridDim.y;
  if (params.stage != Stage::kFinish) {
    state = merge_in_warp<Op>(state, lanes, lanes);
    const int blocks = params.stage == Stage::kWhole ? gridDim.y : 1;
    if (lanes <= kWarpThreads && blocks == 1) return state;
    const int warps = lanes / kWarpThreads, warp = threadIdx.x / kWarpThreads & (warps - 1);
    count = warps * blocks;
    parts = reinterpret_cast<Stored<State>*>(room) + (threadIdx.x >> params.lane_bits) * count;
    if (blocks > 1) {
      share_with_cluster(&parts[blockIdx.y * warps + warp].state, state, lane, lane < blocks);
    } else {
      if (lane == 0) parts[warp].state = state;
      __syncthreads();
    }
  }
  state = lane < count ? parts[lane].state : State{};
  KS_NO_UNROLL
  for (int at = lane + kWarpThreads; at < count; at += kWarpThreads)
    state = Op::merge(state, parts[at].state);
  return merge_in_warp<Op>(state, count, kWarpThreads);
}

}  // namespace ks::norms
