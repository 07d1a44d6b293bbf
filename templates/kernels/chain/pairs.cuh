// Arithmetic on two f16 or bf16 values in one word.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "../portable.h"

namespace ks::chaining {

template <class Element, class Operation>
KS_DEVICE std::uint32_t on_pairs(std::uint32_t one, std::uint32_t other, Operation operation) {
  using Pair = std::conditional_t<std::is_same_v<Element, __half>, __half2, __nv_bfloat162>;
  const Pair result = operation(reinterpret_cast<Pair&>(one), reinterpret_cast<Pair&>(other));
  return reinterpret_cast<const std::uint32_t&>(result);
}

template <class Element>
KS_DEVICE std::uint32_t multiply_pairs(std::uint32_t one, std::uint32_t other) {
  return on_pairs<Element>(one, other, [](auto a, auto b) { return __hmul2(a, b); });
}

template <class Element>
KS_DEVICE std::uint32_t relu_of_pair(std::uint32_t pair) {
  return on_pairs<Element>(pair, 0, [](auto a, auto zeros) { return __hmax2_nan(a, zeros); });
}

}  // namespace ks::chaining
