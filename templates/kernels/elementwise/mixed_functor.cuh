// The base of a functor whose operands have types of their own. It is apart from functor.cuh so
// that only the units that need the 8-bit floats include them.
#pragma once

#include <algorithm>
#include <tuple>

#include "../common/elements/functor.cuh"
#include "convert.cuh"
#include "tuning.h"

namespace ks::ew {

template <class... Each>
struct Types {};

// The derived struct adds a call operator. That takes the inputs in their types of arithmetic, then
// `Coordinates` integers of 64 bits, and then a reference to each output.
template <class Inputs, class Outputs, int Coordinates>
struct MixedFunctor;

template <class... In, class... Out, int Coordinates>
struct MixedFunctor<Types<In...>, Types<Out...>, Coordinates> {
  template <int I>
  using InputAt = std::tuple_element_t<I, std::tuple<In...>>;
  template <int I>
  using ValueAt = std::conditional_t<kIsNarrowFloat<InputAt<I>>, float, InputAt<I>>;
  template <int I>
  using OutputAt = std::tuple_element_t<I, std::tuple<Out...>>;
  static constexpr int kInputs = sizeof...(In);
  static constexpr int kOutputs = sizeof...(Out);
  static constexpr int kCoordinates = Coordinates;
  static constexpr int kOthers = kInputs + kOutputs + Coordinates - 1;
  static constexpr int kChunkLength =
      chunk_length(std::max({sizeof(In)...}), std::max({sizeof(Out)...}));
  static constexpr int kFlatChunks = mixed_flat_chunks(kInputs);
  static constexpr bool kIsMixed = true;
  static constexpr bool kTakesAlpha = false;
  static constexpr bool kBitwise = false;
};

}  // namespace ks::ew
