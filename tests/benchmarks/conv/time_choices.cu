// Times many of the launcher's choices for each layer of the standard input, which conv_shapes.py
// prints. Its arguments are the files for the layouts of patches and for the divisions of tiles.
// It is compiled with the launcher of sweep.yaml's library, so that it can choose in its place.
#include <optional>
#include <random>
#include <vector>

#include "../gemm/timed_division.h"
#include "ks_conv_launch.cu"
#include "ks_entry_conv.cu"
#include "layer_bench.cuh"
#include "timed_layout.h"

namespace {

using namespace ks::cv;
namespace mm = ks::mm;

// A route is timed only if its estimate is within this multiple of the least.
constexpr double kSlowest = 2.5;

struct Route {
  ks::Choice choice;
  Work work;
  double cycles;
  std::optional<mm::Job> only_job;  // This is set if the call is one product, and nothing else.

  const mm::Detail& detail() const { return ks_entry::kDetails[choice.route]; }

  Queue queue(const LayerBench& bench) const {
    Queue queue = planning_queue(choice, detail());
    queue.copier = ks_entry::kCompanions[0];
    queue.launches = true;
    queue.workspace = bench.workspace;
    queue.stream = bench.stream;
    return queue;
  }
};

mm::Job last_job;
mm::Cheapest last_cheapest;

std::vector<Route> list_routes(const Call& call, const std::int64_t* keys) {
  const ks::Table& table = ks_entry::kTable;
  std::vector<Route> all;
  for (std::size_t index = 0; index < table.route_count; ++index) {
    if (!std::equal(keys, keys + mm::kKeys - 1, table.values + index * mm::kKeys)) continue;
    Route route{{index, table.routes[index].instance, ks::current_device()}};
    REQUIRE_OK(bind(call, route.choice.device, route.detail(), route.work));
    REQUIRE_OK(mm::load_kernel(route.choice, route.detail()));
    Queue queue = planning_queue(route.choice, route.detail());
    last_cheapest.cycles = -1;
    queue.divider = [](const mm::Job& job, const mm::Detail& detail) {
      return last_cheapest = mm::divide(last_job = job, detail);
    };
    REQUIRE_OK(route.work(queue));
    route.cycles = queue.cycles;
    if (queue.cycles == kLaunchCycles + last_cheapest.cycles) route.only_job = last_job;
    if (queue.most_used <= std::min(queue.room, LayerBench::kPoolBytes)) all.push_back(route);
  }
  std::sort(all.begin(), all.end(),
            [](auto& one, auto& other) { return one.cycles < other.cycles; });
  return all;
}

// Times the estimate's `favourites`, and fewer and fewer of the rest.
template <class Timed, class Run>
void time_some(LayerBench& bench, std::vector<Timed> all, std::size_t favourites, double slowest,
               bool is_whole_call, std::FILE* file, Run run) {
  static std::minstd_rand random;
  for (Timed& it : all) it.seconds = it.cycles({});
  std::sort(all.begin(), all.end(),
            [](auto& one, auto& other) { return one.seconds < other.seconds; });
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    Timed timed = all[rank];
    if (random() % (rank + 1) >= favourites || (rank > 0 && timed.seconds > slowest)) continue;
    const auto call = [&] { REQUIRE_OK(run(timed)); };
    if (is_whole_call) REQUIRE_OK(!bench.agrees(call));
    timed.seconds = bench.seconds(call, kLaunchCycles + timed.seconds);
    std::fwrite(&timed, sizeof timed, 1, file);
  }
}

