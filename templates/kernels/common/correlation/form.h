// Chooses what a slice of K holds, by the number of channels and the limits of TMA.
#pragma once

#include <numeric>

#include "../product/launch.h"
#include "copy_params.h"
#include "view.h"

namespace ks::cv {

enum class Form {
  kTaps,      // the channels of one tap, often loaded from where they lie
  kRuns,      // those of all taps along the width, from a padded copy whose rows overlap
  kStacks,    // the same, where each position of the copy holds all taps along the height
  kUnfolded,  // those of all taps, from a copy with a row for each output
};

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

inline bool has_runs(Form form) { return form == Form::kRuns || form == Form::kStacks; }

// Of one position of the padded copy. Each run must start at a multiple of 16 bytes.
inline std::int64_t padded_channels(const Correlation& problem, Form form,
                                    const mm::Detail& detail) {
  const std::int64_t per_chunk = 8 * mm::kAlignment / detail.bits;
  const std::int64_t taps = form == Form::kStacks ? problem.w.extents[kHeight] : 1;
  return round_up(taps * problem.w.extents[kChannel],
                  per_chunk / std::gcd(per_chunk, problem.motions[2].stride));
}

// Of the filter, once it has this form.
inline std::int64_t row_length(const Correlation& problem, Form form, const mm::Detail& detail) {
  if (has_runs(form)) return problem.w.extents[kWidth] * padded_channels(problem, form, detail);
  return problem.w.count(form == Form::kTaps ? kChannel : kDepth, kChannel);
}

inline std::int64_t count_slices(const Correlation& problem, Form form, const mm::Detail& detail) {
  if (detail.traits & mm::kDirect) return problem.w.positions();
  const int last = form == Form::kTaps     ? kWidth
                   : form == Form::kRuns   ? kHeight
                   : form == Form::kStacks ? kDepth
                                           : kImage;
  return problem.w.count(kDepth, last) *
         ceil_div(row_length(problem, form, detail) * detail.bits, 8 * mm::kSliceBytes);
}

inline Form form_of(const Correlation& problem, const mm::Detail& detail) {
  if (detail.traits & mm::kDirect || !problem.has_terms()) return Form::kTaps;
  Window window = problem.window(8);
  const auto is_in_reach = [&] { return !(detail.traits & mm::kHopper) || suits_tma(window); };
  if (!is_thin(problem.w, detail)) return is_in_reach() ? Form::kTaps : Form::kUnfolded;
  Axis& width = window.axes[0];
  const double positions = double(width.outputs.value) * width.stride + width.taps.value;
  const std::int64_t channels = padded_channels(problem, Form::kRuns, detail);
  const bool can_run = width.taps.value > 1 && width.dilation == 1 &&
                       channels <= 3 * problem.w.extents[kChannel] &&
                       positions * channels < 1 << 27;
  width = {width.outputs, Divisor::of(1), std::int32_t(width.outputs.value), 1, 1, 0, 0};
  if (!can_run || !is_in_reach()) return Form::kUnfolded;
  if (!copies_stacks(problem.x.bits)) return Form::kRuns;
  // Stacks make the copy larger, so they must be short, and save half of the slices.
  const std::int64_t stacked = padded_channels(problem, Form::kStacks, detail);
  const bool stacks = stacked * detail.bits <= 8 * mm::kSliceBytes &&
                      positions * stacked < 1 << 27 &&
                      2 * count_slices(problem, Form::kStacks, detail) <=
                          count_slices(problem, Form::kRuns, detail);
  return stacks ? Form::kStacks : Form::kRuns;
}

}  // namespace ks::cv
