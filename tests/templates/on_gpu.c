/* Users' templates, called from C on a GPU. The argument is 1 if ALiBi was built, else 0. */
#include <cuda_runtime_api.h>
#include <math.h>
#include <string.h>

#include "attention.h"
#include "expect.h"
#include "launches.h"
#include "norms.h"
#include "sorting.h"

#define CUDA(call) EXPECT((call) == cudaSuccess)

static cudaStream_t stream;
static int sm;

static void* upload(const void* values, size_t bytes) {
  void* device = NULL;
  CUDA(cudaMalloc(&device, bytes));
  CUDA(values ? cudaMemcpy(device, values, bytes, cudaMemcpyDefault)
              : cudaMemset(device, 0xff, bytes));
  CUDA(cudaDeviceSynchronize());
  return device;
}

static void download(void* values, void* device, size_t bytes) {
  CUDA(cudaStreamSynchronize(stream));
  CUDA(cudaMemcpy(values, device, bytes, cudaMemcpyDefault));
  CUDA(cudaFree(device));
}

static double decode(ks_dtype dtype, const void* values, int index) {
  if (dtype == KS_F32) return ((const float*)values)[index];
  const int bits = ((const uint16_t*)values)[index];
  const int fraction = dtype == KS_F16 ? 10 : 7;
  const int exponent = ((bits & 0x7fff) >> fraction) - (dtype == KS_F16 ? 15 : 127);
  const double size = ldexp(1 + ldexp(bits % (1 << fraction), -fraction), exponent);
  return bits & 0x8000 ? -size : size;
}

static void rms_norm(ks_dtype dtype, int cols, double tolerance) {
  enum { kRows = 5, kMost = kRows * 5000 };
  static float x[kMost], y[kMost];
  for (int i = 0; i < kRows * cols; ++i) {
    /* Sizes from 1/2 to 2, of either sign. */
    const int half = dtype == KS_F16 ? 0x3800 + rand() % 0x800 : 0x3f00 + rand() % 0x100;
    if (dtype == KS_F32) x[i] = (rand() % 2001 - 1000) / 500.0f;
    if (dtype != KS_F32) ((uint16_t*)x)[i] = half | (rand() % 2) << 15;
  }
  const size_t bytes = (size_t)kRows * cols * (dtype == KS_F32 ? 4 : 2);
  void* in = upload(x, bytes);
  void* out = upload(NULL, bytes);
  EXPECT(norms_rms_norm(dtype, out, in, kRows, cols, 0.25f, NULL, 0, stream) == KS_OK);
  download(y, out, bytes);
  CUDA(cudaFree(in));
  for (int row = 0; row < kRows * cols; row += cols) {
    double squares = 0;
    for (int i = row; i < row + cols; ++i) squares += pow(decode(dtype, x, i), 2);
    for (int i = row; i < row + cols; ++i) {
      const double right = decode(dtype, x, i) / sqrt(squares / cols + 0.25);
      EXPECT(fabs(decode(dtype, y, i) - right) <= tolerance * fabs(right));
    }
  }
}

static void attend(int alibi_support) {
  AttendParams params = {0};
  int reached = 0;
  for (int index = 0, dtype, value; attend_request(index, &dtype, &params, &value); ++index) {
    int chosen[6];
    params.chosen = upload(NULL, sizeof chosen);
    const int head = expected_head(sm, alibi_support, params, value);
    const ks_status status = attention_attend(dtype, &params, value, NULL, 0, stream);
    download(chosen, params.chosen, sizeof chosen);
    const int right[6] = {
        2, head, value, sm >= 90 ? 4 : 2, params.window == 0, params.slopes != NULL};
    EXPECT(status == (head != 0 ? KS_OK : KS_NOT_BUILT));
    EXPECT(head != 0 ? memcmp(chosen, right, sizeof right) == 0 : chosen[0] == -1);
    reached += head != 0;
  }
  EXPECT(reached > 0);
}

static int compare(const void* one, const void* other) {
  return (*(const int*)one > *(const int*)other) - (*(const int*)one < *(const int*)other);
}

