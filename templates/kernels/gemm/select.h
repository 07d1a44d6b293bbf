// Chooses among the tiles and layouts that were built for a request.
#pragma once

#include <algorithm>

#include "../common/product/bind.h"
#include "../common/product/cheapest.h"
#include "../common/product/division.h"

namespace ks::mm {

// A matrix that is contiguous along neither axis is copied anyway, so any route will do.
inline Major major_of(const Rows& rows) {
  const bool along = rows.has_dense_rows(), across = rows.transposed().has_dense_rows();
  return along == across || rows.is_empty() ? kEither : along ? kAlongK : kAcrossK;
}

// Any route may take a single row or column, since a copy puts it in either layout. `major_of`
// still tells how it lies, so that a route which can load it in place does so.
inline Major major_to_serve(const Rows& rows) {
  return rows.count == 1 || rows.length == 1 ? kEither : major_of(rows);
}

// Says whether the kernel loads `rows` across K. One that can load either layout takes the rows as
// they lie, which also makes for the fastest copy if they are misaligned.
inline bool is_transposed(const Rows& rows, Side side) {
  if (side.loaded != kEither) return side.loaded == kAcrossK;
  return !rows.is_loadable() && major_of(rows) == kAcrossK;
}

inline Rows as_loaded(const Rows& rows, Side side) {
  return is_transposed(rows, side) ? rows.transposed() : rows;
}

inline bool needs_copy(const Rows& rows, const Detail& detail, int side) {
  if (detail.traits & kGathers) return false;
  return rows.bits != detail.bits || !as_loaded(rows, detail.sides[side]).is_loadable();
}

inline bool is_loadable(const Rows& rows) {
  return rows.is_loadable() || rows.transposed().is_loadable();
}

inline std::int64_t slices_of(const Problem& problem, const Detail& detail) {
  return ceil_div(problem.operands[0].length * detail.bits, 8 * kSliceBytes);
}

inline Job job_of(const Problem& problem, const Detail& detail, int multiprocessors) {
  int transposed = 0, ragged = 0;
  for (int side = 0; side < 2; ++side) {
    const Rows& rows = problem.operands[side];
    const bool is_across = rows.count > 1 && std::abs(rows.row_stride) < std::abs(rows.step);
    transposed |= (detail.traits & kGathers ? is_across : is_transposed(rows, detail.sides[side]))
                  << side;
    const std::int64_t pitch = as_loaded(rows, detail.sides[side]).row_stride;
    ragged |= (pitch % (8 * kSliceBytes) != 0 && !needs_copy(rows, detail, side)) << side;
  }
  Job job = Job::of(problem.result, slices_of(problem, detail), transposed, multiprocessors);
  job.ragged = ragged;
  return job;
}

// Estimates the clock cycles of a call on one route, with the copies that the route would need.
inline double estimate(const Problem& problem, const Detail& detail, int multiprocessors) {
  if (problem.result.is_empty()) return 0;
  double cycles = detail.traits & kConvolves
                      ? estimate_tiles(count_tiles(problem.result, detail),
                                       slices_of(problem, detail), detail, multiprocessors)
                      : divide(job_of(problem, detail, multiprocessors), detail).cycles;
  for (int side = 0; side < 2; ++side) {
    const Rows& rows = problem.operands[side];
    if (needs_copy(rows, detail, side))
      cycles += estimate_copy(double(rows.batches) * rows.count * rows.row_bytes());
  }
  return cycles;
}

// Writes the keys of the route that should be fastest, or explains why none was built.
inline ks_status choose_keys(const Table& table, const Detail* details, const Call& call,
                             const Problem& problem, const Device& device, std::int32_t forced,
                             std::int64_t* keys) {
  // The op, the activation and the dtypes must match exactly. The two layouts that follow need only
  // be among those that a route serves.
  constexpr int kFixedKeys = 5;
  const Major majors[] = {major_to_serve(problem.operands[0]), major_to_serve(problem.operands[1])};
  const std::int64_t asked[] = {call.op,
                                call.activation,
                                call.a.tensor->dtype,
                                problem.b_is_split ? KS_I16 : call.b.tensor->dtype,
                                call.out.tensor->dtype,
                                majors[0] == kAcrossK ? code_of("col") : code_of("row"),
                                majors[1] == kAcrossK ? code_of("row") : code_of("col")};
  const auto differs = [&](std::size_t route, int key) {
    if (key < kFixedKeys) return table.values[route * kKeys + key] != asked[key];
    return (details[route].sides[key - kFixedKeys].served & majors[key - kFixedKeys]) == 0;
  };
  const int multiprocessors = count_multiprocessors(device);
  const auto cost = [&](const Detail& detail) {
    // The gathering kernel competes with the best that the GPU has, but only to spare a copy.
    const bool is_best = detail.traits & kGathers ? device.sm == 90 : detail.traits & kHopper;
    if (detail.traits & kGathers && is_loadable(problem.operands[0]) &&
        is_loadable(problem.operands[1]))
      return std::pair(2, 0.0);
    return std::pair(is_best ? 0 : 1, estimate(problem, detail, multiprocessors));
  };
  const Rows& result = problem.result;
  const std::int64_t sizes[] = {result.batches, result.count, result.length,
                                problem.operands[0].length};
  if (find_cheapest(table, details, device, forced, sizes, differs, cost, keys)) return KS_OK;
  KS_TRY(check_possible("a GEMM", call, asked, {KS_E4M3, KS_B1}));
  return not_covered(table, asked, differs, "The kernel's `pack` function changes a layout.");
}

}  // namespace ks::mm
