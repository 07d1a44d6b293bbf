// Checks a GEMM's arguments against each other, and describes them for the epilogue.
#pragma once

#include "factors.h"
#include "grid.h"
#include "outputs.h"

namespace ks::mm {

struct Problem : Regions {
  Rows result;
  Rows operands[2];  // A's rows, and B's columns
  bool b_is_split;   // then those are its high bytes
};

// An i16 B that `pack` has split is [2, batch, k, n] bytes.
inline bool is_split(const Call& call) {
  const ks_tensor& b = *call.b.tensor;
  return call.a.tensor->dtype == KS_I16 && b.dtype == KS_U8 && b.ndim == 4 && b.shape[0] == 2;
}

inline ks_tensor first_plane(const Call& call) {
  ks_tensor b = *call.b.tensor;
  const int outer = !is_split(call) ? 0 : b.shape[1] == 1 ? 2 : 1;
  b.ndim -= outer;
  b.shape += outer;
  if (b.strides != nullptr) b.strides += outer;
  return b;
}

// The descriptions of `a` and `b` have been checked.
inline ks_status check_operands(const Call& call) {
  if (call.a.tensor->dtype == KS_I16 && is_one_of(call.b.tensor->dtype, {KS_U8, KS_I8}) &&
      !is_split(call)) {
    return fail(KS_INVALID_DTYPE,
                "`%s` is i16, so `%s` must be i16, or the u8 [2, batch, k, n] that `pack` splits "
                "it into; the batch may be 1",
                call.a.name, call.b.name);
  }
  const ks_tensor b = first_plane(call);
  KS_TRY(check_matrix(call.a));
  return check_matrix({call.b.name, &b});
}

inline ks_status check_call(const Call& call) {
  KS_TRY(check_descriptions(call));
  KS_TRY(check_operands(call));
  return check_matrix(call.out);
}

// Gives the shape of `out`. `call` has passed `check_operands`, and `shape` starts zeroed.
inline ks_status product_shape(const Call& call, Formulas& formulas, ks_output& shape) {
  const ks_tensor &a = *call.a.tensor, b = first_plane(call);
  const int b_last = call.b.tensor->ndim - 1;
  const bool are_batches = a.ndim == 3 && b.ndim == 3;
  if (a.shape[a.ndim - 1] != b.shape[b.ndim - 2] ||
      (are_batches && a.shape[0] != b.shape[0] && a.shape[0] != 1 && b.shape[0] != 1)) {
    fail(KS_INVALID_SHAPE, "`%s` has shape ", call.a.name);
    explain_shape(a);
    explain(" and `%s` ", call.b.name);
    explain_shape(b);
    explain(a.shape[a.ndim - 1] != b.shape[b.ndim - 2]
                ? ", but the first must have a column for each row of the second"
                : ", but their batches must be equal, or one of them 1");
    return KS_INVALID_SHAPE;
  }
  if (are_batches) {
    const Extent of_a = formulas.extent(call.a, 0);
    add_axis(shape, formulas.broadcast(of_a, formulas.extent(call.b, b_last - 2)));
  } else if (a.ndim == 3 || b.ndim == 3) {
    add_axis(shape, a.ndim == 3 ? formulas.extent(call.a, 0) : formulas.extent(call.b, b_last - 2));
  }
  add_axis(shape, formulas.extent(call.a, a.ndim - 2));
  add_axis(shape, formulas.extent(call.b, b_last));
  return KS_OK;
}

// `problem` starts zeroed.
inline ks_status bind_operands(const Call& call, const Device& device, Problem& problem) {
  Rows &a = problem.operands[0], &b = problem.operands[1];
  KS_TRY(bind_rows(call.a, device, a, problem.a));
  const ks_tensor plane = first_plane(call);
  KS_TRY(bind_rows({call.b.name, &plane}, device, b, problem.b));
  problem.b_is_split = is_split(call);
  if (problem.b_is_split) KS_TRY(bind_region(call.b, device, problem.b = {}));
  b = b.transposed();
  Formulas none;
  ks_output shape{};
  KS_TRY(product_shape(call, none, shape));
  KS_TRY(check_shape(call.out, shape, "[batch,] m, n"));
  // What every batch shares is prepared once.
  for (Rows& rows : problem.operands) {
    if (rows.batch_stride == 0 && rows.batches > 1) rows.batches = 1;
  }
  return bind_rows(call.out, device, problem.result, problem.out);
}

// A null `argument` passes.
inline ks_status bind_broadcast(const Call& call, Argument argument, ks_dtype dtype,
                                const Device& device, Region& region, Matrix& matrix) {
  KS_TRY(check_dtype(argument, dtype));
  KS_TRY(bind_region(argument, device, region));
  if (argument.tensor == nullptr) return KS_OK;
  const ks_tensor& out = *call.out.tensor;
  std::int64_t strides[3] = {};
  bool fits = region.rank <= out.ndim;
  for (int back = 1; fits && back <= region.rank; ++back) {
    const std::int64_t extent = region.extents[region.rank - back];
    fits = extent == 1 || extent == out.shape[out.ndim - back];
    strides[3 - back] = region.strides[region.rank - back];
  }
  matrix = {region.data, strides[0], strides[1], strides[2]};
  if (fits) return KS_OK;
  check_shape(argument, out.ndim, out.shape, "that of ");
  explain("`%s`, or broadcast to it", call.out.name);
  return KS_INVALID_SHAPE;
}

inline ks_status bind_vector(const Call& call, Argument argument, ks_dtype dtype,
                             const Device& device, Region& region, Matrix& vector) {
  const ks_status status = bind_broadcast(call, argument, dtype, device, region, vector);
  if (status != KS_OK && status != KS_INVALID_SHAPE) return status;
  if (status == KS_OK && (vector.row_stride == 0 || vector.column_stride == 0)) return KS_OK;
  const std::int64_t* extents = call.out.tensor->shape + call.out.tensor->ndim - 2;
  fail(KS_INVALID_SHAPE, "`%s` has shape ", argument.name);
  explain_shape(*argument.tensor);
  explain("; give it one value, [%" PRId64 "] for the columns or [%" PRId64 ", 1] for the rows",
          extents[1], extents[0]);
  return KS_INVALID_SHAPE;
}

// `epilogue` starts zeroed. `value` is the dtype that it computes in.
inline ks_status bind_epilogue(const Call& call, ks_dtype value, const Device& device,
                               Problem& problem, Epilogue& epilogue) {
  KS_TRY(bind_broadcast(call, call.c, call.out.tensor->dtype, device, problem.c, epilogue.c));
  describe_result(problem.result, epilogue);
  return bind_factors(call, value, problem, epilogue,
                      [&](Argument argument, ks_dtype dtype, Region& region, Matrix& vector) {
                        return bind_vector(call, argument, dtype, device, region, vector);
                      });
}

}  // namespace ks::mm