/* Captured in a graph, which any wait or allocation would break. */
static void sort(int n) {
  static int keys[1 << 20], sorted[1 << 20];
  for (int i = 0; i < n; ++i) keys[i] = rand() - RAND_MAX / 2;
  size_t bytes = 0;
  EXPECT(sorting_sort_workspace(KS_I32, NULL, NULL, n, &bytes) == KS_OK && bytes > 0);
  void* in = upload(keys, 4 * n);
  void* out = upload(NULL, 4 * n);
  void* workspace = upload(NULL, bytes);
  EXPECT(sorting_sort(KS_I32, out, in, n, workspace, bytes - 1, stream) == KS_INVALID_ARGUMENT);
  EXPECT(sorting_sort(KS_I32, out, in, n, NULL, bytes, stream) == KS_INVALID_ARGUMENT);
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT(sorting_sort(KS_I32, out, in, n, workspace, bytes, stream) == KS_OK);
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&replay, graph, 0));
  CUDA(cudaGraphLaunch(replay, stream));
  download(sorted, out, 4 * n);
  qsort(keys, n, sizeof(int), compare);
  EXPECT(memcmp(keys, sorted, 4 * n) == 0);
}

static void stage(int n) {
  static double values[12000];
  void* out = upload(NULL, 8 * n);
  EXPECT(launches_stage(KS_F64, out, n, NULL, 0, stream) == KS_OK);
  download(values, out, 8 * n);
  for (int i = 0; i < n; ++i) EXPECT(values[i] == n - 1 - i);
}

static void mark_and_find(void) {
  int marks[5 * 9];
  void* scratch = upload(NULL, sizeof marks);
  EXPECT(launches_mark(LAUNCHES_TILE_M2_N4, 5, 9, scratch, sizeof marks, stream) == KS_OK);
  download(marks, scratch, sizeof marks);
  for (int i = 0; i < 5 * 9; ++i) EXPECT(marks[i] == 24);

  float values[2];
  const void* kernel = NULL;
  void* out = upload(NULL, sizeof values);
  long long n = 2;
  void* arguments[] = {&out, &n};
  const dim3 grid = {1, 1, 1}, block = {256, 1, 1};
  EXPECT(launches_find(KS_F32, &kernel) == KS_OK);
  CUDA(cudaLaunchKernel(kernel, grid, block, arguments, sizeof values, stream));
  download(values, out, sizeof values);
  EXPECT(values[0] == 1 && values[1] == 0);
}

int main(int count, char** arguments) {
  EXPECT(count == 2);
  int major, minor;
  CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  CUDA(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0));
  sm = 10 * major + minor;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  EXPECT(norms_prepare() == KS_OK && attention_prepare() == KS_OK);
  const int widths[] = {1, 128, 129, 2048, 2049, 5000};
  for (int i = 0; i < 6; ++i) {
    rms_norm(KS_F16, widths[i], 1.0 / 1024);
    rms_norm(KS_BF16, widths[i], 1.0 / 128);
    rms_norm(KS_F32, widths[i], 1e-5);
  }
  EXPECT(norms_rms_norm(KS_F16, NULL, NULL, 0, 64, 0, NULL, 0, stream) == KS_OK);
  attend(atoi(arguments[1]));
  sort(1);
  sort(1000);
  sort(1 << 20);
  mark_and_find();
  /* 48 KB exactly needs the opt-in too, because of the static shared memory. */
  stage(48 * 1024 / 8);
  stage(12000);
  CUDA(cudaDeviceReset());
  CUDA(cudaStreamCreate(&stream));
  stage(12000);
  EXPECT(launches_stage(KS_F64, upload(NULL, 1 << 20), 1 << 17, NULL, 0, stream) ==
         KS_INVALID_SHAPE);
  const int orders = 3;
  EXPECT(launches_misbehave(&orders, NULL, 0, stream) == KS_CUDA_ERROR);
  CUDA(cudaDeviceSynchronize());
  return 0;
}
