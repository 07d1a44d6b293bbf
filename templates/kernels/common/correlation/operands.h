// Gets the input and the filter into a form that the kernel loads, by copying only if it must.
#pragma once

#include <utility>

#include "form.h"
#include "params.h"
#include "queue.h"

namespace ks::cv {

// Gives `view` with the elements that the kernel loads, for a copy that has yet to be placed.
inline View as_loaded(View view, const mm::Detail& detail) {
  view.bits = detail.bits;
  view.is_split = detail.traits & mm::kSplit;
  // An operand that all the groups share is copied only once.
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

// A tensor map has no axis left for the groups, so they must lie along the channels or along the
// images. Along the channels, each group must fill whole slices: a slice that reached into the next
// group would multiply its infinities by zeros, and make NaNs.
inline bool has_groups_in_channels(const View& x) {
  return x.strides[kGroup] == x.extents[kChannel] * x.bits && x.row_bytes() % mm::kSliceBytes == 0;
}

inline bool needs_copy(const View& x, const mm::Detail& detail) {
  if (detail.traits & mm::kDirect) return x.bits != detail.bits;
  std::int64_t stride;
  const bool can_address_groups = !(detail.traits & mm::kHopper) || x.strides[kGroup] == 0 ||
                                  has_groups_in_channels(x) || x.merges({kGroup, kImage}, stride);
  return !is_loadable(x, detail) || !can_address_groups;
}

// Gives the filter with positive strides along its taps, as TMA needs.
inline View in_stored_order(View w) {
  for (int axis = kDepth; axis <= kWidth; ++axis) {
    if (w.strides[axis] < 0) w.slice(axis, w.extents[axis] - 1, w.extents[axis], -1);
  }
  return w;
}

// A tensor map has one axis for all the taps. A strided data gradient uses only some of them, so
// that axis steps by the greatest common divisor of their strides. This is in bits.
inline std::int64_t tap_unit(const View& w) {
  return std::gcd(std::gcd(w.strides[kDepth], w.strides[kHeight]), w.strides[kWidth]);
}

inline std::int64_t count_tap_units(const View& w) {
  std::int64_t span = 0;
  for (int axis = kDepth; axis <= kWidth; ++axis)
    span += (w.extents[axis] - 1) * std::abs(w.strides[axis]);
  return span > 0 ? span / tap_unit(w) + 1 : 1;
}

inline bool can_load_filter(const View& w, const mm::Detail& detail) {
  std::int64_t step;
  const bool can_address_taps = detail.traits & mm::kHopper
                                    ? count_tap_units(w) <= mm::kMaxExtent
                                    : w.merges({kDepth, kHeight, kWidth}, step);
  return can_address_taps && is_loadable(in_stored_order(w), detail);
}

// Says whether the kernel loads the filter across K, as a data gradient has it.
inline bool transposes_filter(const View& w, const mm::Detail& detail) {
  return detail.sides[1].loaded == mm::kEither && !can_load_filter(w, detail) &&
         can_load_filter(w.transposed(), detail);
}

// Gives a view of the filter in which each row holds all the taps of one output channel.
inline View unfolded(View w, std::int64_t step) {
  w.set(kChannel, w.count(kDepth, kChannel), step);
  for (int axis = kDepth; axis <= kWidth; ++axis) w.set(axis, 1, 0);
  return w;
}

// Gives a window that has one output and covers the whole filter, for copying the filter itself.
inline Window all_taps(const View& w) {
  return Correlation{unfolded(w, 0), {}, w, w, {}}.window(1);
}

// The direct kernel loads the weights of neighbouring output channels together, so the filter is
// transposed unless it already lies that way. It leaves room for a copy of `out`.
inline ks_status prepare_direct_filter(Queue& queue, const View& out, View& w) {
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
  const std::int64_t padded = round_up(columns, kDirectColumns);
  const double bytes = double(across.count(kGroup, kWidth)) * mm::padded_pitch(padded * bits / 8);
  const bool is_tight = bytes + double(out.count(kGroup, kChannel)) * out.bits / 8 > queue.room;
  across.extents[kChannel] = is_tight ? columns : padded;
  queue.place(across, is_tight);
  View to = across.transposed();
  to.set(kImage, columns, bits);
  to.group(kImage, w.extents[kGroup]);
  return queue.copy(std::exchange(w, to), to);
}

// Makes the padded copy for `Form::kRuns` or `Form::kStacks`, with zeros around the width and after
// the channels. `view` becomes a view of the copy with `outputs` overlapping rows along the width,
// each of `length` elements. For stacks, `height` says which taps a position holds.
inline ks_status copy_runs(Queue& queue, const Correlation& problem, Form form, const Axis& height,
                           std::int64_t outputs, std::int64_t padding, std::int64_t length,
                           View& view) {
  const std::int64_t channels = padded_channels(problem, form, queue.detail),
                     pitch = channels * queue.detail.bits;
  const std::int64_t taps = ceil_div(length, channels),
                     stride = outputs > 1 ? problem.motions[2].stride : 1;
  const std::int64_t width = (outputs - 1) * stride + taps;
  View to = as_loaded(view, queue.detail);
  Window window = single_tap();
  if (form == Form::kStacks) {
    window.axes[1] = height;
    to.extents[kHeight] = height.outputs.value;
  }
  to.extents[kWidth] = 1;
  to.extents[kChannel] = width * channels;
  queue.place(to);
  to.set(kWidth, width, pitch);
  to.set(kChannel, channels, to.bits);
  window.axes[0] = {
      Divisor::of(width),    Divisor::of(1),      std::int32_t(view.extents[kWidth]), 1, 1,
      std::int32_t(padding), view.strides[kWidth]};
  KS_TRY(queue.copy(view, to, window));
  view = to;
  view.set(kWidth, outputs, stride * pitch);
  view.set(kChannel, length, to.bits);
  return KS_OK;
}

// `w` starts as the problem's filter, and becomes the view that the kernel loads.
inline ks_status prepare_filter(Queue& queue, const Correlation& problem, Form form, View& w) {
  if (queue.detail.traits & mm::kDirect) return prepare_direct_filter(queue, problem.out, w);
  if (has_runs(form)) {
    // TMA is slow to fill a slice with zeros, so the copy is padded to whole slices.
    const int multiple =
        queue.detail.traits & mm::kHopper ? 8 * mm::kSliceBytes / queue.detail.bits : 1;
    return copy_runs(queue, problem, form, all_taps(w).axes[1], 1, 0,
                     round_up(row_length(problem, form, queue.detail), multiple), w);
  }
  std::int64_t step;
  Window window = single_tap();
  View to = as_loaded(w, queue.detail);
  if (form == Form::kUnfolded) {
    const bool is_one_row = w.merges({kDepth, kHeight, kWidth, kChannel}, step);
    const View rows = unfolded(w, step);
    if (is_one_row && is_loadable(rows, queue.detail)) {
      w = rows;
      return KS_OK;
    }
    to = unfolded(to, 0);
    window = all_taps(w);
  } else if (can_load_filter(w, queue.detail) || transposes_filter(w, queue.detail)) {
    return KS_OK;
  }
  queue.place(to);
  return queue.copy(std::exchange(w, to), to, window);
}

// Replaces the problem's input with a copy, if the kernel needs one, and its motions with those
// over the copy. `problem` must still have the filter as the caller gave it.
inline ks_status prepare_input(Queue& queue, Form form, Correlation& problem) {
  if (has_runs(form)) {
    KS_TRY(copy_runs(queue, problem, form, problem.window(1).axes[1], problem.out.extents[kWidth],
                     problem.motions[2].padding, row_length(problem, form, queue.detail),
                     problem.x));
    if (form == Form::kStacks) problem.motions[1] = {};
    problem.motions[2] = {};
    return KS_OK;
  }
  const View x = problem.x;
  const bool unfolds = form == Form::kUnfolded;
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
