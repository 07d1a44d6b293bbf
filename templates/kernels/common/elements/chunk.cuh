// One thread's elements, held in registers, and the ways to move them to and from memory.
#pragma once

#include <vector_types.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "../../portable.h"

namespace ks::ew {

template <class To, class From>
KS_INLINE To reinterpret(const From& from) {
  static_assert(sizeof(To) <= sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

// This type moves `Bytes` bytes in one instruction.
template <int Bytes>
using Access = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t,
                       std::conditional_t<Bytes == 4, std::uint32_t,
                                          std::conditional_t<Bytes == 8, uint2, uint4>>>>;

template <class Byte>
KS_INLINE Byte* stepped(Byte* address, std::int32_t step, int count) {
#ifdef __CUDA_ARCH__
  // Left to itself, the compiler widens `step` first and takes three instructions.
  std::int64_t distance;
  asm("mul.wide.s32 %0, %1, %2;" : "=l"(distance) : "r"(step), "r"(count));
  return address + distance;
#else
  return address + std::int64_t{step} * count;
#endif
}

// A chunk's code depends only on the size of its elements, so kernels for dtypes of one size share
// much machine code, and compress well together.
template <int Size, int Length>
struct Chunk {
  static constexpr int kBytes = Size * Length;
  static constexpr int kWords = (kBytes + 3) / 4;
  using Element = Access<Size>;
  using Register = Access<(Size < 4 ? 4 : Size)>;

  // The extra word is for `load_covering_words`.
  std::uint32_t words[kWords + 1] = {};

  KS_INLINE Element get(int index) const {
    if constexpr (Size < 4) {
      return static_cast<Element>(words[index * Size / 4] >> (index * Size % 4 * 8));
    } else {
      Element element;
      memcpy(&element, &words[index * Size / 4], Size);
      return element;
    }
  }

  // Elements must be set in ascending order.
  KS_INLINE void set(int index, Register element) {
    std::uint32_t& word = words[index * Size / 4];
    if constexpr (Size < 4) {
      const int byte = index * Size % 4;
      word = (byte == 0 ? 0 : word) | element << byte * 8;
    } else {
      memcpy(&word, &element, Size);
    }
  }

  KS_INLINE void load_aligned(const char* address) {
    const auto all = *reinterpret_cast<const Access<kBytes>*>(address);
    memcpy(words, &all, kBytes);
  }

  KS_INLINE void store_aligned(char* address) const {
    *reinterpret_cast<Access<kBytes>*>(address) = reinterpret<Access<kBytes>>(words);
  }

  // Reads up to 4 bytes past either end of the chunk; `drop_bytes` then shifts it into place. A
  // chunk that surely starts on a word needs no extra one, and then nothing past it is read.
  KS_INLINE void load_covering_words(const char* word_address, bool needs_extra_word = true) {
    KS_UNROLL
    for (int i = 0; i <= kWords; ++i) {
      if (i < kWords || needs_extra_word)
        words[i] = reinterpret_cast<const std::uint32_t*>(word_address)[i];
    }
  }

  // Shifts the chunk down by `count` bytes, modulo 4.
  KS_INLINE void drop_bytes(std::uint32_t count) {
    KS_UNROLL
    for (int i = 0; i < kWords; ++i) {
#ifdef __CUDA_ARCH__
      words[i] = __funnelshift_r(words[i], words[i + 1], count * 8);
#else
      words[i] = (std::uint64_t{words[i + 1]} << 32 | words[i]) >> (count % 4 * 8);
#endif
    }
  }

  // Turns each nonzero byte into 1. The sum carries into a byte's top bit if a lower one is set.
  KS_INLINE void normalize_bools() {
    KS_UNROLL
    for (int i = 0; i < kWords; ++i) {
      words[i] = (((words[i] & 0x7f7f7f7f) + 0x7f7f7f7f) | words[i]) >> 7 & 0x01010101;
    }
  }

  KS_INLINE void load_repeated(const char* address) {
    const Element element = *reinterpret_cast<const Element*>(address);
    KS_UNROLL
    for (int i = 0; i < Length; ++i) set(i, element);
  }

  KS_INLINE void gather(const char* address, std::int32_t step, int count) {
    // Reading the last element again is cheaper than a predicate on each load.
    Register elements[Length];
    KS_UNROLL
    for (int i = 0; i < Length; ++i) {
      const int last = count - 1;
      const int index = i == 0 || i < last ? i : last;
      elements[i] = *reinterpret_cast<const Element*>(stepped(address, step, index));
    }
    KS_UNROLL
    for (int i = 0; i < Length; ++i) set(i, elements[i]);
  }

  KS_INLINE void scatter(char* address, std::int32_t step, int count) const {
    KS_UNROLL
    for (int i = 0; i < Length; ++i) {
      if (i == 0 || i < count) *reinterpret_cast<Element*>(address) = get(i);
      address += step;
    }
  }
};

}  // namespace ks::ew
