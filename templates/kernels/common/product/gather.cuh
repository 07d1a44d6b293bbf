// Collects 16 bytes from elements with any stride.
#pragma once

#include <cstdint>

#include "../../portable.h"

namespace ks::mm {

struct alignas(16) Chunk {
  std::uint32_t words[4];
};

// Loads 16 bytes of elements that lie `step` bytes apart. The row has `left` elements from `from`
// on, and any after those become zeros. It loads at most `Most`.
template <class Element, int Most = 16, class Count>
KS_DEVICE Chunk gather(const char* from, std::int64_t step, Count left) {
  constexpr int kLength = 16 / sizeof(Element);
  alignas(16) Element elements[kLength];
  KS_UNROLL
  for (int at = 0; at < kLength; ++at, from += step) {
    elements[at] = at < Most && at < left ? *reinterpret_cast<const Element*>(from) : 0;
  }
  return *reinterpret_cast<const Chunk*>(elements);
}

KS_DEVICE Chunk gather(int bits, const char* from, std::int64_t step, std::int64_t left) {
  if (bits == 8) return gather<std::uint8_t>(from, step, left);
  if (bits == 16) return gather<std::uint16_t>(from, step, left);
  if (bits == 32) return gather<std::uint32_t>(from, step, left);
  return gather<std::uint64_t>(from, step, left);
}

}  // namespace ks::mm
