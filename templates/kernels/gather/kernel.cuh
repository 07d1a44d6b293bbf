// The gather kernel. It moves bytes, so one instance serves every dtype and both directions.
#pragma once

#include "../common/elements/chunk.cuh"
#include "../early_start.cuh"
#include "params.h"

namespace ks::gathering {

// Without a source a unit gets zeros, and without a destination it is skipped.
struct Move {
  const char* source;
  char* destination;
};

template <int Bytes>
KS_DEVICE void move_units(const Move (&moves)[kThreadUnits]) {
  using Unit = ew::Access<Bytes>;
  Unit units[kThreadUnits] = {};
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    if (moves[at].source != nullptr) units[at] = *reinterpret_cast<const Unit*>(moves[at].source);
  }
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    if (moves[at].destination != nullptr)
      *reinterpret_cast<Unit*>(moves[at].destination) = units[at];
  }
}

}  // namespace ks::gathering

namespace ks {

template <int Threads>
__global__ void __launch_bounds__(Threads) gather(const gathering::Params params) {
  using namespace gathering;
  const std::uint64_t first = std::uint64_t{blockIdx.x} * (Threads * kThreadUnits) + threadIdx.x;
  std::int64_t offsets[kThreadUnits][kOperands];
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    const std::uint64_t unit = first + at * Threads;
    params.locator.locate(unit < params.units ? unit : 0, offsets[at]);
  }
  await_previous_kernel(params.lets_next_start);

  // A negative index becomes a huge one.
  std::uint64_t rows[kThreadUnits];
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    const char* const index = params.data[kIndex] + offsets[at][kIndex];
    rows[at] = params.index_bytes == 8 ? *reinterpret_cast<const std::int64_t*>(index)
                                       : *reinterpret_cast<const std::int32_t*>(index);
  }
  Move moves[kThreadUnits];
  bool has_error = false;
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    const bool exists = first + at * Threads < params.units, is_in_range = rows[at] < params.rows;
    has_error |= !is_in_range;
    char* const listed = exists ? params.data[kList] + offsets[at][kList] : nullptr;
    char* const indexed = exists && is_in_range ? params.data[kTable] + offsets[at][kTable] +
                                                      std::int64_t(rows[at]) * params.row_stride
                                                : nullptr;
    moves[at] = params.scatters ? Move{listed, indexed} : Move{indexed, listed};
  }
  if (has_error && params.error != nullptr) *params.error = 1;
  // clang-format off
  switch (params.unit_bytes) {
    case 16: return move_units<16>(moves);
    case 8: return move_units<8>(moves);
    case 4: return move_units<4>(moves);
    case 2: return move_units<2>(moves);
    case 1: return move_units<1>(moves);
  }
  // clang-format on
}

}  // namespace ks
