// The tests that decide which items are kept.
#pragma once

#include <cstring>

#include "../common/elements/functor.cuh"

namespace ks::compaction {

// This stands for an element of any dtype that has this size.
template <int Bytes>
struct alignas(Bytes) Bits {
  using Word = std::conditional_t<Bytes == 1, std::uint8_t,
                                  std::conditional_t<Bytes == 2, std::uint16_t, std::uint32_t>>;
  Word words[Bytes / sizeof(Word)];
};

// The operand masks out the signs of floats, so that -0.0 counts as zero, and one kernel serves
// every dtype of a size.
template <int Bytes>
struct Nonzero {
  using Element = Bits<Bytes>;
  using Operand = Element;

  static KS_DEVICE bool keeps(const Element& element, const Operand& mask) {
    std::uint32_t any = 0;
    KS_UNROLL
    for (unsigned word = 0; word < sizeof mask.words / sizeof *mask.words; ++word) {
      any |= element.words[word] & mask.words[word];
    }
    return any != 0;
  }
};

template <class T>
struct Above {
  using Element = T;
  using Operand = ew::Arithmetic<T>;

  static KS_DEVICE bool keeps(T score, Operand threshold) {
    return static_cast<Operand>(score) > threshold;
  }
};

}  // namespace ks::compaction