void time_layouts(LayerBench& bench, const Route& route, int number, std::FILE* file) {
  constexpr int kFavourites = 10;
  const Problem& problem = route.work.problem;
  const bool is_gradient = problem.direction == kWeightGradient;
  const Correlation own = is_gradient ? forward(problem) : correlation_of(problem, 0);
  if (!own.has_terms()) return;
  const patch::Job job =
      patch::job_of(own, is_gradient, is_gradient * bytes_of_tensors(problem), route.choice.device);
  const Correlation turned = patch::turned_to_slide(own);
  const auto run = [&](const TimedLayout& it) {
    Queue queue = route.queue(bench);
    return it.layout.stages == 0
               ? patch::slide(queue, turned, it.job, route.work.epilogue)
               : patch::launch(queue, own, it.job, it.layout, true, route.work.epilogue);
  };
  const bool is_whole_call = count_phases(problem) == 1;
  std::vector<TimedLayout> all;
  patch::for_each_layout(
      job, [&](const patch::Layout& layout, const auto&) { all.push_back({number, job, layout}); });
  time_some(bench, all, kFavourites, 2 * patch::lay_out(job).cycles, is_whole_call, file, run);
  if (!patch::can_slide(own, job)) return;
  all = {{number, patch::job_of(turned, false, 0, route.choice.device)}};
  time_some(bench, all, 1, 0, is_whole_call, file, run);
}

void time_divisions(LayerBench& bench, const Route& route, int number, double slowest,
                    std::FILE* file) {
  constexpr int kFavourites = 3;
  std::vector<TimedDivision> all;
  mm::for_each_division(*route.only_job, route.detail(), [&](const mm::Division& division) {
    all.push_back({number, *route.only_job, route.detail(), division});
  });
  time_some(bench, all, kFavourites, slowest, true, file, [&](const TimedDivision& it) {
    Queue queue = route.queue(bench);
    last_cheapest = {it.division, 0};
    queue.divider = [](const mm::Job&, const mm::Detail&) { return last_cheapest; };
    return route.work(queue);
  });
}

}  // namespace

int main(int, char** words) {
  std::FILE *const layouts = std::fopen(words[1], "wb"), *const divisions =
                                                             std::fopen(words[2], "wb");
  LayerBench bench;
  // The problems of time_divisions.cu have positive numbers, and both files are fitted together.
  int number = 0;
  for (Layer layer; layer.read();) {
    for (const std::int32_t direction : {kForward, kDataGradient, kWeightGradient}) {
      const std::array<ks_tensor, 3> tensors =
          bench.set(layer, direction == kDataGradient, direction == kWeightGradient);
      Call call{{{"out", &tensors[0]},
                 {"x", &tensors[1]},
                 {"w", &tensors[2]},
                 {"c"},
                 {"alpha"},
                 {"beta"},
                 {"bias"},
                 ks::code_of("mul"),
                 ks::code_of("none")},
                direction,
                &layer.geometry};
      std::int64_t keys[mm::kKeys];
      REQUIRE_OK(select(ks_entry::kTable, ks_entry::kDetails, call, keys));
      const std::vector<Route> routes = list_routes(call, keys);
      std::printf("%d: %s, %s\n", ++number, layer.name,
                  direction == kForward        ? "forward"
                  : direction == kDataGradient ? "dgrad"
                                               : "wgrad");
      for (const Route& route : routes) {
        if (route.cycles > kSlowest * routes[0].cycles) break;
        const auto whole = [&] {
          Queue queue = route.queue(bench);
          REQUIRE_OK(route.work(queue));
        };
        REQUIRE_OK(!bench.agrees(whole));
        const bool is_chosen = ks_entry::kTable.values[(route.choice.route + 1) * mm::kKeys - 1] ==
                               keys[mm::kKeys - 1];
        std::printf("  %dx%d takes %.2f us, estimated at %.0f cycles%s\n", route.detail().m,
                    route.detail().n, bench.seconds(whole, route.cycles) * 1e6, route.cycles,
                    is_chosen ? ", and is chosen" : "");
        if (route.detail().traits & mm::kPatches) time_layouts(bench, route, number, layouts);
        if (route.only_job)
          time_divisions(bench, route, -number, 1.8 * routes[0].cycles, divisions);
      }
    }
  }
  return std::fclose(layouts) | std::fclose(divisions);
}
