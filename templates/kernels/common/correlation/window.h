// Works out where a filter's taps, which are its positions, fall on the input.
#pragma once

#include <cstdint>

#include "../../divisor.h"

namespace ks::cv {

struct Axis {
  Divisor outputs;
  Divisor taps;
  std::int32_t extent;  // The input has this many positions.
  std::int32_t stride;
  std::int32_t dilation;
  std::int32_t padding;
  std::int64_t step;  // Neighbouring positions of the input lie this far apart.
};

// A point's coordinates are the width, the height and the depth, in that order.
struct Point {
  std::int32_t at[3];
};

// A window always has three axes, with the width first. An axis that the call lacks has one output
// and one tap.
struct Window {
  Axis axes[3];

  // Gives the input position on which an output's first tap falls. It leaves the output's image in
  // `output`.
  KS_INLINE Point corner(std::uint32_t& output) const {
    Point point;
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      point.at[axis] =
          std::int32_t(axes[axis].outputs.split(output)) * axes[axis].stride - axes[axis].padding;
    }
    return point;
  }

  // Gives the distance from the first tap to this one.
  KS_INLINE Point reach(std::uint32_t tap) const {
    Point point;
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      point.at[axis] = axes[axis].taps.split(tap) * axes[axis].dilation;
    return point;
  }

  KS_INLINE bool covers(Point corner, Point reach, int first_axis = 0) const {
    bool inside = true;
    KS_UNROLL
    for (int axis = first_axis; axis < 3; ++axis) {
      inside &= std::uint32_t(corner.at[axis]) + reach.at[axis] < std::uint32_t(axes[axis].extent);
    }
    return inside;
  }

  KS_INLINE std::int64_t offset(Point point) const {
    return point.at[0] * axes[0].step + point.at[1] * axes[1].step + point.at[2] * axes[2].step;
  }
};

}  // namespace ks::cv
