// Gets the input and the filter into a form that the kernel loads, by copying only if it must.
#pragma once

#include <utility>

#include "params.h"
#include "queue.h"

namespace ks::cv {

inline int rank_of(const Window& window) {
  const auto is_trivial = [](const Axis& axis) {
    return axis.extent == 1 && axis.outputs.value == 1 && axis.taps.value == 1 && axis.padding == 0;
  };
  return !is_trivial(window.axes[2]) ? 3 : !is_trivial(window.axes[1]) ? 2 : 1;
}

// From the input's last position to the last that a first tap falls on.
inline std::int64_t upper_corner(const Axis& axis) {
  return std::int64_t{axis.outputs.value - 1} * axis.stride - axis.padding - (axis.extent - 1);
}

// The corners and the taps' offsets each share 16 bits among the axes.
inline bool suits_tma(const Window& window) {
  const std::int64_t limit = 1 << (16 / rank_of(window) - 1);
  const auto fits = [&](std::int64_t corner) { return -limit <= corner && corner < limit; };
  return std::all_of(window.axes, window.axes + 3, [&](const Axis& axis) {
    return axis.stride <= 8 && fits(-axis.padding) && fits(upper_corner(axis)) &&
           (axis.taps.value - 1) * axis.dilation < 2 * limit;
  });
}

// With few channels, most of each tap's slice would be zeros.
inline bool is_thin(const View& w, const mm::Detail& detail) {
  const std::int64_t bytes = w.extents[kChannel] * detail.bits / 8;
  return 5 * ceil_div(w.positions() * bytes, mm::kSliceBytes) <
         2 * w.positions() * ceil_div(bytes, mm::kSliceBytes);
}

// Whether each output's taps are first copied into one row. There are terms.
inline bool unfolds(const Correlation& problem, const mm::Detail& detail) {
  return !(detail.traits & mm::kDirect) &&
         (is_thin(problem.w, detail) ||
          (detail.traits & mm::kHopper && !suits_tma(problem.window(8))));
}

inline View as_loaded(View view, const mm::Detail& detail) {
  view.bits = detail.bits;
  view.is_split = detail.traits & mm::kSplit;
  // What all groups share is copied once.
  if (view.strides[kGroup] == 0) view.extents[kGroup] = 1;
  return view;
}

inline bool is_loadable(const View& view, const mm::Detail& detail) {
  const auto suits = [](std::int64_t stride) { return 0 < stride && stride < mm::kLongestStride; };
  bool fits = view.bits == detail.bits && view.is_split == bool(detail.traits & mm::kSplit) &&
              view.has_dense_rows() && view.is_aligned(mm::kAlignment) &&
              (view.strides[kGroup] == 0 || suits(view.strides[kGroup])) &&
              (!view.is_split || suits(view.plane_stride));
  for (int axis = kImage; axis < kChannel; ++axis)
    fits &= view.extents[axis] == 1 || suits(view.strides[axis]);
  return fits;
}

// TMA has no axis left for the groups, so they lie along the channels or along the images. A slice
// must not reach into another group, whose infinities would make NaNs.
inline bool has_groups_in_channels(const View& x) {
  return x.strides[kGroup] == x.extents[kChannel] * x.bits && x.row_bytes() % mm::kSliceBytes == 0;
}

inline bool needs_copy(const View& x, const mm::Detail& detail) {
  if (detail.traits & mm::kDirect) return x.bits != detail.bits;
  std::int64_t stride;
  const bool has_groups_in_reach = !(detail.traits & mm::kHopper) || x.strides[kGroup] == 0 ||
                                   has_groups_in_channels(x) || x.merges({kGroup, kImage}, stride);
  return !is_loadable(x, detail) || !has_groups_in_reach;
}

// Where the filter is stored last tap first, this is the view from that tap.
inline View in_stored_order(View w) {
  std::int64_t step;
  if (w.merges({kDepth, kHeight, kWidth}, step) && step < 0) w.flip();
  return w;
}

// Each row holds all the taps of one output channel.
inline View unfolded(View w, std::int64_t step) {
  w.set(kChannel, w.count(kDepth, kChannel), step);
  for (int axis = kDepth; axis <= kWidth; ++axis) w.set(axis, 1, 0);
  return w;
}

// The direct kernel loads the weights of neighbouring output channels together.
inline ks_status prepare_direct_filter(Queue& queue, View& w) {
  const int bits = queue.detail.bits;
  const std::int64_t columns = w.count(kGroup, kImage);
  std::int64_t step;
  View across = w;
  const bool is_merged = w.merges({kGroup, kImage}, step);
  across.set(kGroup, 1, 0);
  across.set(kImage, columns, step);
  across = across.transposed();
  if (is_merged && w.bits == bits && columns % kDirectColumns == 0 && across.has_dense_rows() &&
      across.is_aligned(16) && w.merges({kDepth, kHeight, kWidth}, step)) {
    return KS_OK;
  }
  across.bits = bits;
  across.is_split = false;
  across.extents[kChannel] = round_up(columns, kDirectColumns);
  queue.place(across);
  View to = across.transposed();
  to.set(kImage, columns, bits);
  to.group(kImage, w.extents[kGroup]);
  return queue.copy(std::exchange(w, to), to);
}

inline ks_status prepare_filter(Queue& queue, bool unfolds, View& w) {
  if (queue.detail.traits & mm::kDirect) return prepare_direct_filter(queue, w);
  std::int64_t step;
  Window window = single_tap();
  View to = as_loaded(w, queue.detail);
  if (unfolds) {
    const bool is_one_row = w.merges({kDepth, kHeight, kWidth, kChannel}, step);
    const View rows = unfolded(w, step);
    if (is_one_row && is_loadable(rows, queue.detail)) {
      w = rows;
      return KS_OK;
    }
    to = unfolded(to, 0);
    window = Correlation{to, {}, w, w, {}}.window(1);
  } else if (w.merges({kDepth, kHeight, kWidth}, step) &&
             is_loadable(in_stored_order(w), queue.detail)) {
    return KS_OK;
  }
  queue.place(to);
  return queue.copy(std::exchange(w, to), to, window);
}

// `problem` still has the filter as it was given. Unfolding leaves it a window of one tap.
inline ks_status prepare_input(Queue& queue, bool unfolds, Correlation& problem) {
  const View x = problem.x;
  if (!unfolds && !needs_copy(x, queue.detail)) return KS_OK;
  const Window window = unfolds ? problem.window(1) : single_tap();
  problem.x = as_loaded(x, queue.detail);
  if (unfolds) {
    std::copy_n(problem.out.extents + kDepth, 3, problem.x.extents + kDepth);
    problem.x.extents[kChannel] *= problem.w.positions();
  }
  queue.place(problem.x);
  if (unfolds) std::fill_n(problem.motions, 3, Motion{});
  return queue.copy(x, problem.x, window);
}

}  // namespace ks::cv
