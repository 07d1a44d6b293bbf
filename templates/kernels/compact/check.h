// Checks a call's arguments against its operation and each other.
#pragma once

#include "launch.h"

namespace ks::compaction {

inline constexpr const char* kNames[] = {"argwhere", "select", "count", "valid"};

inline ks_status check_presence(const Call& call, Detail op) {
  const bool has_by = op == kSelect || op == kValid;
  const auto refuse = [&](Argument argument, const char* verb) {
    return fail(KS_INVALID_ARGUMENT, "%s %s `%s`", kNames[op], verb, argument.name);
  };
  if (has_by && call.by.tensor == nullptr) {
    return refuse(call.by, op == kSelect ? "needs a mask as" : "needs scores as");
  }
  if (op == kValid && call.threshold.tensor == nullptr) return refuse(call.threshold, "needs a");
  if (!has_by && call.by.tensor != nullptr) return refuse(call.by, "takes no");
  if (!has_by && call.indices.tensor != nullptr) return refuse(call.indices, "takes no");
  if (op != kValid && call.threshold.tensor != nullptr) return refuse(call.threshold, "takes no");
  if (op == kCount && call.out.tensor != nullptr) return refuse(call.out, "takes no");
  if (op == kValid && !is_host_scalar(*call.threshold.tensor)) {
    return fail(KS_INVALID_ARGUMENT, "`threshold` must be a host scalar");
  }
  return KS_OK;
}

inline ks_status check_inputs(const Call& call, Detail op) {
  const ks_tensor& x = *call.x.tensor;
  KS_TRY(check_presence(call, op));
  if (op == kSelect) {
    if (broadcasts_to(*call.by.tensor, x)) return check_dtype(call.by, KS_BOOL);
    return check_shape(call.by, x.ndim, x.shape, "that of `x`, or broadcast to it");
  }
  if (op != kValid) return KS_OK;
  if (x.ndim != 3) {
    return fail(KS_INVALID_SHAPE, "`x` has %d dimensions, but valid takes [batch, rows, columns]",
                x.ndim);
  }
  KS_TRY(check_dtype(call.by, x.dtype));
  return check_shape(call.by, 2, x.shape, "a score for each row of `x`");
}

// The capacity is the extent along `axis` of whichever output has one. A wrong rank is refused
// later.
inline Extent capacity_of(const Call& call, int axis, Formulas& formulas) {
  for (const Argument output : {call.out, call.indices}) {
    if (output.tensor != nullptr && output.tensor->ndim > axis)
      return formulas.extent(output, axis);
  }
  return kFromData;
}

// Describes `out`, `indices` and `count`, and gives the capacity. `shapes` start zeroed.
inline std::int64_t compact_shapes(const Call& call, Detail op, Formulas& formulas,
                                   ks_output* shapes) {
  ks_output &out = shapes[0], &indices = shapes[1], &count = shapes[2];
  const int batch_axes = op == kValid ? 1 : 0;
  const Extent capacity = capacity_of(call, batch_axes, formulas);
  formulas.add_axes(count, call.x, 0, batch_axes);
  if (op != kCount) {
    out = count;
    add_axis(out, capacity);
    if (op != kArgwhere) indices = out, indices.dtype = KS_I64;
    if (op == kArgwhere) add_axis(out, formulas.constant(call.x.tensor->ndim));
    if (op == kValid) add_axis(out, formulas.extent(call.x, 2));
    out.dtype = op == kArgwhere ? KS_I64 : call.x.tensor->dtype;
  }
  count.dtype = KS_I64;
  return capacity.value;
}

inline ks_status check_arguments(const Call& call, Detail op, std::int64_t* capacity) {
  KS_TRY(check_inputs(call, op));
  Formulas none;
  ks_output shapes[3] = {};
  *capacity = std::max<std::int64_t>(compact_shapes(call, op, none, shapes), 0);
  for (ks_output& shape : shapes) {
    std::replace(shape.shape, shape.shape + shape.ndim, kFromData.value, *capacity);
  }
  // A single count may also have one dimension, as a Rust buffer does.
  if (op != kValid && call.count.tensor->ndim > 0) add_axis(shapes[2], none.constant(1));
  KS_TRY(check_dtype(call.out, shapes[0].dtype));
  KS_TRY(check_dtype(call.indices, shapes[1].dtype));
  KS_TRY(check_dtype(call.count, shapes[2].dtype));
  KS_TRY(check_shape(call.count, shapes[2], op == kValid ? "[batch]" : "one element"));
  KS_TRY(check_shape(call.out, shapes[0],
                     op == kValid    ? "[batch, capacity, columns]"
                     : op == kSelect ? "[capacity]"
                                     : "[capacity, dimensions of `x`]"));
  return check_shape(call.indices, shapes[1], op == kValid ? "[batch, capacity]" : "[capacity]");
}

}  // namespace ks::compaction
