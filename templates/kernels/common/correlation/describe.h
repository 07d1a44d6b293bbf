// Describes prepared operands to a kernel.
#pragma once

#include "../product/tensor_map.h"
#include "operands.h"

namespace ks::cv {

// Encodes the input's im2col tensor map, which counts in elements of `unit` bytes.
// A box has this many `positions`. `in_channels` says where any groups lie.
inline ks_status map_input(const View& x, bool in_channels, int positions, int unit,
                           Params& params) {
  const std::int64_t groups = x.strides[kGroup] != 0 ? x.extents[kGroup] : 1;
  std::int64_t images = x.extents[kImage], image_stride = x.strides[kImage];
  if (in_channels) {
    params.channels_per_group = x.strides[kGroup] / 8 / unit;
  } else if (groups > 1) {
    params.images_per_group = images;
    x.merges({kGroup, kImage}, image_stride);
    images *= groups;
  }
  // A split input is always the launcher's own copy, in which one plane follows the other. So the
  // second plane is just more images.
  if (x.is_split) {
    params.images_per_plane = images;
    image_stride = x.plane_stride / images;
    images *= 2;
  }
  mm::Mapped mapped(x.data, unit, unit > 1,
                    x.row_bytes() + (groups - 1) * params.channels_per_group * unit);
  mapped.box_bytes >>= params.has_halves;
  int lower[3], upper[3];
  cuuint32_t steps[] = {1, 1, 1, 1, 1};
  params.rank = rank_of(params.window);
  for (int index = 0; index < params.rank; ++index) {
    const Axis& axis = params.window.axes[index];
    mapped.then(axis.extent, axis.step);
    lower[index] = -axis.padding;
    upper[index] = upper_corner(axis);
    steps[1 + index] = axis.stride;
  }
  return mapped.then(images, image_stride / 8)
      .encode_by<decltype(&cuTensorMapEncodeIm2col)>("cuTensorMapEncodeIm2col", params.a_maps[0],
                                                     lower, upper, mapped.box_bytes / unit,
                                                     positions, steps);
}

inline ks_status map_filter(const View& w, const mm::Spread& spread, int unit, Params& params) {
  const std::int64_t tap_bits = tap_unit(w);
  for (int axis = kDepth; axis <= kWidth && tap_bits != 0; ++axis) {
    const std::int64_t step = params.tap_steps[kWidth - axis] = w.strides[axis] / tap_bits;
    params.first_tap -= (w.extents[axis] - 1) * std::min<std::int64_t>(step, 0);
  }
  // TMA is slow to fill rows with zeros, and the rows beyond the last filter reach no output, so
  // they are not loaded.
  params.b_rows =
      spread.pairs > 1 ? spread.width : std::min<std::int64_t>(spread.width, w.extents[kImage]);
  const bool is_transposed = params.transposed & 2;
  const View rows = in_stored_order(is_transposed ? w.transposed() : w);
  mm::Mapped mapped(rows.data, unit, unit > 1, rows.row_bytes());
  if (!is_transposed) mapped.box_bytes >>= params.has_halves;
  mapped.then(rows.extents[kImage], rows.strides[kImage] / 8)
      .then(count_tap_units(w), tap_bits / 8);
  mapped.then(params.b.batch_stride != 0 ? w.extents[kGroup] : 1, params.b.batch_stride);
  return mapped.then(w.is_split ? 2 : 1, params.b_plane_step)
      .encode(
          is_transposed ? mm::kTransposedRows >> params.has_halves : params.b_rows / spread.pairs,
          params.b_maps[0]);
}

// Encodes the maps of a Hopper kernel. `params` must have all else.
inline ks_status map_tensors(const Correlation& problem, const mm::Rows& result,
                             const mm::Detail& detail, const mm::Spread& spread, Params& params) {
  if (!params.scatter.is_on) KS_TRY(mm::encode_result(result, spread.width, params));
  if (params.slices == 0) return KS_OK;
  const int unit = detail.traits & mm::kTf32 ? 4 : 1;
  const View& x = problem.x;
  params.encoded_maps |= 0b0101;
  params.a_rows = std::min<std::int64_t>(detail.m, result.count);
  KS_TRY(map_input(x, !x.is_split && has_groups_in_channels(x), params.a_rows, unit, params));
  return map_filter(problem.w, spread, unit, params);
}

inline void describe_direct(const View& x, const View& w, const Axis& width, Direct& direct) {
  View across = x;
  std::swap(across.strides[kGroup], across.strides[kChannel]);
  direct.columns_per_group = Divisor::of(w.extents[kImage]);
  direct.channels = w.extents[kChannel];
  direct.loads_runs = w.extents[kImage] == 1 && x.strides[kGroup] == x.bits &&
                      w.extents[kGroup] % kDirectColumns == 0 &&
                      across.is_aligned(std::min(x.bits, 16));
  const auto holds_runs = [&](int axis) {
    return w.extents[axis] == 1 || w.strides[axis] % (kDirectColumns * w.bits) == 0;
  };
  direct.has_padded_weights = w.count(kGroup, kImage) % kDirectColumns == 0 ||
                              (w.count(kDepth, kChannel) > 1 && holds_runs(kDepth) &&
                               holds_runs(kHeight) && holds_runs(kWidth) && holds_runs(kChannel));
  direct.a_tap_step = width.dilation * width.step;
  direct.a_channel_step = x.strides[kChannel] / 8;
  direct.b_channel_step = w.strides[kChannel] / 8;
}

// `problem` must have terms, and its operands must be prepared.
inline void describe_operands(const Correlation& problem, const mm::Detail& detail,
                              Params& params) {
  const View &x = problem.x, &w = problem.w;
  params.transposed = transposes_filter(w, detail) << 1;
  params.window = problem.window(8);
  params.slices = count_slices(problem, Form::kTaps, detail);
  params.has_halves = w.positions() > 1 && has_halves(w.row_bytes(), detail);
  const std::int64_t per_tap = detail.traits & mm::kDirect
                                   ? 1
                                   : ceil_div(w.row_bytes(), mm::kSliceBytes >> params.has_halves);
  params.slices_per_tap = Divisor::of(per_tap);
  params.halves = params.has_halves * per_tap * w.positions();
  params.k_bytes = w.row_bytes();
  params.a = x.operand();
  params.b = w.operand();
  params.a_plane_step = x.plane_stride / 8;
  params.b_plane_step = w.plane_stride / 8;
  w.merges({kDepth, kHeight, kWidth}, params.tap_step);
  params.tap_step /= 8;
  if (detail.traits & mm::kDirect) describe_direct(x, w, params.window.axes[0], params.direct);
}

// Gives false unless the kernel can store to `out` as it lies, although its rows are not evenly
// spaced.
inline bool describe_scatter(const View& out, const mm::Detail& detail, Scatter& scatter) {
  scatter.is_on = detail.traits & mm::kHopper && detail.sides[0].loaded == mm::kEither &&
                  out.has_dense_rows() && out.is_aligned(mm::kAlignment) &&
                  out.row_bytes() % mm::kAlignment == 0;
  for (int index = 0; index < 4; ++index) {
    if (index < 3) scatter.extents[index] = Divisor::of(out.extents[kWidth - index]);
    scatter.steps[index] = out.strides[kWidth - index] / 8;
  }
  return scatter.is_on;
}

}  // namespace ks::cv
