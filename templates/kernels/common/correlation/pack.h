// Checks a call to a kernel's `pack` function.
#pragma once

#include "../product/explain.h"
#include "../product/grid.h"
#include "copy_launch.h"

namespace ks::cv {

// Says whether the call splits i16 into planes of high and low bytes.
inline bool splits(Argument out, Argument x) {
  return out.tensor != nullptr && x.tensor != nullptr && x.tensor->dtype == KS_I16 &&
         out.tensor->dtype == KS_U8;
}

inline ks_status check_conversion(ks_dtype from, ks_dtype to) {
  const auto are_both = [&](std::initializer_list<std::int32_t> pair) {
    return mm::is_one_of(from, pair) && mm::is_one_of(to, pair);
  };
  const bool keeps_dtype =
      from == to && label(from) != nullptr && bits_of(from) >= 4 && bits_of(from) <= 64;
  if (keeps_dtype || are_both({KS_I8, KS_I4}) || are_both({KS_U8, KS_U4}) ||
      (from == KS_I16 && to == KS_U8))
    return KS_OK;
  return fail(KS_INVALID_DTYPE,
              "cannot pack %s as %s; it keeps the dtype, goes between i8 and i4 or u8 and u4, or "
              "splits i16 into u8",
              dtype_name(from), dtype_name(to));
}

// Checks and launches a `pack` call. A split `out` has a first axis for its two planes, and then at
// least `rank` more axes.
inline ks_status pack_tensor(const Instance* copier, Argument out, Argument x, int rank,
                             ks_stream stream) {
  // A `View` has room for the images, three spatial axes and the channels.
  constexpr int kMostAxes = 5;
  const int planes = splits(out, x);
  KS_TRY(check_description(x, kMostAxes));
  KS_TRY(check_description(out, Region::kMaxRank));
  KS_TRY(check_conversion(x.tensor->dtype, out.tensor->dtype));
  const int given = x.tensor->ndim, outer = planes * (1 + std::max(rank - given, 0));
  if (given < 2)
    return fail(KS_INVALID_SHAPE, "`x` has rank %d; give it at least 2 dimensions", given);
  std::int64_t shape[Region::kMaxRank] = {2, 1};
  std::copy_n(x.tensor->shape, given, shape + outer);
  KS_TRY(check_shape(out, outer + given, shape,
                     planes ? "the high and the low bytes of `x`" : "the shape of `x`"));

  const Device device = current_device();
  View from, to;
  Region source{}, target{};
  KS_TRY(bind_view(x, 0, device, from, source));
  KS_TRY(bind_view(out, planes, device, to, target));
  if (outer > 1) from.exchange(kImage, kWidth);
  if (to.is_empty()) return KS_OK;
  KS_TRY(check_apart(target, {&source}));
  if (!to.has_dense_rows() && to.strides[kWidth] == to.bits) {
    for (View* view : {&from, &to}) view->exchange(kWidth, kChannel);
  }
  Region rows{out.name, to.data, 1, kAxes, {}, {}};
  for (int axis = kGroup; axis < kAxes; ++axis) {
    rows.extents[axis] = axis == kChannel ? to.row_bytes() : to.extents[axis];
    rows.strides[axis] = axis == kChannel ? 1 : to.strides[axis] / 8;
  }
  if (to.bits < 8 && (!to.has_dense_rows() || !to.is_aligned(1) || rows.may_overlap_itself())) {
    return fail(KS_INVALID_SHAPE, "`out` must have contiguous rows, each with bytes of its own");
  }
  CopyParams params{};
  KS_TRY(plan_copy(from, to, single_tap(), params));
  KS_TRY(mm::check_built(copier, device));
  return launch_copy(copier, params, stream);
}

}  // namespace ks::cv
