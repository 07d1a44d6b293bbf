#include <assert.h>
#include <string.h>

#include "old.h"

static _Alignas(256) char workspace[1 << 16];

static ks_tensor view(void* data, ks_dtype dtype, int rank, const int64_t* shape) {
  return ks_view(data, dtype, 0, rank, shape, NULL);
}

#define HOLDS(array, ...) \
  assert(memcmp(array, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__})) == 0)

int main(void) {
  const int64_t line[] = {4}, square[] = {2, 2}, one[] = {1};
  float xs[] = {1, 2, 3, 4}, results[4], half = 0.5f;
  const ks_tensor x = view(xs, KS_F32, 1, line), out = view(results, KS_F32, 1, line);
  const ks_tensor alpha = ks_scalar(&half, KS_F32);
  assert(old_prepare() == KS_OK);

  assert(old_binary(OLD_OP_ADD, &out, &x, &x, &alpha, NULL, 0, NULL) == KS_OK);
  HOLDS(results, 1.5, 3, 4.5, 6);
  assert(old_binary(OLD_OP_SUB, &out, &x, &x, NULL, NULL, 0, NULL) == KS_NOT_BUILT);
  assert(strstr(old_last_error(), "sub"));
  assert(old_affine(&out, &x, &x, NULL, 0, NULL) == KS_OK);
  HOLDS(results, 3, 6, 9, 12);

  size_t bytes;
  assert(old_scan_workspace(OLD_OP_SUM, &out, NULL, &x, 0, KS_SCAN_EXCLUSIVE, &bytes) == KS_OK);
  assert(old_scan(OLD_OP_SUM, &out, NULL, &x, 0, KS_SCAN_EXCLUSIVE, workspace, bytes, NULL) ==
         KS_OK);
  HOLDS(results, 0, 1, 3, 6);

  bool keeps[] = {false, true, false, true};
  int64_t kept;
  const ks_tensor mask = view(keeps, KS_BOOL, 1, line), count = view(&kept, KS_I64, 1, one);
  assert(old_compact(OLD_OP_SELECT, &out, NULL, &count, &x, &mask, NULL, workspace,
                     sizeof workspace, NULL) == KS_OK);
  assert(kept == 2);
  HOLDS(results, 2, 4);

  const ks_tensor a = view(xs, KS_F32, 2, square), product = view(results, KS_F32, 2, square);
  assert(old_matmul(OLD_OP_MUL, OLD_ACTIVATION_NONE, &product, &a, &a, NULL, NULL, NULL, NULL,
                    workspace, sizeof workspace, NULL) == KS_OK);
  HOLDS(results, 7, 10, 15, 22);

  const int64_t signal_shape[] = {1, 4, 1}, filter_shape[] = {1, 3, 1};
  const ks_tensor signal = view(xs, KS_F32, 3, signal_shape),
                  filter = view(xs, KS_F32, 3, filter_shape);
  const ks_tensor filtered = view(results, KS_F32, 3, signal_shape);
  const ks_conv geometry = ks_conv_uniform(1, 1);
  assert(old_conv(OLD_OP_MUL, OLD_ACTIVATION_NONE, OLD_DIRECTION_FORWARD, &filtered, &signal,
                  &filter, NULL, NULL, NULL, NULL, &geometry, workspace, sizeof workspace,
                  NULL) == KS_OK);
  HOLDS(results, 8, 14, 20, 11);

  int64_t noted[2];
  assert(old_from_csv(OLD_TILE_M128_N16, noted, NULL, 0, NULL) == KS_OK && noted[1] == 16);
  assert(old_from_json(5, noted, NULL, 0, NULL) == KS_OK && noted[0] == 5);
  assert(old_tuned(noted, 20, NULL, 0, NULL) == KS_OK && noted[0] == 256);
  assert(old_tuned(noted, 90000, NULL, 0, NULL) == KS_OK && noted[0] == 512);
}
