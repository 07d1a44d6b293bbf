// The host's time for one call of the library of speed.yaml, beside a bare kernel launch.
#include <chrono>

#include "measure.h"
#include "speed.h"

__global__ void bare() {}

// Few enough launches that the stream's queue never fills.
template <class Call>
double nanoseconds(Call call) {
  constexpr int kCalls = 200;
  CHECK(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCalls; ++i) call();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / kCalls;
}

int main() {
  constexpr double kMostLaunches = 1.15;
  print_card();
  float* memory;
  cudaStream_t stream;
  CHECK(cudaMalloc(&memory, 3 * 256 * sizeof(float)));
  CHECK(cudaMemset(memory, 0x3c, 3 * 256 * sizeof(float)));
  CHECK(cudaStreamCreate(&stream));

  const std::int64_t shape[] = {16, 16};
  const ks_tensor out = ks_view(memory, KS_F32, 0, 2, shape, nullptr);
  const ks_tensor a = ks_view(memory + 256, KS_F32, 0, 2, shape, nullptr);
  const struct {
    const char* name;
    ks_tensor b;
  } cases[] = {{"contiguous", ks_view(memory + 512, KS_F32, 0, 2, shape, nullptr)},
               {"broadcast row", ks_view(memory + 512, KS_F32, 0, 1, shape, nullptr)}};

  bool met = true;
  for (const auto& each : cases) {
    std::vector<double> ours, launches, ratios;
    for (int round = 0; round < 501; ++round) {
      launches.push_back(nanoseconds([&] { bare<<<1, 128, 0, stream>>>(); }));
      ours.push_back(nanoseconds([&] {
        CHECK(speed_binary(SPEED_OP_MUL, &out, &a, &each.b, nullptr, nullptr, 0, stream));
      }));
      ratios.push_back(ours.back() / launches.back());
    }
    CHECK(cudaGetLastError());
    std::printf("%s: a call %.0f ns, a bare launch %.0f ns, ratio %.3f\n", each.name, median(ours),
                median(launches), median(ratios));
    met &= median(ratios) <= kMostLaunches;
  }
  return met ? 0 : 1;
}
