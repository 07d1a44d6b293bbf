// What the host tells the kernel that copies tensors. One kernel serves every dtype.
//
// It writes rows, 16 bytes to a thread. A row holds the channels of one position, or of every tap
// of a window. On the way it can widen or pack nibbles, and split i16 into planes of bytes.
#pragma once

#include "window.h"

namespace ks::cv {

constexpr int kCopyThreads = 256;
constexpr int kMaxDigits = 7;

// Whether it has a fast way for taps that lie along the height alone.
constexpr bool copies_stacks(int bits) { return bits == 8 || bits == 16; }

// One place of a thread's number, and what a step of it moves.
struct Digit {
  Divisor size;
  std::int32_t elements;  // along the row
  Point corner;
  std::int64_t from_bits;
  std::int64_t to_bytes;
};

struct CopyParams {
  std::uint32_t threads;
  std::int32_t digit_count;
  Digit digits[kMaxDigits];
  Window window;  // with steps in bits
  Divisor channels;
  std::uint32_t taps;
  std::int32_t length;  // of a row, in elements

  const char* from;
  std::int64_t first_bit;
  std::int64_t from_step;  // between channels, in bits
  std::int32_t from_bits;
  std::int32_t is_signed;
  std::int32_t loads_chunks;
  std::int32_t loads_stacks;

  char* to;
  std::int64_t to_step;     // in bytes
  std::int64_t plane_step;  // from a high byte to its low one; 0 unless it splits
  std::int32_t to_bits;     // before any split
  std::int32_t stores_chunks;
};

}  // namespace ks::cv
