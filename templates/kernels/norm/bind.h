// Checks a call's arguments, and describes its rows.
#pragma once

#include "../common/elements/scalar.h"
#include "launch.h"
#include "params.h"

namespace ks::norms {

// The kernel counts rows and columns in 31 bits, and a block may reach past the last.
constexpr std::int64_t kMostExtent = 1 << 30;

// This starts zeroed. `params` gets all that does not depend on how the rows are divided.
struct Bound {
  Region tensors[kRowOperands], weight, bias;
  Params params;
  int vector_length;
  bool has_heads;  // Some rows of `out` start within a vector.
  // The rows are whole, aligned vectors at equal distances, and have no addend or causal mask.
  bool is_plain;

  bool is_empty() const { return tensors[kOut].data == nullptr; }
};

inline ks_status check_input(Argument x) {
  KS_TRY(check_description(x, Region::kMaxRank));
  if (x.tensor->ndim > 0) return KS_OK;
  return fail(KS_INVALID_SHAPE, "`x` has no dimensions; it needs a last axis to work along");
}

inline ks_status check_options(const Call& call, Detail detail) {
  const Argument of_norms[] = {call.weight, call.bias, call.residual, call.sum, call.eps};
  const char* stray = nullptr;
  if (detail.is_softmax) {
    for (const Argument it : of_norms)
      stray = stray == nullptr && it.tensor != nullptr ? it.name : stray;
  } else {
    stray = call.mask.tensor != nullptr    ? "mask"
            : call.scale.tensor != nullptr ? "scale"
            : call.causal                  ? "causal"
                                           : nullptr;
  }
  if (stray != nullptr) {
    return fail(KS_INVALID_ARGUMENT, "only %s take `%s`; leave it out",
                detail.is_softmax ? "layer_norm and rms_norm" : "softmax and log_softmax", stray);
  }
  if (call.sum.tensor == nullptr || call.residual.tensor != nullptr) return KS_OK;
  return fail(KS_INVALID_ARGUMENT, "`sum` is `x` plus `residual`; give that too, or leave it out");
}

// `*value` keeps its default if the argument is absent.
inline ks_status bind_number(Argument argument, float least, float* value) {
  if (argument.tensor == nullptr) return KS_OK;
  ew::Number number{};
  const bool is_scalar = is_host_scalar(*argument.tensor);
  if (is_scalar) KS_TRY(ew::read_scalar(argument, &number));
  if (!is_scalar || number.imaginary != 0 || !(number.real >= least && number.real <= FLT_MAX)) {
    return fail(KS_INVALID_ARGUMENT, "`%s` must be a host scalar that is %s and finite in f32",
                argument.name, least == 0 ? "at least 0" : "real");
  }
  *value = number.real;
  return KS_OK;
}

inline ks_status check_tensors(const Call& call, Argument addend) {
  const ks_tensor& x = *call.x.tensor;
  for (const Argument it : {call.out, call.sum})
    KS_TRY(check_shape(it, x.ndim, x.shape, "that of `x`"));
  for (const Argument it : {call.weight, call.bias}) {
    KS_TRY(check_dtype(it, call.out.tensor->dtype));
    KS_TRY(check_shape(it, 1, x.shape + x.ndim - 1, "the length of a row of `x`"));
  }
  for (const Argument it : {addend, call.sum}) KS_TRY(check_dtype(it, x.dtype));
  if (addend.tensor == nullptr || broadcasts_to(*addend.tensor, x)) return KS_OK;
  fail(KS_INVALID_SHAPE, "`%s` has shape ", addend.name);
  explain_shape(*addend.tensor);
  explain(", which does not broadcast to the shape of `x`, ");
  explain_shape(x);
  return KS_INVALID_SHAPE;
}

// A thread reads each of its elements before it writes there, so an output may be an input's view.
inline ks_status check_overlaps(const Bound& bound) {
  const Region* const tensors = bound.tensors;
  for (const int output : {kOut, kSum}) {
    KS_TRY(check_apart(tensors[output], {&bound.weight, &bound.bias}));
    for (const int input : {kX, kAddend}) {
      if (!tensors[output].is_same_view(tensors[input]))
        KS_TRY(check_apart(tensors[output], {&tensors[input]}));
    }
  }
  return check_apart(tensors[kOut], {&tensors[kSum]});
}

// Axes line up from the last, and a missing one repeats.
inline std::int64_t stride_of(const Region& region, int from_last) {
  return from_last <= region.rank ? region.strides[region.rank - from_last] : 0;
}

inline ks_status describe_rows(const Call& call, Bound& bound) {
  const Region &x = bound.tensors[kX], &out = bound.tensors[kOut];
  Params& params = bound.params;
  ew::MergedAxes<kRowOperands> rows;
  for (int from_last = 2; from_last <= x.rank; ++from_last) {
    ew::MergedAxes<kRowOperands>::Axis axis{x.extents[x.rank - from_last], {}};
    for (int i = 0; i < kRowOperands; ++i) axis.strides[i] = stride_of(bound.tensors[i], from_last);
    rows.add_outer(axis);
  }
  const std::int64_t length = x.extents[x.rank - 1];
  if (std::max(length, rows.positions()) > kMostExtent)
    return fail(KS_INVALID_SHAPE, "`x` has over 2^30 rows, or a row of over 2^30 elements");

  const auto line = [](const Region& it) { return Line{it.data, stride_of(it, 1)}; };
  std::transform(bound.tensors, bound.tensors + kRowOperands, params.lines, line);
  params.weight = line(bound.weight);
  params.bias = line(bound.bias);
  params.rows = rows.locator();
  params.row_count = rows.positions();
  params.length = length;
  params.inverse_length = 1.0 / length;
  if (call.causal && x.rank > 1) params.matrix_rows = Divisor::of(x.extents[x.rank - 2]);
  bound.vector_length = ew::chunk_length(x.size, out.size);
  bound.has_heads =
      params.lines[kOut].step == out.size &&
      (ew::bits_of(out.data) | rows.stride_bits(kOut)) % (bound.vector_length * out.size) != 0;
  params.head_mask = bound.has_heads ? bound.vector_length - 1 : 0;

  const auto is_aligned = [&](const Region& it, std::int64_t row_strides) {
    return it.data == nullptr ||
           (stride_of(it, 1) == it.size &&
            (ew::bits_of(it.data) | row_strides) % (bound.vector_length * it.size) == 0);
  };
  bound.is_plain = rows.rank <= 1 && length % bound.vector_length == 0 && !call.causal &&
                   bound.tensors[kAddend].data == nullptr && is_aligned(x, rows.stride_bits(kX)) &&
                   is_aligned(out, rows.stride_bits(kOut)) && is_aligned(bound.weight, 0) &&
                   is_aligned(bound.bias, 0);
  return KS_OK;
}

inline ks_status bind(const Call& call, const Device& device, Detail detail, Bound& bound) {
  // The default is that of PyTorch's layer_norm.
  bound.params.eps = 1e-5f;
  bound.params.scale = 1;
  const Argument addend = detail.is_softmax ? call.mask : call.residual;
  KS_TRY(check_options(call, detail));
  KS_TRY(bind_number(call.eps, 0, &bound.params.eps));
  KS_TRY(bind_number(call.scale, -FLT_MAX, &bound.params.scale));
  KS_TRY(check_tensors(call, addend));
  const Argument arguments[kRowOperands] = {call.x, addend, call.out, call.sum};
  for (int i = 0; i < kRowOperands; ++i)
    KS_TRY(bind_region(arguments[i], device, bound.tensors[i]));
  KS_TRY(bind_region(call.weight, device, bound.weight));
  KS_TRY(bind_region(call.bias, device, bound.bias));
  KS_TRY(check_overlaps(bound));
  return bound.is_empty() ? KS_OK : describe_rows(call, bound);
}

}  // namespace ks::norms
