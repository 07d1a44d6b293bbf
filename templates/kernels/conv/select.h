// Chooses among the tiles that were built for a request.
#pragma once

#include "../common/correlation/correlate.h"
#include "../common/product/cheapest.h"
#include "directions.h"

namespace ks::cv {

// The planner builds the direct kernel by the same rule.
inline bool suits_direct(const View& filter) {
  return filter.extents[kGroup] > 1 && filter.extents[kImage] * filter.extents[kChannel] <= 16;
}

inline double estimate(const Correlation& problem, const mm::Detail& detail, int multiprocessors) {
  mm::Rows result;
  as_rows(problem.out, detail, result);
  if (result.is_empty() || detail.traits & mm::kDirect) return 0;
  const std::int64_t tiles = mm::count_tiles(result, detail),
                     slices = count_slices(problem, form_of(problem, detail), detail);
  const std::int64_t parts = count_parts(tiles, slices, detail, multiprocessors);
  const double adding = parts > 1 ? 3000 + parts * detail.m * detail.n / 16 : 0;
  return adding + mm::estimate_tiles(tiles * parts, ceil_div(slices, parts), result.bits, detail,
                                     multiprocessors);
}

inline ks_status choose_keys(const Table& table, const mm::Detail* details, const Call& call,
                             const Problem& problem, const Device& device, std::int32_t forced,
                             std::int64_t* keys) {
  const std::int64_t asked[] = {call.op,
                                call.activation,
                                call.a.tensor->dtype,
                                is_split(call) ? KS_I16 : call.b.tensor->dtype,
                                call.out.tensor->dtype,
                                call.direction,
                                problem.rank};
  const auto differs = [&](std::size_t route, int key) {
    return table.values[route * mm::kKeys + key] != asked[key];
  };
  const int multiprocessors = mm::count_multiprocessors(device);
  const Correlation first = count_phases(problem) > 0 ? correlation_of(problem, 0) : Correlation{};
  const auto cost = [&](const mm::Detail& detail) {
    const int direct = suits_direct(problem.filter) ? 0 : 3;
    const int rank = detail.traits & mm::kDirect ? direct : detail.traits & mm::kHopper ? 1 : 2;
    return std::pair(rank, estimate(first, detail, multiprocessors));
  };
  // As `Geometry::coordinates` has them.
  const View &filter = problem.filter, &output = problem.output;
  const std::int64_t positions = std::max<std::int64_t>(output.positions(), 1);
  const std::int64_t sizes[] = {filter.extents[kGroup], output.extents[kImage] * positions,
                                filter.extents[kImage], filter.extents[kChannel],
                                filter.positions(),     problem.input.positions() / positions};
  if (mm::find_cheapest(table, details, device, forced, sizes, differs, cost, keys)) return KS_OK;
  KS_TRY(mm::check_possible("a convolution", call, asked, {}));
  if (call.direction != kForward && !mm::is_one_of(asked[2], {KS_F16, KS_BF16, KS_F32, KS_F64})) {
    return fail(KS_INVALID_DTYPE, "`%s` is %s, but gradients take f16, bf16, f32 or f64",
                call.a.name, dtype_name(asked[2]));
  }
  return mm::not_covered(table, asked, differs, nullptr);
}

}  // namespace ks::cv
