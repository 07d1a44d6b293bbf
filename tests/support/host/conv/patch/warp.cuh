// Stands in for the header of this name, by the layouts of the PTX manual.
#pragma once

#include "../../common/product/config.cuh"
#include "../../common/product/stages.cuh"

namespace ks::cv::patch {

template <class T>
T from_lane(T value, int lane) {
  return of_all_lanes(value)[lane];
}

template <bool Transposes>
void load_matrices(const char* row, std::uint32_t (&to)[4]) {
  const std::ptrdiff_t offset = row - mm::first_stage();
  if (offset % 16 != 0 || offset < 0 || offset + 16 > dynamic_shared_bytes) __builtin_trap();
  const auto* const* rows = of_all_lanes(reinterpret_cast<const std::uint16_t*>(row));
  const int down = threadIdx.x % 32 / 4, across = threadIdx.x % 4 * 2;
  for (int matrix = 0; matrix < 4; ++matrix, rows += 8) {
    const auto at = [&](int next) -> std::uint32_t {
      return Transposes ? rows[across + next][down] : rows[down][across + next];
    };
    to[matrix] = at(0) | at(1) << 16;
  }
  __syncwarp();
}

template <class Element>
void multiply_matrices(const std::uint32_t* a, const std::uint32_t* b, float* d) {
  struct Operands {
    float a[8], b[4];
  } own;
  for (int at = 0; at < 8; ++at) own.a[at] = float(reinterpret_cast<const Element*>(a)[at]);
  for (int at = 0; at < 4; ++at) own.b[at] = float(reinterpret_cast<const Element*>(b)[at]);
  const Operands* const lanes = of_all_lanes(own);
  const int row = threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2;
  for (int cell = 0; cell < 4; ++cell) {
    for (int k = 0; k < 16; ++k) {
      d[cell] += lanes[row * 4 + k / 2 % 4].a[k / 8 * 4 + cell / 2 * 2 + k % 2] *
                 lanes[(column + cell % 2) * 4 + k / 2 % 4].b[k / 8 * 2 + k % 2];
    }
  }
}

}  // namespace ks::cv::patch
