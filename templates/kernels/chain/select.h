// Chooses between the fused kernels and the separate ones, or says why no route answers a call.
#pragma once

#include "../common/correlation/run.h"
#include "../common/product/cheapest.h"
#include "fused.h"
#include "separate.h"

namespace ks::chaining {

// These are a route's keys but for the tile.
struct Request {
  static constexpr int kOutputKey = 4;
  std::int64_t keys[mm::kKeys - 1];

  // The call has passed `chain_shapes`.
  Request(const Call& call, ks_dtype out) {
    constexpr std::int32_t kFirsts[] = {code_of("gemm"), code_of("conv1d"), code_of("conv2d"),
                                        code_of("conv3d")};
    const std::int64_t own[] = {call.activation1,
                                call.activation2,
                                call.a.tensor->dtype,
                                dtype_of_weights(call, stage_of(call, kFirst, nullptr)),
                                out,
                                kFirsts[call.convolves ? call.a.tensor->ndim - 2 : 0],
                                call.is_gated()};
    std::copy_n(own, mm::kKeys - 1, keys);
  }

  // An output of 0 matches any.
  bool differs(const Table& table, std::size_t route, int key) const {
    return table.values[route * mm::kKeys + key] != keys[key] &&
           (key != kOutputKey || keys[key] != 0);
  }

  // Gives the number of routes if none answers.
  std::size_t first_route(const Table& table) const {
    std::size_t route = 0;
    while (route < table.route_count &&
           !std::equal(keys, keys + mm::kKeys - 1, table.values + route * mm::kKeys))
      ++route;
    return route;
  }

  // A request that no spec could build is refused, so that the caller is not told to build it.
  [[gnu::cold]] ks_status explain_missing(const Table& table, const Call& call) const {
    const ks_dtype a = keys[2], out = keys[kOutputKey] != 0 ? keys[kOutputKey] : a;
    if (!mm::is_one_of(a, {KS_F16, KS_BF16, KS_I8, KS_U8, KS_I16})) {
      return fail(KS_INVALID_DTYPE,
                  "`%s` is %s, but a chain takes f16, bf16, i8, u8 or i16; convert it", call.a.name,
                  dtype_name(a));
    }
    for (const int stage : {kFirst, kSecond}) {
      const cv::Call own = stage_of(call, stage, nullptr);
      const std::int64_t asked[] = {own.op, own.activation, a, keys[3], stage == kFirst ? a : out};
      KS_TRY(mm::check_possible("a chain", stage_of(call, kFirst, nullptr), asked, {},
                                stage == kFirst ? "activation1" : "activation2"));
    }
    Request shown = *this;
    shown.keys[kOutputKey] = out;
    return mm::not_covered(
        table, shown.keys, [&](std::size_t route, int key) { return differs(table, route, key); },
        nullptr);
  }
};

inline double cycles_of(const Call& call, const Bound& bound, const Kernels& kernels,
                        const Detail& detail, const Device& device) {
  std::size_t bytes;
  double cycles = __builtin_inf();
  if (SeparateJob job; detail.is_fused()) {
    const Choice choice{0, nullptr, device};
    cv::measure(cv::planning_queue(choice, detail), Fused{bound, detail}, &bytes, &cycles);
    // A wrong choice to fuse is a loss. The estimates err by these cycles on short calls, and by
    // this factor where one tile does not span both widths.
    constexpr double kShortError = 260, kPiecesError = 1.09;
    const bool spans = bound.middle.width() <= detail.n &&
                       bound.stages[kSecond].problem.out.extents[cv::kChannel] <= detail.width;
    cycles = (cycles + kShortError) * (spans ? 1 : kPiecesError);
  } else if (Separate{call, bound, kernels, device}.measure(&bytes, job) == KS_OK) {
    cycles = estimate(job, detail);
  }
  return cycles;
}

inline ks_status choose_keys(const Table& table, const Detail* details, const Kernels& kernels,
                             const Call& call, const Request& request, const Bound& bound,
                             const Device& device, std::int32_t forced, std::int64_t* keys) {
  const cv::Correlation &first = bound.stages[kFirst].problem,
                        &second = bound.stages[kSecond].problem;
  const char* const unfused = why_unfused(bound);
  const auto find_tile = [&]() -> std::int64_t {
    // A tuning file's problems are compared by these sizes, which must match the planner's
    // `coordinates`.
    const std::int64_t sizes[] = {second.out.count(cv::kGroup, cv::kWidth),
                                  first.w.extents[cv::kChannel], first.w.positions(),
                                  bound.middle.width(), second.out.extents[cv::kChannel]};
    const auto differs = [&](std::size_t route, int key) {
      return request.differs(table, route, key) ||
             (unfused != nullptr && details[route].is_fused());
    };
    const auto cost = [&](const Detail& detail) {
      return std::pair(detail.traits & mm::kHopper ? 0 : 1,
                       cycles_of(call, bound, kernels, detail, device));
    };
    // A fused kernel is many times slower on sizes that do not suit it, so a tuned choice holds
    // only near its problem.
    Table chosen = table;
    chosen.tuning = nullptr;
    for (std::size_t route = 0; route < table.route_count; ++route) {
      const double distance = tuned_distance(table, route, device, sizes);
      const std::int64_t* const own = table.values + route * mm::kKeys;
      if (distance != kNotTuned && distance <= kDoubling &&
          std::equal(own, own + mm::kKeys - 1, request.keys))
        chosen.tuning = table.tuning;
    }
    return mm::find_cheapest(chosen, details, device, unfused != nullptr ? 0 : forced, sizes,
                             differs, cost, keys)
               ? keys[mm::kKeys - 1]
               : 0;
  };
  const auto& asked = request.keys;
  const std::uint64_t known = cv::fingerprint(
      {&first.x, &first.w, &second.w, &second.out, &bound.stages[kThird].problem.w}, first.motions,
      {reinterpret_cast<std::intptr_t>(details), forced, device.error, device.ordinal, asked[0],
       asked[1], asked[2], asked[3], asked[4], asked[5], asked[6],
       !call.c.tensor + 2 * !call.bias1.tensor + 4 * !call.bias2.tensor + 8 * !call.alpha1.tensor +
           16 * !call.alpha2.tensor});
  keys[mm::kKeys - 1] = mm::remembered(known, find_tile);
  std::copy_n(asked, mm::kKeys - 1, keys);
  if (keys[mm::kKeys - 1] != 0) return KS_OK;
  if (unfused == nullptr) return request.explain_missing(table, call);
  return fail(KS_NOT_BUILT,
              "%s cannot fuse this call, since %s, and its tile `separate` was not built; %s.",
              table.entry, unfused, table.remedy);
}

}  // namespace ks::chaining
