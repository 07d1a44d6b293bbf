// Finds a thread's chunk in each operand, for any layout.
#pragma once

#include <cstdint>

#include "../common/elements/params.h"

namespace ks::ew {

// Says where one thread's chunk lies in each operand.
template <int Operands>
struct Place {
  std::uint32_t offsets[Operands];
  int count;
};

// Works out the `place` of one chunk of a row. Its count is not positive if the chunk is empty.
template <int Length, int OutputSize, int Others>
KS_INLINE void locate(const Params<Others>& params, Place<1 + Others>& place, std::uint32_t row,
                      std::uint32_t chunk) {
  const Walk& walk = params.walk;
  KS_UNROLL
  for (int i = 0; i <= Others; ++i) place.offsets[i] = params.operands[i].origin;
  KS_NO_UNROLL
  for (int axis = walk.row_rank - 1; axis > 0; --axis) {
    const std::uint32_t coordinate = walk.row_extents[axis].split(row);
    KS_UNROLL
    for (int i = 0; i <= Others; ++i) {
      place.offsets[i] += coordinate * params.operands[i].row_strides[axis];
    }
  }
  KS_UNROLL
  for (int i = 0; i <= Others; ++i) place.offsets[i] += row * params.operands[i].row_strides[0];

  std::uint32_t column = chunk;
  if (walk.packed) {
    const auto base = static_cast<std::uint32_t>(bits_of(params.operands[0].base));
    const std::uint32_t head = (base + place.offsets[0]) / OutputSize & walk.head_mask;
    const int begin = static_cast<int>(chunk * Length - head);
    const int end = begin + Length < walk.columns ? begin + Length : walk.columns;
    column = begin > 0 ? begin : 0;
    place.count = end - static_cast<int>(column);
  } else {
    place.count = walk.spread_length + (chunk < walk.longer_chunks);
  }
  KS_UNROLL
  for (int i = 0; i <= Others; ++i) place.offsets[i] += column * params.operands[i].column_stride;
}

// Works like `locate` for the chunk that has this `index` among at most two axes of whole chunks.
template <int Length, int Others>
KS_INLINE Place<1 + Others> locate_in_matrix(const Params<Others>& params, std::uint32_t index) {
  const std::uint32_t column = params.walk.chunks.split(index) * Length;
  Place<1 + Others> place;
  place.count = Length;
  KS_UNROLL
  for (int i = 0; i <= Others; ++i) {
    const Operand& operand = params.operands[i];
    place.offsets[i] =
        operand.origin + index * operand.row_strides[0] + column * operand.column_stride;
  }
  return place;
}

}  // namespace ks::ew
