// Calls a functor on each element of a thread's chunks.
#pragma once

#include <cstdint>
#include <type_traits>

#include "operands.cuh"

namespace ks::ew {

template <class Functor, int I, class Loaded>
KS_INLINE void normalize_if_bools(Loaded& inputs) {
  if constexpr (std::is_same_v<typename Functor::template InputAt<I>, bool>) {
    at<I>(inputs).normalize_bools();
  }
}

// Gives one element of the input `I`, in its type of arithmetic.
template <class Functor, int I, int Others, class Loaded>
KS_INLINE auto argument(const Params<Others>& params, Loaded& inputs, int index) {
  using Input = typename Functor::template InputAt<I>;
  using Value = typename Functor::template ValueAt<I>;
  const auto value = static_cast<Value>(reinterpret<Input>(at<I>(inputs).get(index)));
  // A mixed functor's only input is never a scalar, and a cast has no time to spare for asking.
  if constexpr (std::is_same_v<Input, Value> || (Functor::kIsMixed && Functor::kInputs == 1)) {
    return value;
  } else {
    // A scalar keeps the precision of Value, so it cannot travel in a chunk of Input.
    const Operand& operand = params.operands[1 + I];
    return operand.base == nullptr ? reinterpret<Value>(operand.scalar) : value;
  }
}

template <class Functor, int C, int Others>
KS_INLINE std::int64_t coordinate(const Params<Others>& params, const Place<1 + Others>& place,
                                  int index) {
  constexpr int kNumber = Functor::kInputs + Functor::kOutputs + C;
  const Operand& operand = params.operands[kNumber];
  const std::uint32_t offset =
      place.offsets[kNumber] + static_cast<std::uint32_t>(operand.step) * index;
  return bits_of(operand.base) - kFirstCoordinate + offset;
}

template <int Size, int Length, class Result>
KS_INLINE void set_result(Chunk<Size, Length>& chunk, int index, const Result& result) {
  chunk.set(index, reinterpret<Access<Size>>(result));
}

template <class Functor, int... I, int... C, int... O>
KS_INLINE void compute_mixed(const Params<Functor::kOthers>& params, const Functor& functor,
                             [[maybe_unused]] const Place<1 + Functor::kOthers>& place,
                             InputChunks<Functor>& inputs, OutputChunks<Functor>& outputs,
                             Indices<I...>, Indices<C...>, Indices<O...>) {
  KS_UNROLL
  for (int index = 0; index < Functor::kChunkLength; ++index) {
    Tuple<Numbered<O, typename Functor::template OutputAt<O>>...> results;
    functor(argument<Functor, I>(params, inputs, index)...,
            coordinate<Functor, C>(params, place, index)..., at<O>(results)...);
    (set_result(at<O>(outputs), index, at<O>(results)), ...);
  }
}

// Only a functor that has coordinates reads `place`.
template <class Functor, int... I>
KS_INLINE void compute(const Params<Functor::kOthers>& params, const Functor& functor,
                       [[maybe_unused]] const Place<1 + Functor::kOthers>& place,
                       InputChunks<Functor>& inputs, OutputChunks<Functor>& outputs,
                       Indices<I...> each_input) {
  (normalize_if_bools<Functor, I>(inputs), ...);
  if constexpr (Functor::kIsMixed) {
    compute_mixed(params, functor, place, inputs, outputs, each_input,
                  IndicesBelow<Functor::kCoordinates>{}, IndicesBelow<Functor::kOutputs>{});
  } else if constexpr (Functor::kBitwise) {
    auto& output = at<0>(outputs);
    KS_UNROLL
    for (int w = 0; w < output.kWords; ++w) output.words[w] = functor(at<I>(inputs).words[w]...);
  } else {
    KS_UNROLL
    for (int index = 0; index < Functor::kChunkLength; ++index) {
      const auto result = functor(argument<Functor, I>(params, inputs, index)...);
      set_result(at<0>(outputs), index, static_cast<typename Functor::Output>(result));
    }
  }
}

}  // namespace ks::ew
