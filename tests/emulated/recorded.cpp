// Calls three instances from many threads of several processes, and prints what they computed.
// With an argument, it calls a fourth, and then dies without running its exit handlers.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <thread>
#include <vector>

#include "recorded.h"

template <class T>
double call(int op, ks_dtype dtype, std::int64_t length) {
  T out[64], x[64];
  for (int at = 0; at < 64; ++at) x[at] = at + 1;
  const ks_tensor result = ks_view(out, dtype, 0, 1, &length, nullptr);
  const ks_tensor input = ks_view(x, dtype, 0, 1, &length, nullptr);
  const ks_status status =
      recorded_binary(op, &result, &input, &input, nullptr, nullptr, 0, nullptr);
  if (status != KS_OK) std::printf("%d: %s\n", status, recorded_last_error());
  return status == KS_OK && length > 0 ? out[length - 1] : 0;
}

double all_three(int length) {
  return call<float>(RECORDED_OP_MUL, KS_F32, length) + call<int>(RECORDED_OP_ADD, KS_I32, 7) +
         call<double>(RECORDED_OP_MAX, KS_F64, 0);
}

int main(int count, char**) {
  if (count > 1) {
    for (int round = 0; round < 100; ++round) call<short>(RECORDED_OP_SUB, KS_I16, 5);
    std::fflush(stdout);
    _exit(0);
  }
  // The children must not write these counts again.
  for (int round = 0; round < 3; ++round) std::printf("%g\n", all_three(9));
  std::fflush(stdout);
  if (chdir("/") != 0) return 1;
  fork();
  fork();
  std::vector<std::thread> threads;
  for (int thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([=] {
      for (int round = 0; round < 250; ++round) all_three(thread);
    });
  }
  for (std::thread& thread : threads) thread.join();
  while (wait(nullptr) > 0) continue;
}
