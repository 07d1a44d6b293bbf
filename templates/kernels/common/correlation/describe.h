// Describes prepared operands to a kernel.
#pragma once

#include "../product/tensor_map.h"
#include "operands.h"

namespace ks::cv {

// Encodes the input's im2col tensor map, which counts in elements of `unit` bytes.
inline ks_status map_input(const View& x, const mm::Detail& detail, int unit, Params& params) {
  const std::int64_t groups = x.strides[kGroup] != 0 ? x.extents[kGroup] : 1;
  const bool in_channels = groups > 1 && !x.is_split && has_groups_in_channels(x);
  std::int64_t images = x.extents[kImage], image_stride = x.strides[kImage];
  if (in_channels) {
    params.channels_per_group = x.row_bytes() / unit;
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
  mm::Mapped mapped(x.data, unit, unit > 1, x.row_bytes() * (in_channels ? groups : 1));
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
                                                     lower, upper, mm::kSliceBytes / unit, detail.m,
                                                     steps);
}

inline ks_status map_filter(const View& w, const mm::Detail& detail, int unit, Params& params) {
  const bool is_reversed = params.tap_step < 0;
  params.first_tap = is_reversed ? w.positions() - 1 : 0;
  params.tap_direction = is_reversed ? -1 : 1;
  // TMA is slow to fill rows with zeros, and the rows beyond the last filter reach no output, so
  // they are not loaded.
  const int rows =
      detail.cluster > 1 ? detail.n : std::min<std::int64_t>(detail.n, w.extents[kImage]);
  params.loaded_bytes = (detail.m + rows) * mm::kSliceBytes * (detail.traits & mm::kFused ? 2 : 1);
  mm::Mapped mapped(in_stored_order(w).data, unit, unit > 1, w.row_bytes());
  mapped.then(w.extents[kImage], params.b.pitch).then(w.positions(), std::abs(params.tap_step));
  mapped.then(params.b.batch_stride != 0 ? w.extents[kGroup] : 1, params.b.batch_stride);
  return mapped.then(w.is_split ? 2 : 1, params.b_plane_step)
      .encode(rows / detail.cluster, params.b_maps[0]);
}

inline void describe_direct(const View& x, const View& w, const Axis& width, Direct& direct) {
  View across = x;
  std::swap(across.strides[kGroup], across.strides[kChannel]);
  direct.columns_per_group = Divisor::of(w.extents[kImage]);
  direct.channels = w.extents[kChannel];
  direct.loads_runs = w.extents[kImage] == 1 && x.strides[kGroup] == x.bits &&
                      w.extents[kGroup] % kDirectColumns == 0 &&
                      across.is_aligned(std::min(x.bits, 16));
  direct.a_tap_step = width.dilation * width.step;
  direct.a_channel_step = x.strides[kChannel] / 8;
  direct.b_channel_step = w.strides[kChannel] / 8;
}

// `problem` must have terms, and its operands must be prepared.
inline ks_status describe_operands(const Queue& queue, const Correlation& problem, Params& params) {
  const View &x = problem.x, &w = problem.w;
  const mm::Detail& detail = queue.detail;
  params.window = problem.window(8);
  params.slices = count_slices(problem, Form::kTaps, detail);
  params.slices_per_tap = Divisor::of(params.slices / w.positions());
  params.k_bytes = w.row_bytes();
  params.a = x.operand();
  params.b = w.operand();
  params.a_plane_step = x.plane_stride / 8;
  params.b_plane_step = w.plane_stride / 8;
  w.merges({kDepth, kHeight, kWidth}, params.tap_step);
  params.tap_step /= 8;
  if (detail.traits & mm::kDirect) describe_direct(x, w, params.window.axes[0], params.direct);
  if (!(detail.traits & mm::kHopper) || !queue.launches) return KS_OK;
  const int unit = detail.traits & mm::kTf32 ? 4 : 1;
  params.encoded_maps |= 0b0101;
  KS_TRY(map_input(x, detail, unit, params));
  return map_filter(w, detail, unit, params);
}

}  // namespace ks::cv
