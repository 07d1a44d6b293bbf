// Chooses what a slice of K holds, by the number of channels and the limits of TMA.
//
// A tap is one position of the filter. A slice is 128 bytes and never spans two taps, so with few
// channels it would be mostly zeros. The other forms copy the operands so that several taps become
// the channels of one.
#pragma once

#include <numeric>

#include "../product/launch.h"
#include "copy_params.h"
#include "view.h"

namespace ks::cv {

enum class Form {
  kTaps,  // A slice holds the channels of one tap. The operands often need no copy.
  // A slice holds a run: the channels of all the taps along the width. They come from a padded copy
  // of the input, in which the runs of neighbouring outputs overlap.
  kRuns,
  // This is as `kRuns`, but each position of the copy holds a stack: the channels of all the taps
  // along the height.
  kStacks,
  kUnfolded,  // A slice holds all the taps, from an im2col copy with a row for each output.
};

inline int rank_of(const Window& window) {
  const auto is_trivial = [](const Axis& axis) {
    return axis.extent == 1 && axis.outputs.value == 1 && axis.taps.value == 1 && axis.padding == 0;
  };
  return !is_trivial(window.axes[2]) ? 3 : !is_trivial(window.axes[1]) ? 2 : 1;
}

// Gives the upper corner of TMA's bounding box, which is the distance from the input's last
// position to the last position that a first tap falls on.
inline std::int64_t upper_corner(const Axis& axis) {
  return std::int64_t{axis.outputs.value - 1} * axis.stride - axis.padding - (axis.extent - 1);
}

// Says whether TMA's im2col mode can describe the window.
inline bool suits_tma(const Window& window) {
  // TMA packs a corner's coordinates into this many bits, which the spatial axes share. It packs a
  // tap's offsets in the same way.
  constexpr int kPackedBits = 16;
  // cuTensorMapEncodeIm2col refuses a longer stride.
  constexpr int kLongestTmaStride = 8;
  const std::int64_t limit = 1 << (kPackedBits / rank_of(window) - 1);
  const auto fits = [&](std::int64_t corner) { return -limit <= corner && corner < limit; };
  return std::all_of(window.axes, window.axes + 3, [&](const Axis& axis) {
    return axis.stride <= kLongestTmaStride && fits(-axis.padding) && fits(upper_corner(axis)) &&
           (axis.taps.value - 1) * axis.dilation < 2 * limit;
  });
}

// A Hopper kernel loads half a slice at a time if the last slice of each tap would be at least half
// zeros, unless the tap is so long that those matter less than the further loads.
inline bool has_halves(std::int64_t tap_bytes, const mm::Detail& detail) {
  constexpr int kLongestTapBytes = 3 * mm::kSliceBytes;
  return detail.traits & mm::kHopper && !(detail.traits & mm::kSplit) &&
         tap_bytes < kLongestTapBytes && ceil_div(tap_bytes, mm::kSliceBytes / 2) % 2 == 1;
}

inline std::int64_t slices_of_taps(std::int64_t taps, std::int64_t tap_bytes,
                                   const mm::Detail& detail) {
  return taps > 1 && has_halves(tap_bytes, detail)
             ? ceil_div(taps * ceil_div(tap_bytes, mm::kSliceBytes / 2), 2)
             : taps * ceil_div(tap_bytes, mm::kSliceBytes);
}

// Says whether the filter has so few channels that most of each tap's slice would be zeros.
inline bool is_thin(const View& w, const mm::Detail& detail) {
  // Packing the taps together costs a copy of the input, so it must cut the slices to less than
  // this fraction. The fraction was tuned on Hopper.
  constexpr int kThinNumerator = 2, kThinDenominator = 5;
  const std::int64_t bytes = w.extents[kChannel] * detail.bits / 8;
  return kThinDenominator * ceil_div(w.positions() * bytes, mm::kSliceBytes) <
         kThinNumerator * slices_of_taps(w.positions(), bytes, detail);
}

inline bool has_runs(Form form) { return form == Form::kRuns || form == Form::kStacks; }

// Gives the channels at one position of the padded copy. They are rounded up so that each run
// starts at a multiple of 16 bytes.
inline std::int64_t padded_channels(const Correlation& problem, Form form,
                                    const mm::Detail& detail) {
  const std::int64_t per_chunk = 8 * mm::kAlignment / detail.bits;
  const std::int64_t taps = form == Form::kStacks ? problem.w.extents[kHeight] : 1;
  return round_up(taps * problem.w.extents[kChannel],
                  per_chunk / std::gcd(per_chunk, problem.motions[2].stride));
}

// Gives the elements in one row of the filter, after it has been reshaped into this form.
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
  const std::int64_t taps = problem.w.count(kDepth, last),
                     bytes = ceil_div(row_length(problem, form, detail) * detail.bits, 8);
  return form == Form::kTaps ? slices_of_taps(taps, bytes, detail)
                             : taps * ceil_div(bytes, mm::kSliceBytes);
}

// Unless `may_repeat` is set, the input is repeated only where the kernel cannot load its taps.
inline Form form_of(const Correlation& problem, const mm::Detail& detail, bool may_repeat) {
  // The zeros that align each run are multiplied too, so they may grow the channels by at most this
  // factor. It was tuned on Hopper.
  constexpr int kMostPaddingFactor = 3;
  // The padded copy holds a whole line of the input as one row, whose bytes must fit in 31 bits
  // even if each element has 8.
  constexpr int kMostLineElements = 1 << 27;
  // Stacks repeat the input for each tap along the height, which makes the padded copy larger. So a
  // stack must fit in one slice, and must divide the slices by at least this factor. Both bounds
  // were tuned on Hopper.
  constexpr int kLongestStackBits = 8 * mm::kSliceBytes, kLeastStackGain = 2;

  if (detail.traits & mm::kDirect || !problem.has_terms()) return Form::kTaps;
  Window window = problem.window(8);
  const auto kernel_can_load = [&] { return !(detail.traits & mm::kHopper) || suits_tma(window); };
  if (!may_repeat || !is_thin(problem.w, detail))
    return kernel_can_load() ? Form::kTaps : Form::kUnfolded;
  Axis& width = window.axes[0];
  const double positions = double(width.outputs.value) * width.stride + width.taps.value;
  const std::int64_t channels = padded_channels(problem, Form::kRuns, detail);
  const bool suits_runs = width.taps.value > 1 && width.dilation == 1 &&
                          channels <= kMostPaddingFactor * problem.w.extents[kChannel] &&
                          positions * channels < kMostLineElements;
  // With runs, the kernel sees a single tap along the width.
  width = {width.outputs, Divisor::of(1), std::int32_t(width.outputs.value), 1, 1, 0, 0};
  if (!suits_runs || !kernel_can_load()) return Form::kUnfolded;
  if (!copies_stacks(problem.x.bits)) return Form::kRuns;
  const std::int64_t stacked = padded_channels(problem, Form::kStacks, detail);
  const bool suits_stacks = stacked * detail.bits <= kLongestStackBits &&
                            positions * stacked < kMostLineElements &&
                            kLeastStackGain * count_slices(problem, Form::kStacks, detail) <=
                                count_slices(problem, Form::kRuns, detail);
  return suits_stacks ? Form::kStacks : Form::kRuns;
}

}  // namespace ks::cv
