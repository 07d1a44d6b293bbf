// What the host tells the gather kernel.
//
// The table is the tensor that the indices point into, and the other one is the list. The kernel
// counts through the list in units: the widest aligned pieces, of up to 16 bytes, that both have.
//
// A run is a contiguous stretch of both. If its units are narrow, most of it moves in chunks of 16
// bytes that are aligned in the destination. Only its two edges then move in units.
#pragma once

#include "../common/elements/locator.h"

namespace ks::gathering {

constexpr int kThreads = 256;
// A thread has this many loads in flight, since each must first wait for its index.
constexpr int kThreadUnits = 2;
constexpr int kWordBytes = 4;

enum : int { kList, kTable, kIndex, kOperands };

using Locator = ew::Locator<kOperands>;

struct Params {
  char* data[kOperands];
  std::int32_t* error;
  std::uint32_t units;  // A chunk counts as one.
  // The table has this many rows, which lie this many bytes apart.
  std::uint64_t rows;
  std::int64_t row_stride;
  std::int32_t unit_bytes, index_bytes;
  std::int32_t scatters;
  std::int32_t lets_next_start;
  // The first this many of the innermost axis's units stand for chunks.
  std::uint32_t run_chunks;
  Locator::Inner innermost;
  Locator outer;
};

}  // namespace ks::gathering
