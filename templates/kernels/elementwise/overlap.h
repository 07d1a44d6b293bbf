// Finds out whether threads could race. The output must not share bytes with itself or with an
// input, unless it is that input, element for element.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "../common/elements/layout.h"
#include "../stride_sum.h"

namespace ks::ew {

// The output is safe if each axis of its simplified layout steps over all the axes inside it.
inline bool output_may_overlap_itself(const Layout& layout) {
  std::int64_t inner = layout.sizes[0];
  for (int axis = 0; axis < layout.rank; ++axis) {
    if (layout.axes[axis].strides[0] < inner) return true;
    inner += layout.reach(0, axis);
  }
  return false;
}

inline bool output_may_overlap_input(const Layout& layout, int input) {
  // Count offsets up from the output's first byte, and down from the input's last byte. The two
  // tensors share a byte exactly when two such offsets add up to the distance between those ends.
  const auto distance =
      static_cast<std::int64_t>(bits_of(layout.data[input]) + layout.lowest(input) +
                                layout.span(input) - 1 - bits_of(layout.data[0]));
  if (distance < 0 || distance > layout.span(0) + layout.span(input) - 2) return false;

  bool in_place = layout.data[input] == layout.data[0] && layout.sizes[input] == layout.sizes[0];
  StrideSum sum(layout.sizes[0] + layout.sizes[input] - 2);
  for (int axis = 0; axis < layout.rank; ++axis) {
    const auto& [extent, strides] = layout.axes[axis];
    in_place &= extent == 1 || strides[input] == strides[0];
    sum.add(strides[0], extent - 1);
    sum.add(std::abs(strides[input]), extent - 1);
  }
  return !in_place && sum.may_reach(distance);
}

}  // namespace ks::ew
