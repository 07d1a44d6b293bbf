// Counts through several axes of a few tensors with one index.
#pragma once

#include "params.h"

namespace ks::ew {

// There must be fewer than 2^31 positions.
template <int Operands>
struct Locator {
  struct Inner {
    Divisor extent;
    std::int64_t strides[Operands];
  };
  // The outermost axis takes what is left of the index, so it needs no division.
  std::int64_t outermost[Operands];
  int inner_count;
  Inner inner[kMaxRank - 1];

  // Gives each operand's offset in bytes.
  KS_INLINE void locate(std::uint32_t index, std::int64_t (&offsets)[Operands]) const {
    KS_UNROLL
    for (std::int64_t& offset : offsets) offset = 0;
    KS_NO_UNROLL
    for (int axis = 0; axis < inner_count; ++axis) {
      const std::int64_t position = inner[axis].extent.split(index);
      KS_UNROLL
      for (int i = 0; i < Operands; ++i) offsets[i] += position * inner[axis].strides[i];
    }
    KS_UNROLL
    for (int i = 0; i < Operands; ++i) offsets[i] += std::int64_t(index) * outermost[i];
  }
};

// These axes go from the innermost to the outermost.
template <int Operands>
struct MergedAxes {
  struct Axis {
    std::int64_t extent;
    std::int64_t strides[Operands];
  };
  int rank = 0;
  Axis axes[kMaxRank] = {{1, {}}};

  // An axis that goes on from the end of the last, in every operand, only lengthens that one.
  void add_outer(const Axis& axis) {
    if (axis.extent == 1) return;
    bool continues = rank > 0;
    for (int i = 0; continues && i < Operands; ++i)
      continues = axis.strides[i] == axes[rank - 1].strides[i] * axes[rank - 1].extent;
    if (continues) {
      axes[rank - 1].extent *= axis.extent;
    } else {
      axes[rank++] = axis;
    }
  }

  std::int64_t positions() const {
    std::int64_t product = 1;
    for (int axis = 0; axis < rank; ++axis) product *= axes[axis].extent;
    return product;
  }

  // Gives the number of the axis that has the largest extent, or of the first such.
  int longest() const {
    int found = 0;
    for (int axis = 1; axis < rank; ++axis) {
      if (axes[axis].extent > axes[found].extent) found = axis;
    }
    return found;
  }

  // Gives the bitwise or of an operand's strides from the axis `first` on, to test their alignment.
  std::int64_t stride_bits(int operand, int first = 0) const {
    std::int64_t bits = 0;
    for (int axis = first; axis < rank; ++axis) bits |= axes[axis].strides[operand];
    return bits;
  }

  // Counts through the axes from `first` on.
  Locator<Operands> locator(int first = 0) const {
    Locator<Operands> made{};
    if (first >= rank) return made;
    made.inner_count = rank - 1 - first;
    for (int at = 0; at < made.inner_count; ++at) {
      made.inner[at].extent = Divisor::of(axes[first + at].extent);
      for (int i = 0; i < Operands; ++i) made.inner[at].strides[i] = axes[first + at].strides[i];
    }
    for (int i = 0; i < Operands; ++i) made.outermost[i] = axes[rank - 1].strides[i];
    return made;
  }
};

}  // namespace ks::ew
