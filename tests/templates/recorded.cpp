// Which instance each call would launch, and how, on GPUs that this machine need not have.
#include <cstdint>
#include <cstring>
#include <set>

#include "attention.h"
#include "expect.h"
#include "guarded.h"
#include "launches.h"
#include "norms.h"
#include "recording.h"

using namespace recording;

namespace {

// Never read.
void* const kMemory = reinterpret_cast<void*>(0x10000);
void* const kElsewhere = reinterpret_cast<void*>(0x7000000000);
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
  return norms_rms_norm(dtype, memory, kElsewhere, rows, cols, 1e-5f, nullptr, 0, kStream);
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

void* at(std::uintptr_t offset) { return static_cast<char*>(kMemory) + offset; }

bool is_refused(ks_status status, const char* words) {
  return status == KS_INVALID_ARGUMENT && has(launches_last_error(), words) && launches.empty();
}

// `out` and `x` have 4 * width floats, and `y` has 4.
ks_status copy(int width, void* out, void* x, void* y) {
  return launches_copy(width, static_cast<float*>(out), static_cast<float*>(x),
                       static_cast<float*>(y), 4, nullptr, 0, kStream);
}

ks_status gather(void* lines, void* pairs, void* workspace) {
  return launches_gather(static_cast<uint8_t*>(lines), static_cast<float*>(pairs), workspace, 32,
                         kStream);
}

void a_buffer_is_aligned_for_what_its_parameter_points_to() {
  EXPECT(copy(4, at(0), at(144), at(260)) == KS_OK && ran("copy<float4>"));
  EXPECT(copy(2, at(0), at(136), at(260)) == KS_OK && ran("copy<float2>"));
  EXPECT(is_refused(copy(4, at(0), at(136), at(260)), "`x` is not aligned to 16 bytes"));
  EXPECT(is_refused(copy(2, at(4), at(136), at(260)), "`out` is not aligned to 8 bytes"));
  EXPECT(gather(at(0), at(72), at(144)) == KS_OK);
  EXPECT(is_refused(gather(at(32), at(104), at(144)), "`lines` is not aligned to 64 bytes"));
  EXPECT(is_refused(gather(at(0), at(68), at(144)), "`pairs` is not aligned to 8 bytes"));
  EXPECT(launches_spill(at(64), 64, kStream) == KS_OK);
  EXPECT(is_refused(launches_spill(at(16), 64, kStream), "`workspace` is not aligned to 64 bytes"));
}

void written_memory_overlaps_only_what_the_spec_allows() {
  EXPECT(norms_rms_norm(KS_F16, kMemory, kMemory, 1, 64, 0, nullptr, 0, kStream) ==
         KS_INVALID_ARGUMENT);
  EXPECT(has(norms_last_error(), "`out` is written, and overlaps `x`") &&
         has(norms_last_error(), "`in_place: {out: x}`"));
  EXPECT(norms_rms_norm(KS_F16, kMemory, kMemory, 1, 0, 0, nullptr, 0, kStream) == KS_OK &&
         ran("rms_norm"));
  for (const int x : {0, 64, 128}) EXPECT(copy(4, at(64), at(x), at(68)) == KS_OK && ran("copy"));
  EXPECT(copy(4, at(0), at(64), at(64)) == KS_OK && ran("copy"));
  for (const int x : {16, 112})
    EXPECT(is_refused(copy(4, at(64), at(x), at(256)), "`may_overlap: {out: x}`"));
  EXPECT(is_refused(gather(at(0), at(56), at(144)), "`lines` is written, and overlaps `pairs`"));
  EXPECT(is_refused(gather(at(0), at(168), at(144)), "`workspace` overlaps `pairs`"));
}

void each_row_launches_with_its_own_numbers() {
  for (int step = -3; step < 70; ++step) {
    for (const int64_t scale : {int64_t{1}, int64_t{5'000'000'000}}) {
      for (const int n : {step / 2, step / 2 + 1, 100 + step, 101 + step}) {
        const ks_status status = launches_tabled(step, scale, n, nullptr, 0, kStream);
        const int shared = 1400 * (step + 3);
        if (shared > kOptInLimit - kStaticShared) {
          EXPECT(status == KS_NOT_BUILT &&
                 has(launches_last_error(), std::to_string(shared) + " bytes"));
          continue;
        }
        const int blocks = n > step * 0.5 ? n + step + 3 : 1;
        EXPECT(status == (blocks < 0 ? KS_INVALID_SHAPE : KS_OK));
        if (blocks <= 0) continue;
        const Launch launch = only_launch();
        EXPECT(int(launch.grid.x) == blocks && int(launch.grid.y) == step + 4);
        EXPECT(launch.block.x == (n > 100 + step ? 96 : 64) && int(launch.shared) == shared);
      }
    }
  }
  EXPECT(launches_tabled(70, 1, 1, nullptr, 0, kStream) == KS_NOT_BUILT);
}

void tuning_and_usage_send_no_call_past_a_when() {
  using Entry = ks_status (*)(int32_t, void*, size_t, ks_stream);
  const auto takes = [](Entry entry, int n, int width) {
    return entry(n, nullptr, 0, kStream) == KS_OK && ran("<int, " + std::to_string(width) + ",");
  };
  const auto lacks = [](Entry entry, int n) {
    return entry(n, nullptr, 0, kStream) == KS_NOT_BUILT && launches.empty() &&
           has(guarded_last_error(), "width=5, which `prefer` names");
  };
  EXPECT(takes(guarded_tuned, 500, 6) && takes(guarded_tuned, 2000, 7));
  EXPECT(takes(guarded_tuned, 501, 7) && takes(guarded_tuned, 10, 6) && lacks(guarded_tuned, 2001));
  EXPECT(takes(guarded_free, 501, 6) && takes(guarded_free, 2001, 6));
  // `where` removed the second rule's instance, and `--usage` the first's.
  EXPECT(takes(guarded_recorded, 10, 7) && lacks(guarded_recorded, 1001));
  device = 1;
  EXPECT(takes(guarded_tuned, 500, 7) && lacks(guarded_tuned, 2000) &&
         takes(guarded_free, 2000, 7));
  device = 0;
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
  a_buffer_is_aligned_for_what_its_parameter_points_to();
  written_memory_overlaps_only_what_the_spec_allows();
  each_row_launches_with_its_own_numbers();
  tuning_and_usage_send_no_call_past_a_when();
}
