// Finds out whether threads could race. An output must not share bytes with itself, with another
// output, or with an input, unless it is that input, element for element.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "../common/elements/layout.h"
#include "../stride_sum.h"

namespace ks::ew {

// An output is safe if each axis steps over all the axes that have shorter strides.
inline bool may_overlap_itself(const Layout& layout, int output) {
  const auto stride = [&](int axis) { return std::abs(layout.axes[axis].strides[output]); };
  for (int axis = 0; axis < layout.rank; ++axis) {
    std::int64_t inner = layout.sizes[output];
    for (int other = 0; other < layout.rank; ++other) {
      if (other != axis && stride(other) <= stride(axis)) inner += layout.reach(output, other);
    }
    if (layout.axes[axis].extent > 1 && stride(axis) < inner) return true;
  }
  return false;
}

inline bool is_same_view(const Layout& layout, int one, int other) {
  bool holds = layout.data[one] == layout.data[other] && layout.sizes[one] == layout.sizes[other];
  for (int axis = 0; axis < layout.rank; ++axis) {
    const auto& [extent, strides] = layout.axes[axis];
    holds &= extent == 1 || strides[one] == strides[other];
  }
  return holds;
}

inline bool may_overlap(const Layout& layout, int one, int other) {
  // Count offsets up from the first byte of one, and down from the last byte of the other. The two
  // tensors share a byte exactly when two such offsets add up to the distance between those ends.
  const std::uintptr_t first = bits_of(layout.data[one]) + layout.lowest(one);
  const auto distance = static_cast<std::int64_t>(
      bits_of(layout.data[other]) + layout.lowest(other) + layout.span(other) - 1 - first);
  if (distance < 0 || distance > layout.span(one) + layout.span(other) - 2) return false;

  StrideSum sum(layout.sizes[one] + layout.sizes[other] - 2);
  for (int axis = 0; axis < layout.rank; ++axis) {
    const auto& [extent, strides] = layout.axes[axis];
    sum.add(std::abs(strides[one]), extent - 1);
    sum.add(std::abs(strides[other]), extent - 1);
  }
  return sum.may_reach(distance);
}

}  // namespace ks::ew
