// Times a tuned library beside the best of cuBLASLt's suggestions. Its arguments are m, n and k of
// each problem; it prints the seconds of both.
#include "../gemm/bench.cuh"
#include "../gemm/cublaslt.h"
#include "../gemm/ours.h"

int main(int count, char** words) {
  Bench bench;
  for (int at = 1; at + 2 < count; at += 3) {
    const Problem problem{KS_BF16, KS_BF16, std::atoi(words[at]), std::atoi(words[at + 1]),
                          std::atoi(words[at + 2])};
    bench.set(problem);
    const Gemm peer = bench.fastest(cublaslt(problem, Bench::kWorkspaceBytes));
    const std::vector<double> seconds = bench.time({ours(problem), peer});
    std::printf("%g %g\n", seconds[0], seconds[1]);
  }
}
