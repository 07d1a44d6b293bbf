// Makes a small call on each path of the convolutions and the GEMMs that they share loops with.
// `verify` makes too many large ones for racecheck.
#include <cuda_runtime.h>

#include <cstdint>
#include <initializer_list>

#include "../benchmarks/require_ok.h"
#include "races.h"

namespace {

constexpr std::size_t kBytes = 1 << 27;
char *first, *second, *third, *workspace;

struct Layer {
  std::int64_t images, side, channels, filters, taps;
  int groups, stride;
};

void convolve(decltype(&races_small) kernel, ks_dtype dtype, const Layer& layer) {
  const auto [images, side, channels, filters, taps, groups, stride] = layer;
  const std::int64_t outputs = (side + stride - 1) / stride;
  const std::int64_t input[] = {images, side, side, channels},
                     filter[] = {filters, taps, taps, channels / groups},
                     output[] = {images, outputs, outputs, filters};
  const ks_tensor x = ks_view(first, dtype, 0, 4, input, nullptr),
                  w = ks_view(second, dtype, 0, 4, filter, nullptr),
                  y = ks_view(third, dtype, 0, 4, output, nullptr);
  ks_conv geometry = ks_conv_uniform(stride, taps / 2);
  geometry.groups = groups;
  const auto call = [&](int direction, const ks_tensor& out, const ks_tensor& a,
                        const ks_tensor& b) {
    REQUIRE_OK(kernel(RACES_OP_MUL, RACES_ACTIVATION_NONE, direction, &out, &a, &b, nullptr,
                      nullptr, nullptr, nullptr, &geometry, workspace, kBytes, nullptr));
  };
  call(RACES_DIRECTION_FORWARD, y, x, w);
  call(RACES_DIRECTION_DGRAD, x, y, w);
  call(RACES_DIRECTION_WGRAD, w, x, y);
}

void multiply(ks_dtype dtype, std::int64_t m, std::int64_t n, std::int64_t k) {
  const std::int64_t left[] = {m, k}, right[] = {k, n}, along_k[] = {1, k}, result[] = {m, n};
  const ks_tensor a = ks_view(first, dtype, 0, 2, left, nullptr),
                  b = ks_view(second, dtype, 0, 2, right, along_k),
                  out = ks_view(third, dtype, 0, 2, result, nullptr);
  REQUIRE_OK(races_matmul(RACES_OP_MUL, RACES_ACTIVATION_NONE, &out, &a, &b, nullptr, nullptr,
                          nullptr, nullptr, workspace, kBytes, nullptr));
}

}  // namespace

int main() {
  for (char** buffer : {&first, &second, &third, &workspace}) {
    REQUIRE_OK(cudaMalloc(buffer, kBytes));
    REQUIRE_OK(cudaMemset(*buffer, 0, kBytes));
  }
  for (const Layer& grouped :
       {Layer{8, 28, 64, 64, 3, 64, 1}, {1, 7, 40, 40, 5, 40, 2}, {2, 14, 64, 64, 3, 16, 1}})
    convolve(races_patches, KS_F16, grouped);
  for (const Layer& dense :
       {Layer{2, 24, 3, 24, 5, 1, 2}, {1, 7, 512, 128, 3, 1, 1}, {2, 14, 32, 136, 3, 1, 2}}) {
    for (const auto kernel : {races_patches, races_small, races_large})
      convolve(kernel, KS_F16, dense);
    convolve(races_exact, KS_F32, dense);
  }
  // These gather, and divide K within a cluster and through the workspace.
  multiply(KS_F16, 1, 300, 2441);
  multiply(KS_F16, 24, 200, 8192);
  multiply(KS_F16, 128, 128, 4096);
  for (const ks_dtype dtype : {KS_F16, KS_F32, KS_F64}) multiply(dtype, 300, 520, 512);
  return cudaDeviceSynchronize();
}
