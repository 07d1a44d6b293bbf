// Times calls that may be shorter than their launch, by replaying them from a CUDA graph.
#pragma once

#include "bench.cuh"

// Reading pushes everything else out of the L2 cache, and leaves nothing to be written back.
__global__ void read_all(int4* data, std::size_t count) {
  int seen = 0;
  for (std::size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count;
       at += gridDim.x * blockDim.x) {
    seen |= data[at].x;
  }
  if (seen != 0) data->y = seen;
}

class Replay {
 public:
  // Each call takes other inputs.
  Replay(Bench& bench, const Gemm& gemm, int calls) : calls_(calls) {
    cudaGraph_t graph;
    REQUIRE_OK(cudaStreamBeginCapture(shared().stream, cudaStreamCaptureModeRelaxed));
    for (int call = 0; call < calls; ++call) {
      Matrices at = bench.next();
      at.stream = shared().stream;
      gemm(at);
    }
    REQUIRE_OK(cudaStreamEndCapture(shared().stream, &graph));
    REQUIRE_OK(cudaGraphInstantiate(&graph_, graph));
    REQUIRE_OK(cudaGraphDestroy(graph));
    REQUIRE_OK(cudaGraphUpload(graph_, shared().stream));
  }
  Replay(const Replay&) = delete;
  ~Replay() { cudaGraphExecDestroy(graph_); }

  // Gives the seconds of one call, whose inputs are not in the L2 cache.
  double seconds() const {
    const auto& [stream, start, end, zeros] = shared();
    read_all<<<2048, 512, 0, stream>>>(zeros, kEvictingBytes / sizeof(int4));
    REQUIRE_OK(cudaEventRecord(start, stream));
    REQUIRE_OK(cudaGraphLaunch(graph_, stream));
    REQUIRE_OK(cudaEventRecord(end, stream));
    REQUIRE_OK(cudaEventSynchronize(end));
    float milliseconds;
    REQUIRE_OK(cudaEventElapsedTime(&milliseconds, start, end));
    return milliseconds / 1e3 / calls_;
  }

 private:
  static constexpr std::size_t kEvictingBytes = 256 << 20;

  struct Shared {
    cudaStream_t stream;
    cudaEvent_t start, end;
    int4* zeros;
  };

  static const Shared& shared() {
    static const Shared made = [] {
      Shared made;
      REQUIRE_OK(cudaStreamCreate(&made.stream));
      REQUIRE_OK(cudaEventCreate(&made.start));
      REQUIRE_OK(cudaEventCreate(&made.end));
      REQUIRE_OK(cudaMalloc(&made.zeros, kEvictingBytes));
      REQUIRE_OK(cudaMemset(made.zeros, 0, kEvictingBytes));
      return made;
    }();
    return made;
  }

  cudaGraphExec_t graph_;
  int calls_;
};

// Gives the calls that make a replay last about `seconds`, judged by the problem's size alone.
inline int count_calls(const Problem& problem, double seconds, int most) {
  const double batch = problem.batch, m = problem.m, n = problem.n, k = problem.k;
  const double one = 3e-6 + batch * std::max(m * n * k / 4e14, (m * k + n * k + m * n) / 2e12);
  return std::clamp(int(seconds / one), 1, most);
}

// Reads a line of gemm_shapes.py from the standard input.
inline bool read_problem(Problem& problem) {
  char dtype[8], a[4], b[4];
  problem = {};
  if (std::scanf("%7s %d %d %d %d %3s %3s", dtype, &problem.batch, &problem.m, &problem.n,
                 &problem.k, a, b) != 7) {
    return false;
  }
  problem.dtype = *dtype == 'i' ? KS_I8 : *dtype == 'b' ? KS_BF16 : KS_E4M3;
  problem.accumulates_fast = *dtype == 'f';
  problem.out_dtype = problem.dtype == KS_I8 ? KS_I32 : KS_BF16;
  problem.a_is_row = *a == 'r';
  problem.b_is_row = *b == 'r';
  return true;
}
