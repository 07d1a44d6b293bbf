// Checks alpha, beta and the bias, and that the output shares no memory with the inputs.
#pragma once

#include "../elements/scalar.h"
#include "launch.h"
#include "params.h"

namespace ks::mm {

struct Regions {
  Region out, a, b, c, alpha, beta, bias;

  ks_status check_workspace(Workspace workspace, std::size_t needed) const {
    return ks::check_workspace(workspace, needed, {&out, &a, &b, &c, &alpha, &beta, &bias});
  }
};

inline ks_status check_descriptions(const Call& call) {
  for (const Argument needed : {call.out, call.a, call.b}) {
    KS_TRY(check_description(needed, Region::kMaxRank));
  }
  for (const Argument optional : {call.c, call.alpha, call.beta, call.bias}) {
    if (optional.tensor != nullptr) KS_TRY(check_description(optional, Region::kMaxRank));
  }
  return KS_OK;
}

// Binds alpha or beta, which is a host scalar or a vector in device memory. `number` gets the
// scalar, or NaN for a vector, whose values the host cannot see.
template <class BindVector>
ks_status bind_factor(Argument argument, ks_dtype dtype, Region& region, Factor& factor,
                      ew::Number& number, BindVector bind_vector) {
  number = {1};
  if (argument.tensor != nullptr && !is_host_scalar(*argument.tensor)) {
    number.real = __builtin_nanl("");
    return bind_vector(argument, dtype, region, factor.vector);
  }
  ew::ScalarBits bits{};
  if (argument.tensor != nullptr) KS_TRY(ew::read_scalar(argument, &number));
  if (ew::encode_scalar(argument.name, number, dtype, false, false, &bits) != KS_OK) {
    if (dtype != KS_I32 && dtype != KS_I64)
      return fail(KS_INVALID_ARGUMENT, "`%s` must be real", argument.name);
    return fail(KS_INVALID_ARGUMENT, "`%s` must be an %s for this output%s", argument.name,
                dtype_name(dtype),
                std::strncmp(argument.name, "alpha", 5) == 0
                    ? "; to scale by a fraction, use a narrower `out`"
                    : "");
  }
  std::memcpy(factor.constant, &bits, sizeof factor.constant);
  return KS_OK;
}

// An i16 output is scaled by a right shift, so alpha must be 2^-n. This stores n in `factor`.
inline ks_status bind_shift(Argument alpha, Factor& factor) {
  // The epilogue rounds by way of `1 << shift`, which must stay positive in an i64.
  constexpr int kLongestShift = 62;
  ew::Number number{alpha.tensor == nullptr ? 1.0L : 0.0L};
  if (alpha.tensor != nullptr && is_host_scalar(*alpha.tensor))
    KS_TRY(ew::read_scalar(alpha, &number));
  for (int shift = 0; shift <= kLongestShift && number.imaginary == 0; ++shift, number.real *= 2) {
    if (number.real != 1) continue;
    std::memcpy(factor.constant, &shift, sizeof shift);
    return KS_OK;
  }
  return fail(KS_INVALID_ARGUMENT,
              "for an i16 output `%s` is a shift: give a host scalar 2^-n, with n from 0 to 62",
              alpha.name);
}

// Binds alpha, beta and the bias, once the regions of `out`, `a`, `b` and `c` are bound. `value` is
// the dtype that the epilogue computes in. `bind_vector(argument, dtype, region, matrix)` binds a
// vector in the family's own way, and must accept an absent argument.
template <class BindVector>
ks_status bind_factors(const Call& call, ks_dtype value, Regions& regions, Epilogue& epilogue,
                       BindVector bind_vector) {
  const ks_dtype out = call.out.tensor->dtype;
  if (call.c.tensor == nullptr && call.beta.tensor != nullptr) {
    return fail(KS_INVALID_ARGUMENT, "`beta` scales `c`; give `c` too, or leave `beta` out");
  }
  ew::Number alpha{}, beta{};
  KS_TRY(out == KS_I16
             ? bind_shift(call.alpha, epilogue.alpha)
             : bind_factor(call.alpha, value, regions.alpha, epilogue.alpha, alpha, bind_vector));
  KS_TRY(bind_factor(call.beta, value, regions.beta, epilogue.beta, beta, bind_vector));
  KS_TRY(bind_vector(call.bias, size_of(out) == 1 ? value : out, regions.bias, epilogue.bias));
  KS_TRY(check_apart(regions.out,
                     {&regions.a, &regions.b, &regions.alpha, &regions.beta, &regions.bias}));
  if (!regions.out.is_same_view(regions.c) && regions.out.may_overlap(regions.c)) {
    return fail(KS_INVALID_ARGUMENT,
                "`out` overlaps `c` without being the same view; copy one of them first");
  }
  if (beta.real == 0 && beta.imaginary == 0) epilogue.c.data = nullptr;
  epilogue.scales = alpha.real != 1 || alpha.imaginary != 0;
  return KS_OK;
}

}  // namespace ks::mm
