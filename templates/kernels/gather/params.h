// What the host tells the gather kernel.
//
// The table is the tensor that the indices point into, and the other one is the list. The kernel
// counts through the list in units: the widest aligned pieces, of up to 16 bytes, that both have.
#pragma once

#include "../common/elements/locator.h"

namespace ks::gathering {

constexpr int kThreads = 256;
// A thread has this many loads in flight, since each must first wait for its index.
constexpr int kThreadUnits = 4;

enum : int { kList, kTable, kIndex, kOperands };

struct Params {
  char* data[kOperands];
  std::int32_t* error;
  std::uint64_t units;
  // The table has this many rows, which lie this many bytes apart.
  std::uint64_t rows;
  std::int64_t row_stride;
  std::int32_t unit_bytes, index_bytes;
  std::int32_t scatters;
  std::int32_t lets_next_start;
  ew::Locator<kOperands, WideDivisor> locator;
};

}  // namespace ks::gathering
