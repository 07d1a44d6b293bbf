// Makes a small call on each layout of the fused kernels. `verify` makes too many large ones for
// racecheck.
#include <cuda_runtime.h>

#include <array>
#include <cstdint>

#include "../benchmarks/require_ok.h"
#include "races.h"

int main() {
  constexpr std::size_t kBytes = 1 << 25;
  char* memory;
  REQUIRE_OK(cudaMalloc(&memory, 5 * kBytes));
  REQUIRE_OK(cudaMemset(memory, 0, 5 * kBytes));
  using Sizes = std::array<std::int64_t, 4>;
  // These keep the weights, stream them, load A for each piece, and store by lanes.
  for (const auto [m, k, middle, n] : {Sizes{60000, 64, 64, 64},
                                       {30000, 96, 136, 40},
                                       {200, 256, 640, 136},
                                       {70, 1280, 136, 24},
                                       {100, 40, 24, 33}}) {
    const std::int64_t shapes[][2] = {{m, n}, {m, k}, {k, middle}, {middle, n}},
                       along[][2] = {{1, k}, {1, middle}};
    ks_tensor all[4];
    for (int at = 0; at < 4; ++at)
      all[at] =
          ks_view(memory + at * kBytes, KS_F16, 0, 2, shapes[at], at < 2 ? nullptr : along[at - 2]);
    for (const auto kernel : {races_hopper, races_ampere}) {
      REQUIRE_OK(kernel(RACES_ACTIVATION_RELU, RACES_ACTIVATION_NONE, all, all + 1, all + 2,
                        all + 3, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                        nullptr, nullptr, memory + 4 * kBytes, kBytes, nullptr));
    }
  }
  return cudaDeviceSynchronize();
}
