// What the elementwise kernel needs to know about an operation.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "params.h"

namespace ks::ew {

// The type that arithmetic on T is done in.
template <class T>
using Arithmetic =
    std::conditional_t<std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>, float, T>;

// The type that holds a T in memory. A caller's bool may be any byte, but one of C++ only 0 or 1.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

// The base of every functor, which adds a call operator over `Inputs` values.
template <class In, int Inputs, class Out = In>
struct Functor {
  using Input = In;
  using Output = Out;
  using Value = Arithmetic<In>;
  static constexpr int kInputs = Inputs;
  static constexpr int kChunkLength = chunk_length(sizeof(In), sizeof(Out));
  // The functor has a member `Value alpha` for the kernel to set.
  static constexpr bool kTakesAlpha = false;
  // The functor treats every bit alike, so it is called on whole 32-bit words.
  static constexpr bool kBitwise = false;
};

}  // namespace ks::ew
