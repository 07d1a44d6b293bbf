// Chooses among the tiles and layouts that were built for a request.
#pragma once

#include <algorithm>

#include "bind.h"
#include "explain.h"

namespace ks::mm {

// A matrix that is contiguous along neither axis is copied anyway, so any route will do.
inline Major major_of(const Rows& rows) {
  const bool along = rows.has_dense_rows(), across = rows.transposed().has_dense_rows();
  return along == across || rows.is_empty() ? kEither : along ? kAlongK : kAcrossK;
}

inline Rows as_loaded(const Rows& rows, Side side) {
  return side.loaded == kAlongK ? rows : rows.transposed();
}

inline bool needs_copy(const Rows& rows, Side side, int bits) {
  return rows.bits != bits || !as_loaded(rows, side).is_loadable();
}

inline std::int64_t slices_of(const Problem& problem, const Detail& detail) {
  return ceil_div(problem.operands[0].length * detail.bits, 8 * kSliceBytes);
}

// In rough clock cycles. The planner chooses which tiles to build by the same rule.
inline double estimate(const Problem& problem, const Detail& detail, int multiprocessors) {
  const Rows& result = problem.result;
  const std::int64_t tiles = result.batches * ceil_div(result.length, detail.n) *
                             round_up(ceil_div(result.count, detail.m), detail.cluster);
  const int area = detail.m * detail.n;
  const double products = double(slices_of(problem, detail)) *
                          std::max(area / 32, 11 * (detail.m + detail.n / detail.cluster) / 4);
  const double rounds = ceil_div(tiles, multiprocessors), epilogue = area * result.bits / 256 + 500;
  const bool takes_turns = (detail.traits & kHopper) && (area == 128 * 128 || area == 128 * 192);
  double cycles = takes_turns ? rounds * std::max(products, epilogue) + epilogue
                              : rounds * (products + epilogue);
  for (int side = 0; side < 2; ++side) {
    const Rows& rows = problem.operands[side];
    if (needs_copy(rows, detail.sides[side], detail.bits)) {
      cycles += 3000 + 1e-3 * rows.batches * rows.count * rows.row_bytes();
    }
  }
  return cycles;
}

inline int count_multiprocessors(const Device& device) {
  int count = 0;
  if (device.error == cudaSuccess) {
    cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device.ordinal);
  }
  return std::max(count, 2);
}

// Gives the keys of the best route.
inline ks_status choose_keys(const Table& table, const Detail* details, const Call& call,
                             const Problem& problem, const Device& device, std::int32_t forced,
                             std::int64_t* keys) {
  constexpr int kFixedKeys = 5;
  const Major majors[] = {major_of(problem.operands[0]), major_of(problem.operands[1])};
  const std::int64_t asked[] = {call.op,
                                call.activation,
                                call.a.tensor->dtype,
                                call.b.tensor->dtype,
                                call.out.tensor->dtype,
                                majors[0] == kAcrossK ? code_of("col") : code_of("row"),
                                majors[1] == kAcrossK ? code_of("row") : code_of("col")};
  const auto differs = [&](std::size_t route, int key) {
    if (key < kFixedKeys) return table.values[route * kKeys + key] != asked[key];
    return (details[route].sides[key - kFixedKeys].served & majors[key - kFixedKeys]) == 0;
  };
  const int multiprocessors = count_multiprocessors(device);
  const std::int64_t* best = nullptr;
  // A route for another GPU is the last resort, for its message. A wgmma kernel is the first.
  std::pair<int, double> least{3, 0};
  for (std::size_t route = 0; route < table.route_count; ++route) {
    const std::int64_t* built = table.values + route * kKeys;
    bool fits = forced == 0 || built[kKeys - 1] == forced;
    for (int key = 0; fits && key < kKeys - 1; ++key) fits = !differs(route, key);
    if (!fits) continue;
    const Detail& detail = details[route];
    const bool runs = device.error != cudaSuccess ||
                      any_runs_on(table.archs + table.routes[route].archs, device.sm);
    const std::pair<int, double> cost{!runs                     ? 2
                                      : detail.traits & kHopper ? 0
                                                                : 1,
                                      estimate(problem, detail, multiprocessors)};
    if (cost < least) {
      least = cost;
      best = built;
    }
  }
  if (best == nullptr) return not_covered(table, call, asked, differs);
  std::copy_n(best, kKeys, keys);
  return KS_OK;
}

}  // namespace ks::mm
