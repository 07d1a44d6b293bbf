// Which instance each call would launch, and how, on GPUs that this machine need not have.
#include <cstdint>
#include <cstring>
#include <set>

#include "attention.h"
#include "expect.h"
#include "launches.h"
#include "norms.h"
#include "recording.h"

using namespace recording;

namespace {

// Never read.
void* const kMemory = reinterpret_cast<void*>(0x10000);
const cudaStream_t kStream = reinterpret_cast<cudaStream_t>(0x77);

bool has(const std::string& text, const std::string& part) {
  if (text.find(part) == std::string::npos) fprintf(stderr, "found: %s\n", text.c_str());
  return text.find(part) != std::string::npos;
}

Launch only_launch() {
  EXPECT(launches.size() == 1);
  const Launch launch = launches.back();
  launches.clear();
  return launch;
}

bool ran(const std::string& kernel) { return has(only_launch().kernel, kernel); }

ks_status rms_norm(ks_dtype dtype, int64_t rows, int32_t cols, void* memory = kMemory) {
  return norms_rms_norm(dtype, memory, memory, rows, cols, 1e-5f, nullptr, 0, kStream);
}

void the_first_rule_that_holds_and_was_built_wins() {
  for (const auto& [cols, block] :
       {std::pair{1, 128u}, {128, 128u}, {129, 256u}, {2048, 256u}, {2049, 1024u}}) {
    EXPECT(rms_norm(KS_F16, 3, cols) == KS_OK);
    const Launch launch = only_launch();
    EXPECT(has(launch.kernel, "rms_norm<__half, " + std::to_string(block) + ">"));
    EXPECT(launch.grid.x == 3 && launch.block.x == block && launch.stream == kStream);
  }
  EXPECT(rms_norm(KS_F32, 3, 64) == KS_OK && ran("rms_norm<float, 256>"));
  EXPECT(norms_prepare() == KS_OK);
}

void wrong_calls_launch_nothing() {
  const auto says = [](const char* part) { return has(norms_last_error(), part); };
  EXPECT(rms_norm(KS_F16, 0, 64, nullptr) == KS_OK);
  EXPECT(rms_norm(KS_F64, 1, 64) == KS_NOT_BUILT && says("dtype=f64 was not built"));
  EXPECT(says("dtype=f32 block=256,1024"));
  EXPECT(rms_norm(KS_F16, 1, 64, nullptr) == KS_INVALID_ARGUMENT && says("`out` is null"));
  EXPECT(rms_norm(KS_F32, 1, 64, reinterpret_cast<void*>(2)) == KS_INVALID_ARGUMENT &&
         says("aligned"));
  EXPECT(rms_norm(KS_F16, -1, 64) == KS_INVALID_SHAPE && says("-64 elements"));
  EXPECT(rms_norm(KS_F16, -1, -1) == KS_INVALID_SHAPE && says("grid would be -1"));
  EXPECT(rms_norm(KS_F16, int64_t{1} << 31, 1) == KS_INVALID_SHAPE && says("grid"));
  EXPECT(rms_norm(KS_F16, INT64_MAX, 2) == KS_INVALID_ARGUMENT &&
         says("length of `out` overflows"));
  device = 1;
  EXPECT(rms_norm(KS_F16, 1, 64) == KS_NOT_BUILT && says("--arch sm_80. Built for: sm_90"));
  device = 0;
  EXPECT(launches.empty());
}

void each_request_reaches_its_instance_on_each_gpu() {
  std::set<std::string> reached;
  for (const int sm : {90, 80, 75}) {
    device = sm == 90 ? 0 : sm == 80 ? 1 : 2;
    AttendParams params = {};
    for (int index = 0, dtype, value; attend_request(index, &dtype, &params, &value); ++index) {
      const int head = sm == 75 ? 0 : expected_head(sm, true, params, value);
      const ks_status status = attention_attend(dtype, &params, value, nullptr, 0, kStream);
      EXPECT(status == (head != 0 ? KS_OK : KS_NOT_BUILT));
      if (head == 0) continue;
      char name[128];
      snprintf(name, sizeof name, "<%s, %d, %d, %d, %s, %s>",
               dtype == KS_F16 ? "__half" : "__nv_bfloat16", head, value, sm == 90 ? 4 : 2,
               params.window == 0 ? "true" : "false", params.slopes ? "true" : "false");
      EXPECT(ran(name));
      reached.insert(name);
    }
  }
  device = 0;
  EXPECT(reached.size() == 42 && launches.empty());
  EXPECT(attention_attend(KS_F16, nullptr, 64, nullptr, 0, kStream) == KS_INVALID_ARGUMENT);
}

void large_shared_memory_is_opted_in_to_per_device() {
  const auto stage = [](int64_t n) {
    return launches_stage(KS_F64, kMemory, n, nullptr, 0, kStream);
  };
  EXPECT(stage(0) == KS_OK && launches.empty() && opt_ins == 0);
  for (const int each : {0, 1, 0, 1}) {
    device = each;
    EXPECT(stage(10'000) == KS_OK && only_launch().shared == 80'000);
  }
  EXPECT(opt_ins == 2);
  forget_opt_ins();
  EXPECT(stage(10'000) == KS_OK && ran("stage<double>") && cudaPeekAtLastError() == cudaSuccess);
  EXPECT(stage(kOptInLimit / 8) == KS_INVALID_SHAPE &&
         has(launches_last_error(), "allows it 98976"));
  device = 0;
}

void records_and_workspaces() {
  size_t bytes = 0;
  EXPECT(launches_mark_workspace(LAUNCHES_TILE_M2_N4, 5, 9, &bytes) == KS_OK && bytes == 180);
  EXPECT(launches_mark(LAUNCHES_TILE_M2_N4, 5, 9, kMemory, 179, kStream) == KS_INVALID_ARGUMENT);
  EXPECT(launches_mark(LAUNCHES_TILE_M2_N4, 5, 9, nullptr, 180, kStream) == KS_INVALID_ARGUMENT);
  EXPECT(launches_mark(LAUNCHES_TILE_M2_N4, 5, 0, nullptr, 0, kStream) == KS_OK);
  EXPECT(launches_mark(LAUNCHES_TILE_M2_N4, 1, SIZE_MAX, kMemory, 8, kStream) ==
         KS_INVALID_ARGUMENT);
  EXPECT(launches_mark(LAUNCHES_TILE_M2_N4, 1, 1 << 18, kMemory, 1 << 20, kStream) ==
         KS_INVALID_SHAPE);
  EXPECT(launches_mark(LAUNCHES_TILE_M2_N4, 5, 9, kMemory, 180, kStream) == KS_OK);
  const Launch launch = only_launch();
  EXPECT(launch.grid.x == 3 && launch.grid.y == 3 && launch.block.x == 2 && launch.block.y == 4);
}

void rules_read_axes_and_the_device() {
  const auto picks = [](ks_dtype dtype, int n, const char* kernel) {
    return launches_pick(dtype, n, nullptr, 0, kStream) == KS_OK && ran(kernel);
  };
  EXPECT(picks(KS_I8, 4, "<signed char, 1, (launches::Style)0>"));
  EXPECT(picks(KS_I8, 36, "<signed char, 1, (launches::Style)1>"));
  EXPECT(picks(KS_I8, 32, "<signed char, 16, (launches::Style)0>"));
  EXPECT(picks(KS_I32, 28, "<int, 4, (launches::Style)0>"));
  EXPECT(picks(KS_I32, 32, "<int, 4, (launches::Style)1>"));
  device = 1;
  EXPECT(picks(KS_I32, 32, "<int, 4, (launches::Style)0>"));
  device = 0;

  const int8_t narrow = 5;
  const long wide = 1000;
  EXPECT(launches_shaped(KS_I8, &narrow, nullptr, 0, kStream) == KS_OK &&
         only_launch().grid.x == 5);
  EXPECT(launches_shaped(KS_F64, &wide, nullptr, 0, kStream) == KS_OK &&
         only_launch().grid.x == 1000);
}

void a_kernel_without_a_launch_gives_its_address() {
  const void* kernel = nullptr;
  EXPECT(launches_find(KS_F32, &kernel) == KS_OK);
  EXPECT(cudaLaunchKernel(kernel, 1, 1, nullptr, 0, kStream) == cudaSuccess && ran("stage<float>"));
  EXPECT(launches_find(KS_F64, &kernel) == KS_NOT_BUILT);
  EXPECT(launches_find(KS_F32, nullptr) == KS_INVALID_ARGUMENT);
}

void a_launchers_failures_become_statuses() {
  const auto obeys = [](const int what, ks_status status) {
    volatile int orders = what;
    return launches_misbehave(const_cast<int*>(&orders), nullptr, 0, kStream) == status &&
           orders == what;
  };
  EXPECT(obeys(1, KS_EXCEPTION) && has(launches_last_error(), "as ordered"));
  EXPECT(obeys(2, KS_CUDA_ERROR) && has(launches_last_error(), "the launcher failed"));
  EXPECT(obeys(3, KS_CUDA_ERROR) && has(launches_last_error(), "the launch failed"));
  EXPECT(obeys(0, KS_OK) && launches.empty());
}

}  // namespace

int main() {
  the_first_rule_that_holds_and_was_built_wins();
  wrong_calls_launch_nothing();
  each_request_reaches_its_instance_on_each_gpu();
  large_shared_memory_is_opted_in_to_per_device();
  records_and_workspaces();
  rules_read_axes_and_the_device();
  a_kernel_without_a_launch_gives_its_address();
  a_launchers_failures_become_statuses();
}
