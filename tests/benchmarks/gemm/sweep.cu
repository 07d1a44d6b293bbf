// Times a library beside the best of cuBLASLt's suggestions, on each problem of the standard input.
// It prints the seconds of both, or zeros if cuBLASLt refuses the problem.
#include "cublaslt.h"
#include "ours.h"
#include "replay.cuh"

int main() {
  Bench bench;
  cudaDeviceProp device;
  REQUIRE_OK(cudaGetDeviceProperties(&device, 0));
  std::puts(device.name);
  for (Problem problem; read_problem(problem); std::fflush(stdout)) {
    bench.set(problem);
    const int calls = count_calls(problem, 4e-4, 32);
    Gemm peer;
    double least = INFINITY;
    for (const Gemm& suggestion : cublaslt(problem, 32 << 20)) {
      suggestion(bench.next());
      const Replay replay(bench, suggestion, calls);
      const double seconds = std::min(replay.seconds(), replay.seconds());
      if (seconds < least) least = seconds, peer = suggestion;
    }
    if (!peer) {
      std::puts("0 0");
      continue;
    }
    REQUIRE_OK(!bench.agree(ours(problem), peer));
    const Replay replays[] = {{bench, ours(problem), calls}, {bench, peer, calls}};
    std::vector<double> samples[2];
    // Each goes first in half of the rounds.
    for (int turn = 0; turn < 16; ++turn) {
      const int who = (turn + 1) / 2 % 2;
      samples[who].push_back(replays[who].seconds());
    }
    std::printf("%g %g\n", median(samples[0]), median(samples[1]));
  }
}
