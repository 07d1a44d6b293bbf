// The elementwise kernel. One instantiation for each functor serves every layout, with a scalar in
// place of any input. The choices among those are uniform branches, which cost little beside the
// memory traffic.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "../common/elements/chunk.cuh"
#include "../common/elements/functor.cuh"
#include "../common/elements/params.h"
#include "../early_start.cuh"

namespace ks::ew {

// Says where one thread's chunk lies in each operand.
template <int Operands>
struct Place {
  std::uint32_t offsets[Operands];
  int count;
};

// Works out a thread's `place`, and gives false if the thread has no elements.
template <int Length, int OutputSize, int Inputs>
KS_INLINE bool locate(const Params<Inputs>& params, Place<1 + Inputs>& place, std::uint32_t index,
                      std::uint32_t band_rows, std::uint32_t row_in_band) {
  const Walk& walk = params.walk;
  const std::uint32_t chunk = walk.chunks.split(index);
  std::uint32_t row = index * band_rows + row_in_band;
  if (row >= walk.rows) return false;

  KS_UNROLL
  for (int i = 0; i <= Inputs; ++i) place.offsets[i] = params.operands[i].origin;
  KS_NO_UNROLL
  for (int axis = walk.row_rank - 1; axis > 0; --axis) {
    const std::uint32_t coordinate = walk.row_extents[axis].split(row);
    KS_UNROLL
    for (int i = 0; i <= Inputs; ++i) {
      place.offsets[i] += coordinate * params.operands[i].row_strides[axis];
    }
  }
  KS_UNROLL
  for (int i = 0; i <= Inputs; ++i) place.offsets[i] += row * params.operands[i].row_strides[0];

  std::uint32_t column = chunk;
  if (walk.packed) {
    const auto base = static_cast<std::uint32_t>(bits_of(params.operands[0].base));
    const std::uint32_t head = (base + place.offsets[0]) / OutputSize & walk.head_mask;
    const int begin = static_cast<int>(chunk * Length - head);
    const int end = begin + Length < walk.columns ? begin + Length : walk.columns;
    column = begin > 0 ? begin : 0;
    place.count = end - static_cast<int>(column);
  } else {
    place.count = walk.spread_length + (chunk < walk.longer_chunks);
  }
  KS_UNROLL
  for (int i = 0; i <= Inputs; ++i) place.offsets[i] += column * params.operands[i].column_stride;
  return place.count > 0;
}

template <int Size, int Length, int Inputs>
KS_INLINE void load(const Params<Inputs>& params, const Place<1 + Inputs>& place,
                    Chunk<Size, Length> (&chunks)[Inputs]) {
  using Loaded = Chunk<Size, Length>;
  constexpr std::uint32_t kNotLoaded = 4;
  std::uint32_t skews[Inputs];

  // Every wide load is issued before anything waits for one. A short chunk is loaded whole too,
  // and its extra elements are never stored.
  KS_UNROLL
  for (int i = 0; i < Inputs; ++i) {
    const Operand& input = params.operands[1 + i];
    const std::uint32_t offset = place.offsets[1 + i];
    const char* address = input.base + offset;
    skews[i] = Size < 4 ? bits_of(address) % 4 : 0;
    if (offset < input.wide_limit && bits_of(address) % Loaded::kBytes == 0) {
      chunks[i].load_aligned(address);
    } else if (Size < 4 && offset >= skews[i] && offset + 4 < input.wide_limit) {
      chunks[i].load_covering_words(address - skews[i]);
    } else {
      skews[i] = kNotLoaded;
    }
  }
  KS_UNROLL
  for (int i = 0; i < Inputs; ++i) {
    if (skews[i] != kNotLoaded) continue;
    const Operand& input = params.operands[1 + i];
    if (input.base == nullptr) {
      memcpy(chunks[i].words, input.scalar.words, Loaded::kBytes);
    } else if (Size < 4 && input.step == 0) {
      chunks[i].load_repeated(input.base + place.offsets[1 + i]);
    } else {
      chunks[i].gather(input.base + place.offsets[1 + i], input.step, place.count);
    }
  }
  if constexpr (Size < 4) {
    KS_UNROLL
    for (int i = 0; i < Inputs; ++i) chunks[i].drop_bytes(skews[i]);
  }
}

template <class Functor, class Loaded, class Stored, int... I>
KS_INLINE void compute(const Params<Functor::kInputs>& params, const Functor& functor,
                       const Loaded* inputs, Stored& output, std::integer_sequence<int, I...>) {
  using Input = typename Functor::Input;
  using Value = typename Functor::Value;

  if constexpr (Functor::kBitwise) {
    KS_UNROLL
    for (int w = 0; w < Stored::kWords; ++w) output.words[w] = functor(inputs[I].words[w]...);
  } else {
    const auto argument = [&](int input, int index) {
      const auto value = static_cast<Value>(reinterpret<Input>(inputs[input].get(index)));
      if constexpr (std::is_same_v<Input, Value>) {
        return value;
      } else {
        // A scalar keeps the precision of Value, so it cannot travel in a chunk of Input.
        const Operand& operand = params.operands[1 + input];
        return operand.base == nullptr ? reinterpret<Value>(operand.scalar) : value;
      }
    };
    KS_UNROLL
    for (int index = 0; index < Functor::kChunkLength; ++index) {
      const auto result = static_cast<typename Functor::Output>(functor(argument(I, index)...));
      output.set(index, reinterpret<typename Stored::Element>(result));
    }
  }
}

// A block is blockDim.y rows high and blockDim.x * blockDim.z chunks wide. Its shape decides
// which elements a warp touches together; see walk.h.
template <class Functor>
KS_DEVICE void apply(const Params<Functor::kInputs>& params, const Functor& functor) {
  constexpr int kInputs = Functor::kInputs;
  constexpr int kLength = Functor::kChunkLength;
  constexpr int kInputSize = sizeof(typename Functor::Input);
  constexpr int kOutputSize = sizeof(typename Functor::Output);

  const std::uint32_t index = (blockIdx.x * blockDim.z + threadIdx.z) * blockDim.x + threadIdx.x;
  Place<1 + kInputs> place;
  Chunk<kInputSize, kLength> inputs[kInputs];
  Chunk<kOutputSize, kLength> output;
  // A tensor that stays in the cache takes as long as its instructions, so the usual case has few.
  // Whole blocks take it, since a branch within a warp would slow the other cases.
  if (blockIdx.x < params.walk.flat_blocks) {
    place.offsets[0] = index * (kLength * kOutputSize);
    place.count = kLength;
    await_previous_kernel(params.walk.lets_next_start);
    KS_UNROLL
    for (int i = 0; i < kInputs; ++i)
      inputs[i].load_aligned(params.operands[1 + i].base + index * (kLength * kInputSize));
  } else {
    if (!locate<kLength, kOutputSize>(params, place, index, blockDim.y, threadIdx.y)) return;
    await_previous_kernel(params.walk.lets_next_start);
    load(params, place, inputs);
  }
  if constexpr (std::is_same_v<typename Functor::Input, bool>) {
    KS_UNROLL
    for (int i = 0; i < kInputs; ++i) inputs[i].normalize_bools();
  }
  compute(params, functor, inputs, output, std::make_integer_sequence<int, kInputs>{});

  char* address = params.operands[0].base + place.offsets[0];
  if (params.walk.packed && place.count == kLength) {
    output.store_aligned(address);
  } else {
    output.scatter(address, params.operands[0].step, place.count);
  }
}

}  // namespace ks::ew

namespace ks {

template <class Functor>
__global__ void __launch_bounds__(ew::kMaxThreads)
    elementwise(const ew::Params<Functor::kInputs> params) {
  Functor functor;
  if constexpr (Functor::kTakesAlpha) {
    functor.alpha = ew::reinterpret<typename Functor::Value>(params.alpha);
  }
  ew::apply(params, functor);
}

}  // namespace ks
