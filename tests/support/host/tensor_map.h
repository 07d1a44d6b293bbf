// What the fake driver keeps in a CUtensorMap, and what TMA does with it by the PTX manual.
#pragma once

#include <cstdint>
#include <cstring>

struct FakeMap {
  const char* data;
  std::int64_t strides[5];
  std::uint32_t extents[5];
  std::int32_t lower[3], upper[3];
  std::uint8_t steps[5];
  std::uint8_t rank;
  std::uint16_t rows, row_bytes;

  // Loads one row of a box. What lies outside the tensor is zero.
  void load_row(const int* at, char* to) const {
    std::memset(to, 0, row_bytes);
    const char* from = data;
    for (int axis = 0; axis < rank; ++axis) {
      if (std::uint32_t(at[axis]) >= extents[axis]) return;
      from += at[axis] * strides[axis];
    }
    const std::int64_t left = (extents[0] - at[0]) * strides[0];
    std::memcpy(to, from, left < row_bytes ? left : row_bytes);
  }

  // This and `load_column` give the bytes that they load.
  int load_box(int* at, char* to) const {
    for (int row = 0; row < rows; ++row, ++at[1]) load_row(at, to + row_bytes * row);
    return row_bytes * rows;
  }

  // In im2col mode, the rows go through the positions of the bounding box, and then on to the next
  // image.
  int load_column(int spatial, int* at, const int* offsets, char* to) const {
    if (spatial + 2 != rank) __builtin_trap();
    for (int row = 0; row < rows; ++row) {
      int shifted[5];
      for (int axis = 0; axis < rank; ++axis) shifted[axis] = at[axis];
      for (int axis = 0; axis < spatial; ++axis) {
        if (offsets[axis] >> 16 / spatial != 0 || at[1 + axis] < lower[axis]) __builtin_trap();
        shifted[1 + axis] += offsets[axis];
      }
      load_row(shifted, to + row_bytes * row);
      int axis = 1;
      while ((at[axis] += steps[axis]) >=
                 std::int64_t{extents[axis]} + (axis <= spatial ? upper[axis - 1] : 0) &&
             axis <= spatial) {
        at[axis] = lower[axis - 1];
        ++axis;
      }
    }
    return row_bytes * rows;
  }
};

static_assert(sizeof(FakeMap) <= 128);
