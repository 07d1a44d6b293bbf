// The parts of NAME_KERNEL_outputs that GEMMs and convolutions share.
#pragma once

#include "../../outputs.h"
#include "explain.h"

namespace ks::mm {

// Sets the output's dtype, or says why no route has these inputs. `asked` has every key but the
// tile, except that the output's dtype is filled in here. Only its first `compared` keys matter.
// `family` and `further` are as `check_possible` takes them.
inline ks_status choose_output(const char* family, const Call& call, std::int64_t* asked,
                               int compared, std::initializer_list<std::int32_t> further,
                               OutputQuery& query) {
  constexpr int kOutputKey = 4;
  const ks_dtype input = call.a.tensor->dtype;
  query.outputs[0].dtype = query.find_dtype(input, query.wanted);
  if (query.outputs[0].dtype != 0) return KS_OK;
  // The message needs some output that these inputs could have.
  asked[kOutputKey] = query.wanted != 0 ? query.wanted : size_of(input) == 0 ? KS_I32 : input;
  KS_TRY(check_possible(family, call, asked, further));
  const auto differs = [&](std::size_t route, int key) {
    return key < compared && (key != kOutputKey || query.wanted != 0) &&
           query.table->values[route * kKeys + key] != asked[key];
  };
  return not_covered(*query.table, asked, differs, nullptr);
}

// Describes the result of `pack`. By default an i16 is split into its high and its low bytes, which
// lie along a new first axis. An axis of 1 follows if `x` has fewer than `split_rank` dimensions.
inline ks_status pack_outputs(Argument x, int split_rank, OutputQuery& query) {
  KS_TRY(check_description(x, Region::kMaxRank - 1));
  const int rank = x.tensor->ndim;
  if (rank < 2)
    return fail(KS_INVALID_SHAPE, "`x` has rank %d; give it at least 2 dimensions", rank);
  ks_output& out = query.outputs[0];
  const bool is_i16 = x.tensor->dtype == KS_I16;
  out.dtype = query.wanted != 0 ? query.wanted : is_i16 ? KS_U8 : x.tensor->dtype;
  if (is_i16 && out.dtype == KS_U8) {
    add_axis(out, query.formulas.constant(2));
    if (rank < split_rank) add_axis(out, query.formulas.constant(1));
  }
  query.formulas.add_axes(out, x, 0, rank);
  return KS_OK;
}

}  // namespace ks::mm
