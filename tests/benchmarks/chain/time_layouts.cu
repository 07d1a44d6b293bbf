// Times each route and layout on each problem of the standard input, for fit_timings.cpp. It is
// compiled with the launcher of layouts.yaml's library, so that it can choose in the launcher's
// place.
// KERNEL names the kernel to time.
#include <random>

#define QUOTED(text) #text
#define ENTRY_OF(kernel) QUOTED(ks_entry_##kernel.cu)
#define ENTRY(kernel) ENTRY_OF(kernel)
#include ENTRY(KERNEL)

#include "ks_chain_launch.cu"
#include "layers.cuh"
#include "timed_layout.h"

namespace {

using namespace ks::chaining;

// The kernel that starts with a convolution has only one companion.
constexpr bool kConvolves = std::size(ks_entry::kCompanions) == 1;

const Kernels kKernels = {ks_entry::stages::kTable,
                          ks_entry::stages::kDetails,
                          kConvolves ? run_convolution : run_gemm,
                          ks_entry::kCompanions[!kConvolves],
                          ks_entry::kCompanions[0],
                          std::end(ks_entry::kCompanions)[-1]};
const ks_conv kPadded = ks_conv_uniform(1, 1);

// The launcher leaves its job here, and takes the layout.
TimedLayout current;

Cheapest as_current(const Job& job, const Detail&) {
  current.job = job;
  return {current.layout, 0};
}

// Calls `use` with the library's description of a call on this route.
template <class Use>
void with_call(const Layers& it, const ::Matrices& at, std::size_t route, Use use) {
  const Tensors all(it, at);
  const Call call{{"out", &all.out},
                  {"a", &all.a},
                  {"b1", &all.b1},
                  {"b2", &all.b2},
                  {"b3", it.is_gated() ? &all.b3 : nullptr},
                  {"c"},
                  {"alpha1", all.alpha(0)},
                  {"bias1", all.bias(0)},
                  {"alpha2", all.alpha(1)},
                  {"beta"},
                  {"bias2", all.bias(1)},
                  {"alpha3"},
                  {"bias3"},
                  it.activation(),
                  GEMMS_ACTIVATION_NONE,
                  kConvolves,
                  &kPadded};
  const ks::Choice choice{route, ks_entry::kTable.routes[route].instance, ks::current_device()};
  Bound bound{};
  require_success(bind(call, ks_entry::kDetails[route], choice.device, bound));
  use(call, choice, bound);
}

Gemm on_route(const Layers& it, std::size_t route) {
  return [=](const ::Matrices& at) {
    with_call(it, at, route, [&](const Call& call, const ks::Choice& choice, const Bound& bound) {
      const Detail& detail = ks_entry::kDetails[route];
      const ks::Workspace workspace{at.workspace, at.workspace_bytes};
      require_success(detail.is_fused()
                          ? ks::cv::run(choice, detail, bound, Fused{bound, detail, as_current},
                                        kKernels.copier, workspace, at.stream)
                          : launch(call, choice, detail, kKernels, workspace, at.stream));
    });
  };
}

void list_candidates(const Layers& it, const ::Matrices& at, std::size_t route,
                     std::vector<std::pair<std::size_t, TimedLayout>>& all) {
  with_call(it, at, route, [&](const Call& call, const ks::Choice& choice, const Bound& bound) {
    const Detail& detail = ks_entry::kDetails[route];
    std::size_t bytes;
    current = {0, detail, {}, {1, 1}};
    if (!detail.is_fused()) {
      require_success(
          Separate{call, bound, kKernels, choice.device}.measure(&bytes, current.separate));
      return void(all.emplace_back(route, current));
    }
    require_success(ks::cv::measure(ks::cv::planning_queue(choice, detail),
                                    Fused{bound, detail, as_current}, &bytes, &current.copying));
    current.copying -= ks::mm::kLaunchCycles;
    for_each_layout(current.job, detail, [&](const Layout& layout) {
      current.layout = layout;
      all.emplace_back(route, current);
    });
  });
}

}  // namespace

// The arguments are the file to write, and the number of the first problem.
int main(int, char** words) {
  constexpr double kSlowest = 2.5;
  constexpr int kFavourites = 20;
  std::minstd_rand random;
  Bench bench;
  std::FILE* const file = std::fopen(words[1], "wb");
  int number = std::atoi(words[2]);
  for (Layers it; it.read(); ++number) {
    if (it.convolves() != kConvolves) continue;
    bench.set(it.pool());
    std::vector<std::pair<std::size_t, TimedLayout>> all;
    for (std::size_t route = 0; route < ks_entry::kTable.route_count; ++route) {
      const auto* const keys = ks_entry::kTable.values + route * ks::mm::kKeys;
      if (keys[0] == it.activation() && keys[2] == it.dtype())
        list_candidates(it, bench.next(), route, all);
    }
    if (all.empty()) continue;
    const auto is_separate = [](auto& it) { return !it.second.detail.is_fused(); };
    const Gemm separate = on_route(it, std::find_if(all.begin(), all.end(), is_separate)->first);
    std::sort(all.begin(), all.end(), [](auto& one, auto& other) {
      return one.second.cycles({}) < other.second.cycles({});
    });
    int rank = 0;
    for (auto [route, timed] : all) {
      if (timed.detail.is_fused() && timed.cycles({}) > kSlowest * all[0].second.cycles({}))
        continue;
      // Fewer and fewer of the slower layouts are timed.
      if (timed.detail.is_fused() && random() % ++rank >= kFavourites) continue;
      current = timed;
      REQUIRE_OK(!agree(bench, it, on_route(it, route), separate));
      const Replay replay(bench, on_route(it, route), std::min(it.count_calls(), 12));
      timed.problem = number;
      timed.seconds = std::min(replay.seconds(), replay.seconds());
      std::fwrite(&timed, sizeof timed, 1, file);
    }
    std::fflush(file);
  }
  return std::fclose(file);
}
