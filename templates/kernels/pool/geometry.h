// Checks how the window moves over the input, and gives the output's shape.
#pragma once

#include "launch.h"
#include "params.h"

namespace ks::pooling {

// The kernel adds a few of these numbers in 31 bits.
constexpr std::int64_t kMostExtent = 1 << 29;

inline ks_status check_input(Argument x) {
  KS_TRY(check_description(x, Region::kMaxRank));
  if (x.tensor->ndim >= 3 && x.tensor->ndim <= 5) return KS_OK;
  return fail(KS_INVALID_SHAPE,
              "`x` has %d dimensions, but it needs a batch, 1 to 3 spatial axes, and the channels",
              x.tensor->ndim);
}

inline ks_pool geometry_of(const Call& call) {
  return call.geometry != nullptr ? *call.geometry : ks_pool_uniform(0, 0, 0);
}

// Adds the output's extent along one spatial axis to `shape`.
inline ks_status resolve_motion(const Call& call, int axis, Formulas& formulas, Motion& motion,
                                ks_output& shape) {
  const ks_pool given = geometry_of(call);
  const Extent input = formulas.extent(call.x, 1 + axis);
  const bool is_whole = given.window[axis] == 0;
  const std::int64_t window = is_whole ? input.value : given.window[axis],
                     dilation = given.dilation[axis];
  const std::int64_t stride = given.stride[axis] != 0 ? given.stride[axis] : window;
  const std::int64_t before = given.padding[axis], after = given.padding_after[axis];
  if (input.value == 0 || input.value > kMostExtent)
    return fail(KS_INVALID_SHAPE, "axis %d of `x` has %" PRId64 " positions; it needs 1 to 2^29",
                1 + axis, input.value);
  const char* const wrong = window < 1 || window > kMostExtent                       ? "window"
                            : stride < 1 || stride > kMostExtent                     ? "stride"
                            : dilation < 1 || (window - 1) * dilation >= kMostExtent ? "dilation"
                                                                                     : nullptr;
  if (wrong != nullptr)
    return fail(KS_INVALID_ARGUMENT, "`%s` must be at least 1, and span at most 2^29 positions",
                wrong);
  if (is_whole && (before != 0 || after != 0 || dilation != 1))
    return fail(
        KS_INVALID_ARGUMENT,
        "`padding` and `dilation` need a `window`; without one, a call pools the whole axis");
  if (std::min(before, after) < 0 || std::max(before, after) >= window)
    return fail(KS_INVALID_ARGUMENT,
                "`padding` must be at least 0, and less than the `window` of %" PRId64, window);

  // A window can start at the input's extent plus `slack`. `ceil_mode` lets it hang over the
  // padding, as long as it starts before the padding after the input.
  const std::int64_t reach = (window - 1) * dilation + 1;
  const std::int64_t slack =
      before +
      (given.ceil_mode ? std::min<std::int64_t>(after - reach + stride - 1, -1) : after - reach);
  if (input.value + slack < 0) {
    return fail(KS_INVALID_SHAPE,
                "`window` spans %" PRId64 " positions, but axis %d of `x` has %" PRId64
                " with its padding",
                reach, 1 + axis, input.value + before + after);
  }
  add_axis(shape, is_whole ? formulas.constant(1)
                           : formulas.make((input.value + slack) / stride + 1,
                                           "(%s + %" PRId64 ") // %" PRId64 " + 1", input.formula,
                                           slack, stride));
  const int counts_padding = given.count_include_pad != 0;
  motion = {int(input.value),
            int(window),
            int(stride),
            int(before),
            int(dilation),
            int(-before * counts_padding),
            int(input.value + after * counts_padding)};
  return KS_OK;
}

// `shape` starts zeroed. The axes that the input lacks are the first of `motions`.
inline ks_status pooled_shape(const Call& call, Formulas& formulas, Motion (&motions)[3],
                              ks_output& shape) {
  const int rank = call.x.tensor->ndim - 2;
  std::fill_n(motions, 3, Motion{1, 1, 1, 0, 1, 0, 1});
  add_axis(shape, formulas.extent(call.x, 0));
  for (int axis = 0; axis < rank; ++axis)
    KS_TRY(resolve_motion(call, axis, formulas, motions[3 - rank + axis], shape));
  add_axis(shape, formulas.extent(call.x, rank + 1));
  return KS_OK;
}

}  // namespace ks::pooling
