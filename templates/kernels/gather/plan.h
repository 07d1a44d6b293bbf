// Cuts a call's list into the units and chunks that the kernel moves.
#pragma once

#include "bind.h"

namespace ks::gathering {

// The kernel counts in 32 bits, so a call with more elements takes several launches.
constexpr std::int64_t kMostLaunchElements = INT32_MAX;

// Sets the bytes of a unit and the chunks of a run, and leaves `axes` counting those.
inline void widen_units(int size, Params& params, Axes& axes) {
  auto& [extent, strides] = axes.axes[0];
  params.unit_bytes = size;
  if (strides[kList] != size || strides[kTable] != size || strides[kIndex] != 0) return;
  const std::int64_t bytes = extent * size;
  const std::uint64_t bits = ew::kChunkBytes | bytes | params.row_stride |
                             axes.stride_bits(kList, 1) | axes.stride_bits(kTable, 1) |
                             ew::bits_of(params.data[kList]) | ew::bits_of(params.data[kTable]);
  const int unit = bits & -bits;
  if (unit < ew::kChunkBytes) {
    // Below a word, a chunk is read as the whole words that cover it, which must lie in the run.
    const int margins = unit < kWordBytes ? 2 * kWordBytes - unit : 0;
    const int longest_head = ew::kChunkBytes - unit;
    params.run_chunks = std::max<std::int64_t>(bytes - longest_head - margins, 0) / ew::kChunkBytes;
  }
  extent = params.run_chunks + (bytes - std::int64_t{params.run_chunks} * ew::kChunkBytes) / unit;
  params.unit_bytes = unit;
  // Where a run has chunks, the kernel works out each offset in it.
  strides[kList] = strides[kTable] = params.run_chunks > 0 ? 0 : unit;
}

// `bound` has no more elements than a launch takes.
inline Params plan_launch(Bound bound) {
  auto& [params, axes, element_bytes, has_work] = bound;
  if (element_bytes > 0) widen_units(element_bytes, params, axes);
  params.units = axes.positions();
  params.innermost.extent = Divisor::of(axes.axes[0].extent);
  std::copy_n(axes.axes[0].strides, kOperands, params.innermost.strides);
  params.outer = axes.locator(1);
  return params;
}

// Gives the first half of `bound` along its longest axis, and leaves the rest in it.
inline Bound take_half(Bound& bound) {
  const int axis = bound.axes.longest();
  Axes::Axis& longest = bound.axes.axes[axis];
  const std::int64_t taken = longest.extent / 2;
  Bound half = bound;
  half.axes.axes[axis].extent = taken;
  longest.extent -= taken;
  for (int i = 0; i < kOperands; ++i) {
    if (bound.params.data[i] != nullptr) bound.params.data[i] += taken * longest.strides[i];
  }
  return half;
}

}  // namespace ks::gathering
