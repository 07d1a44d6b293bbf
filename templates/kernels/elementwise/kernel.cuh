// The elementwise kernel. One instantiation for each functor serves every layout, with a scalar in
// place of any input. The choices among those are uniform branches, which cost little beside the
// memory traffic.
#pragma once

#include <cstdint>

#include "../common/elements/functor.cuh"
#include "../early_start.cuh"
#include "compute.cuh"
#include "tuning.h"

namespace ks::ew {

// The short path of a mixed functor. A thread loads several chunks, a block's width apart, before
// it waits for any.
template <class Functor, int... I, int... O>
KS_DEVICE void apply_flat(const Params<Functor::kOthers>& params, const Functor& functor,
                          Indices<I...> each_input, Indices<O...>) {
  constexpr int kChunks = Functor::kFlatChunks;
  constexpr std::uint32_t kWidth = kFlatBlock.warp_chunks;
  const std::uint32_t first = blockIdx.x * (kChunks * kWidth) + threadIdx.x;
  Place<1 + Functor::kOthers> places[kChunks];
  KS_UNROLL
  for (int turn = 0; turn < kChunks; ++turn) {
    places[turn] = locate_in_matrix<Functor::kChunkLength>(params, first + turn * kWidth);
  }
  InputChunks<Functor> inputs[kChunks];
  await_previous_kernel(params.walk.lets_next_start);
  KS_UNROLL
  for (int turn = 0; turn < kChunks; ++turn) {
    constexpr bool kMayRepeat = Functor::kInputs > 1;
    (load_whole<kMayRepeat>(at<I>(inputs[turn]), params.operands[1 + I],
                            places[turn].offsets[1 + I]),
     ...);
  }
  KS_UNROLL
  for (int turn = 0; turn < kChunks; ++turn) {
    OutputChunks<Functor> outputs;
    compute(params, functor, places[turn], inputs[turn], outputs, each_input);
    (store_whole<kOperandOfOutput<Functor, O>>(params, places[turn], at<O>(outputs)), ...);
  }
}

// A block is blockDim.y rows high and blockDim.x * blockDim.z chunks wide. Its shape decides
// which elements a warp touches together; see walk.h.
template <class Functor, int... I, int... O>
KS_DEVICE void apply(const Params<Functor::kOthers>& params, const Functor& functor,
                     Indices<I...> each_input, [[maybe_unused]] Indices<O...> each_output) {
  constexpr int kLength = Functor::kChunkLength;
  constexpr int kOutputSize = sizeof(typename Functor::template OutputAt<0>);

  std::uint32_t block = blockIdx.x;
  if constexpr (Functor::kIsMixed) {
    if (block < params.walk.flat_blocks)
      return apply_flat(params, functor, each_input, each_output);
    block += params.walk.flat_blocks * (Functor::kFlatChunks - 1);
  }
  const std::uint32_t index = (block * blockDim.z + threadIdx.z) * blockDim.x + threadIdx.x;
  Place<1 + Functor::kOthers> place;
  InputChunks<Functor> inputs;
  OutputChunks<Functor> outputs;
  // A tensor that stays in the cache takes as long as its instructions, so the usual case has few.
  // Whole blocks take it, since a branch within a warp would slow the other cases.
  if (!Functor::kIsMixed && block < params.walk.flat_blocks) {
    place.offsets[0] = index * (kLength * kOutputSize);
    place.count = kLength;
    await_previous_kernel(params.walk.lets_next_start);
    (load_flat(at<I>(inputs), params.operands[1 + I], index), ...);
  } else {
    std::uint32_t band = index;
    const std::uint32_t chunk = params.walk.chunks.split(band);
    const std::uint32_t row = band * blockDim.y + threadIdx.y;
    if (row >= params.walk.rows) return;
    locate<kLength, kOutputSize>(params, place, row, chunk);
    if (place.count <= 0) return;
    await_previous_kernel(params.walk.lets_next_start);
    load(params, place, inputs, each_input);
  }
  compute(params, functor, place, inputs, outputs, each_input);
  (store<kOperandOfOutput<Functor, O>>(params, place, at<O>(outputs)), ...);
}

template <class Functor>
KS_DEVICE void apply(const Params<Functor::kOthers>& params, const Functor& functor) {
  apply(params, functor, IndicesBelow<Functor::kInputs>{}, IndicesBelow<Functor::kOutputs>{});
}

}  // namespace ks::ew

namespace ks {

template <class Functor>
__global__ void __launch_bounds__(ew::kMaxThreads)
    elementwise(const ew::Params<Functor::kOthers> params) {
  Functor functor;
  if constexpr (Functor::kTakesAlpha) {
    functor.alpha = ew::reinterpret<typename Functor::Value>(params.alpha);
  }
  ew::apply(params, functor);
}

}  // namespace ks
