// What the elementwise kernel needs to know about an operation.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "params.h"

namespace ks::ew {

// Arithmetic on T is done in this type.
template <class T>
using Arithmetic =
    std::conditional_t<std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>, float, T>;

// This type holds a T in memory. A caller's bool may be any byte, but a C++ bool must be 0 or 1.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

// The base of a functor whose inputs have one type. The derived struct adds a call operator that
// takes `Inputs` values and returns one.
template <class In, int Inputs, class Out = In>
struct Functor {
  using Input = In;
  using Output = Out;
  using Value = Arithmetic<In>;
  template <int>
  using InputAt = In;
  template <int>
  using ValueAt = Value;
  template <int>
  using OutputAt = Out;
  static constexpr int kInputs = Inputs;
  static constexpr int kOutputs = 1;
  static constexpr int kOthers = Inputs;
  static constexpr bool kIsMixed = false;
  static constexpr int kChunkLength = chunk_length(sizeof(In), sizeof(Out));
  // A functor that sets this has a member `Value alpha`, which the kernel fills in.
  static constexpr bool kTakesAlpha = false;
  // A functor that sets this treats every bit alike, so the kernel calls it on whole 32-bit words.
  static constexpr bool kBitwise = false;
};

}  // namespace ks::ew
