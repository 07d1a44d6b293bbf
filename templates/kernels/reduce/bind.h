// Checks a call's arguments, and sorts the axes into those that are kept and those that are
// reduced.
#pragma once

#include "../common/elements/scalar.h"
#include "launch.h"
#include "params.h"

namespace ks::reduction {

// These axes go from the shortest stride in the input to the longest. There is always at least one.
using Axes = ew::MergedAxes<kOffsets>;
using Axis = Axes::Axis;

// A broadcast axis counts as the outermost, since walking it reaches no new memory.
inline std::uint64_t distance(const Axis& axis) {
  return static_cast<std::uint64_t>(std::abs(axis.strides[kInput])) - 1;
}

// Collects axes in any order.
struct AxisSorter {
  int rank = 0;
  Axis axes[kMaxRank];

  void add(Axis axis) {
    int at = rank++;
    for (; at > 0 && distance(axes[at - 1]) > distance(axis); --at) axes[at] = axes[at - 1];
    axes[at] = axis;
  }

  Axes merged() const {
    Axes merged;
    for (int axis = 0; axis < rank; ++axis) merged.add_outer(axes[axis]);
    merged.rank = std::max(merged.rank, 1);
    return merged;
  }
};

struct Problem {
  const char* input;
  char* output;
  int input_bytes, output_bytes;
  double divisor;
  Axes kept, reduced;
};

// Sets a bit of `mask` for each reduced axis.
inline ks_status reduced_axes(const Call& call, unsigned* mask) {
  *mask = call.axes == nullptr ? (1u << call.x.tensor->ndim) - 1 : 0;
  if (call.axes == nullptr) return KS_OK;
  if (call.axes->count < 0 || call.axes->count > kMaxRank) {
    return fail(KS_INVALID_ARGUMENT, "`axes` lists %d axes; give it 0 to %d", call.axes->count,
                kMaxRank);
  }
  for (int index = 0; index < call.axes->count; ++index) {
    std::int32_t axis = call.axes->axes[index];
    KS_TRY(resolve_axis("an axis in `axes`", call.x, &axis));
    if (*mask >> axis & 1) return fail(KS_INVALID_ARGUMENT, "`axes` has the axis %d twice", axis);
    *mask |= 1u << axis;
  }
  return KS_OK;
}

inline ks_status check_elements(const Call& call, unsigned mask, Detail detail) {
  for (int axis = 0; detail.needs_elements && axis < call.x.tensor->ndim; ++axis) {
    if ((mask >> axis & 1) == 0 || call.x.tensor->shape[axis] > 0) continue;
    return fail(KS_INVALID_SHAPE,
                "axis %d of `x` is empty, and this operation has no result for no elements", axis);
  }
  return KS_OK;
}

// Gives the shape of `out`. `shape` starts zeroed.
inline void reduced_shape(const Call& call, unsigned mask, Formulas& formulas, ks_output& shape) {
  for (int axis = 0; axis < call.x.tensor->ndim; ++axis) {
    if ((mask >> axis & 1) == 0) {
      add_axis(shape, formulas.extent(call.x, axis));
    } else if (call.keepdims) {
      add_axis(shape, formulas.constant(1));
    }
  }
}

inline ks_status check_output(const Call& call, unsigned mask) {
  Formulas none;
  ks_output shape{};
  reduced_shape(call, mask, none, shape);
  // A single result may also have one dimension, as a Rust buffer does.
  if (shape.ndim == 0 && call.out.tensor->ndim == 1) add_axis(shape, none.constant(1));
  return check_shape(call.out, shape,
                     call.keepdims ? "that of `x`, with 1 for each reduced axis"
                                   : "that of `x`, without the reduced axes");
}

// Gives what a mean or a variance of `count` elements is divided by.
inline ks_status bind_divisor(Argument correction, Detail detail, std::int64_t count,
                              double* divisor) {
  // The default is Bessel's correction, as in PyTorch.
  ew::Number number{detail.takes_correction ? 1.0L : 0.0L};
  if (correction.tensor != nullptr) {
    if (!detail.takes_correction) {
      return fail(KS_INVALID_ARGUMENT, "only var takes `correction`; leave it out");
    }
    const bool is_scalar = is_host_scalar(*correction.tensor);
    if (is_scalar) KS_TRY(ew::read_scalar(correction, &number));
    if (!is_scalar || number.imaginary != 0 || !__builtin_isfinite(number.real)) {
      return fail(KS_INVALID_ARGUMENT, "`correction` must be a finite, real host scalar");
    }
  }
  *divisor = count == 0 ? 0 : std::max<double>(count - number.real, 0);
  return KS_OK;
}

// `out`, `x` and `problem` start zeroed. `out.data` stays null if there is nothing to write.
inline ks_status bind(const Call& call, const Device& device, Detail detail, Region& out, Region& x,
                      Problem& problem) {
  unsigned mask;
  KS_TRY(reduced_axes(call, &mask));
  KS_TRY(check_elements(call, mask, detail));
  KS_TRY(check_output(call, mask));
  KS_TRY(bind_region(call.out, device, out));
  KS_TRY(bind_region(call.x, device, x));
  KS_TRY(check_apart(out, {&x}));

  AxisSorter kept, reduced;
  std::int64_t count = 1;
  for (int axis = x.rank - 1, of_out = out.rank; axis >= 0; --axis) {
    const bool is_reduced = mask >> axis & 1;
    if (!is_reduced || call.keepdims) --of_out;
    if (!is_reduced) {
      kept.add({x.extents[axis], {x.strides[axis], out.strides[of_out]}});
      continue;
    }
    // Only argmin and argmax read the positions. Without them, axes merge in any order.
    reduced.add({x.extents[axis], {x.strides[axis], detail.has_index ? count : 0}});
    count *= x.extents[axis];
  }
  if (count == 0) reduced = {1, {{0, {0, 0}}}};
  problem = {x.data, out.data, x.size, out.size, 0, kept.merged(), reduced.merged()};
  return bind_divisor(call.correction, detail, count, &problem.divisor);
}

}  // namespace ks::reduction
