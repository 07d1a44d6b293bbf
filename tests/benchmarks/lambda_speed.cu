// Times every request of size-vs-pytorch.yaml in the generated library and in lambdas.cu.
#include <cmath>

#include "binary.h"
#include "kernsmith/common/elements/layout.h"
#include "measure.h"

using WithLambdas = cudaError_t(ks_dtype, ks::ew::Layout);
WithLambdas bitwise_and, bitwise_or, bitwise_xor, shl, shr, floor_div, trunc_div;

constexpr std::int64_t kBytes = 1 << 28;
constexpr std::int64_t kWords = kBytes / 4;

// Every byte is 0x3c to 0x43, so floats of any width are moderate and finite.
__global__ void fill(unsigned* words, unsigned seed) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned bits = (index + seed) * 0x9e3779b9u;
  bits = (bits ^ bits >> 15) * 0x85ebca6bu;
  words[index] = ((bits ^ bits >> 13) & 0x07070707) + 0x3c3c3c3c;
}

__global__ void find_difference(const unsigned* left, const unsigned* right, int* differs) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (left[index] != right[index]) *differs = 1;
}

template <class Call>
double milliseconds(Call call) {
  cudaEvent_t start, stop;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  call();
  CHECK(cudaEventRecord(start));
  for (int i = 0; i < 4; ++i) call();
  CHECK(cudaEventRecord(stop));
  CHECK(cudaEventSynchronize(stop));
  float taken;
  CHECK(cudaEventElapsedTime(&taken, start, stop));
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(stop));
  return taken / 4;
}

int main() {
  print_card();
  unsigned *out, *expected, *a, *b;
  int* differs;
  for (unsigned** buffer : {&out, &expected, &a, &b}) CHECK(cudaMalloc(buffer, kBytes));
  CHECK(cudaMallocHost(&differs, sizeof(int)));
  *differs = 0;
  fill<<<kWords / 256, 256>>>(a, 1);
  fill<<<kWords / 256, 256>>>(b, 0x51ed270b);

  const struct {
    std::int32_t op;
    decltype(&binary_bitwise) ours;
    WithLambdas* theirs;
  } operations[] = {{BINARY_OP_AND, binary_bitwise, bitwise_and},
                    {BINARY_OP_OR, binary_bitwise, bitwise_or},
                    {BINARY_OP_XOR, binary_bitwise, bitwise_xor},
                    {BINARY_OP_SHL, binary_shift, shl},
                    {BINARY_OP_SHR, binary_shift, shr},
                    {BINARY_OP_FLOOR_DIV, binary_divide, floor_div},
                    {BINARY_OP_TRUNC_DIV, binary_divide, trunc_div}};

  std::vector<double> speedups;
  for (const auto& operation : operations) {
    for (const ks_dtype dtype :
         {KS_BOOL, KS_U8, KS_I8, KS_I16, KS_I32, KS_I64, KS_F16, KS_BF16, KS_F32, KS_F64}) {
      const int size = (dtype >> 8) / 8;
      const std::int64_t count = kBytes / size;
      const auto view = [&](unsigned* data) { return ks_view(data, dtype, 0, 1, &count, nullptr); };
      const ks_tensor views[] = {view(out), view(a), view(b)};
      const auto theirs = [&](unsigned* into) {
        const auto bytes = [](unsigned* words) { return reinterpret_cast<char*>(words); };
        return operation.theirs(dtype, {3,
                                        1,
                                        {size, size, size},
                                        {bytes(into), bytes(a), bytes(b)},
                                        {{count, {size, size, size}}}});
      };
      const auto ours = [&] {
        CHECK(operation.ours(operation.op, &views[0], &views[1], &views[2], nullptr, nullptr, 0,
                             nullptr));
      };

      const cudaError_t error = theirs(expected);
      if (error == cudaErrorNotSupported) continue;
      CHECK(error);
      CHECK(cudaMemset(out, 0xa5, kBytes));
      ours();
      find_difference<<<kWords / 256, 256>>>(out, expected, differs);
      std::vector<double> ratios;
      for (int round = 0; round < 9; ++round) {
        ratios.push_back(milliseconds([&] { CHECK(theirs(out)); }) / milliseconds(ours));
      }
      CHECK(*differs);
      speedups.push_back(median(ratios));
    }
  }

  double log_sum = 0;
  for (const double speedup : speedups) log_sum += std::log(speedup);
  const double mean = std::exp(log_sum / speedups.size());
  const auto [worst, best] = std::minmax_element(speedups.begin(), speedups.end());
  std::printf("%zu requests; our speed over the lambdas': geometric mean %.3f, from %.3f to %.3f\n",
              speedups.size(), mean, *worst, *best);
  // The allowance is for noise between two timings of one kernel.
  return speedups.size() == 46 && mean >= 0.995 ? 0 : 1;
}
