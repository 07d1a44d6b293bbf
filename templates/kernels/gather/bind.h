// Checks a call's arguments, and merges their axes.
#pragma once

#include "launch.h"
#include "params.h"

namespace ks::gathering {

// Gives the list's shape: the table's, with the index's axes in place of `*axis`. `shape` starts
// zeroed, and `*axis` is then counted from the first.
inline ks_status list_shape(Argument table, Argument index, std::int32_t* axis, Formulas& formulas,
                            ks_output& shape) {
  if (index.tensor->dtype != KS_I32 && index.tensor->dtype != KS_I64)
    return fail(KS_INVALID_DTYPE, "`index` is %s, but it must be i32 or i64",
                dtype_name(index.tensor->dtype));
  KS_TRY(resolve_axis("`axis`", table, axis));
  if (const int rank = table.tensor->ndim - 1 + index.tensor->ndim; rank > Region::kMaxRank) {
    return fail(KS_INVALID_SHAPE,
                "`index` and a row of `%s` have %d dimensions together; the limit is %d",
                table.name, rank, Region::kMaxRank);
  }
  formulas.add_axes(shape, table, 0, *axis);
  formulas.add_axes(shape, index, 0, index.tensor->ndim);
  formulas.add_axes(shape, table, *axis + 1, table.tensor->ndim);
  return KS_OK;
}

inline ks_status check_shapes(const Call& call, Detail detail, std::int32_t* axis) {
  Formulas none;
  ks_output shape{};
  KS_TRY(list_shape(detail.scatters ? call.out : call.x, call.index, axis, none, shape));
  KS_TRY(detail.scatters
             ? check_shape(call.x, shape,
                           "that of `out`, with the shape of `index` in place of `axis`")
             : check_shape(call.out, shape,
                           "that of `x`, with the shape of `index` in place of `axis`"));
  KS_TRY(check_dtype(call.out, call.x.tensor->dtype));
  KS_TRY(check_dtype(call.error, KS_I32));
  // The flag may also have one dimension, as a Rust buffer does.
  constexpr std::int64_t kOne = 1;
  return check_shape(call.error, call.error.tensor != nullptr && call.error.tensor->ndim == 1,
                     &kOne, "it is one flag");
}

using Axes = ew::MergedAxes<kOperands>;

struct Bound {
  Params params;
  Axes axes;  // These count the list's elements.
  // This is 0 if the rows are empty, and the kernel only checks the indices.
  int element_bytes;
  bool has_work;
};

// `bound` starts zeroed.
inline ks_status bind(const Call& call, const Device& device, Detail detail, Bound& bound) {
  std::int32_t axis = call.axis;
  KS_TRY(check_shapes(call, detail, &axis));
  Region out{}, error{}, x{}, index{};
  KS_TRY(bind_region(call.out, device, out));
  KS_TRY(bind_region(call.error, device, error));
  KS_TRY(bind_region(call.x, device, x));
  KS_TRY(bind_region(call.index, device, index));
  KS_TRY(check_apart(out, {&x, &index}));
  KS_TRY(check_apart(error, {&out, &x, &index}));
  const Region &list = detail.scatters ? x : out, &table = detail.scatters ? out : x;
  // If the rows are empty, the indices are still checked for the flag.
  const bool only_checks = list.data == nullptr;
  if (only_checks && (index.data == nullptr || error.data == nullptr)) return KS_OK;

  auto& [params, axes, element_bytes, has_work] = bound;
  params = {{list.data, table.data, index.data}, reinterpret_cast<std::int32_t*>(error.data)};
  for (int own = list.rank - 1; own >= 0; --own) {
    if (own >= axis && own < axis + index.rank) {
      axes.add_outer({list.extents[own], {list.strides[own], 0, index.strides[own - axis]}});
    } else if (!only_checks) {
      axes.add_outer(
          {list.extents[own],
           {list.strides[own], table.strides[own < axis ? own : own + 1 - index.rank], 0}});
    }
  }
  params.rows = table.extents[axis];
  params.row_stride = table.strides[axis];
  params.index_bytes = index.size;
  params.scatters = detail.scatters;
  element_bytes = only_checks ? 0 : list.size;
  has_work = true;
  constexpr std::int64_t kMostElements = std::int64_t{1} << 40;
  return axes.positions() <= kMostElements
             ? KS_OK
             : fail(KS_INVALID_SHAPE, "`%s` has over 2^40 elements; split the call", list.name);
}

}  // namespace ks::gathering
