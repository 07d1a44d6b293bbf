// The operands of one call, broadcast to the output's shape, and the rewrites that simplify their
// axes.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "params.h"

namespace ks::ew {

template <int Operands>
struct AxisOf {
  std::int64_t extent;
  std::int64_t strides[Operands];  // Strides are in bytes, and 0 where an operand is broadcast.
};

// Operand 0 is the output. Axis 0 is the innermost. There is room for `Operands` operands.
template <int Operands>
struct LayoutOf {
  using Axis = AxisOf<Operands>;

  int operands;
  int rank;
  int sizes[Operands];
  char* data[Operands];  // A host scalar has null here.
  Axis axes[kMaxRank];

  // Gives the byte offset from an operand's first element to its lowest, which is never positive.
  std::int64_t lowest(int operand) const {
    std::int64_t offset = 0;
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t stride = axes[axis].strides[operand];
      if (stride < 0) offset += stride * (axes[axis].extent - 1);
    }
    return offset;
  }

  // Gives the bytes that one axis adds to an operand's span.
  std::int64_t reach(int operand, int axis) const {
    return std::abs(axes[axis].strides[operand]) * (axes[axis].extent - 1);
  }

  // Gives the distance from an operand's lowest byte to just past its highest.
  std::int64_t span(int operand) const {
    std::int64_t bytes = sizes[operand];
    for (int axis = 0; axis < rank; ++axis) bytes += reach(operand, axis);
    return bytes;
  }

  // Moves every operand `count` positions along an axis.
  void advance(int axis, std::int64_t count) {
    for (int i = 0; i < operands; ++i) data[i] += count * axes[axis].strides[i];
  }

  // This and `simplify` copy whole axes, which is too much code to repeat at each caller.
  [[gnu::noinline]] void move_inward(int from, int to) {
    const Axis moved = axes[from];
    for (int axis = from; axis > to; --axis) axes[axis] = axes[axis - 1];
    axes[to] = moved;
  }

  // Sorts the axes into the order of the output's memory, and merges those that step as one. At
  // least one axis always remains.
  [[gnu::noinline]] void simplify() {
    for (int axis = 0; axis < rank; ++axis) {
      if (axes[axis].strides[0] < 0) reverse(axis);
      int position = axis;
      while (position > 0 && axes[position - 1].strides[0] > axes[axis].strides[0]) --position;
      if (position != axis) move_inward(axis, position);
    }
    int kept = 0;
    for (int axis = 0; axis < rank; ++axis) {
      if (axes[axis].extent == 1) continue;
      if (kept > 0 && continues(axes[kept - 1], axes[axis])) {
        axes[kept - 1].extent *= axes[axis].extent;
      } else {
        axes[kept++] = axes[axis];
      }
    }
    if (kept == 0) axes[kept++] = Axis{1, {sizes[0]}};
    rank = kept;
  }

 private:
  void reverse(int axis) {
    advance(axis, axes[axis].extent - 1);
    for (int i = 0; i < operands; ++i) axes[axis].strides[i] = -axes[axis].strides[i];
  }

  bool continues(const Axis& inner, const Axis& outer) const {
    for (int i = 0; i < operands; ++i) {
      if (outer.strides[i] != inner.strides[i] * inner.extent) return false;
    }
    return true;
  }
};

using Layout = LayoutOf<kMaxOperands>;

}  // namespace ks::ew
