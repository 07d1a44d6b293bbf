// Checks a call's arguments against its operation and each other.
#pragma once

#include "launch.h"

namespace ks::compaction {

inline ks_status check_presence(const Call& call, Detail op) {
  static const char* const kNames[] = {"argwhere", "select", "count", "valid"};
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

// The extent along `axis` of whichever output has one. A wrong rank is refused later.
inline std::int64_t capacity_of(const Call& call, int axis) {
  for (const ks_tensor* output : {call.out.tensor, call.indices.tensor}) {
    if (output != nullptr && output->ndim > axis) return output->shape[axis];
  }
  return 0;
}

inline ks_status check_mask(const Call& call) {
  const ks_tensor &x = *call.x.tensor, &mask = *call.by.tensor;
  bool fits = mask.ndim <= x.ndim;
  for (int axis = 1; fits && axis <= mask.ndim; ++axis) {
    const std::int64_t extent = mask.shape[mask.ndim - axis];
    fits = extent == 1 || extent == x.shape[x.ndim - axis];
  }
  if (!fits) return check_shape(call.by, x.ndim, x.shape, "that of `x`, or broadcast to it");
  return check_dtype(call.by, KS_BOOL);
}

inline ks_status check_valid(const Call& call, std::int64_t capacity) {
  const ks_tensor& x = *call.x.tensor;
  if (x.ndim != 3) {
    return fail(KS_INVALID_SHAPE, "`x` has %d dimensions, but valid takes [batch, rows, columns]",
                x.ndim);
  }
  const std::int64_t shape[] = {x.shape[0], capacity, x.shape[2]};
  KS_TRY(check_dtype(call.by, x.dtype));
  KS_TRY(check_shape(call.by, 2, x.shape, "a score for each row of `x`"));
  KS_TRY(check_shape(call.out, 3, shape, "[batch, capacity, columns]"));
  KS_TRY(check_shape(call.indices, 2, shape, "[batch, capacity]"));
  return check_shape(call.count, 1, shape, "[batch]");
}

inline ks_status check_arguments(const Call& call, Detail op, std::int64_t* capacity) {
  const ks_tensor& x = *call.x.tensor;
  KS_TRY(check_presence(call, op));
  KS_TRY(check_dtype(call.out, op == kArgwhere ? KS_I64 : x.dtype));
  KS_TRY(check_dtype(call.indices, KS_I64));
  KS_TRY(check_dtype(call.count, KS_I64));
  *capacity = capacity_of(call, op == kValid ? 1 : 0);
  if (op == kValid) return check_valid(call, *capacity);

  const std::int64_t one = 1, shape[] = {*capacity, x.ndim};
  KS_TRY(check_shape(call.count, call.count.tensor->ndim > 0, &one, "one element"));
  if (op != kSelect) return check_shape(call.out, 2, shape, "[capacity, dimensions of `x`]");
  KS_TRY(check_mask(call));
  KS_TRY(check_shape(call.out, 1, shape, "[capacity]"));
  return check_shape(call.indices, 1, shape, "[capacity]");
}

}  // namespace ks::compaction
