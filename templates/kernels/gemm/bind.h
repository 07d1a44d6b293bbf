// Checks a call's arguments against each other, and describes them for the epilogue.
#pragma once

#include "../elementwise/scalar.h"
#include "launch.h"
#include "rows.h"

namespace ks::mm {

struct Problem {
  Region out, a, b, c, alpha, beta, bias;
  Rows result;
  Rows operands[2];  // A's rows, and B's columns
};

inline ks_status check_call(const Call& call) {
  for (const Argument argument : {call.out, call.a, call.b}) {
    KS_TRY(check_description(argument, Region::kMaxRank));
    KS_TRY(check_matrix(argument));
  }
  for (const Argument optional : {call.c, call.alpha, call.beta, call.bias}) {
    if (optional.tensor != nullptr) KS_TRY(check_description(optional, Region::kMaxRank));
  }
  return KS_OK;
}

// `problem` starts zeroed.
inline ks_status bind_operands(const Call& call, const Device& device, Problem& problem) {
  Rows &a = problem.operands[0], &b = problem.operands[1];
  KS_TRY(bind_rows(call.a, device, a, problem.a));
  KS_TRY(bind_rows(call.b, device, b, problem.b));
  b = b.transposed();
  const bool has_batch = call.a.tensor->ndim == 3 || call.b.tensor->ndim == 3;
  if (a.length != b.length || (a.batches != b.batches && a.batches != 1 && b.batches != 1)) {
    fail(KS_INVALID_SHAPE, "`a` has shape ");
    explain_shape(*call.a.tensor);
    explain(" and `b` ");
    explain_shape(*call.b.tensor);
    explain(", but they must be [batch,] m, k and [batch,] k, n");
    return KS_INVALID_SHAPE;
  }
  const std::int64_t shape[] = {a.batches == 1 ? b.batches : a.batches, a.count, b.count};
  KS_TRY(check_shape(call.out, has_batch ? 3 : 2, has_batch ? shape : shape + 1, "[batch,] m, n"));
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
  return fits ? KS_OK
              : check_shape(argument, out.ndim, out.shape, "that of `out`, or broadcast to it");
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

// `number` gets the constant, or NaN if the factor is in device memory.
inline ks_status bind_factor(const Call& call, Argument argument, ks_dtype dtype,
                             const Device& device, Region& region, Factor& factor,
                             ew::Number& number) {
  number = {1};
  if (argument.tensor != nullptr && !is_host_scalar(*argument.tensor)) {
    number.real = __builtin_nanl("");
    return bind_vector(call, argument, dtype, device, region, factor.vector);
  }
  ew::ScalarBits bits{};
  if (argument.tensor != nullptr) KS_TRY(ew::read_scalar(argument, &number));
  if (ew::encode_scalar(argument.name, number, dtype, false, false, &bits) != KS_OK) {
    return fail(KS_INVALID_ARGUMENT, "`%s` must be %s", argument.name,
                dtype == KS_I32
                    ? "an i32 for an i32 output; to scale by a fraction, use another `out`"
                    : "real");
  }
  std::memcpy(factor.constant, &bits, sizeof factor.constant);
  return KS_OK;
}

// `epilogue` starts zeroed. `value` is the dtype that it computes in.
inline ks_status bind_epilogue(const Call& call, ks_dtype value, const Device& device,
                               Problem& problem, Epilogue& epilogue) {
  const ks_dtype out = call.out.tensor->dtype;
  if (call.c.tensor == nullptr && call.beta.tensor != nullptr) {
    return fail(KS_INVALID_ARGUMENT, "`beta` scales `c`; give `c` too, or leave `beta` out");
  }
  ew::Number alpha{}, beta{};
  KS_TRY(bind_factor(call, call.alpha, value, device, problem.alpha, epilogue.alpha, alpha));
  KS_TRY(bind_factor(call, call.beta, value, device, problem.beta, epilogue.beta, beta));
  KS_TRY(bind_broadcast(call, call.c, out, device, problem.c, epilogue.c));
  KS_TRY(bind_vector(call, call.bias, size_of(out) == 1 ? value : out, device, problem.bias,
                     epilogue.bias));
  KS_TRY(check_apart(problem.out,
                     {&problem.a, &problem.b, &problem.alpha, &problem.beta, &problem.bias}));
  if (!problem.out.is_same_view(problem.c) && problem.out.may_overlap(problem.c)) {
    return fail(KS_INVALID_ARGUMENT,
                "`out` overlaps `c` without being the same view; copy one of them first");
  }

  if (beta.real == 0 && beta.imaginary == 0) epilogue.c.data = nullptr;
  epilogue.scales = alpha.real != 1 || alpha.imaginary != 0;
  const Rows& result = problem.result;
  epilogue.m = result.count;
  epilogue.n = result.length;
  epilogue.out = {result.data, result.batch_stride / 8, result.row_stride / 8, result.step / 8};
  epilogue.stores_pairs =
      result.has_dense_rows() && result.length % 2 == 0 && result.is_aligned(2 * size_of(out));
  return KS_OK;
}

}  // namespace ks::mm
