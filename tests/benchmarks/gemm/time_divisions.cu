// Times many ways to divide each problem of the standard input, for fit_timings.cpp. It is compiled
// with the launcher of divisions.yaml's library, so that it can choose in the launcher's place.
#include <random>

#include "ks_entry_matmul.cu"
#include "ks_gemm_launch.cu"
#include "ours.h"
#include "replay.cuh"
#include "timed_division.h"

namespace {

using namespace ks::mm;

struct Candidate {
  std::size_t route;
  TimedDivision timed;
  double cycles;
};

int op_of(const ::Problem& problem) {
  return problem.accumulates_fast ? GEMMS_OP_FAST_ACCUM : GEMMS_OP_MUL;
}

// Calls `use` with the library's description of a call.
template <class Use>
void with_call(const ::Problem& problem, const ::Matrices& at, Use use) {
  const ::Matrix out(problem.m, problem.n, true, problem.batch),
      a(problem.m, problem.k, problem.a_is_row, problem.batch),
      b(problem.k, problem.n, problem.b_is_row, problem.batch);
  const ks_tensor tensors[] = {out.at(at.out, problem.out_dtype), a.at(at.a, problem.dtype),
                               b.at(at.b, problem.dtype)};
  use(Call{{"out", tensors}, {"a", tensors + 1}, {"b", tensors + 2}});
}

// A call that copies an operand has no candidates, since the copy would hide their times.
std::vector<Candidate> list_candidates(const Call& call, int op) {
  const ks::Device device = ks::current_device();
  ks::mm::Problem bound{};
  REQUIRE_OK(bind_operands(call, device, bound));
  std::vector<Candidate> all;
  for (std::size_t route = 0; route < ks_entry::kTable.route_count; ++route) {
    const Detail& detail = ks_entry::kDetails[route];
    const auto is_copied = [&](int side) { return needs_copy(bound.operands[side], detail, side); };
    const auto* const keys = ks_entry::kTable.values + route * kKeys;
    if (keys[0] != op || keys[2] != call.a.tensor->dtype || is_copied(0) || is_copied(1)) continue;
    const Job job = job_of(bound, detail, device.multiprocessors);
    for_each_division(job, detail, [&](const Division& division) {
      all.push_back({route, {0, job, detail, division}, estimate(job, detail, division)});
    });
  }
  std::sort(all.begin(), all.end(),
            [](auto& one, auto& other) { return one.cycles < other.cycles; });
  return all;
}

Gemm divided(const ::Problem& problem, const Candidate& candidate) {
  return [=](const ::Matrices& at) {
    with_call(problem, at, [&](const Call& call) {
      const ks::Choice choice{candidate.route, ks_entry::kTable.routes[candidate.route].instance,
                              ks::current_device()};
      Work work{};
      work.division = candidate.timed.division;
      REQUIRE_OK(run(call, choice, candidate.timed.detail, nullptr,
                     {at.workspace, at.workspace_bytes}, work, at.stream));
    });
  };
}

}  // namespace

int main(int, char** words) {
  // The estimate's favourites are all timed, and fewer and fewer of the rest.
  constexpr int kFavourites = 14;
  constexpr double kSlowest = 2.5;
  Bench bench;
  std::minstd_rand random;
  std::FILE* const file = std::fopen(words[1], "wb");
  int number = 0;
  for (::Problem problem; read_problem(problem); ++number) {
    bench.set(problem);
    std::vector<Candidate> all;
    with_call(problem, bench.next(),
              [&](const Call& call) { all = list_candidates(call, op_of(problem)); });
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      if (all[rank].cycles > kSlowest * all[0].cycles) break;
      if (random() % (rank + 1) >= kFavourites) continue;
      const Gemm gemm = divided(problem, all[rank]);
      REQUIRE_OK(!bench.agree(gemm, ours(problem, gemms_matmul, op_of(problem))));
      const Replay replay(bench, gemm, count_calls(problem, 1.5e-4, 16));
      all[rank].timed.problem = number;
      all[rank].timed.seconds = std::min(replay.seconds(), replay.seconds());
      std::fwrite(&all[rank].timed, sizeof(TimedDivision), 1, file);
    }
  }
  return std::fclose(file);
}
