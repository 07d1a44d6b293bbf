// Says why no route answers a call.
#pragma once

#include <algorithm>

#include "launch.h"

namespace ks::mm {

inline bool is_one_of(std::int32_t code, std::initializer_list<std::int32_t> codes) {
  return std::find(codes.begin(), codes.end(), code) != codes.end();
}

// Refuses an output dtype or an activation that cannot go with inputs of dtype `a`. It must agree
// with the planner's `outputs` and `Activation::of`.
[[gnu::cold]] inline ks_status check_output(const char* family, std::int32_t a, std::int32_t out,
                                            std::int32_t activation, const char* name) {
  const auto among = [&](std::initializer_list<std::int32_t> dtypes) {
    if (is_one_of(out, dtypes)) return KS_OK;
    fail(KS_INVALID_DTYPE, "`out` is %s, but %s of %s gives", dtype_name(out), family,
         dtype_name(a));
    for (const std::int32_t dtype : dtypes)
      explain("%s %s", dtype == *dtypes.begin() ? "" : " or", dtype_name(dtype));
    return KS_INVALID_DTYPE;
  };
  KS_TRY(is_one_of(a, {KS_F32, KS_F64, KS_CF32}) ? among({a})
         : is_one_of(a, {KS_F16, KS_BF16})       ? among({a, KS_F32})
         : a == KS_E4M3                          ? among({KS_BF16, KS_F16, KS_F32, KS_E4M3})
         : a == KS_I16 ? among({KS_I64, KS_I32, KS_I16})
                       : among({KS_I32, KS_I8, KS_U8, KS_F16, KS_BF16, KS_F32}));
  const bool is_exact = is_one_of(out, {KS_I64, KS_I32, KS_I16});
  if (activation == code_of("none") || (is_exact ? activation == code_of("relu") : out != KS_CF32))
    return KS_OK;
  return fail(KS_INVALID_ARGUMENT, "%s to %s takes `%s` none%s, not %s", family, dtype_name(out),
              name, is_exact ? " or relu" : "", label(activation));
}

// Refuses a request that no spec could build, so that the caller is not told to build it. `asked`
// starts with the op, the activation and the three dtypes. `family_dtypes` are the dtypes that only
// this family multiplies.
[[gnu::cold]] inline ks_status check_possible(const char* family, const Call& call,
                                              const std::int64_t* asked,
                                              std::initializer_list<std::int32_t> family_dtypes,
                                              const char* activation_name = "activation") {
  const std::int32_t op = asked[0], activation = asked[1], a = asked[2], b = asked[3];
  if (!is_one_of(op, {code_of("mul"), code_of("tf32"), code_of("fast_accum"), code_of("and"),
                      code_of("xor")})) {
    return fail(KS_INVALID_ARGUMENT, "`op` must be the code of mul, tf32, fast_accum, and or xor");
  }
  if (!is_one_of(activation, {code_of("none"), code_of("relu"), code_of("gelu"),
                              code_of("gelu_tanh"), code_of("silu"), code_of("expr")})) {
    return fail(KS_INVALID_ARGUMENT,
                "`%s` must be the code of none, relu, gelu, gelu_tanh, silu or expr",
                activation_name);
  }
  if (!is_one_of(a,
                 {KS_F16, KS_BF16, KS_F32, KS_F64, KS_CF32, KS_I16, KS_I8, KS_U8, KS_I4, KS_U4}) &&
      !is_one_of(a, family_dtypes)) {
    const bool packs = a == KS_BOOL && is_one_of(KS_B1, family_dtypes);
    return fail(KS_INVALID_DTYPE, "%s cannot multiply %s; %s", family, dtype_name(a),
                packs ? "make b1 of it with the kernel's `pack` function" : "convert it");
  }
  const auto are_both = [&](std::initializer_list<std::int32_t> pair) {
    return is_one_of(a, pair) && is_one_of(b, pair);
  };
  if (a != b && !are_both({KS_I8, KS_U8}) && !are_both({KS_I4, KS_U4})) {
    return fail(KS_INVALID_DTYPE, "`%s` is %s but `%s` is %s; convert one of them", call.a.name,
                dtype_name(a), call.b.name, dtype_name(b));
  }
  const bool counts_bits = is_one_of(op, {code_of("and"), code_of("xor")});
  if (counts_bits != (a == KS_B1) || (op == code_of("tf32") && a != KS_F32) ||
      (op == code_of("fast_accum") && a != KS_E4M3)) {
    return fail(KS_INVALID_DTYPE,
                "`op` %s has no meaning on %s: b1 takes `and` or `xor`, only f32 takes `tf32`, and "
                "only e4m3 `fast_accum`",
                label(op), dtype_name(a));
  }
  return check_output(family, a, asked[4], activation, activation_name);
}

// Reports a request that was not built, and names the nearest one that was. `asked` has every key
// but the tile, and `differs(route, key)` says whether a route has another value for a key.
// `advice` is added if the nearest route differs in one of the last two keys.
template <class Differs>
[[gnu::cold]] ks_status not_covered(const Table& table, const std::int64_t* asked, Differs differs,
                                    const char* advice) {
  constexpr int kAsked = kKeys - 1;
  const auto explain_key = [&](int key, std::int64_t value) {
    if (table.keys[key].kind == Key::kInt)
      return explain(" %s=%" PRId64, table.keys[key].name, value);
    const bool is_truth = table.keys[key].kind == Key::kBool;
    explain(" %s=%s", table.keys[key].name,
            !is_truth ? dtype_name(value)
            : value   ? "true"
                      : "false");
  };
  fail(KS_NOT_BUILT, "%s with", table.entry);
  for (int key = 0; key < kAsked; ++key) explain_key(key, asked[key]);
  explain(" was not built; %s.", table.remedy);

  // The inputs' dtypes are the last thing that a caller would change, so each of those keys weighs
  // more than all the others together.
  constexpr int kDtypeKey = 2, kDtypeBKey = 3;
  std::size_t nearest = table.route_count;
  for (std::size_t route = 0, least = SIZE_MAX; route < table.route_count; ++route) {
    std::size_t distance = 0;
    for (int key = 0; key < kAsked; ++key)
      distance += differs(route, key) * (key == kDtypeKey || key == kDtypeBKey ? kAsked : 1);
    if (distance >= least) continue;
    least = distance;
    nearest = route;
  }
  if (nearest == table.route_count) return KS_NOT_BUILT;
  explain(" The nearest that was built has");
  for (int key = 0; key < kAsked; ++key) {
    if (differs(nearest, key)) explain_key(key, table.values[nearest * kKeys + key]);
  }
  explain(".");
  if (advice != nullptr && (differs(nearest, kAsked - 2) || differs(nearest, kAsked - 1)))
    explain(" %s", advice);
  return KS_NOT_BUILT;
}

}  // namespace ks::mm
