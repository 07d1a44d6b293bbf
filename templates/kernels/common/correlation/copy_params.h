// What the host tells the kernel that copies tensors. One kernel serves every dtype.
//
// The kernel writes rows, 16 bytes to a thread. A row holds the channels of one position, or those
// of every tap of a window. On the way the kernel can widen or pack nibbles, and split i16 into
// planes of bytes.
#pragma once

#include "window.h"

namespace ks::cv {

constexpr int kCopyThreads = 256;
// A thread's number has a digit for each of the five outer axes of a `View`, and two for the chunks
// of a row.
constexpr int kMaxDigits = 7;

// Says whether the kernel has a fast path, for elements of this size, where the taps lie along the
// height alone.
constexpr bool copies_stacks(int bits) { return bits == 8 || bits == 16; }

// A thread's number is read in a mixed radix. This is one digit of it, with the distances that one
// step of the digit moves.
struct Digit {
  Divisor size;
  std::int32_t elements;  // A step moves this far along the row.
  Point corner;
  std::int64_t from_bits;
  std::int64_t to_bytes;
};

struct CopyParams {
  std::uint32_t threads;
  std::int32_t digit_count;
  Digit digits[kMaxDigits];
  Window window;  // The window's steps are in bits.
  Divisor channels;
  std::uint32_t taps;
  std::int32_t length;  // A row of the copy has this many elements.

  const char* from;
  std::int64_t first_bit;
  std::int64_t from_step;  // The source's channels lie this many bits apart.
  std::int32_t from_bits;
  std::int32_t is_signed;
  std::int32_t loads_chunks;
  std::int32_t loads_stacks;

  char* to;
  std::int64_t to_step;     // The copy's elements lie this many bytes apart.
  std::int64_t plane_step;  // A low byte lies this far after its high byte, or 0 without a split.
  std::int32_t to_bits;     // An element of the copy has this size before any split.
  std::int32_t stores_chunks;
};

}  // namespace ks::cv
